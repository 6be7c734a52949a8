"""Undoing what a web page or a terminal adds to a file."""

import re

_PROMPT = re.compile(
    r"(?:\([^()]{1,80}\) ?)?(?:[$%\u276f]|>>>|PS .{1,200}>|[A-Z]:\\.{0,200}>|\[?[\w.-]+@[\w.-]+[: ].{0,200}?[$#%]) ?"
)
_NUMBERED = re.compile(r" *([0-9]{1,5})(?:[:|]?[ \t]|$)")


def unframed(text: str, holds_shell: bool = False) -> str:
    """The file without line numbers, quoting, code fences and prompts. A `pip install` after a prompt stays.

    In a file that holds shell, a line may start with $NAME or %post.
    """
    lines = [line.rstrip() for line in text.split("\n")]
    if all(line.startswith(">") for line in lines if line):
        lines = [line[1:].removeprefix(" ") for line in lines]
    lines = _without_numbers(lines)
    fences = [index for index, line in enumerate(lines) if line.lstrip().startswith("```")]
    if len(fences) == 2:
        lines = [""] * fences[0] + lines[fences[0] : fences[1]]
    return "\n".join(line if holds_shell and re.match(r"[$%]\S", line) else _without_prompt(line) for line in lines)


def _without_prompt(line: str) -> str:
    if line.lstrip().startswith("```"):
        return ""
    if len(line) < 2000 and (prompt := _PROMPT.match(line)):
        return line[prompt.end() :] if " install " in line else ""
    return line


def _without_numbers(lines: list[str]) -> list[str]:
    filled = [line for line in lines if line]
    gutter = [match for line in filled if (match := _NUMBERED.match(line))]
    if len(gutter) > 1 and len(gutter) >= len(filled) - 1 and int(gutter[1][1]) > int(gutter[0][1]):
        return [line[match.end() :] if (match := _NUMBERED.match(line)) else line for line in lines]
    # A page's column of numbers is copied as one block, below the page's own heading and above the file.
    bare = [line.strip() for line in lines]
    if "1" in bare:
        start = end = bare.index("1")
        while end < len(bare) and bare[end] == str(end - start + 1):
            end += 1
        if end - start > 1:
            return [""] * end + lines[end:]
    return ["" if line.strip().isdigit() else line for line in lines]
