"""Join C++ sources into one file, so that the compiler reads torch's headers once and not once for each.

Those headers take nearly all of an op's compile time. Precompiling them saves less, and writes 700 MB.
"""

from __future__ import annotations

import re
from collections import Counter
from pathlib import Path

_INCLUDE = re.compile(r'\s*#\s*include\s*[<"]([^>"]+)')
_CONSTANT = re.compile(r"^(?:static )?const [\w: ]+ (\w+) =", re.MULTILINE)


def join(sources: list[Path], own_folders: list[Path]) -> str:
    """Every line of every source, with each header from the given folders in its first place."""
    texts = {source: source.read_text(errors="replace") for source in sources}
    counts = Counter(name for text in texts.values() for name in set(_CONSTANT.findall(text)))
    seen: set[Path] = set()
    lines = []
    for number, (source, text) in enumerate(texts.items()):
        # A constant is private to its file, and DeepSpeed's files repeat some.
        repeated = sorted(name for name in set(_CONSTANT.findall(text)) if counts[name] > 1)
        lines += [f"#define {name} {name}_{number}" for name in repeated]
        lines += _expand(source, own_folders, seen)
        lines += [f"#undef {name}" for name in repeated]
    return "\n".join(lines) + "\n"


def _expand(file: Path, folders: list[Path], seen: set[Path]) -> list[str]:
    """DeepSpeed's headers have no include guards, so a second inclusion is dropped here."""
    lines = [f'#line 1 "{file}"']
    for number, line in enumerate(file.read_text(errors="replace").split("\n"), 1):
        include = _INCLUDE.match(line)
        paths = [folder / include.group(1) for folder in (file.parent, *folders)] if include else []
        header = next((path.resolve() for path in paths if path.is_file()), None)
        if header is None:
            lines.append(line)
        elif header in seen:
            lines.append("")
        else:
            seen.add(header)
            lines += [*_expand(header, folders, seen), f'#line {number + 1} "{file}"']
    return lines
