"""The options that `build`, `plan`, `render` and `lock` share, and the plan that they ask for."""

import argparse
import dataclasses
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from cudakiln.commands.table import Option, tell

if TYPE_CHECKING:
    from cudakiln.catalog import Catalog
    from cudakiln.model.plan import Plan
    from cudakiln.model.spec import Spec
    from cudakiln.model.target import Target
    from cudakiln.resolve.locking import LockPolicy

FOLDER_SPECS = ("cudakiln.yaml", "spec.yaml")

# The commands that may run a project's setup.py. `add` and `remove` lock and build.
_MAY_RUN_SETUP = ("lock", "build", "add", "remove")

# Whether a project's build back end may be run, which runs the project's code.
Backend = Literal["never", "offline", "online"]


@dataclasses.dataclass(frozen=True)
class Reading:
    """How far a command may go in reading `env`."""

    backend: Backend = "never"
    # Only a command that writes nothing can do without some of the requirements.
    may_guess: bool = False
    # Whether the user has left the base open, so that a Dockerfile may choose it.
    base_is_open: bool = False


SET_OPTIONS = (
    Option("extra", "an optional set of the project's packages; repeats", "repeated", "NAME"),
    Option("group", "a dependency group of the project, or a pixi environment; repeats", "repeated", "NAME"),
)

SPEC_OPTIONS = (
    Option("cuda", "toolkit release, such as 11.8 (default: the best for the frameworks and the driver)"),
    Option("base", "rocky8, rocky9, ubuntu2004, ubuntu2204, ubuntu2404 or debian12 (default: rocky9)"),
    Option(
        "frameworks",
        "torch, jax, tensorflow, openmm, deepspeed or an overlay's, with versions, or none",
        metavar="LIST",
    ),
    Option("toolkit", "full (the default) adds the math libraries and NVRTC", choices=("full", "minimal")),
    Option("toolkit-source", "where the toolkit comes from", choices=("conda-forge", "nvidia", "debian")),
    Option("driver", "the target's driver, such as 510.85.02"),
    Option("gpu", "a GPU of the target, such as A100 or 8.0; repeats", "repeated"),
    Option("target", "the driver and GPUs from nvidia-smi text, or a saved name; repeats", "repeated", "FILE_OR_NAME"),
    Option("arch", "the target's CPU (default: x86_64)", choices=("x86_64", "aarch64", "amd64", "arm64")),
    Option("nearest", "where a pinned framework can't run on the target, take the nearest that can", "switch"),
    Option("compat", "add cuda-compat, even where the driver would do without", "switch"),
    Option("env", "your packages: a project's folder, or its environment, lock or Docker file", metavar="PATH"),
    *SET_OPTIONS,
    Option("spec", "a spec file (default: this folder's, if of version 2); a flag wins over its key", metavar="FILE"),
    Option("python", "Python release, such as 3.11"),
    Option("engine", "default: apptainer, which SingularityCE counts as", choices=("apptainer", "docker")),
    Option("compression", "default: gzip, unless every target is known to open zstd", choices=("zstd", "gzip")),
    Option("plain", "hand the whole recipe to the engine, without the layer cache", "switch"),
    Option("from", "a site's own base image: a SIF, an archive or a URI", metavar="IMAGE"),
    Option("output", "where builds go (default: images)", metavar="DIR"),
    Option("name", "default: like rocky9-cuda11.8"),
)

LOCK_OPTIONS = (
    Option("locked", "fail rather than change the lock", "switch"),
    Option("upgrade", "take in newer versions of everything", "switch"),
    Option("upgrade-system", "take in a newer base and system packages only", "switch"),
    Option("offline", "use the lock and the cache alone", "switch"),
)


def plan_of(args: argparse.Namespace, catalog: "Catalog") -> "Plan":
    from cudakiln.model.spec import Spec

    if not args.spec and not args.env and (found := folder_spec(Path())):
        # The lock goes beside the spec, so the command has to see it too.
        args.spec = str(found)
        tell(f"Using {found}.")
    flags = flags_of(args)
    spec, stated = _load_spec(args.spec) if args.spec else (Spec(version=2 if args.env else 1), set())
    if "target" in flags:
        spec = dataclasses.replace(spec, driver=None, gpu=())
    command = getattr(args, "subcommand", None)
    online: Backend = "offline" if getattr(args, "offline", False) else "online"
    reading = Reading(
        backend=online if command in _MAY_RUN_SETUP else "never",
        may_guess=command == "plan",
        base_is_open=not {"base", "from", "from_image"} & {*flags, *stated},
    )
    spec = anchored(dataclasses.replace(spec, **flags), Path.cwd())
    if getattr(args, "locked", False) and not args.spec and os.path.isfile(args.env or ""):
        from cudakiln.commands.environment_plans import version_of_lock

        spec = dataclasses.replace(spec, version=version_of_lock(spec, catalog, reading))
    return plan_spec(spec, catalog, reading)


def flags_of(args: argparse.Namespace) -> dict[str, Any]:
    """The spec's keys that were given as flags."""
    from cudakiln.model.spec import ARCH_NAMES

    flags: dict[str, Any] = {}
    for option in SPEC_OPTIONS:
        value = getattr(args, option.dest, None)
        if option.name == "spec" or value in (None, False, []):
            continue
        if option in SET_OPTIONS:
            value = names_in(value)
        elif option.kind == "repeated" and not isinstance(value, str):
            value = value[0] if option.name == "target" and len(value) == 1 else tuple(value)
        elif option.name == "frameworks":
            value = (value,)
        elif option.name == "arch":
            value = ARCH_NAMES.get(value, value)
        flags["from_image" if option.name == "from" else option.dest] = value
    return flags


