"""The step graph. The cached SIF, the plain build, the Dockerfile, the keys and the checks all loop over it."""

import posixpath
from dataclasses import dataclass, field, replace

from cudakiln.model.lock import Lock, Package
from cudakiln.model.plan import Plan

# Stands for the base image among the steps that one runs on.
BASE = "base"
# The step that installs Python.
INTERPRETER_STEP = "conda"
# A conda archive of this size is installed and packed on its own, so that a change to another leaves it alone.
_LARGE_CONDA_BYTES = 50 * 10**6
# What conda's CUDA packages keep outside targets/, and CUDA_HOME takes in.
CONDA_HEADERS = tuple(
    f"/stack/include/{name}*" for name in ("cudnn", "cudss", "cusparseLt", "cutensor", "nccl", "nvshmem")
)
CONDA_PROGRAMS = tuple(
    f"/stack/bin/{name}" for name in ("compute-sanitizer", "cu++filt", "cuda-gdb", "ncu", "nsys", "nvprof", "nvprune")
)
ARCHIVES = (".whl", ".tar.gz", ".zip")
_SMOKE_PLACES = {"smoke/cudakiln": "/cudakiln", "smoke/test_cuda": "/usr/local/bin/test_cuda"}


@dataclass(frozen=True)
class Step:
    """Only `name` and `layers` are needed. The rest lets a build do less."""

    name: str
    # The scripts under templates/layers/, in order.
    layers: tuple[str, ...]
    # The folders under inputs/ that they read.
    inputs: tuple[str, ...] = ()
    # The steps whose results they see. `steps_of` turns None into the base and all the steps before this one.
    runs_on: tuple[str, ...] | None = None
    # The one folder that they write to, if there is one.
    owns: str | None = None
    # Patterns for the files that they read, if not all, and for those of which they see only the names.
    reads: tuple[str, ...] | None = None
    lists: tuple[str, ...] = ()
    # Patterns for what they don't see of either.
    ignores: tuple[str, ...] = ()
    # The folder of inputs whose archives are installed one by one, and can each be a piece.
    installs: str | None = None
    # Whether all that it makes is compiled from its inputs, so that keys.py can say what that depends on.
    compiles: bool = False
    # If all that they do is copy: for each path under inputs/, its place in the image.
    copies: dict[str, str] = field(default_factory=dict)
    # Whether they install from the distribution's repositories, which needs the network and can be upgraded.
    uses_repositories: bool = False

    @property
    def beneath(self) -> tuple[str, ...]:
        return self.runs_on or ()

    @property
    def is_portable(self) -> bool:
        """Whether it makes the same files on every base."""
        return BASE not in self.beneath

    @property
    def sees_everything(self) -> bool:
        """Whether the whole image is unpacked for it."""
        runs_a_script = not (self.installs or self.copies)
        return runs_a_script and self.reads is None and INTERPRETER_STEP in self.beneath


def needs_separate_headers(plan: Plan) -> bool:
    return plan.toolkit_source == "nvidia" and plan.release.major == 11 and plan.libraries is not None


def packages_in(lock: Lock, *folders: str) -> list[Package]:
    """The archives that are staged in these folders under inputs/."""
    return [package for package in lock.packages if folder_of(package) in folders]


def folder_of(package: Package) -> str:
    # A noarch package needs Python to be installed, and Python is what the others' bytecode is compiled with.
    stands_alone = package.layer == "conda" and "noarch/" not in package.file and package.name != "python"
    return "conda-large" if stands_alone and package.size >= _LARGE_CONDA_BYTES else package.layer


def steps_of(plan: Plan, lock: Lock | None = None) -> list[Step]:
    """In an order in which they can run one after another. Without a lock, the spec says which are needed."""
    steps: list[Step] = []
    for step in _wanted_steps(plan, lock):
        earlier = (BASE, *(each.name for each in steps))
        runs_on = earlier if step.runs_on is None else tuple(name for name in earlier if name in step.runs_on)
        steps.append(replace(step, runs_on=runs_on))
    return steps


def public_steps(plan: Plan, lock: Lock, steps: list[Step]) -> set[str]:
    """Those whose results anyone could make: nothing of the user's own goes into them, or into what they see."""
    public = set() if plan.spec.from_image else {BASE}
    for step in steps:
        is_own = step.copies or step.name == "user" or (step.name == "packages" and plan.spec.repositories)
        has_public_inputs = all(package.is_public for package in packages_in(lock, *step.inputs))
        if not is_own and has_public_inputs and public.issuperset(step.beneath):
            public.add(step.name)
    return public


