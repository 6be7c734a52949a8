"""The options that `build`, `plan`, `render` and `lock` share, and what they ask for."""

import argparse
import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from cudakiln.commands.table import Option, tell

if TYPE_CHECKING:
    from cudakiln.solve.locking import LockPolicy
    from cudakiln.workflows.planning import Order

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
    Option("devtools", "add the profilers and debuggers: nsys, ncu, compute-sanitizer and cuda-gdb", "switch"),
    Option("driver", "the target's driver, such as 510.85.02"),
    Option("gpu", "a GPU of the target, such as A100 or 8.0; repeats", "repeated"),
    Option("target", "the driver and GPUs from nvidia-smi text, or a saved name; repeats", "repeated", "FILE_OR_NAME"),
    Option("arch", "the target's CPU (default: x86_64)", choices=("x86_64", "aarch64", "amd64", "arm64")),
    Option("nearest", "where a pinned framework can't run on the target, take the nearest that can", "switch"),
    Option(
        "as-of", "hide releases after this date from a first lock, or none (default: the project's)", metavar="DATE"
    ),
    Option("compat", "add cuda-compat, even where the driver would do without", "switch"),
    Option("env", "your packages: a project's folder, or its environment, lock or Docker file", metavar="PATH"),
    *SET_OPTIONS,
    Option("spec", "a spec file (default: this folder's); a flag wins over its key", metavar="FILE"),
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
    Option("upgrade", "take the newest that fits of everything, frameworks too", "switch"),
    Option("upgrade-package", "take the newest that fits of this package alone; repeats", "repeated", "NAME"),
    Option("upgrade-system", "take in a newer base and system packages only", "switch"),
    Option("offline", "use the lock and the cache alone", "switch"),
)
VERBOSE_OPTION = Option("verbose", "say why each step runs, and why each trial of the lock fails", "switch")


def order_of(args: argparse.Namespace) -> "Order":
    from cudakiln.workflows.planning import Order

    return Order(args.spec, flags_of(args)).in_this_folder(tell)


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


def policy_of(args: argparse.Namespace) -> "LockPolicy":
    from cudakiln.solve.locking import LockPolicy

    return LockPolicy(args.locked, args.upgrade, args.upgrade_system, names_in(args.upgrade_package))
