"""An extension that was compiled against another torch asks for symbols that this one does not have."""

import contextlib
import re
from collections.abc import Iterator, Sequence

from cudakiln.diagnose.binaries import names
from cudakiln.diagnose.binaries.elf import UNREADABLE
from cudakiln.diagnose.binaries.loader import Library
from cudakiln.model.finding import Finding


def mismatched_extensions(libraries: Sequence[Library], version: str | None) -> Iterator[tuple[str, Finding]]:
    """The path of one such extension in each package, with the finding."""
    torch = [library for library in libraries if names.is_torch_library(library.name)]
    packages: dict[str, list[Library]] = {}
    for library in libraries if torch else ():
        uses_torch = any(map(names.is_torch_library, library.elf.needed))
        if uses_torch and library not in torch and "-packages/torch/" not in library.path:
            packages.setdefault(names.package_of(library.path), []).append(library)
    # Any library, such as torch's nvFuser, may add to torch's namespaces, for itself and for those that link it.
    by_name = {library.name: library for library in libraries}
    installed = f"torch {version}" if version else "the installed torch"
    for extensions in packages.values():
        with contextlib.suppress(*UNREADABLE):
            for extension in extensions:
                sources = [*torch, *extensions, *(by_name[name] for name in extension.elf.needed if name in by_name)]
                wanted = filter(names.is_torch_symbol, extension.elf.imports(None))
                lacks = [symbol for symbol in wanted if not any(symbol in source.elf.exports for source in sources)]
                if lacks and not (names.is_only_tried(extension.path) or _is_for_another(extension.name, version)):
                    evidence = f"{extension.real} needs {min(lacks, key=len)}, which {installed} lacks."
                    fix = (
                        f"Install that package's build for {installed}, or compile it again with `pip install "
                        "--force-reinstall --no-deps --no-cache-dir --no-build-isolation`."
                    )
                    yield extension.real, Finding("extension-abi-mismatch", evidence, fix)
                    break


def _is_for_another(name: str, version: str | None) -> bool:
    """A package such as DGL has a library for each torch, and loads the one with the installed version in its name."""
    named = re.search(r"torch[_-](\d+\.\d+\.\d+)\.so", name)
    return bool(named and version and named[1] != version.partition("+")[0])
