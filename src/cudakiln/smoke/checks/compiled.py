"""Import the packages that were compiled for this image."""

from __future__ import annotations

import importlib
import importlib.metadata
import re
from pathlib import Path

from .. import causes, frameworks, libraries
from ..context import Context
from ..outcome import Failure, Skip
from ..programs import machine_code


def compiled(context: Context) -> str:
    if "torch" in context.frameworks:
        frameworks.load(context, "torch")  # its extensions expect its libraries to be loaded already
    libraries.load_driver_or_stub(context)
    return "; ".join(_import(context, name) for name in context.image["compiled"])


def _import(context: Context, name: str) -> str:
    try:
        distribution = importlib.metadata.distribution(name)
    except importlib.metadata.PackageNotFoundError:
        raise Failure(f"{name} is listed as compiled, but is not installed") from None
    files = [file for file in distribution.files or [] if file.suffix in (".py", ".so")]
    modules = {file: ".".join([*file.parts[:-1], file.name.partition(".")[0]]) for file in files}
    modules = {file: module for file, module in modules.items() if all(map(str.isidentifier, module.split(".")))}
    binaries = {file: module for file, module in modules.items() if file.suffix == ".so"}
    # A wheel may also carry its tests and benchmarks at the top level.
    tops = {module.partition(".")[0] for module in modules.values()}
    wanted = {top for top in tops if top.lower() == re.sub(r"[-.]", "_", name.lower())}
    for module in [*sorted(wanted or (() if binaries else tops)), *binaries.values()]:
        try:
            importlib.import_module(module)
        except Exception as error:
            if "does not define module export function" in str(error):
                continue  # a plain library, which did load
            if causes.recognise(str(error)) in ("no-driver-visible", "stub-libcuda-at-runtime"):
                raise Skip(f"{module} cannot be imported without a GPU") from None
            raise Failure(f"import {module}: {type(error).__name__}: {str(error)[:400]}") from error
    codes = machine_code(context, [Path(str(distribution.locate_file(file))) for file in binaries])
    built_for = f", with code for {codes}" if codes else ""
    return f"{name} {distribution.version} imports{built_for}"