def _wanted_steps(plan: Plan, lock: Lock | None) -> list[Step]:
    spec, site_packages = plan.spec, f"/stack/lib/python{plan.python}/site-packages"

    def present(**parts: object) -> tuple[str, ...]:
        return tuple(name for name, wanted in parts.items() if wanted)

    def is_locked(folder: str, without_lock: object) -> bool:
        return bool(packages_in(lock, folder) if lock else without_lock)

    toolkit_inputs = present(
        unpacker=plan.toolkit_source != "conda-forge", headers=needs_separate_headers(plan), compat=plan.compat
    )
    toolkit_inputs += ("devtools", "devtools-build") if spec.devtools else ()
    nvrtc, compiles = present(nvrtc=plan.held_nvrtc), plan.packages.compiled or spec.deepspeed_ops
    steps = [
        Step("system", ("base", "libaio", *present(infiniband=spec.infiniband), "tidy"), uses_repositories=True),
        (plan.system_packages or spec.repositories)
        and Step("packages", ("packages", "tidy"), ("packages",), uses_repositories=True),
        Step(
            "toolkit",
            ("toolkit", "gds", *present(compat=plan.compat, devtools=spec.devtools)),
            ("tools", "toolkit", "gds", *toolkit_inputs),
            runs_on=(),
            owns="/toolkit",
        ),
        Step(INTERPRETER_STEP, ("conda",), ("tools", "conda"), runs_on=(), owns="/stack"),
        is_locked("conda-large", without_lock=False)
        and Step(
            "conda-large",
            ("conda-large",),
            ("tools", "conda-large"),
            runs_on=("conda",),
            owns="/stack",
            installs="conda-large",
        ),
        Step(
            "stack",
            ("stack",),
            ("tools", "stack", "stack-build"),
            runs_on=("conda", "conda-large"),
            owns="/stack",
            installs="stack",
        ),
        Step(
            "cuda-home",
            (*nvrtc, "cuda-home"),
            ("tools", *nvrtc) if nvrtc else (),
            runs_on=("toolkit", "conda", "conda-large", "stack"),
            owns="/stack",
            reads=(
                *("/toolkit/include", "/toolkit/bin/nvcc", f"{site_packages}/nvidia/*/include"),
                *("/stack/targets/*/include", *CONDA_HEADERS),
            ),
            ignores=("/toolkit/devtools",),
            lists=(
                *("/toolkit", "/stack/lib/lib*", "/stack/targets/*/lib", *CONDA_PROGRAMS),
                *(f"{site_packages}/{folder}" for folder in ("nvidia/*/lib", "cusparselt/lib")),
                *(f"{site_packages}/{'*/' * depth}libnvrtc*" for depth in (1, 2, 3) if nvrtc),
            ),
        ),
        is_locked("extras", plan.packages.pip or compiles)
        and Step("extras", ("extras",), ("tools", "extras", "extras-build"), owns="/extras", installs="extras"),
        is_locked("extras", plan.packages.pip or compiles) and _data_step("data"),
        is_locked("compiled", compiles)
        and Step("compiled", ("compiled",), ("tools", "compiled", "compiled-build"), owns="/compiled", compiles=True),
        is_locked("compiled", compiles) and _data_step("built-data"),
        spec.files and Step("files", ("files",), ("files",), copies=_file_places(plan)),
        spec.commands and Step("user", ("user",), present(mounts=spec.mounts)),
        Step("smoke", ("smoke",), ("smoke",), copies=_SMOKE_PLACES | _hook_places(plan)),
    ]
    return [step for step in steps if isinstance(step, Step)]


def local_folders(plan: Plan) -> dict[str, str]:
    """The project's own packages, by name, with their paths on this host."""
    packages = (*plan.packages.python, *plan.packages.overrides)
    return {each.key: each.url for each in packages if each.is_local and not each.url.endswith(ARCHIVES)}


def loose_modules(plan: Plan) -> list[str]:
    """The paths on this host of what scripts import from the project's top, where nothing installs that."""
    code = plan.brief.code
    if not code or code.folder in local_folders(plan).values():
        return []
    return [f"{code.folder}/{place}" for place in sorted(code.off_the_path)]


def import_hooks(plan: Plan) -> dict[str, tuple[str, str]]:
    """By its template's name, each module that Python loads as it starts, and the file whose line loads it."""
    wanted = {"checkout": local_folders(plan) or loose_modules(plan), "aliases": plan.brief.aliased}
    return {name: (f"_cudakiln_{name}.py", f"cudakiln_{name}.pth") for name in wanted if wanted[name]}


def _hook_places(plan: Plan) -> dict[str, str]:
    site_packages = f"/stack/lib/python{plan.python}/site-packages"
    return {f"smoke/{name}": f"{site_packages}/{name}" for names in import_hooks(plan).values() for name in names}


def _data_step(name: str) -> Step:
    """Puts what the wheels before it installed beside site-packages under /stack, which is Python's prefix."""
    return Step(
        name,
        ("data",),
        runs_on=("conda", "conda-large", "stack", "cuda-home", "extras", "data", "compiled"),
        owns="/stack",
        reads=("/extras", "/compiled"),
        lists=("/stack",),
        ignores=("/*/lib/python3*", "/stack/cuda/*", "/stack/conda-meta/*"),
    )


def _file_places(plan: Plan) -> dict[str, str]:
    """A destination that ends in a slash, or is a folder, takes a file under its own name."""
    return {
        posixpath.join("files", str(number), posixpath.basename(copy.source) or "root"): destination
        for number, (destination, copy) in enumerate(plan.spec.copies, 1)
    }
