"""What a source archive or a wheel says of itself, read without running its code."""

import contextlib
import re
import tarfile
import tomllib
import zipfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

from packaging.metadata import parse_email

from cudakiln.formats.text import decode
from cudakiln.model.errors import KilnError, Refusal
from cudakiln.model.requirement import Requirement
from cudakiln.project.setup_files import (
    build_tools,
    compiles_against_torch,
    indirect_tools,
    read_setup_py,
    stated_name,
    stated_version,
    tries_torch,
    undeclared_tools,
)
from cudakiln.project.toml_files import items_at, name_in, table_at
from cudakiln.sources import git_version

_TELLING = re.compile(
    r"(?:\./)?[^/]+/(?:PKG-INFO|METADATA|setup\.py|setup\.cfg|pyproject\.toml|\.git_archival\.txt"
    r"|(?:src/)?[^/]+\.egg-info/requires\.txt)"
)
_NAMED_KERNEL = re.compile(r"""["'/]([\w-]+\.cu)["']""")


@dataclass(frozen=True)
class ArchiveFacts:
    version: str | None
    # Those of its extras too, with their markers.
    requirements: tuple[str, ...]
    build_requirements: tuple[str, ...] = ()
    # Its set-up imports torch, so it can only be built in the image, against the image's torch.
    needs_torch: bool = False
    # One of NVIDIA's placeholders, whose build downloads the real wheel from NVIDIA's own index.
    is_stub: bool = False
    # Those of its requirements that name a URL.
    sources: tuple[str, ...] = ()
    name: str | None = None
    # Those of its build requirements that an installer would not know of.
    undeclared_tools: tuple[str, ...] = ()

    @property
    def extras(self) -> tuple[str, ...]:
        return tuple(sorted(set(re.findall(r"""extra *== *["']([^"']+)""", "\n".join(self.requirements)))))


def members(archive: Path) -> Iterator[tuple[str, int, Callable[[], bytes]]]:
    """Each file's name and size, and a way to read it."""
    if tarfile.is_tarfile(archive):
        with tarfile.open(archive) as tar:
            for member in tar:
                if member.isfile() and (contents := tar.extractfile(member)):
                    yield member.name, member.size, contents.read
    elif zipfile.is_zipfile(archive):
        with zipfile.ZipFile(archive) as zipped:
            for entry in zipped.infolist():
                yield entry.filename, entry.file_size, partial(zipped.read, entry)
    else:
        raise KilnError("download-failed", "A direct requirement is not a wheel or a source archive.", "Check its URL.")


@cache
def facts_of(archive: Path) -> ArchiveFacts:
    """The archive's name is its hash, so the answer can be kept."""
    texts, kernels = {}, set()
    for name, _, read in members(archive):
        if name.endswith(".cu"):
            kernels.add(name.rpartition("/")[2])
        if _TELLING.fullmatch(name):
            texts[name.rpartition("/")[2]] = decode(read())
    fields, setup_py = parse_email(texts.get("PKG-INFO") or texts.get("METADATA", ""))[0], texts.get("setup.py", "")
    document = {}
    with contextlib.suppress(tomllib.TOMLDecodeError):
        document = tomllib.loads(texts.get("pyproject.toml", ""))
    project, system = table_at(document, "project"), table_at(document, "build-system")
    requirements = fields.get("requires_dist") or list(_egg_requirements(texts.get("requires.txt", "")))
    if not requirements and fields.get("metadata_version") in (None, "1.0"):
        requirements = items_at(project, "dependencies", str)
        optional = table_at(project, "optional-dependencies")
        requirements += [_for_extra(line, name) for name in optional for line in items_at(optional, name, str)]
    stated = items_at(system, "requires", str) if "requires" in system else None
    tools = [*build_tools(stated, setup_py), *indirect_tools(setup_py, texts.get("setup.cfg", ""))]
    # Makers who pack it without torch leave out files of the optional part, which then can't be compiled.
    has_kernels = bool(kernels) and kernels.issuperset(_NAMED_KERNEL.findall(setup_py))
    version = fields.get("version") or project.get("version")
    version = version or git_version.archived_version(texts.get(".git_archival.txt", ""))
    return ArchiveFacts(
        version=version or stated_version(setup_py, texts.get("setup.cfg", "")),
        requirements=tuple(filter(_is_valid, requirements)),
        build_requirements=tuple(filter(_is_valid, tools)),
        needs_torch=compiles_against_torch(setup_py, surely=True)
        or (has_kernels and tries_torch(setup_py))
        or "torch" in map(name_in, tools),
        sources=tuple(
            each for each in (*requirements, *read_setup_py(setup_py).requires) if "://" in each and _is_valid(each)
        ),
        name=fields.get("name") or stated_name(texts.get),
        undeclared_tools=tuple(undeclared_tools(stated, setup_py)),
        is_stub=any(name_in(tool).endswith("wheel-stub") for tool in tools),
    )


def empty_wheel(folder: Path, name: str, version: str) -> Path:
    """This is how uv can be told that a package is there already."""
    stem = f"{name.replace('-', '_')}-{version}"
    path = folder / f"{stem}-py3-none-any.whl"
    with zipfile.ZipFile(path, "w") as wheel:
        wheel.writestr(f"{stem}.dist-info/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n")
    return path


def _egg_requirements(text: str) -> Iterator[str]:
    """Older archives list them in sections such as [extra:marker]."""
    extra, marker = "", ""
    for line in filter(None, map(str.strip, text.splitlines())):
        if line.startswith("["):
            extra, _, marker = line.strip("[]").partition(":")
        else:
            yield _for_extra(f"{line} ; {marker}" if marker else line, extra)


def _for_extra(line: str, extra: str) -> str:
    if not extra:
        return line
    requirement, _, marker = line.partition(";")
    return f'{requirement} ; ({marker}) and extra == "{extra}"' if marker else f'{requirement} ; extra == "{extra}"'


def _is_valid(requirement: str) -> bool:
    with contextlib.suppress(Refusal):
        return bool(Requirement.parse(requirement))
    return False
