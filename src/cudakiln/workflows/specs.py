"""Finding a folder's spec, and loading one."""

import dataclasses
import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from cudakiln.formats.documents import load_yaml
from cudakiln.formats.spec_file import read_spec
from cudakiln.formats.text import decode
from cudakiln.formats.upgrades import Surroundings, is_found_unasked
from cudakiln.host.files import read_input, replacing
from cudakiln.host.own_files import OWN_SPEC
from cudakiln.model.requirement import Requirement
from cudakiln.model.spec import Copy, Entry, Spec, as_copy, as_files, text_of
from cudakiln.project.setup_files import stated_name

# Takes a remark for the user.
Say = Callable[[str], object]


def ignore(_: str) -> None:
    """A `Say` for a caller that has no use for remarks."""


@dataclass(frozen=True)
class SpecFile:
    spec: Spec
    # The keys that the file states.
    stated: frozenset[str] = frozenset()


def folder_spec(folder: Path, say: Say = ignore) -> Path | None:
    """The spec that commands use unasked."""
    own, common = folder / OWN_SPEC, folder / "spec.yaml"
    if own.is_file():
        return own
    if common.is_file():
        if is_found_unasked(decode(read_input(common))):
            return common
        say(f"Passed over {common}, which may be another tool's. To use it, give --spec {common}.")
    return None


def load_spec(name: str, say: Say = ignore, text: str | None = None) -> SpecFile:
    """`text` stands in for what the file holds."""
    text = decode(read_input(name)) if text is None else text
    folder = Path(name).expanduser().absolute().parent
    spec = read_spec(text, name, Surroundings(lambda path: _text_of(folder / os.path.expanduser(path)), say))
    return SpecFile(anchored(spec, folder), frozenset(key.strip().lower() for key in load_yaml(text, name)))


def anchored(spec: Spec, folder: Path) -> Spec:
    """The spec with its relative paths taken from `folder`. `output` stays relative to the working folder."""

    def if_local(text: str) -> str:
        return text if re.match(r"[a-z-]+:", text) else _placed(text, folder)

    def place_copy(copy: Copy) -> Copy:
        context, ignore_file = (path and _placed(path, folder) for path in (copy.context, copy.ignore_file))
        return dataclasses.replace(copy, source=_placed(copy.source, folder), context=context, ignore_file=ignore_file)

    def place_target(name: str) -> str:
        return _placed(name, folder) if os.path.isfile(_placed(name, folder)) else name

    def place_item(item: str | Entry) -> str | Entry:
        line = _placed_requirement(text_of(item), folder)
        return line if isinstance(item, str) else dataclasses.replace(item, package=line)

    if isinstance(spec.target, tuple):
        spec = dataclasses.replace(spec, target=tuple(map(place_target, spec.target)))
    elif spec.target:
        spec = dataclasses.replace(spec, target=place_target(spec.target))
    return dataclasses.replace(
        spec,
        env=_placed(spec.env, folder) if spec.env and spec.env != "-" else spec.env,
        from_image=spec.from_image and if_local(spec.from_image),
        files=as_files((destination, place_copy(copy)) for destination, copy in spec.copies),
        mounts={name: place_copy(as_copy(source)) for name, source in spec.mounts.items()},
        pip=tuple(map(place_item, spec.pip)),
        compiled=tuple(map(place_item, spec.compiled)),
        overrides=tuple(_placed_requirement(line, folder) for line in spec.overrides),
        secrets=tuple(
            each if re.fullmatch(r"[A-Za-z_]\w*", each, re.ASCII) else _placed(each, folder) for each in spec.secrets
        ),
        find_links=tuple(map(if_local, spec.find_links)),
        repositories=tuple(
            each if isinstance(each, str) else dataclasses.replace(each, key=each.key and if_local(each.key))
            for each in spec.repositories
        ),
    )


def _placed(path: str, folder: Path) -> str:
    placed = os.path.normpath(folder / os.path.expanduser(path))
    return placed if re.match(r"/|\.\.?(/|$)", placed) else f"./{placed}"


def _placed_requirement(line: str, folder: Path) -> str:
    """A bare path also gets the name that its own files give it, so that nothing later has to look at the disk."""
    is_bare = line.strip().startswith((".", "/", "~", "file://"))
    if not (is_bare or re.search(r"@\s*([./~]|file://)", line)) or not line.isprintable():
        return line
    requirement = Requirement.parse(line)
    if not requirement.is_local:
        return line
    path, extras = _placed(requirement.url, folder), requirement.extras
    if (found := re.fullmatch(r"(.*)\[([\w, .-]*)\]", requirement.url)) and not os.path.exists(path):
        path, extras = _placed(found[1], folder), tuple(re.findall(r"[\w.-]+", found[2]))
    name = requirement.name
    if is_bare:
        name = stated_name(lambda file: _text_of(Path(path, file))) or Requirement.parse(os.path.abspath(path)).name
    return str(dataclasses.replace(requirement, name=name, extras=extras, url=path))


def _text_of(path: Path) -> str | None:
    return decode(read_input(path)) if os.path.isfile(path) else None


def write_spec(path: Path, data: bytes) -> None:
    """A link stays a link, and the file keeps its mode."""
    if path.read_bytes() != data:
        with replacing(path.resolve()) as partial:
            partial.write_bytes(data)
            os.chmod(partial, path.stat().st_mode)
