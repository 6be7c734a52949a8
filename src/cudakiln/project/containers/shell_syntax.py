"""Shell as statements and commands, parsed by tree-sitter-bash. Each keeps its text as it was written."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING

from cudakiln.project.containers.shell_words import Word, split_words

if TYPE_CHECKING:
    from tree_sitter import Node, Parser

_COMPUTED = ("command_substitution", "process_substitution", "arithmetic_expansion", "ansi_c_string")
_ASSIGNING = ("variable_assignment", "variable_assignments", "declaration_command")


@dataclass(frozen=True)
class Argument:
    text: str
    # Only running something can tell its value.
    is_computed: bool = False

    def words(self, values: Mapping[str, str]) -> list[Word]:
        return [Word(self.text, is_known=False)] if self.is_computed else split_words(self.text, values)

    def value(self, values: Mapping[str, str]) -> Word:
        """On the right of an assignment, where the shell splits nothing."""
        if self.is_computed:
            return Word(self.text, is_known=False)
        words = split_words(self.text, values, split_values=False)
        return Word(" ".join(word.text for word in words), all(word.is_known for word in words))


@dataclass(frozen=True)
class ShellCommand:
    """One link of a chain of &&. A loop, a condition, a pipeline or a list with || is one link, with no arguments."""

    text: str
    # The program first.
    arguments: tuple[Argument, ...] = ()
    # Those before the program, or all that it does if there is none.
    assignments: tuple[tuple[str, Argument], ...] = ()
    # The text of each program's call inside it, at any depth.
    calls: tuple[str, ...] = ()
    # The variables that it may set, at any depth.
    sets: frozenset[str] = frozenset()
    has_pipe: bool = False

    @property
    def only_assigns(self) -> bool:
        return bool(self.assignments) and not self.arguments


def statements(script: str) -> list[list[ShellCommand]] | None:
    """Each statement as its chain of &&. None if the script does not parse."""
    source = script.encode(errors="replace")
    root = _parser().parse(source).root_node
    if root.has_error:
        return None
    nodes, found = root.children, []
    for node, following in zip(nodes, [*nodes[1:], None], strict=False):
        if not node.is_named or node.type == "comment":
            continue
        if following is not None and following.type == "&":
            found.append([_compound(node, source[node.start_byte : following.end_byte].decode())])
        else:
            found.append([_command(source[start:end]) for start, end in _links(node)])
    return found


@cache
def _parser() -> "Parser":
    import tree_sitter_bash
    from tree_sitter import Language, Parser

    return Parser(Language(tree_sitter_bash.language()))


def _links(statement: "Node") -> list[tuple[int, int]]:
    """Where each link starts and ends. The grammar hangs the last link's redirection on the whole list."""
    links, node, end = [], statement, statement.end_byte
    while True:
        inner = node
        while inner.type == "redirected_statement" and (body := inner.child_by_field_name("body")):
            inner = body
        if inner.type != "list" or not any(child.type == "&&" for child in inner.children):
            break
        links.append((inner.children[-1].start_byte, end))
        node = inner.children[0]
        end = node.end_byte
    return [(statement.start_byte, end), *reversed(links)]


def _command(source: bytes) -> ShellCommand:
    root, text = _parser().parse(source).root_node, source.decode()
    if root.has_error or root.named_child_count != 1:
        return _compound(root, text)
    node, spilled = root.named_children[0], []
    if node.type == "redirected_statement":
        redirects = node.children_by_field_name("redirect")
        if any(each.type != "file_redirect" for each in redirects):
            return _compound(root, text)
        # In `pip install a>=1 b`, the grammar takes b for a second file, and the shell takes it for an argument.
        spilled = [word for each in redirects for word in each.children_by_field_name("destination")[1:]]
        node = node.child_by_field_name("body") or node
    whole = _compound(root, text)
    assignments = tuple(_assignments(node))
    if node.type in _ASSIGNING:
        return ShellCommand(text, (), assignments, whole.calls, whole.sets, whole.has_pipe)
    if node.type != "command":
        return whole
    words = [*node.children_by_field_name("name"), *node.children_by_field_name("argument"), *spilled]
    return ShellCommand(text, tuple(map(_argument, words)), assignments, whole.calls, frozenset(), whole.has_pipe)


def _compound(root: "Node", text: str) -> ShellCommand:
    calls, names, has_pipe = [], set(), False
    for node in _descendants(root):
        has_pipe = has_pipe or node.type == "pipeline"
        if node.type == "command":
            calls.append(_start_of(node))
        elif node.type in ("variable_assignment", "for_statement", "unset_command"):
            names |= {_start_of(child) for child in node.named_children if child.type == "variable_name"}
    return ShellCommand(text, calls=tuple(calls), sets=frozenset(names), has_pipe=has_pipe)


def _assignments(node: "Node") -> Iterator[tuple[str, Argument]]:
    for each in [node] if node.type == "variable_assignment" else node.named_children:
        name, value = each.child_by_field_name("name"), each.child_by_field_name("value")
        if each.type != "variable_assignment" or name is None:
            continue
        argument = _argument(value) if value else Argument("")
        is_plain = each.children[1].type == "=" and (value is None or value.type != "array")
        yield _start_of(name), Argument(argument.text, argument.is_computed or not is_plain)


def _argument(node: "Node") -> Argument:
    return Argument((node.text or b"").decode(), any(each.type in _COMPUTED for each in _descendants(node)))


def _start_of(node: "Node") -> str:
    """Enough to tell what it is."""
    return (node.text or b"")[:2000].decode(errors="ignore")


def _descendants(root: "Node") -> Iterator["Node"]:
    """Without recursion, as a long chain is a deep tree."""
    pending = [root]
    while pending:
        node = pending.pop()
        yield node
        pending += reversed(node.named_children)
