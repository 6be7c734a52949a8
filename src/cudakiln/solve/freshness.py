"""Whether a lock's contents answer a request, and if not, what differs. This needs no network.

Our own definitions count only where they show that a locked package can't load on the target.
"""

import contextlib
import dataclasses
import re
from collections.abc import Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Literal

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from cudakiln.catalog import Catalog
from cudakiln.host.files import sha256
from cudakiln.model.lock import DEFAULT, FOLDER, Asked, Lock, Package
from cudakiln.model.plan import Plan
from cudakiln.model.requirement import Requirement
from cudakiln.model.versions import number, series
from cudakiln.render.steps import needs_separate_headers
from cudakiln.solve.asked import in_words
from cudakiln.solve.inputs import python_distributions
from cudakiln.sources.direct import source_of
from cudakiln.sources.indexes import MAKERS

# Each is solved on its own. The stack stands on conda's packages, and the extras on the stack.
Part = Literal["tools", "toolkit", "devtools", "compat", "nvrtc", "conda", "stack", "extras"]
_NATIVE_PARTS: tuple[Part, ...] = ("tools", "toolkit", "devtools", "compat", "nvrtc", "conda")


@dataclass(frozen=True)
class Difference:
    part: Part
    text: str


def differences(lock: Lock, plan: Plan, asked: Asked, catalog: Catalog) -> list[Difference]:
    """`plan` has the lock's choices where the request allows them, and `asked` is that request in words."""
    judge = _Judge(lock, plan, catalog)
    found = [*judge.platform(), *judge.toolkit(), *judge.frameworks(), *judge.libraries(), *judge.packages()]
    found += judge.what_can_not_load()
    if lock.asked:
        found += judge.changes(lock.asked, asked)
    return list(dict.fromkeys(found))


def python_versions(lock: Lock, catalog: Catalog) -> dict[str, str]:
    """By PyPI's names. pip's copy of a package wins over conda's."""
    from_pip = {each.name: each.version for each in lock.of("stack", "extras", "compiled")}
    return python_distributions(lock.of("conda"), catalog) | from_pip


def answers_conda(packages: list[Package], requirement: Requirement) -> bool:
    return any(
        each.name == requirement.name
        and requirement.admits(each.version)
        and fnmatchcase(each.build, requirement.build or "*")
        for each in packages
    )


