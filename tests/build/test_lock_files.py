"""With flags alone, the default name holds the CUDA release that the lock chose, so the lock has to be looked for."""

import dataclasses
import json
import os

import pytest

from cudakiln.build.lock_files import as_locked, beside
from cudakiln.catalog import SHIPPED
from cudakiln.formats.spec_file import lock_text, read_lock
from cudakiln.model.lock import BaseImage, Package
from cudakiln.model.spec import Spec
from cudakiln.plan.planner import make_plan
from cudakiln.solve.asked import asked_of

MACHINES = {"driver": "535.104.05", "gpu": ("A100",)}


@pytest.fixture
def publish(tmp_path, catalog):
    """Leaves what matters of a build. With `asked=None` its lock does not say what was asked, as in version 1."""

    def publish(cuda="11.8", at=1, asked=(), **record):
        folder = tmp_path / f".builds/rocky9-cuda{cuda}@20260101-00000{at}-abcd"
        folder.mkdir(parents=True)
        lock = read_lock((SHIPPED / f"definitions/locks/cuda{cuda[:2]}.yaml").read_text(), "shipped")
        spec = Spec(**MACHINES | dict(asked or ()))
        own = [Package(name, "1", "extras", "pypi", "pypi", f"{name}-1.whl", "0" * 64) for name in spec.pip]
        words = None if asked is None else asked_of(make_plan(spec, catalog))
        lock = dataclasses.replace(
            lock,
            asked=words,
            base=BaseImage("registry", catalog.bases["rocky9"].image, f"sha256:{'0' * 64}"),
            packages=(*lock.packages, *own),
        )
        (folder / "lock.yaml").write_text(lock_text(lock))
        (folder / "build.json").write_text(json.dumps({"version": 1, "architectures": ["8.0"], **record}))
        (folder / "spec.yaml").write_text(f"version: 1\ncuda: '{cuda}'\ndriver: 535.104.05\ngpu: [A100]\n")
        link = tmp_path / f"rocky9-cuda{cuda}"
        link.symlink_to(folder)
        os.utime(link, (at, at), follow_symlinks=False)

    return publish


@pytest.fixture
def name(tmp_path, catalog):
    def name(**keys):
        return as_locked(make_plan(Spec(**MACHINES | {"output": str(tmp_path)} | keys), catalog), catalog, None).name

    return name


@pytest.mark.parametrize("asked", [(), None])
def test_a_request_that_was_built_keeps_its_release_and_name(publish, name, asked):
    assert name() == "rocky9-cuda12.8"
    publish(asked=asked)
    assert name() == "rocky9-cuda11.8"


@pytest.mark.parametrize("asked", [(), None])
@pytest.mark.parametrize(
    "keys",
    [{"driver": "535.54.03"}, {"gpu": ("T4",)}, {"frameworks": ("torch",)}, {"pip": ("vllm",)}, {"cuda": "12"}],
)
def test_another_request_is_not_held_by_it(publish, name, keys, asked):
    publish(asked=asked)
    assert name(**keys) == "rocky9-cuda12.8"


def test_a_list_that_grew_or_shrank_is_the_same_request_and_another_list_is_not(publish, name):
    publish(asked={"pip": ("six", "idna")})
    assert {name(pip=("six",)), name(pip=("six>=1", "idna", "rich"))} == {"rocky9-cuda11.8"}
    assert {name(), name(pip=("six", "rich"))} == {"rocky9-cuda12.8"}


@pytest.mark.parametrize("how", [{"asked": {"cuda": "11.8"}}, {"asked": None, "cuda_asked": "11.8"}])
def test_a_release_that_was_asked_for_does_not_hold_a_request_that_names_none(publish, name, how):
    publish(**how)
    assert name() == "rocky9-cuda12.8"


def test_after_an_upgrade_the_newer_build_counts(publish, name):
    publish()
    publish("12.8", at=2)
    assert name() == "rocky9-cuda12.8"


def test_a_damaged_record_is_passed_over(publish, name, tmp_path):
    publish(asked=None)
    (tmp_path / "rocky9-cuda11.8/build.json").write_text("{")
    assert name() == "rocky9-cuda12.8"


def test_a_pipe_has_no_lock_beside_it(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    assert [beside(name) for name in ("-", "/dev/stdin", "/dev/fd/63", str(tmp_path / "pipe"))] == [None] * 4
