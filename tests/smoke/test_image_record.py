import json
from pathlib import Path

import pytest
from tiny_libraries import write

from cudakiln.build.verify.smoke_files import smoke_files
from cudakiln.catalog import Catalog
from cudakiln.formats.image_record import read_image_record
from cudakiln.model.errors import Refusal
from cudakiln.model.lock import Lock, Package
from cudakiln.model.spec import Spec
from cudakiln.plan.planner import make_plan

FORMATS = Path(__file__).parents[1] / "formats"
FRAMEWORK = """
my-lib:
  releases: {1: {version: 1.5, python: [3.9, 3.13], requirements: "my-lib=={version}", builds: [{cuda: 12.0}]}}
"""


def locked(**layers):
    kinds = {"conda": "conda"}
    return Lock(
        packages=tuple(
            Package(name, "1", layer, kinds.get(layer, "pypi"), "", "", "")
            for layer, names in layers.items()
            for name in names.split()
        )
    )


def files_of(catalog, lock, frameworks=("torch",), **keys):
    return smoke_files(
        make_plan(Spec(base="debian12", cuda="12.8", frameworks=frameworks, **keys), catalog), lock, catalog
    )


def record_of(*arguments, **keys):
    return read_image_record(files_of(*arguments, **keys)["image.json"], "image.json")


@pytest.mark.parametrize(("release", "capability"), [("v1", "9.0"), ("v2", "8.0")])
def test_a_stored_record_opens_and_each_of_its_keys_is_still_written(catalog, release, capability):
    text = (FORMATS / release / "image.json").read_text()
    assert read_image_record(text, "image.json").gpus[0].capability == capability
    assert set(json.loads(text)) <= set(json.loads(files_of(catalog, Lock())["image.json"]))


@pytest.mark.parametrize("text", ["", "[]", '{"version": 2}', '{"version": 1, "cuda": "12.1"}'])
def test_a_damaged_or_newer_record_is_refused(text):
    with pytest.raises(Refusal, match=r"image\.json"):
        read_image_record(text, "image.json")


def test_the_packages_are_those_named_and_locked_with_their_probes(catalog):
    lock = locked(conda="python gromacs zlib", stack="torch numpy", extras="cupy-cuda12x peft transformers tqdm")
    pip = ("NumPy>=2", "cupy", "peft[all]", "torch", "pywin32; os_name == 'nt'")
    packages = record_of(catalog, lock, pip=pip, conda=("conda-forge::gromacs=2025",)).packages
    assert {package.name: bool(package.cpu) for package in packages} == {
        "cupy-cuda12x": True,
        "gromacs": True,
        "numpy": False,
        "peft": False,
        "transformers": True,
    }


@pytest.mark.parametrize(("name", "hint"), [("aio-opp", "aio-op"), ("packages:pefft", "packages:peft")])
def test_a_mistyped_skip_is_refused(catalog, name, hint):
    lock, sound = locked(extras="peft"), ("AIO_op", "packages:peft", "audit", "audit:library-shadowed")
    assert record_of(catalog, lock, pip=("peft",), skip_checks=sound).skip_checks[0] == "aio-op"
    with pytest.raises(Refusal) as caught:
        record_of(catalog, lock, pip=("peft",), skip_checks=(name,))
    assert f"Did you mean {hint}?" in caught.value.fix


def test_an_overlays_framework_is_a_package_until_it_has_a_check_module(tmp_path):
    write(tmp_path / "definitions/frameworks.yaml", FRAMEWORK)
    given = (locked(stack="my-lib"), ("my-lib",))
    assert [package.name for package in record_of(Catalog([tmp_path]), *given).packages] == ["my-lib"]
    write(tmp_path / "checks/my_lib.py", "\ufeffdef on_cpu(context): ...\r\n")
    assert not record_of(Catalog([tmp_path]), *given).packages
    assert files_of(Catalog([tmp_path]), *given)["smoke/checks/my_lib.py"].startswith("def on_cpu")
