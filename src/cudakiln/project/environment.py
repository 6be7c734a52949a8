"""An environment file of any format, turned into what a spec needs, with a line for each change."""

import dataclasses
import re
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from typing import TypeVar

from cudakiln.catalog import Catalog
from cudakiln.model.requirement import Requirement
from cudakiln.model.spec import Copy, Entry, as_files, as_item
from cudakiln.project import framework_pins
from cudakiln.project.contents import NO_FILES, NO_OPTIONS, Contents, Note, ProjectFiles, ReadOptions, pip_constraint
from cudakiln.project.cuda_evidence import Inferred, infer_cuda
from cudakiln.project.file_kinds import FormatReader
from cudakiln.project.framework_pins import admits, as_pip, torch_of, valid
from cudakiln.project.import_rules import Rules
from cudakiln.project.markers import likely_pythons, may_hold

T = TypeVar("T")

# Only an export lists what every environment has.
_SIGNS_OF_EXPORT = {"ca-certificates", "-libgcc-mutex", "-openmp-mutex", "libffi", "python-abi", "tk", "vs2015-runtime"}

# The fields that a spec has too, under the same names.
SPEC_LISTS = (
    *("system_packages", "channels", "conda", "indexes", "find_links", "pip", "compiled"),
    *("constraints", "overrides", "commands", "prefer", "prefer_conda"),
)
SPEC_MAPPINGS = ("files", "mounts", "variables", "labels")


@dataclass(frozen=True)
class Environment:
    """Paths are relative to the folder of the file that was read."""

    cuda: str | None = None
    python: str | None = None
    # Such as ">=3.10,<3.13", where the file gives a range and so `python` is None.
    python_range: str | None = None
    frameworks: dict[str, str | None] = field(default_factory=dict)
    framework_requests: tuple[str, ...] = ()
    conda: tuple[str, ...] = ()
    pip: tuple[str | Entry, ...] = ()
    channels: tuple[str, ...] = ()
    indexes: tuple[str, ...] = ()
    # Requirements as in `pip`, and not repeated there.
    compiled: tuple[str | Entry, ...] = ()
    notes: tuple[Note, ...] = ()
    # What the project was tested with, which holds where the target can run it. The requests are by framework.
    tested_python: str | None = None
    tested_requests: dict[str, str] = field(default_factory=dict)
    prefer: tuple[str, ...] = ()
    prefer_conda: tuple[str, ...] = ()
    # Whether `conda` is an export from channels other than conda-forge, which may lack some of its releases.
    foreign_export: bool = False
    find_links: tuple[str, ...] = ()
    constraints: tuple[str, ...] = ()
    overrides: tuple[str, ...] = ()
    # The nearest base to a container file's own.
    base: str | None = None
    system_packages: tuple[str, ...] = ()
    files: dict[str, str | Copy | tuple[str | Copy, ...]] = field(default_factory=dict)
    mounts: dict[str, Copy] = field(default_factory=dict)
    variables: dict[str, str] = field(default_factory=dict)
    labels: dict[str, str] = field(default_factory=dict)
    commands: tuple[str, ...] = ()
    # The files that were read, and the folders whose build back end would have had to run.
    used: tuple[str, ...] = ()
    unknown: tuple[str, ...] = ()
    # The file that `cuda` and `python` are from.
    chosen_by: dict[str, str] = field(default_factory=dict)
    # The optional sets, by the option that chooses them.
    offered: dict[str, tuple[str, ...]] = field(default_factory=dict)
    extras: dict[str, list[str]] = field(default_factory=dict)
    # For each of those, the others that it takes in on every machine.
    extras_within: dict[str, list[str]] = field(default_factory=dict)
    exclude_newer: str | None = None
    # Whether its versions are only what a README mentions.
    is_from_instructions: bool = False

    @property
    def changes(self) -> tuple[str, ...]:
        return tuple(map(str, self.notes))

    def remarks(self) -> list[str]:
        """Its changes, with the packages that are left out for one reason on one line where they are many."""
        alike: dict[str, list[Note]] = {}
        for note in self.notes:
            alike.setdefault(note.text if note.left_out and " " not in note.left_out else str(note), []).append(note)
        lines: list[str] = []
        for notes in alike.values():
            joined = Note(notes[0].text, ", ".join(note.left_out for note in notes))
            lines += map(str, [joined] if len(notes) > 3 else notes)
        return lines


