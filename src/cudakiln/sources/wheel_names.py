"""Whether a wheel has a module or a name, told from its files without running them."""

import re
import zipfile
from functools import cached_property
from pathlib import Path
from typing import IO

from cudakiln.formats.text import decode
from cudakiln.model.project_code import Use

# Such a module has names that its own text does not show.
_MAKES_NAMES = re.compile(r"__getattr__|sys\.modules\[|globals\(\)|lazy", re.I)
# And such a one may have submodules that are no files.
_MAKES_MODULES = re.compile(r"sys\.modules|__path__|meta_path")
_SOURCE_OF_IMPORT = re.compile(r"(?m)^[ \t]*from[ \t]+(\.*)([\w.]*)[ \t]+import[ \t]*(\*?)")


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

    def has(self, use: Use, *, only_listed: bool = False) -> bool | None:
        """None where only running it could tell. It is followed as far as the first name that is no module.

        A module that loads its names late is taken to have all that the wheel defines, unless `only_listed`.
        """
        place = ""
        for count, name in enumerate(str(use).split(".")):
            inner = f"{place}/{name}".lstrip("/")
            if inner in self._folders or self._modules.get(inner, "").endswith((".py", ".so")):
                place = inner
            elif not place:
                return None
            elif count <= use.module.count(".") and not self._may_make_modules(place):
                return False
            else:
                return self._defines(place, name, set(), only_listed)
        return True

    def _source(self, module: str) -> str:
        path = self._modules.get(module, "")
        return re.sub(r'(?s)""".*?"""', "", decode(self._zip.read(path))) if _is_source(path) else ""

    def _may_make_modules(self, module: str) -> bool:
        return self._modules.get(module, "").endswith(".so") or bool(_MAKES_MODULES.search(self._source(module)))

    def _defines(self, module: str, name: str, seen: set[str], only_listed: bool) -> bool | None:
        path, source = self._modules.get(module, ""), self._source(module)
        if name.startswith("__") or path.endswith(".so") or not (path or module in self._folders):
            return None
        if re.search(rf"(?m)^[^#\n]*(?<![\w.]){name}\b", _SOURCE_OF_IMPORT.sub("", source)):
            return True
        if _MAKES_NAMES.search(source):
            return None if only_listed or self._has_compiled_code else name in self._defined_anywhere
        seen.add(module)
        starred = (_place_of(dots, rest, path) for dots, rest, star in _SOURCE_OF_IMPORT.findall(source) if star)
        verdicts = {self._defines(each, name, seen, only_listed) for each in starred if each not in seen}
        return True if True in verdicts else None if None in verdicts else False

    @cached_property
    def _has_compiled_code(self) -> bool:
        return any(path.endswith(".so") for path in self._paths)

    @cached_property
    def _defined_anywhere(self) -> set[str]:
        definition = re.compile(rb"(?m)^(?:(?:async )?def|class) (\w+)|^(\w+) *[:=]| as (\w+)")
        # Hugging Face's stand-ins for a missing framework outlive what they stood for.
        sources = (self._zip.read(path) for path in self._paths if _is_source(path) and "/dummy_" not in path)
        return {b"".join(groups).decode() for source in sources for groups in definition.findall(source)}


def _is_source(path: str) -> bool:
    return path.endswith(".py")


def _place_of(dots: str, module: str, importer: str) -> str:
    above = importer.split("/")[: -len(dots)] if dots else []
    return "/".join((*above, *filter(None, module.split("."))))