def names_in(words: Sequence[str]) -> tuple[str, ...]:
    return tuple(name for word in words for name in re.split(r"[,\s]+", word) if name)


def folder_spec(folder: Path) -> Path | None:
    """The spec that commands use unasked: the folder's cudakiln.yaml or spec.yaml, if it is of version 2 or later."""
    from cudakiln.host.files import read_input
    from cudakiln.readers.text import decode

    for path in (folder / name for name in FOLDER_SPECS):
        # A spec with a mistake in it must be found too, so that the mistake is reported.
        if path.is_file() and re.search(
            r"""(?im)(^|[{,]) *"?version"? *: *["']?([2-9]|[1-9][0-9]+)["']? *($|[#,}])""", decode(read_input(path))
        ):
            return path
    return None


def load_spec(name: str) -> "Spec":
    return _load_spec(name)[0]


def _load_spec(name: str) -> tuple["Spec", set[str]]:
    """The spec, and the keys that its file states."""
    from cudakiln.host.files import read_input
    from cudakiln.readers.documents import load_yaml
    from cudakiln.readers.spec_file import read_spec
    from cudakiln.readers.text import decode

    text = decode(read_input(name))
    spec = anchored(read_spec(text, name), Path(name).expanduser().absolute().parent)
    return spec, {key.strip().lower() for key in load_yaml(text, name)}


def plan_spec(spec: "Spec", catalog: "Catalog", reading: Reading = Reading()) -> "Plan":
    """Read the files that a spec names, and plan it."""
    from cudakiln.host.files import missing
    from cudakiln.model.errors import Refusal
    from cudakiln.model.spec import as_copy
    from cudakiln.plan.planner import make_plan
    from cudakiln.readers.spec_file import refuse_stored_logins

    refuse_stored_logins(spec)
    local_base = [spec.from_image] if spec.from_image and spec.from_image.startswith("/") else []
    copies = [*(copy for _, copy in spec.copies), *map(as_copy, spec.mounts.values())]
    for path in (*(copy.source for copy in copies), *local_base):
        if not os.path.exists(path):
            raise missing(Path(path))
    targets: Sequence[Target] = ()
    if spec.target:
        from cudakiln.commands.targets import load_targets

        targets = load_targets(spec.target, catalog)

    def plan(whole: "Spec") -> "Plan":
        return make_plan(whole, catalog, targets)

    if spec.env:
        from cudakiln.commands.environment_plans import plan_with_environment

        arch = spec.arch or (targets[0].arch if targets else "x86_64")
        return plan_with_environment(spec, arch, catalog, plan, reading)
    if spec.extra or spec.group:
        raise Refusal("invalid-input", "`extra` and `group` choose among the sets of `env`.", "Give --env too.")
    return plan(spec)


def anchored(spec: "Spec", folder: Path) -> "Spec":
    """The spec with its relative paths taken from `folder`. `output` stays relative to the working folder."""
    from cudakiln.model.spec import AS_PROJECT, Copy, as_copy, as_files

    def place(path: str) -> str:
        placed = os.path.normpath(folder / os.path.expanduser(path))
        return placed if re.match(r"/|\.\.?(/|$)", placed) else f"./{placed}"

    def place_if_local(text: str | None) -> Any:
        return place(text) if text and not re.match(r"[a-z-]+:", text) else text

    def place_requirement(line: str) -> str:
        found = re.fullmatch(rf"([\w.-]+(?:\[[^]]*\])?\s*@\s*)?([.~/].*?)({AS_PROJECT})?", line)
        return f"{found[1] or ''}{place(found[2])}{found[3] or ''}" if found else line

    def place_copy(copy: Copy) -> Copy:
        paths = {key: getattr(copy, key) for key in ("source", "context", "ignore_file")}
        return dataclasses.replace(copy, **{key: place(path) for key, path in paths.items() if path})  # type: ignore[arg-type]

    def place_target(name: str) -> str:
        return place(name) if os.path.isfile(place(name)) else name

    if isinstance(spec.target, tuple):
        spec = dataclasses.replace(spec, target=tuple(map(place_target, spec.target)))
    elif spec.target:
        spec = dataclasses.replace(spec, target=place_target(spec.target))
    return dataclasses.replace(
        spec,
        env=spec.env if spec.env in (None, "-") else place(str(spec.env)),
        from_image=place_if_local(spec.from_image),
        files=as_files((destination, place_copy(copy)) for destination, copy in spec.copies),
        mounts={name: place_copy(as_copy(source)) for name, source in spec.mounts.items()},
        pip=tuple(map(place_requirement, spec.pip)),
        compiled=tuple(map(place_requirement, spec.compiled)),
        secrets=tuple(each if re.fullmatch(r"[A-Za-z_]\w*", each, re.ASCII) else place(each) for each in spec.secrets),
        find_links=tuple(map(place_if_local, spec.find_links)),
        repositories=tuple(
            each if isinstance(each, str) else dataclasses.replace(each, key=place_if_local(each.key))
            for each in spec.repositories
        ),
    )


def tell_warnings(plan: "Plan") -> None:
    for limit in plan.warnings:
        tell(f"warning ({limit.cause}): {limit.message}")


def policy_of(args: argparse.Namespace) -> "LockPolicy":
    from cudakiln.resolve.locking import LockPolicy

    return LockPolicy(args.locked, args.upgrade, args.upgrade_system)
