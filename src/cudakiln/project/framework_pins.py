"""The version of each framework that an environment asks for, and the one that it was tested with."""

import dataclasses
import re
from urllib.parse import unquote

from packaging.specifiers import InvalidSpecifier, SpecifierSet

from cudakiln.model.requirement import Requirement
from cudakiln.project.contents import Contents, pip_constraint
from cudakiln.project.import_rules import Rules
from cudakiln.project.markers import holds

# As in flash_attn-2.5.6+cu118torch2.1cxx11abiFALSE, torch_scatter-2.1.2+pt21cu118 and PyG's torch-2.1.0+cu118.html.
_BUILT_FOR_TORCH = re.compile(r"(?:\+\w*?torch|/torch-?)([12])\.([0-9]+)|\+\w*?pt([12])([0-9]{1,2})(?:cu|cpu)")


def torch_of(place: str) -> str | None:
    """The release of torch that a wheel or a page of wheels was built for."""
    found = _BUILT_FOR_TORCH.search(unquote(place))
    return ".".join(filter(None, found.groups())) if found else None


def torch_pins(contents: Contents, packages: list[Requirement], rules: Rules) -> list[Requirement]:
    places = [each.url or f"+{each.build}" for each in packages if each.kind == "pip" and not rules.framework_of(each)]
    pins = []
    for place in (*places, *(each.url for each in contents.local_pip), *contents.find_links):
        if release := torch_of(place):
            pins.append(Requirement("pip", "torch", f"=={release}.*"))
            contents.note(f"Took torch {release} from {unquote(place).rpartition('/')[2]}, which needs it.")
    return pins


def choose(packages: list[Requirement], rules: Rules, pythons: list[str], contents: Contents) -> dict[str, Requirement]:
    """For each framework, the entry that decides its version."""

    def likelihood(package: Requirement) -> int:
        return next((at for at, each in enumerate(pythons) if holds(package.marker, each, "x86_64")), len(pythons))

    def preference(package: Requirement) -> tuple[bool, int, bool, bool, bool, bool]:
        # pip installs after conda, and so has the last word.
        return (
            package.key not in rules.framework_names,
            likelihood(package),
            not package.version,
            package.constraint.endswith("*"),
            package.kind != "pip",
            not package.constraint,
        )

    found: dict[str, list[Requirement]] = {}
    for package in packages:
        if name := rules.framework_of(package):
            found.setdefault(name, []).append(package)
    chosen = {}
    for name in sorted(found, key=rules.frameworks.index):
        best = min(found[name], key=preference)
        others = [each for each in found[name] if each.constraint not in ("", best.constraint)]
        if not best.url.startswith("git+") and (
            str(best) != name + best.constraint or best.build or best.kind == "conda"
        ):
            contents.note(f"Took {best} as the framework {name}, in the build that fits the image's CUDA.")
        limits = [each for each in contents.constraints if rules.framework_of(each) == name]
        alongside = [each for each in (*others, *limits) if likelihood(each) == likelihood(best)]
        best, met = _narrowed(best, [each for each in alongside if each.key in rules.framework_names], contents)
        others = [each for each in (*others, *limits) if each not in met]
        for override in (each for each in contents.overrides if each.key == name and likelihood(each) == 0):
            best = override if override.constraint else best
        for package in others:
            if package.version != best.version or not best.version:
                contents.note(f"Left out {package}: {best} decides the version of {name}.")
        chosen[name] = best
    return chosen


def _narrowed(
    best: Requirement, bounds: list[Requirement], contents: Contents
) -> tuple[Requirement, list[Requirement]]:
    """The entry with every bound that can hold beside it, and those bounds."""
    met = []
    for bound in bounds:
        own, other = as_pip(best, contents), as_pip(bound, contents)
        if best.version and not own.endswith("*"):
            met += [bound] if admits(other, best.version) else []
        elif not best.version or any(admits(other, f"{best.version}{patch}") for patch in ("", ".1", ".99")):
            parts = dict.fromkeys(filter(None, f"{own},{other}".split(",")))
            best = dataclasses.replace(best, kind="pip", constraint=",".join(parts), build=best.build or bound.build)
            met.append(bound)
    return best, met


def tested_requests(chosen: dict[str, Requirement], contents: Contents, rules: Rules) -> dict[str, str]:
    """For each framework whose tested version is within what the project asks for, that version as a request."""
    requests = {}
    for package in contents.tested:
        name = rules.framework_of(package)
        if name in chosen and package.key in rules.framework_names and package.version and not chosen[name].url:
            asked = as_pip(chosen[name])
            if admits(asked, package.version):
                pin = as_pip(package)
                requests[name] = name + (f"{pin},{asked}".rstrip(",") if pin.endswith("*") else pin)
            else:
                contents.note(f"Left out the tested {package}: the project asks for {name}{asked}.")
    return requests


def admits(constraint: str, version: str) -> bool:
    try:
        return SpecifierSet(constraint).contains(version, prereleases=True)
    except ValueError:
        return False


def as_pip(package: Requirement, contents: Contents | None = None) -> str:
    """Its constraint in pip's syntax. `contents` is told what that loses."""
    constraint = valid(package.constraint if package.kind == "pip" else pip_constraint(package.constraint))
    if contents and package.constraint and not constraint:
        contents.note(f"Removed the version from {package}: pip has no such version.")
    elif contents and "|" in package.constraint:
        contents.note(f"Took {constraint} for {package}: pip has no alternatives.")
    return constraint


def valid(constraint: str) -> str:
    try:
        SpecifierSet(constraint)
    except InvalidSpecifier:
        return ""
    return constraint
