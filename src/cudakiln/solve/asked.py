"""A request in the words that a lock keeps: what the user and the project's files said, with no URL and no path."""

import contextlib
import dataclasses
import hashlib
import tomllib
from collections.abc import Iterable
from pathlib import Path

from cudakiln.cluster.gpus import with_capability
from cudakiln.formats.credentials import without_credentials
from cudakiln.formats.text import decode
from cudakiln.model.lock import DEFAULT, FOLDER, Asked, digest_of
from cudakiln.model.plan import Plan
from cudakiln.model.requirement import Requirement
from cudakiln.project.setup_files import build_tools, compiles_against_torch, read_setup_cfg, read_setup_py
from cudakiln.project.toml_files import items_at, table_at
from cudakiln.sources.conda import channel_name
from cudakiln.sources.direct import source_of

_MAY_LIST_REQUIREMENTS = ("pyproject.toml", "setup.py", "setup.cfg", "*requirements*.txt", "requirements/*.txt")


def asked_of(plan: Plan) -> Asked:
    brief = plan.brief.unmended or plan.brief
    spec, packages = brief.spec, brief.packages.on(plan.platform)
    named = [str(request) for name, request in brief.frameworks.items() if name not in brief.optional]
    tested = [Requirement("pip", each.key, f"=={each.tested}") for each in packages.python if each.tested]
    folders = [each for each in (*packages.python, *packages.overrides) if each.is_local and source_of(each) == FOLDER]
    return Asked(
        driver=plan.target.driver,
        gpu=tuple(sorted(with_capability(gpu) for gpu in plan.target.gpus if gpu.capability)),
        arch=plan.target.arch,
        cuda=spec.cuda,
        python=spec.python or spec.python_range,
        frameworks=(DEFAULT, *named) if brief.takes_defaults else tuple(named),
        toolkit=spec.toolkit,
        mpi=spec.mpi,
        deepspeed_ops=tuple(sorted(spec.deepspeed_ops)),
        pip=_in_words(packages.pip),
        conda=_in_words(packages.conda),
        compiled=_in_words(packages.compiled),
        constraints=_in_words(packages.constraints),
        overrides=_in_words(packages.overrides),
        prefer=_in_words([*packages.prefer, *tested]),
        prefer_conda=_in_words(packages.prefer_conda),
        channels=tuple(map(channel_name, spec.channels)),
        indexes=tuple(map(_place_in_words, spec.indexes)),
        find_links=tuple(map(_place_in_words, spec.find_links)),
        folders={each.key: _needs_of_folder(each) for each in sorted(folders, key=lambda each: each.key)},
    )


def in_words(requirement: Requirement) -> str:
    """Such as `datasets[audio]>=3`, `numpy 1.26.* *` or `tool from git-1a2b3c4d`. It starts with the name."""
    if requirement.kind == "conda":
        channel = f" from {channel_name(requirement.channel)}" if requirement.channel else ""
        return f"{requirement.name}{requirement.constraint} {requirement.build}".strip() + channel
    plain = dataclasses.replace(requirement, name=requirement.key, url="", marker="")
    if not requirement.url:
        return plain.in_full
    return f"{plain} from {'project' if requirement.is_project else source_of(requirement)}"


def _in_words(requirements: Iterable[Requirement]) -> tuple[str, ...]:
    return tuple(sorted(set(map(in_words, requirements))))


def _place_in_words(place: str) -> str:
    if "://" not in place or place.startswith("file://"):
        return Path(place).name
    return f"url-{digest_of(without_credentials(place).rstrip('/'))[:8]}"


def _needs_of_folder(requirement: Requirement) -> tuple[str, ...]:
    """What it is built with, and unless it is a project, whose requirements are listed already, what it runs with."""
    folder = Path(requirement.url)

    def read(name: str) -> str:
        return decode((folder / name).read_bytes()) if (folder / name).is_file() else ""

    document, setup_py = {}, read("setup.py")
    with contextlib.suppress(tomllib.TOMLDecodeError):
        document = tomllib.loads(read("pyproject.toml"))
    system, project = table_at(document, "build-system"), table_at(document, "project")
    tools = build_tools(items_at(system, "requires", str) if "requires" in system else None, setup_py)
    if compiles_against_torch(setup_py, surely=True):
        tools.append("torch")
    needs = [f"{tool}, to build" for tool in tools]
    if not requirement.is_project:
        script, settings = read_setup_py(setup_py), read_setup_cfg(read("setup.cfg"), str(folder), read)
        extras = table_at(project, "optional-dependencies") | settings.extras | script.extras
        needs += [*items_at(project, "dependencies", str), *script.requires, *settings.requires]
        needs += [line for name in requirement.extras for line in items_at(extras, name, str)]
        is_computed = not script.complete or "dependencies" in str(project.get("dynamic"))
        if is_computed or table_at(document, "tool", "poetry"):
            needs.append(f"what its build files say, sha256:{_digest_of_build_files(folder)}")
    return tuple(sorted({_without_place(line) for line in needs}))


def _without_place(line: str) -> str:
    name, at, place = line.partition("@")
    return f"{name.strip()} from {_place_in_words(place.strip())}" if at else " ".join(line.split())


def _digest_of_build_files(folder: Path) -> str:
    paths = sorted(path for pattern in _MAY_LIST_REQUIREMENTS for path in folder.glob(pattern) if path.is_file())
    return hashlib.sha256("".join(decode(path.read_bytes()) for path in paths).encode()).hexdigest()[:16]
