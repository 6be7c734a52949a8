"""All the frameworks in one process. The first to be imported decides which copy of a shared library loads."""

from __future__ import annotations

import sys
from pathlib import Path

from .. import frameworks, libraries
from ..child import Child
from ..context import Context
from ..outcome import Failure
from . import jax, openmm, pytorch, tensorflow

_ORDERS = (
    ("torch", "deepspeed", "jax", "tensorflow", "openmm"),
    ("tensorflow", "openmm", "jax", "torch", "deepspeed"),
    ("openmm", "jax", "deepspeed", "torch", "tensorflow"),
)
_CHECKS = {"torch": pytorch, "jax": jax, "tensorflow": tensorflow, "openmm": openmm}


def imports(context: Context) -> str:
    orders = dict.fromkeys(tuple(name for name in order if name in context.frameworks) for order in _ORDERS)
    for order in orders:
        try:
            runtime = Child("together:in_order", context, order).result()
        except Failure as failure:
            raise Failure(f"in the order {', '.join(order)}: {failure.detail}", failure.cause, failure.fix) from None
    return f"{len(context.frameworks)} frameworks work in one process in {len(orders)} orders, on {runtime}"


def in_order(context: Context, order: list[str]) -> str:
    frameworks.hide_gpus()
    modules = {name: frameworks.load(context, name) for name in order}
    runtime = check_cpp_runtime(Path(sys.base_prefix))
    for name in order:
        if name in _CHECKS:
            _CHECKS[name].compute(modules[name])
    if "openmm" in modules:
        openmm.check_nvrtc(context, modules["openmm"])
    libraries.audit(context)
    return runtime


def check_cpp_runtime(prefix: Path) -> str:
    """A new base's libstdc++ works too, and would hide a fault that shows on an old one."""
    own = prefix / "lib/libstdc++.so.6"
    paths = [path for path in libraries.loaded() if path.name.startswith("libstdc++.so")]
    for path in paths:
        if own.exists() and path.resolve().name != own.resolve().name:
            raise Failure(f"{path} was loaded in place of the environment's {own.resolve()}", "library-shadowed")
    return ", ".join(map(str, paths))
