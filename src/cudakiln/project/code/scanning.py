"""The imports of one Python file, and the attributes that it takes from what it imported.

This reads lines, not a syntax tree: a tree takes ten times as long, and fails on code for another Python than ours.
"""

import bisect
import re
from dataclasses import dataclass
from typing import Literal, NamedTuple

# `sure` runs with its module, `script` only where that is run and not imported, `late` in a function such as main(),
# and `guarded` in any other, or under `if` or `try`.
When = Literal["sure", "script", "late", "guarded"]

# No group is repeated possessively, which Python before 3.11.5 gets wrong.
_STRING_OR_COMMENT = re.compile(
    r"#[^\n]*+"
    r'|"""[^"\\]*+(?:(?:\\.|"(?!""))[^"\\]*+)*"""|"[^"\\\n]*+(?:\\.[^"\\\n]*+)*"'
    r"|'''[^'\\]*+(?:(?:\\.|'(?!''))[^'\\]*+)*'''|'[^'\\\n]*+(?:\\.[^'\\\n]*+)*'",
    re.S,
)
_STATEMENT = re.compile(
    r"^(?P<indent>[ \t]*+)"
    r"(?:(?P<block>async|def|class|if|elif|else|try|except|finally|with|for|while|case)\b(?P<head>.*)"
    r"|(?:from[ \t]++(?P<source>[\w.]++)[ \t]++)?import\b[ \t]*+(?P<names>\([^()]*+\)|(?:[^\n\\;]++|\\\n)+))",
    re.M,
)
_NAME = re.compile(r"([\w.]+|\*)(?:[\s\\]+as[\s\\]+(\w+))?")
_DOTTED = re.compile(r"(?<![\w.])([A-Za-z_]\w*+)\.([A-Za-z_][\w.]*+)([ \t]*+=(?!=))?")
_IS_RUN = re.compile(r"(?<![\w.])__name__\s*(?:==|in\b)|==\s*__name__")
_IS_IMPORTED = re.compile(r"\s*__name__\s*!=\s*:")
_STARTS_THE_WORK = re.compile(r"\s+(?:def\s+)?(?:\w*main\w*|cli\w*|run|train|app)\(")
# The start of a module's name, to which the rest is added as the code runs.
_PREFIX = re.compile(r"""["'](\w[\w.]*+)(?<=\.)(?:\{|%s|["'][ \t]*+\+)""")
_RUNS_A_FILE = re.compile(r"\b(?:run_path|spec_from_file_location|system|Popen|subprocess\.\w+)\(")
# Most files have none of these, and a search for a plain word is far quicker.
_SIGNS_OF_RUNNING = ("run_path", "spec_from_file", "system(", "Popen(", "subprocess.")
# A word before an option, as in "ffmpeg -i" or ["ffmpeg", "-i"].
_PROGRAM = re.compile(r"""["'](\w[\w-]*+)(?: +|["'],\s*+["'])-""")
_FILE_NAME = re.compile(r"""["' /](\w++\.py)["' ]""")
_LISTS_ITS_FOLDER = re.compile(r"\b(?:glob|listdir|scandir|iter_modules|walk_packages)\(")
_RANK_OPTION = re.compile(r"""["'](--local[_-]rank)["']|\.(parse_known_args)\(""")
_ASKS_WHAT_THERE_IS = re.compile(r"version|hasattr|_available", re.I)


class Import(NamedTuple):
    # With its leading dots, if it is relative.
    module: str
    # Empty for `import module`.
    name: str
    when: When


@dataclass(frozen=True)
class Scanned:
    imports: tuple[Import, ...] = ()
    # Such as ("numpy", "random.seed"), where neither the import nor the use is guarded.
    attributes: tuple[tuple[str, str], ...] = ()
    # The same, where the use allows for a name that is missing.
    tried: tuple[tuple[str, str], ...] = ()
    # The packages of which it seems to import a module by a name that it works out. "." is its own folder.
    # One that ends in .py is the name of a file that it seems to run.
    choices: tuple[str, ...] = ()
    # The programs that it seems to run.
    programs: frozenset[str] = frozenset()
    # Which of --local_rank and --local-rank it takes, and parse_known_args if it passes over any other option.
    rank_options: frozenset[str] = frozenset()


