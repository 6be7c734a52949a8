"""Reading a spec as a request: which frameworks and packages it asks for, on which base and for which machines."""

import dataclasses
import re
from collections.abc import Sequence
from datetime import datetime

from packaging.specifiers import InvalidSpecifier, SpecifierSet

from cudakiln.catalog import Catalog
from cudakiln.model.errors import Refusal, unknown
from cudakiln.model.facts import Base
from cudakiln.model.plan import Brief, ProjectDate
from cudakiln.model.platform import PYTHONS, ImagePlatform
from cudakiln.model.requirement import Requirement, Requirements
from cudakiln.model.spec import NO_DATE, Spec
from cudakiln.model.target import Target
from cudakiln.plan.additions import check_additions
from cudakiln.plan.builds import parse_requests
from cudakiln.plan.selection import python_choices
from cudakiln.plan.targets import host_warnings


def briefs_of(spec: Spec, targets: tuple[Target, ...], catalog: Catalog) -> list[Brief]:
    """One; or one for each Python, best first, where a framework's marker depends on the Python."""
    base = _base(spec.base, catalog)
    _check_python(spec)
    date = stated_date(spec)
    check_additions(spec, base, catalog)
    packages = spec.requirements()
    by_python = {
        python: _listed(packages, ImagePlatform(spec.python or python, targets[0].arch), catalog)
        for python in python_choices(spec, PYTHONS[0])
    }
    draft = Brief(spec, targets, base, {}, packages, warnings=tuple(host_warnings(targets, catalog)), date=date)
    if len(set(by_python.values())) == 1:
        return [_with_frameworks(draft, next(iter(by_python.values())), catalog)]
    specs = {python: dataclasses.replace(spec, python_range=f"=={python}.*") for python in by_python}
    return [
        _with_frameworks(dataclasses.replace(draft, spec=specs[python]), listed, catalog)
        for python, listed in by_python.items()
    ]


def stated_date(spec: Spec) -> ProjectDate | None:
    text = (spec.as_of or NO_DATE).strip()
    if text.lower() == NO_DATE:
        return None
    try:
        day = datetime.fromisoformat(text.upper()).date()
    except ValueError:
        fix = f"Write it like 2022-07-10, or `{NO_DATE}` for the newest releases."
        raise Refusal("invalid-input", f"`as_of` can't be {text[:40]!r}.", fix) from None
    return ProjectDate(day.isoformat(), "`as_of`")


def _with_frameworks(draft: Brief, listed: Sequence[Requirement], catalog: Catalog) -> Brief:
    """A framework listed among the packages is planned as one, or it would slip past every check."""
    spec, packages = draft.spec, draft.packages
    on_cpu = {name: each for each in listed if (name := catalog.cpu_variant_of(each))}
    for name in parse_requests(spec.on_cpu, catalog) if spec.on_cpu else ():
        on_cpu.setdefault(name, Requirement("pip", name))

    def stays(package: Requirement) -> bool:
        """A plain `jax` beside `jax[cpu]` only bounds its version."""
        return _framework(package, catalog) in (None, *on_cpu)

    moved = [_as_request(each) for each in listed if not stays(each)]
    named = [word for word in spec.frameworks or () if word.strip().lower() != "none"]
    implied = [*moved, *(["torch"] if packages.compiled and "torch" not in on_cpu else [])]
    stated = parse_requests(spec.frameworks, catalog) if spec.frameworks is not None else {}
    required = parse_requests([*named, *implied], catalog) if implied else stated
    if both := sorted(required.keys() & on_cpu.keys()):
        variant = on_cpu[both[0]].in_full
        raise Refusal(
            "cpu-only-build",
            f"{variant} is a CPU build, and the frameworks need {both[0]} for the GPU.",
            f"Remove {variant}, or the frameworks that need {both[0]}.",
        )
    optional = [
        name
        for name, framework in catalog.frameworks.items()
        if spec.frameworks is None and framework.default and name not in required and name not in on_cpu
        if not (framework.on_torch and "torch" in on_cpu)
    ]
    words = [*optional, *named, *implied]
    return dataclasses.replace(
        draft,
        spec=dataclasses.replace(spec, frameworks=tuple(words)) if moved else spec,
        frameworks=parse_requests(words or ["none"], catalog),
        packages=dataclasses.replace(
            packages, pip=tuple(filter(stays, packages.pip)), conda=tuple(filter(stays, packages.conda))
        ),
        optional=frozenset(optional),
        takes_defaults=spec.frameworks is None,
        on_cpu=frozenset(on_cpu),
    )


def _listed(packages: Requirements, platform: ImagePlatform, catalog: Catalog) -> tuple[Requirement, ...]:
    """The frameworks and CPU variants among the packages whose markers hold in the image."""
    ours = (
        each for each in (*packages.pip, *packages.conda) if _framework(each, catalog) or catalog.cpu_variant_of(each)
    )
    return tuple(each for each in ours if each.applies(platform))


def _framework(package: Requirement, catalog: Catalog) -> str | None:
    """None for a file, URL or repository too: that is the user's own copy."""
    return None if package.url else catalog.framework_of(package.key)


def _as_request(package: Requirement) -> str:
    bare = dataclasses.replace(package, marker="", extras=())
    return bare.in_full if package.build else str(bare)


def _base(name: str, catalog: Catalog) -> Base:
    name = name.strip().lower()
    if name not in catalog.bases:
        raise unknown("base", name, catalog.bases)
    return catalog.bases[name]


def _check_python(spec: Spec) -> None:
    if spec.python is not None and not re.fullmatch(r"3\.([7-9]|1[0-9])(\.[0-9]{1,3})?", spec.python):
        raise Refusal(
            "invalid-input", f"There is no usable Python {spec.python!r}.", "Give 3.7 or later, such as 3.11."
        )
    fix = "Write `python_range` like >=3.9,<3.12, and let it admit 3.7 or a later release."
    try:
        SpecifierSet(spec.python_range or "")
    except InvalidSpecifier:
        raise Refusal("invalid-input", f"{spec.python_range!r} is not a range of versions.", fix) from None
    if not python_choices(spec, PYTHONS[0]):
        raise Refusal("python-unsupported", f"There is no usable Python in {spec.python_range}.", fix)
