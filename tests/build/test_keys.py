"""Which keys a change moves, and that equal keys mean equal inputs."""

import dataclasses
import hashlib
import io
import os
import tarfile
import tempfile
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from cudakiln.build.inputs.build_files import BuildFiles, read_build_files
from cudakiln.build.inputs.own_inputs import OwnInputs
from cudakiln.build.keys import Keys
from cudakiln.host.process import Children
from cudakiln.model.lock import BaseImage, Chose, Lock, Package
from cudakiln.model.spec import Spec
from cudakiln.plan.planner import make_plan
from cudakiln.render.recipes import render_recipes
from cudakiln.render.steps import BASE, packages_in, steps_of

SOURCES = {
    "flash-attn": BuildFiles(frozenset({"torch", "psutil", "FLASH_ATTENTION_DISABLE_BACKWARD"}), True),
    "deepspeed": BuildFiles(frozenset({"torch", "DS_BUILD_AIO", "DS_BUILD_CPU_ADAM", "DS_BUILD_PIN_MEMORY"}), True),
    "docopt": BuildFiles(frozenset({"setuptools"}), False),
}
PACKAGES = {
    "uv": ("tools", "uv-1-py3-none-manylinux.whl"),
    "cuda-nvcc-tools": ("toolkit", "linux-64/nvcc.conda"),
    "python": ("conda", "linux-64/python.conda"),
    "zlib": ("conda", "linux-64/zlib.conda"),
    "cudnn": ("conda", "linux-64/cudnn.conda"),
    "torch": ("stack", "torch-2-cp312-cp312-linux.whl"),
    "fsspec": ("stack", "fsspec-1-py3-none-any.whl"),
    "psutil": ("stack", "psutil-1-cp312-cp312-linux.whl"),
    "tabulate": ("extras", "tabulate-1-py3-none-any.whl"),
    "docopt": ("extras", "docopt-1.tar.gz"),
    "flash-attn": ("compiled", "flash_attn-2.tar.gz"),
    "deepspeed": ("compiled", "deepspeed-1.tar.gz"),
}


@dataclasses.dataclass
class Project:
    folder: Path
    keys: dict = dataclasses.field(default_factory=dict)
    # Of the archives and the base. Each stands for other contents.
    revisions: dict = dataclasses.field(default_factory=dict)
    layers: dict = dataclasses.field(default_factory=dict)

    def __post_init__(self):
        (self.folder / "app").mkdir()
        (self.folder / "app/a").write_text("one")

    def lock(self):
        def digest(name):
            return hashlib.sha256(f"{name}{self.revisions.get(name)}".encode()).hexdigest()

        packages = [
            Package(
                name,
                "1",
                self.layers.get(name, layer),
                "conda" if file.endswith(".conda") else "pypi",
                "any",
                file,
                digest(name),
                10**9 if name == "cudnn" else 1,
            )
            for name, (layer, file) in PACKAGES.items()
        ]
        return Lock(
            chose=Chose(cuda="12.8"), base=BaseImage("registry", "debian", digest("base")), packages=tuple(packages)
        )

    def open(self, catalog):
        usual = {
            "frameworks": ("torch", "deepspeed"),
            "gpu": ("A100",),
            "deepspeed_ops": ("async_io",),
            "files": {"/opt/app": str(self.folder / "app")},
            "commands": ("true",),
        }
        plan, lock = make_plan(Spec(base="debian12", cuda="12.8", **usual | self.keys), catalog), self.lock()
        own = OwnInputs(plan, lock, SimpleNamespace(catalog=catalog, children=Children()))
        recipes = render_recipes(plan, catalog, lock)
        return Keys(plan, lock, recipes, own.digests.get, lambda each: SOURCES[each.name]), steps_of(plan, lock), own

    def all_keys(self, catalog):
        """Those of the steps that are kept whole, and of each archive of the others."""
        keys, steps, _ = self.open(catalog)
        planned = keys.planned(steps)
        found, system = {}, planned.get("packages", planned["system"])
        for step in steps:
            if step.installs:
                archives = packages_in(keys.lock, step.installs)
                found |= {each.name: keys.of_archive(step, each, system) for each in archives}
            elif step.compiles:
                found |= {each.name: keys.of_wheel(step, each) for each in keys.sources(step)}
            elif step.copies:
                found[step.name] = keys.of_step(step, None)
            # A data step's key is of the few files that it sees, which a plan does not have.
            elif step.layers != ("data",):
                found[step.name] = planned[step.name]
        return found