def read_environment(
    text: str, filename: str, catalog: Catalog, files: ProjectFiles = NO_FILES, options: ReadOptions = NO_OPTIONS
) -> Environment:
    contents, rules = Contents(filename, options, files), Rules(catalog)
    FormatReader(contents, rules).read_file(text)
    return _environment(contents, rules, catalog)


def read_project_folder(name: str, catalog: Catalog, files: ProjectFiles, options: ReadOptions) -> Environment:
    contents, rules = Contents(name, options, files), Rules(catalog)
    FormatReader(contents, rules).read_folder()
    return _environment(contents, rules, catalog)


def _as_meant(package: Requirement, contents: Contents, rules: Rules) -> Requirement:
    name = rules.meant_by(package)
    if name is None:
        return package
    contents.note(f"Took {name} for {package.name}, which is not its name on PyPI.")
    # The stub's own versions are 0.0 and the like.
    constraint = "" if re.match(r"=+0(?:\.0|$)", package.constraint) else package.constraint
    return dataclasses.replace(package, name=name, constraint=constraint, written="")


def _environment(contents: Contents, rules: Rules, catalog: Catalog) -> Environment:
    python, python_range = _python(contents)
    if python and re.fullmatch(r"3\.[0-6]", python):
        contents.note(f"Python {python} becomes 3.7, the oldest that cudakiln builds.")
        python = "3.7"
    tested_python = _tested_python(contents, python, python_range)
    pythons = _pythons(contents, python, python_range, tested_python)
    packages = _for_linux([package for package in contents.packages if package.key != "python"], pythons, contents)
    packages = [_as_meant(package, contents, rules) for package in packages]
    packages += framework_pins.torch_pins(contents, packages, rules)
    packages += _implied_frameworks(packages, contents, rules)
    on_cpu, packages = _apart_from_cpu_builds(packages, contents, rules)
    on_cpu = [
        _from_best_source(each, contents, rules, torch_chooses=False) if each.kind == "conda" else each
        for each in on_cpu
    ]
    chosen = framework_pins.choose(packages, rules, pythons, contents)
    others = [package for package in packages if not rules.framework_of(package)]
    cuda = _cuda(packages, chosen, pythons, contents, catalog)
    exported = contents.exported or any(p.key in _SIGNS_OF_EXPORT and p.version for p in others if p.kind == "conda")
    from_git = [
        dataclasses.replace(package, name=package.name or name)
        for name, package in chosen.items()
        if package.url.startswith("git+")
    ]
    channels, indexes, find_links = _sources(contents, rules)
    conda, pip, compiled = _sort(others, rules, exported, contents, chosen.keys())
    requests = tuple(name + as_pip(package, contents) for name, package in chosen.items())
    tested_requests = framework_pins.tested_requests(chosen, contents, rules)
    prefer, prefer_conda = _preferences(contents, rules)
    return Environment(
        cuda=cuda.release,
        python=python,
        python_range=python_range,
        frameworks={name: package.version for name, package in chosen.items()},
        framework_requests=requests,
        conda=_unique(map(str, [*conda, *(each for each in on_cpu if each.kind == "conda")])),
        pip=_unique(
            [
                *_items([*pip, *from_git]),
                *(as_item(each) for each in on_cpu if each.kind == "pip"),
                *_items(contents.local_pip),
            ]
        ),
        channels=channels,
        indexes=indexes,
        compiled=_unique(_items([*compiled, *contents.local_compiled])),
        tested_python=tested_python,
        tested_requests=tested_requests,
        prefer=prefer,
        prefer_conda=prefer_conda,
        foreign_export=exported and _has_other_channels(contents),
        find_links=find_links,
        constraints=_limits(
            [each for each in contents.constraints if rules.framework_of(each) not in chosen], rules, contents
        ),
        overrides=_limits(_overrides(contents, rules), rules, contents),
        base=contents.base,
        system_packages=_unique(contents.system_packages),
        files=as_files(contents.copies),
        mounts=contents.mounts,
        variables=contents.variables,
        labels=contents.labels,
        commands=tuple(contents.commands),
        used=_unique(contents.used),
        unknown=_unique(contents.unknown),
        chosen_by={
            key: file or " or ".join(_unique(contents.used))
            for key, value, file in (
                ("cuda", cuda.release, cuda.file),
                ("python", python or tested_python, _python_file(contents, python)),
            )
            if value
        },
        offered={option: _unique(names) for option, names in contents.offered.items()},
        extras=contents.extras,
        extras_within=contents.extras_within,
        exclude_newer=contents.exclude_newer,
        is_from_instructions=contents.is_from_instructions,
        notes=_unique([*map(Note, cuda.lines), *contents.notes]),
    )