class _Judge:
    def __init__(self, lock: Lock, plan: Plan, catalog: Catalog) -> None:
        self.lock, self.plan, self.catalog = lock, plan, catalog
        self._versions = python_versions(lock, catalog)
        self._from_pip = {each.name: each for each in lock.of("stack", "extras", "compiled")}
        self._own_copies = {each.key for each in (*plan.packages.python, *plan.packages.overrides) if each.url}

    def platform(self) -> Iterator[Difference]:
        chose, plan = self.lock.chose, self.plan
        if chose.arch != plan.target.arch:
            text = f"the target is {plan.target.arch}, and the lock is for {chose.arch}"
            yield from (Difference(part, text) for part in _NATIVE_PARTS)
        if number(chose.glibc) > number(plan.base.glibc):
            text = f"{plan.base.name} has glibc {plan.base.glibc}, and the lock is for {chose.glibc}"
            yield from (Difference(part, text) for part in _NATIVE_PARTS)
        python = next((each.version for each in self.lock.of("conda") if each.name == "python"), "none")
        if not f"{python}.".startswith(f"{plan.python_version}."):
            yield Difference("conda", f"Python {plan.python_version} is needed, and the lock has {python}")

    def toolkit(self) -> Iterator[Difference]:
        lock, plan = self.lock, self.plan
        if not lock.of("tools"):
            yield Difference("tools", "the lock has no installers")
        if lock.chose.cuda != plan.cuda:
            text = f"CUDA {plan.cuda} is needed, and the lock has {lock.chose.cuda}"
            yield from (Difference("toolkit", text), Difference("devtools", text), Difference("stack", text))
        elif lock.chose.toolkit_source != plan.toolkit_source:
            text = (
                f"the toolkit is to come from {plan.toolkit_source}, and the lock's is from {lock.chose.toolkit_source}"
            )
            yield Difference("toolkit", text)
        elif bool(lock.of("headers")) != needs_separate_headers(plan):
            yield Difference("toolkit", "the math libraries' headers come or go")
        if bool(lock.of("devtools")) != plan.spec.devtools:
            yield Difference("devtools", "`devtools` has changed")
        compat = next((series(each.version) for each in lock.of("compat")), None)
        if compat != (plan.compat.release if plan.compat else None):
            wanted = f"cuda-compat {plan.compat.release}" if plan.compat else "no cuda-compat"
            yield Difference("compat", f"the target needs {wanted}, and the lock has {compat or 'none'}")
        nvrtc = next((series(each.version) for each in lock.of("nvrtc")), None)
        is_too_new = nvrtc and plan.held_nvrtc and number(nvrtc) > number(plan.held_nvrtc)
        if bool(nvrtc) != bool(plan.held_nvrtc) or is_too_new or (nvrtc and number(nvrtc).major != plan.release.major):
            wanted = f"NVRTC held to {plan.held_nvrtc}" if plan.held_nvrtc else "no older NVRTC"
            yield Difference("nvrtc", f"the driver needs {wanted}, and the lock has {nvrtc or 'none'}")

    def frameworks(self) -> Iterator[Difference]:
        locked, plan = self.lock.chose.frameworks, self.plan
        for name in sorted((locked.keys() | plan.builds.keys()) - self._own_copies - plan.brief.on_cpu):
            had, build = locked.get(name), plan.builds.get(name)
            if build is None:
                yield Difference("stack", f"the lock has {name}, which is not asked for")
            elif had is None:
                yield Difference("stack", f"{name} is asked for, and is not in the lock")
            elif number(had.version) != number(build.version):
                yield Difference("stack", f"{name} {build.version} is needed, and the lock has {had.version}")
            elif had.source != build.source or had.cuda not in (None, build.cuda):
                text = f"{name} is needed for CUDA {build.cuda} from {build.source}, and the lock's is another build"
                yield Difference("stack", text)

    def libraries(self) -> Iterator[Difference]:
        lock, plan, libraries = self.lock, self.plan, self.catalog.libraries
        known = {
            each: libraries.of_wheel(each.name) or libraries.of_conda(each.name) for each in lock.of("conda", "stack")
        }
        has_math = any(each.name == "cudatoolkit" or (known[each] and known[each].name == "cublas") for each in known)  # type: ignore[union-attr]
        if not plan.builds and plan.libraries and not has_math:
            yield Difference("stack", "the full toolkit is asked for, and the lock has no math libraries")
        if not (plan.builds or plan.libraries or plan.has_packages) and has_math:
            yield Difference("stack", "the minimal toolkit is asked for, and the lock has the math libraries")
        cudnn = [package.version for package, library in known.items() if library and library.name == "cudnn"]
        if plan.cudnn and cudnn and not any(_within(version, plan.cudnn) for version in cudnn):
            yield Difference("stack", f"the target needs cuDNN{plan.cudnn}, and the lock has {cudnn[0]}")
        if plan.spec.mpi and not any(each.name == plan.spec.mpi for each in lock.of("conda")):
            yield Difference("conda", f"{plan.spec.mpi} is asked for, and is not in the lock")
        is_compiled = any(each.name == "deepspeed" for each in lock.of("compiled"))
        if is_compiled != bool(plan.spec.deepspeed_ops) and "deepspeed" not in self._own_copies:
            yield Difference("stack", "`deepspeed_ops` has changed")

    def packages(self) -> Iterator[Difference]:
        packages, conda = self.plan.packages, self.lock.of("conda")
        for each in packages.conda:
            if not answers_conda(conda, each):
                had = next((f"{it.version} {it.build}" for it in conda if it.name == each.name), None)
                yield Difference("conda", _unmet(each, had))
        if self.lock.of("extras", "compiled") and not (packages.python or self.plan.spec.deepspeed_ops):
            yield Difference("extras", "the lock has pip packages, and none is asked for")
        for each in packages.python:
            if text := self._fault_with(each):
                yield Difference("extras", text)
        for each in (*packages.constraints, *packages.overrides):
            had = self._versions.get(each.key)
            if each.key in self._from_pip and (self._fault_with(each) if each.url else not each.admits(str(had))):
                yield Difference("stack", _unmet(each, had))

    def what_can_not_load(self) -> Iterator[Difference]:
        plan = self.plan
        torch = None if "torch" in self._own_copies else self._versions.get("torch")
        for name, package in self._from_pip.items():
            entry = self.catalog.packages.find(name)
            if entry is None or package.kind != "pypi" or name in plan.packages.overridden:
                continue
            part: Part = "stack" if package.layer == "stack" else "extras"
            if entry.cuda and not _within(package.version, entry.cuda.get(str(plan.release.major), "<0")):
                yield Difference(part, f"{name} {package.version} is not built for CUDA {plan.release.major}")
            if torch and not entry.goes_with(package.version, torch):
                yield Difference(part, f"{name} {package.version} does not load beside torch {torch}")

    def changes(self, before: Asked, now: Asked) -> Iterator[Difference]:
        """What the packages alone can't show: what is no longer asked for, extras, and where things come from."""
        for key in ("pip", "conda", "compiled"):
            had, has = (set(map(_with_extras, getattr(each, key))) for each in (before, now))
            for name in sorted(had - has):
                is_in_stack = any(each.name == name.partition("[")[0] for each in self.lock.of("stack"))
                part: Part = "conda" if key == "conda" else "stack" if is_in_stack else "extras"
                yield Difference(part, f"{name} is no longer under `{key}`")
            yield from (Difference("extras", f"{name} is new") for name in sorted(has - had) if "[" in name)
        gone = _names(before.frameworks) - _names(now.frameworks) - {DEFAULT}
        if DEFAULT not in now.frameworks:
            yield from (Difference("stack", f"{name} is no longer under `frameworks`") for name in sorted(gone))
        parts: dict[str, Part] = {"mpi": "conda", "channels": "conda", "overrides": "stack"}
        parts |= {"indexes": "stack", "find_links": "stack"}
        if not self.plan.builds:
            parts["toolkit"] = "stack"
        for key, part in parts.items():
            if getattr(before, key) != getattr(now, key):
                yield Difference(
                    part, f"`{key}` was {_shown(getattr(before, key))}, and is {_shown(getattr(now, key))}"
                )
        for name in sorted(before.folders.keys() & now.folders.keys()):
            had, has = set(before.folders[name]), set(now.folders[name])
            yield from (Difference("extras", f"{name} now needs {line}") for line in sorted(has - had))
            yield from (Difference("extras", f"{name} no longer needs {line}") for line in sorted(had - has))
        yield from self._newly_tested()

    def _newly_tested(self) -> Iterator[Difference]:
        """A tested version that did not fit when the lock was made does not fit now either."""
        known, conda = self.lock.preferences_heard, self.lock.of("conda")
        for name, version in self.plan.packages.tested_versions.items():
            tested, had = Requirement("pip", name, f"=={version}"), self._versions.get(name)
            is_same = any(each.startswith(f"{name}=={version}") for each in known)
            if name in self._from_pip and not is_same and not tested.admits(str(had)):
                yield Difference("stack", f"the project now tests {name} {version}, and the lock has {had}")
        names = {each.name for each in conda}
        for each in self.plan.packages.prefer_conda:
            if each.name in names and in_words(each) not in known and not answers_conda(conda, each):
                yield Difference("conda", f"the project now tests {each}, and the lock has another")

    def _fault_with(self, requirement: Requirement) -> str | None:
        entry, name = self.catalog.packages.find(requirement.key), requirement.key
        if entry and not requirement.url and self.catalog.libraries.major_of(name) is None:
            name = entry.variants.get(str(self.plan.release.major), entry.name)
        package, version = self._from_pip.get(name), self._versions.get(name)
        if requirement.url:
            return None if package and _is_from(package, requirement) else _unmet(requirement, version)
        if version is not None and (name in self.plan.packages.overridden or name in self._own_copies):
            return None
        is_direct = package is not None and package.kind == "direct"
        if is_direct:
            return None if entry and entry.git else f"{name} is to come from an index, and the lock's does not"
        if version is None or not requirement.admits(version):
            return _unmet(requirement, version)
        if (
            not requirement.may_be_prebuilt
            and entry
            and entry.compiles
            and (package is None or package.source in MAKERS)
        ):
            return f"{name} is to be compiled, and the lock has a prebuilt file"
        return None


def _is_from(package: Package, requirement: Requirement) -> bool:
    source = source_of(requirement)
    if source == "local":
        return not Path(requirement.url).is_file() or sha256(Path(requirement.url)) == package.sha256
    return package.kind == "direct" and package.source == source


def _unmet(requirement: Requirement, had: str | None) -> str:
    locked = f"the lock has {had}" if had else "is not in the lock"
    if had and requirement.url:
        locked = "the lock has another source of it" if source_of(requirement) != FOLDER else "the lock has no folder"
    return f"{in_words(dataclasses.replace(requirement, is_project=False))} is asked for, and {locked}"


def _within(version: str, bounds: str) -> bool:
    with contextlib.suppress(ValueError):
        return SpecifierSet(bounds).contains(Version(version), prereleases=True)
    return True


def _with_extras(words: str) -> str:
    """The name, and all that decides which other packages it brings."""
    name = re.split(r"[^\w.,\[\]-]", words)[0]
    return f"{name}[project]" if words.endswith(" from project") else name


def _names(words: tuple[str, ...]) -> set[str]:
    return {re.split(r"[^\w-]", each)[0] for each in words}


def _shown(value: object) -> str:
    return (", ".join(value) if isinstance(value, tuple) else str(value or "")) or "empty"