def spec(**keys):
    return lambda project: project.keys.update(keys)


def revise(name):
    return lambda project: project.revisions.update({name: project.revisions.get(name, 0) + 1})


def write(name, text):
    return lambda project: (project.folder / "app" / name).write_text(text)


# The commands see everything, and the records say everything.
LAST = {"user", "smoke"}
COMPILED = {"flash-attn", "deepspeed"}
WHEELS = {"cudnn", "torch", "fsspec", "psutil", "tabulate", "docopt"}
CHANGES = {
    "nothing": (spec(), set()),
    "a file's time": (lambda project: os.utime(project.folder / "app/a", (1, 1)), set()),
    "an excluded file": (lambda project: (spec(exclude=("*.log",))(project), write("x.log", "")(project)), {"smoke"}),
    "a label": (spec(labels={"a": "b"}), {"smoke"}),
    "a copied file": (write("a", "two"), {"files", "user"}),
    "a new file": (write("b", ""), {"files", "user"}),
    "a file's mode": (lambda project: (project.folder / "app/a").chmod(0o755), {"files", "user"}),
    "a command": (spec(commands=("false",)), LAST),
    "a variable of the job's": (spec(variables={"NCCL_DEBUG": "INFO", "CUDA_LAUNCH_BLOCKING": "1"}), LAST),
    "a copied folder on PATH": (spec(variables={"PATH": "/opt/app/bin"}), LAST),
    "a variable that one build reads": (
        spec(variables={"FLASH_ATTENTION_DISABLE_BACKWARD": "TRUE"}),
        {"flash-attn", *LAST},
    ),
    "a compiler's flags": (spec(variables={"CXXFLAGS": "-O1"}), {"docopt", *COMPILED, *LAST}),
    "another DeepSpeed op": (spec(deepspeed_ops=("async_io", "cpu_adam")), {"deepspeed", *LAST}),
    "another GPU": (spec(gpu=("H100",)), {"docopt", *COMPILED, *LAST}),
    "a system package": (spec(system_packages=("jq",)), {"packages", "docopt", *LAST}),
    "the base's digest": (revise("base"), {"system", "docopt", *LAST}),
    "a pip package": (revise("tabulate"), {"tabulate", *LAST}),
    "a package that torch needs": (revise("fsspec"), {"fsspec", "cuda-home", *LAST}),
    "a build's helper": (revise("psutil"), {"psutil", "cuda-home", *LAST}),
    "torch": (revise("torch"), {"torch", "cuda-home", *COMPILED, *LAST}),
    "one compiled package": (revise("flash-attn"), {"flash-attn", *LAST}),
    "a small conda package": (revise("zlib"), {"conda", "cuda-home", *LAST}),
    "a large conda package": (revise("cudnn"), {"cudnn", "cuda-home", *COMPILED, *LAST}),
    "the toolkit": (revise("cuda-nvcc-tools"), {"toolkit", "cuda-home", *COMPILED, *LAST}),
    "Python": (revise("python"), {"conda", "cuda-home", *WHEELS, *COMPILED, *LAST}),
}


@pytest.mark.parametrize("change", CHANGES)
def test_exactly_these_keys_move(catalog, tmp_path, change):
    project, (edit, expected) = Project(tmp_path), CHANGES[change]
    before = project.all_keys(catalog)
    edit(project)
    after = project.all_keys(catalog)
    assert {name for name in before.keys() | after.keys() if before.get(name) != after.get(name)} == expected


def test_a_torch_from_a_url_counts_wherever_it_is_installed(catalog, tmp_path):
    project = Project(tmp_path, layers={"torch": "extras"})
    before = project.all_keys(catalog)
    revise("torch")(project)
    assert all(before[name] != project.all_keys(catalog)[name] for name in COMPILED)