def _has_other_channels(contents: Contents) -> bool:
    return not contents.channels or any(
        "conda-forge" not in each and each != "nodefaults" for each in contents.channels
    )


def _unique(items: Iterable[T]) -> tuple[T, ...]:
    return tuple(dict.fromkeys(items))


def _items(packages: Iterable[Requirement]) -> list[str | Entry]:
    return [as_item(package, str(package)) for package in packages]


def _apart_from_cpu_builds(
    packages: list[Requirement], contents: Contents, rules: Rules
) -> tuple[list[Requirement], list[Requirement]]:
    """A framework that is named in its CPU build stays as it is written, as it does in a spec, and so do its parts."""
    on_cpu = {rules.cpu_variant_of(each) for each in packages} - {None}
    with_cuda = {rules.framework_of(each) for each in packages if re.search("cuda|gpu", f"{each.key} {each.extras}")}
    kept, others = [], []
    for package in packages:
        variant = rules.cpu_variant_of(package)
        framework = variant or rules.framework_of(package)
        if variant in with_cuda - {None}:
            contents.leave_out(package, "the project also asks for its CUDA build")
        elif variant or (framework in on_cpu - with_cuda and package.constraint):
            kept.append(package)
        elif framework not in on_cpu - with_cuda:
            others.append(package)
    return kept, others


def _python(contents: Contents) -> tuple[str | None, str | None]:
    """The Python that is pinned or that the builds are for; failing that, the range that is asked for."""
    packages = contents.packages
    named = [package for name in ("python", "python-abi") for package in packages if package.key == name]
    for package in named:
        if pinned := re.match(r"[23]\.[0-9]{1,2}(?![0-9])", package.version or ""):
            return pinned[0], None
    tags = " ".join(f"{package.build} {package.url}" for package in packages if "abi3" not in package.url)
    if votes := Counter(re.findall(r"(?:py|-cp)([23])\.?([0-9]{1,2})(?![0-9])", tags)):
        return ".".join(votes.most_common(1)[0][0]), None
    ranges = [valid(pip_constraint(package.constraint)) for package in named]
    return None, ",".join(_unique(filter(None, ",".join(ranges).split(",")))) or None


def _python_file(contents: Contents, pinned: str | None) -> str:
    if not pinned:
        return contents.tested_python_file
    return next((each.file for each in contents.packages if each.key == "python" and each.version), "")


def _tested_python(contents: Contents, python: str | None, python_range: str | None) -> str | None:
    tested = contents.tested_python
    return (
        tested
        if tested and not python and any(admits(python_range or "", f"{tested}.{patch}") for patch in (0, 99))
        else None
    )


def _pythons(contents: Contents, python: str | None, python_range: str | None, tested: str | None) -> list[str]:
    """Those that the image may get, the likeliest first."""
    if settled := re.match(r"[23]\.[0-9]+", contents.options.python or python or ""):
        return [settled[0]]
    return list(_unique(filter(None, (tested, *likely_pythons(python_range)))))


