"""Whether a wheel has a module or a name, told from its files without running them."""

import re
import zipfile
from functools import cached_property
from pathlib import Path
from typing import IO

from cudakiln.formats.text import decode

# Such a module has names that its own text does not show.
_TAKES_NAMES_FROM_ELSEWHERE = re.compile(r"import \*|__getattr__|sys\.modules\[|globals\(\)|lazy", re.I)


class WheelNames:
    def __init__(self, wheel: Path | IO[bytes]) -> None:
        self._zip = zipfile.ZipFile(wheel)
        self._paths = self._zip.namelist()
        self._modules = {
            path.partition(".")[0].removesuffix("/__init__"): path for path in sorted(self._paths, key=_is_source)
        }
        self._folders = {path[: found.start()] for path in self._paths for found in re.finditer("/", path)}

    def __enter__(self) -> "WheelNames":
        return self

    def __exit__(self, *_: object) -> None:
        self._zip.close()

    def has(self, dotted: str) -> bool | None:
        """None where only running it could tell. It is followed as far as the first name that is no module."""
        place = ""
        for name in dotted.split("."):
            inner = f"{place}/{name}".lstrip("/")
            if inner in self._folders or self._modules.get(inner, "").endswith((".py", ".so")):
                place = inner
            else:
                return self._defines(place, name) if place else None
        return True

    def _defines(self, module: str, name: str) -> bool | None:
        path = self._modules.get(module, "")
        if name.startswith("__") or path.endswith(".so"):
            return None
        source = decode(self._zip.read(path)) if _is_source(path) else ""
        if re.search(rf"(?m)^[^#\n]*\b{name}\b", re.sub(r'(?s)""".*?"""', "", source)):
            return True
        if not _TAKES_NAMES_FROM_ELSEWHERE.search(source):
            return False
        return None if self._has_compiled_code else name in self._defined_anywhere

    @cached_property
    def _has_compiled_code(self) -> bool:
        return any(path.endswith(".so") for path in self._paths)

    @cached_property
    def _defined_anywhere(self) -> set[str]:
        definition = re.compile(rb"(?m)^(?:(?:async )?def|class) (\w+)|^(\w+) *[:=]| as (\w+)")
        sources = (self._zip.read(path) for path in self._paths if _is_source(path))
        return {b"".join(groups).decode() for source in sources for groups in definition.findall(source)}


def _is_source(path: str) -> bool:
    return path.endswith(".py")