def staged(project, catalog):
    """Each step's key, and all that it is handed: its scripts, its inputs, and the same of those beneath."""
    keys, steps, own = project.open(catalog)
    handed = {BASE: keys.lock.base.digest}
    with tempfile.TemporaryDirectory() as temporary:
        for step in steps:
            files = {each.file_name: each.sha256 for each in packages_in(keys.lock, *step.inputs)}
            for name in step.inputs:
                (folder := Path(temporary, step.name, name)).mkdir(parents=True)
                own.write(name, folder)
                for path in folder.rglob("*"):
                    files[str(path.relative_to(folder))] = (path.stat().st_mode, path.is_file() and path.read_bytes())
            scripts = [keys.recipes[f"layers/{layer}.sh"] for layer in step.layers]
            # What installs or compiles is meant to outlive changes beneath it; the table above says which.
            beneath = [] if step.installs or step.compiles else [handed[name] for name in step.beneath]
            handed[step.name] = (scripts, files, beneath)
    planned = keys.planned(steps)
    return {(step.name, planned[step.name]): handed[step.name] for step in steps}


EDITS = st.one_of(
    st.sampled_from([edit for edit, _ in CHANGES.values()]),
    st.builds(write, st.sampled_from(["a", "b", "x.log", "\udce9"]), st.sampled_from(["", "one", "two"])),
    st.builds(lambda words: spec(commands=tuple(words)), st.lists(st.sampled_from(["a", "b", "a b"]), max_size=2)),
    st.builds(revise, st.sampled_from([*PACKAGES, "base"])),
    st.just(lambda project: [path.rename(path.with_name("moved")) for path in project.folder.glob("app/a")]),
    st.just(lambda project: spec(files={"/srv/app": str(project.folder / "app")})(project)),
    st.just(spec(infiniband=False)),
)


@pytest.mark.slow
@settings(max_examples=20, suppress_health_check=list(HealthCheck))
@given(st.lists(EDITS, min_size=2, max_size=4))
def test_equal_keys_mean_equal_inputs(catalog, edits):
    with tempfile.TemporaryDirectory() as folder:
        project = Project(Path(folder))
        seen = staged(project, catalog)
        for edit in edits:
            (project.folder / "app/a").touch()
            edit(project)
            for key, handed in staged(project, catalog).items():
                assert seen.setdefault(key, handed) == handed, key[0]


def test_a_file_that_is_edited_during_a_build_is_kept_under_the_key_of_the_copy(catalog, tmp_path):
    project = Project(tmp_path)
    _, _, own = project.open(catalog)
    at_the_start = own.digests["files"]
    write("a", "edited")(project)
    (tmp_path / "staged").mkdir()
    own.write("files", tmp_path / "staged")
    assert (tmp_path / "staged/1/app/a").read_text() == "edited"
    assert at_the_start != own.digests["files"] == project.open(catalog)[2].digests["files"]


def test_what_a_source_can_read_is_taken_from_its_build_files(tmp_path):
    files = {
        "setup.py": "import numpy; os.getenv('WITH_FAST'); os.getenv(f'USE_{feature}')",
        "op_builder/aio.py": "BUILD_VAR = 'DS_BUILD_AIO'",
        "train.py": "os.getenv('WANDB_MODE')",
        "csrc/kernel.cu": "",
    }
    with tarfile.open(tmp_path / "builder-1.tar.gz", "w:gz") as archive:
        for name, text in files.items():
            member = tarfile.TarInfo(f"builder-1/{name}")
            member.size = len(text)
            archive.addfile(member, io.BytesIO(text.encode()))
    source = read_build_files(tmp_path / "builder-1.tar.gz")
    names = ("WITH_FAST", "USE_MPI", "DS_BUILD_AIO", "CXXFLAGS", "WANDB_MODE", "OMP_NUM_THREADS")
    assert [name for name in names if source.reads_variable(name)] == list(names[:4])
    assert source.has_native_code