def _for_linux(packages: list[Requirement], pythons: list[str], contents: Contents) -> list[Requirement]:
    kept = []
    for package in packages:
        if may_hold(package.marker, pythons):
            kept.append(package)
        else:
            contents.leave_out(package, "it is for another system or Python")
    return kept


def _implied_frameworks(packages: list[Requirement], contents: Contents, rules: Rules) -> list[Requirement]:
    """Those that the project does not name, though its lock holds them or its packages compile against them."""
    implied = [rules.framework_of(each) for each in contents.tested if each.key in rules.framework_names]
    implied += ["torch" for each in packages if rules.compiled_name(each) or rules.is_tied_to_torch(each)]
    named = set(map(rules.framework_of, packages))
    return [Requirement("pip", name) for name in dict.fromkeys(implied) if name and name not in named]


def _cuda(
    packages: list[Requirement],
    chosen: dict[str, Requirement],
    pythons: list[str],
    contents: Contents,
    catalog: Catalog,
) -> Inferred:
    rules = Rules(catalog)
    packages = [package for package in packages if may_hold(package.marker, pythons, ["x86_64"])]
    # Where pip's copy of a framework replaces conda's, the latter's build says little.
    kinds = {name: package.kind for name, package in chosen.items()}
    builds = [package for package in packages if kinds.get(rules.framework_of(package) or "") == package.kind]
    return infer_cuda(
        [*builds, *filter(rules.framework_of, contents.tested)],
        [*(package for package in packages if package not in builds), *contents.tested],
        contents,
        catalog.libraries,
    )


def _sort(
    packages: list[Requirement], rules: Rules, exported: bool, contents: Contents, frameworks: Collection[str]
) -> tuple[list[Requirement], list[Requirement], list[Requirement]]:
    """conda's packages, pip's, and those that are compiled."""
    conda, pip, compiled = [], [], []
    # pip would find such a pin met by conda's package, so it says nothing of PyPI's release.
    from_conda = {(rules.pypi_name(each), each.version) for each in packages if each.kind == "conda" and each.version}
    packages = [
        each for each in packages if each.kind == "conda" or each.extras or (each.key, each.version) not in from_conda
    ]
    pinned_by_pip = {package.key for package in packages if package.kind == "pip" and (package.version or package.url)}
    # A page of wheels for one torch is there so that nothing has to be compiled.
    has_wheels = any(map(torch_of, contents.find_links))
    if any(package.kind == "conda" and package.build for package in packages):
        contents.note("Removed conda's build strings: the packages are solved again against conda-forge.")
    for package in packages:
        why = rules.why_dropped(package, exported=exported, beside=frameworks)
        if not why and package.kind == "conda" and (rules.pypi_name(package) or package.key) in pinned_by_pip:
            why = "the file's pip section replaces it"
        if why:
            contents.leave_out(package, why)
            continue
        if package.kind == "conda":
            package = _from_best_source(package, contents, rules, torch_chooses=exported and "torch" in frameworks)
        elif package.build and not package.url and not (has_wheels and torch_of(f"+{package.build}")):
            contents.note(f"Removed the tag +{package.build} from {package}: its build follows the image's CUDA.")
        if package.kind == "conda":
            conda.append(package)
        elif (name := rules.compiled_name(package)) and not (has_wheels and not package.url):
            contents.note(f"Moved {name} to `compiled`: it is built against the image's torch.")
            compiled.append(dataclasses.replace(package, name=name))
        else:
            pip.append(package)
    return conda, pip, compiled