class _Block(NamedTuple):
    indent: int
    when: When
    # Whether the code in it allows for a name that is missing.
    is_wary: bool
    outer: "_Block | None"


_MODULE = _Block(-1, "sure", is_wary=False, outer=None)


def scan(text: str) -> Scanned:
    code = _STRING_OR_COMMENT.sub("", text)
    block, starts, blocks = _MODULE, [0], [_MODULE]
    imports: list[Import] = []
    bound: dict[str, tuple[str, str]] = {}
    for found in _STATEMENT.finditer(code):
        block = _around(block, len(found["indent"]))
        if found["block"]:
            block = _opened(block, len(found["indent"]), found["block"], found["head"])
            starts.append(found.start())
            blocks.append(block)
            continue
        for name, alias in _NAME.findall(found["names"]):
            source = found["source"]
            imports.append(Import(source, name, block.when) if source else Import(name, "", block.when))
            if block.when != "guarded":
                top = name.partition(".")[0]
                bound[alias or top] = (source, f"{name}.") if source else (name if alias else top, "")
    attributes = _attributes(code, bound, starts, blocks)
    sure = tuple(each for each, is_wary in attributes.items() if not is_wary)
    tried = tuple(each for each, is_wary in attributes.items() if is_wary)
    prefixes = _PREFIX.findall(text) if "import_module(" in code or "__import__(" in code else []
    prefixes += ["."] if "__file__" in code and _LISTS_ITS_FOLDER.search(code) else []
    runs_others = any(word in code for word in _SIGNS_OF_RUNNING) and _RUNS_A_FILE.search(code)
    prefixes += _FILE_NAME.findall(text) if runs_others else []
    programs = frozenset(_PROGRAM.findall(text) if runs_others else ())
    ranks = frozenset(map("".join, _RANK_OPTION.findall(text) if "--local" in text else ()))
    return Scanned(tuple(dict.fromkeys(imports)), sure, tried, tuple(dict.fromkeys(prefixes)), programs, ranks)


def _around(block: _Block, indent: int) -> _Block:
    while block.outer and block.indent >= indent:
        block = block.outer
    return block


def _opened(outer: _Block, indent: int, keyword: str, head: str) -> _Block:
    when = outer.when
    if keyword in ("def", "async"):
        when = "late" if when == "sure" and outer is _MODULE and _STARTS_THE_WORK.match(head) else "guarded"
    elif keyword in ("if", "elif") and _IS_RUN.search(head):
        when = "script" if when == "sure" else when
    elif keyword != "class" and not (keyword == "if" and _IS_IMPORTED.match(head)):
        when = "guarded"
    # What `else` stands for is not kept, and is often a version.
    is_wary = keyword in ("try", "except", "else") or (keyword in ("if", "elif") and _ASKS_WHAT_THERE_IS.search(head))
    return _Block(indent, when, outer.is_wary or bool(is_wary), outer)


def _attributes(
    code: str, bound: dict[str, tuple[str, str]], starts: list[int], blocks: list[_Block]
) -> dict[tuple[str, str], bool]:
    """Each with whether all of its uses allow for its absence."""
    seen, attributes = set(), dict[tuple[str, str], bool]()
    for found in _DOTTED.finditer(code) if bound else ():
        if found[1] not in bound or found[0] in seen:
            continue
        # What is assigned to need not be there, but what holds it must.
        name = found[2].rpartition(".")[0] if found[3] else found[2].rstrip(".")
        if not name:
            continue
        before, after = code[max(found.start() - 300, 0) : found.start()], code[found.start() : found.end() + 300]
        line = before.rpartition("\n")[2] + after.partition("\n")[0]
        block = _around(blocks[bisect.bisect(starts, found.start()) - 1], len(line) - len(line.lstrip()))
        if line.lstrip().startswith(("import ", "from ")):
            continue
        module, prefix = bound[found[1]]
        attribute = (module, prefix + name)
        if block.is_wary or _ASKS_WHAT_THERE_IS.search(line):
            attributes.setdefault(attribute, True)
        else:
            seen.add(found[0])
            attributes[attribute] = False
    return attributes