def _from_best_source(package: Requirement, contents: Contents, rules: Rules, *, torch_chooses: bool) -> Requirement:
    """A conda package as it is, or as PyPI's. That may lack conda's very release, which only `lock` can tell."""
    if torch_chooses and rules.is_pinned_by_torch(package):
        contents.note(f"Moved {package} to pip, with no pin: torch's wheel may need another release.")
        versions = [each for each in (package, *contents.tested) if each.key == package.key and each.version]
        contents.tested += [Requirement("pip", package.name, f"=={each.version}") for each in versions]
        return Requirement("pip", package.name)
    name = rules.pypi_name(package)
    if name is None:
        return package
    contents.note(f"Moved {package} to pip as {name}, to match the image's framework.")
    constraint = as_pip(package, contents)
    exact = re.fullmatch(r"==(([0-9]+\.[0-9]+)\.[\w.]+)", constraint)
    return (
        Requirement("pip", name, f"=={exact[2]}.*", tested=exact[1]) if exact else Requirement("pip", name, constraint)
    )


def _preferences(contents: Contents, rules: Rules) -> tuple[tuple[str, ...], tuple[str, ...]]:
    pip, conda = [], []
    for package in contents.tested:
        framework = rules.framework_of(package) if package.key in rules.framework_names else None
        name = package.name if package.kind == "pip" else framework or rules.pypi_name(package)
        if name and package.version and not package.constraint.endswith("*") and valid(f"=={package.version}"):
            pip.append(f"{name}=={package.version}")
        elif package.kind == "conda" and not rules.why_dropped(package, beside=rules.frameworks):
            conda.append(f"{package.name}={package.version}")
    return _unique(pip), _unique(conda)


def _overrides(contents: Contents, rules: Rules) -> list[Requirement]:
    """One that takes a framework away is for a base image that has its own; here the plan gives it."""
    kept = []
    for override in contents.overrides:
        provided = rules.framework_of(override) or rules.is_tied_to_torch(override)
        comes_with_torch = rules.why_dropped(override, beside=["torch"]) and not rules.why_dropped(override)
        if (provided or comes_with_torch) and not may_hold(override.marker):
            contents.note(f"Left out the override {override}: the image needs that package.")
        else:
            kept.append(override)
    return kept


def _limits(limits: list[Requirement], rules: Rules, contents: Contents) -> tuple[str, ...]:
    """Constraints or overrides, but for those on what a layer provides."""
    lines = []
    for limit in limits:
        if why := rules.why_dropped(limit, beside=rules.frameworks) if limit.constraint else None:
            contents.note(f"Left out the limit {limit}: {why}.")
        elif limit.kind == "pip":
            lines.append(str(limit))
    return _unique(lines)


def _sources(contents: Contents, rules: Rules) -> tuple[tuple[str, ...], tuple[str, ...], tuple[str, ...]]:
    """The channels, indexes and pages of links that are still needed."""
    channels, indexes, links = [], [], []
    moved = {each.key for each in contents.packages if each.kind == "conda" and rules.pypi_name(each)}
    for channel in dict.fromkeys(contents.channels):
        if channel in moved:
            contents.note(f"Left out the channel {channel}: its package comes from PyPI.")
        elif not rules.replaces_channel(channel):
            channels.append(channel)
        elif not channel.rstrip("/").lower().endswith("conda-forge"):
            contents.note(f"Left out the channel {channel}: conda-forge, PyPI and the toolkit stand in for it.")
    for url in dict.fromkeys((*contents.indexes, *contents.main_indexes, *contents.find_links)):
        is_link = url in contents.find_links
        if rules.replaces_index(url) and not (is_link and (torch_of(url) or "://" not in url)):
            contents.leave_out(url, "the framework's build is chosen to fit the image's CUDA")
        elif is_link and ("://" in url or contents.files.exists(url)):
            links.append(url)
        elif url in contents.main_indexes:
            contents.leave_out(url, "the main index comes from the host's pip settings")
        elif url not in contents.indexes or not re.match(r"https?://\S+$", url):
            contents.leave_out(url, "there is no such index or folder")
        elif re.match(r"https?://pypi\.(?:python\.)?\w+/simple", url):
            contents.note("Left out the default index: the host's pip settings say where it is.")
        else:
            indexes.append(url)
    return tuple(channels), tuple(indexes), tuple(links)
