"""An environment file of any format, turned into what a spec needs, with a line for each change."""

import dataclasses
import re
from collections import Counter
from dataclasses import dataclass, field

from packaging.markers import Marker
from packaging.specifiers import InvalidSpecifier, SpecifierSet

from cudakiln.catalog import Catalog
from cudakiln.model.errors import Refusal
from cudakiln.model.spec import FRAMEWORKS
from cudakiln.readers.conda_files import read_conda_list, read_environment_yml
from cudakiln.readers.cuda_evidence import infer_cuda
from cudakiln.readers.import_rules import Rules
from cudakiln.readers.package_tables import is_table, read_table
from cudakiln.readers.packages import Contents, Package, pip_constraint
from cudakiln.readers.pastes import unframed
from cudakiln.readers.pip_files import Include, PipReader, cleaned
from cudakiln.readers.toml_files import read_toml

MAX_LINES = 100_000

_FORMATS = "Give an environment.yml, requirements.txt, pyproject.toml, or the output of pip freeze or conda list."
_TOML = re.compile(r"^ *\[{1,2}(?:project|tool\.|build-system|packages|workspace|dependenc)[^\]\n]*\]", re.M)
_YAML = re.compile(r"^[ \t]*(?:dependencies|channels) *:", re.I | re.M)
_CONDA_LIST = re.compile(r"^ *(?:@EXPLICIT|[\w.-]+=[\w.+!]+=\w|\S+\.(?:conda|tar\.bz2)(?:#|$))", re.I | re.M)
_OTHER_LOCK = re.compile(r"^(?:\[\[package\]\]|(?:package|environments):)$", re.M)
# Only an export lists what every environment has.
_SIGNS_OF_EXPORT = {"ca-certificates", "-libgcc-mutex", "-openmp-mutex", "libffi", "python-abi", "tk", "vs2015-runtime"}
# The Pythons for which a marker is tried where the file names none, the likeliest first.
_PYTHONS = ("3.12", "3.11", "3.13", "3.10", "3.14", "3.9", "3.8")


@dataclass(frozen=True)
class Environment:
    cuda: str | None = None
    python: str | None = None
    # Such as ">=3.10,<3.13", where the file gives a range and so `python` is None.
    python_range: str | None = None
    frameworks: dict[str, str | None] = field(default_factory=dict)
    framework_requests: tuple[str, ...] = ()
    conda: tuple[str, ...] = ()
    pip: tuple[str, ...] = ()
    channels: tuple[str, ...] = ()
    indexes: tuple[str, ...] = ()
    # Requirements as in `pip`, and not repeated there.
    compiled: tuple[str, ...] = ()
    changes: tuple[str, ...] = ()


def read_environment(text: str, filename: str, catalog: Catalog, include: Include = lambda _: None) -> Environment:
    """`include` gives the text of a file that -r or -c names, relative to this one's folder, or None."""
    rules = Rules(catalog)
    contents = _read(text, filename, rules, include)
    changes = contents.changes
    python, python_range = _python(contents.packages)
    packages = _for_linux([package for package in contents.packages if package.key != "python"], python, changes)
    chosen = _frameworks(packages, rules, python, changes)
    others = [package for package in packages if not rules.framework_of(package)]
    # Where pip's copy of a framework replaces conda's, the latter's build says little.
    kinds = {name: package.kind for name, package in chosen.items()}
    builds = [package for package in packages if kinds.get(rules.framework_of(package) or "") == package.kind]
    cuda, reasons = infer_cuda(
        [package for package in builds if _applies(package, python, "x86_64")],
        [package for package in packages if package not in builds and _applies(package, python, "x86_64")],
        [*contents.indexes, *contents.main_indexes, *contents.find_links, *contents.channels],
        kinds.get("torch") == "pip",
    )
    exported = contents.exported or any(p.key in _SIGNS_OF_EXPORT and p.version for p in others if p.kind == "conda")
    from_git = [
        dataclasses.replace(package, name=package.name or name)
        for name, package in chosen.items()
        if package.url.startswith("git+")
    ]
    conda, pip, compiled = _sort(others, rules, exported, changes)
    channels, indexes = _sources(contents, rules)
    return Environment(
        cuda=cuda,
        python=python,
        python_range=python_range,
        frameworks={name: package.version for name, package in chosen.items()},
        framework_requests=tuple(name + _as_pip(package, changes) for name, package in chosen.items()),
        conda=conda,
        pip=(*pip, *map(str, from_git)),
        channels=channels,
        indexes=indexes,
        compiled=compiled,
        changes=tuple(dict.fromkeys(" ".join(line.split()) for line in (*reasons, *changes))),
    )


def _read(text: str, filename: str, rules: Rules, include: Include) -> Contents:
    if text.count("\n") > MAX_LINES:
        raise Refusal("input-too-large", f"{filename} has more than {MAX_LINES:,} lines.", _FORMATS)
    if "\0" in text:
        raise Refusal("invalid-input", f"{filename} is not text.", _FORMATS)
    contents = Contents(filename)
    text = _with_heading(unframed(cleaned(text, contents)))
    pip = PipReader(contents, include)
    if _OTHER_LOCK.search(text):
        raise Refusal("invalid-input", f"{filename} is another tool's lock file.", _FORMATS)
    if filename.lower().endswith(".toml") or _TOML.search(text):
        read_toml(text, contents, rules.framework_names)
    elif _YAML.search(text):
        read_environment_yml(text, contents, pip)
    elif _CONDA_LIST.search(text) or ("conda create --name <env> --file" in text and "==" not in text):
        read_conda_list(text, contents)
    elif is_table(text):
        read_table(text, contents)
    else:
        pip.read(text)
        if pip.skipped > len(contents.packages):
            raise Refusal("invalid-input", f"{filename} is not an environment file that we know.", _FORMATS)
    pip.apply_constraints()
    if not contents.packages:
        raise Refusal("invalid-input", " ".join([f"{filename} lists no packages.", *contents.changes[:3]]), _FORMATS)
    return contents


def _with_heading(text: str) -> str:
    """A list of dependencies that was copied without the heading above it."""
    if not _TOML.search(text) and re.search(r"^ *dependencies *= *\[", text, re.M):
        return f"[project]\n{text}"
    if not _YAML.search(text) and re.match(r"(?:[ \n]|#.*\n)*+- \w", text):
        return f"dependencies:\n{text}"
    return text


def _python(packages: list[Package]) -> tuple[str | None, str | None]:
    """The Python that is pinned or that the builds are for; failing that, the range that is asked for."""
    named = [package for name in ("python", "python-abi") for package in packages if package.key == name]
    for package in named:
        if pinned := re.match(r"[23]\.[0-9]{1,2}(?![0-9])", package.version or ""):
            return pinned[0], None
    tags = " ".join(f"{package.build} {package.url}" for package in packages if "abi3" not in package.url)
    if votes := Counter(re.findall(r"(?:py|-cp)([23])\.?([0-9]{1,2})(?![0-9])", tags)):
        return ".".join(votes.most_common(1)[0][0]), None
    return None, _valid(pip_constraint(named[0].constraint)) or None if named else None


def _applies(package: Package, python: str | None, machine: str) -> list[str]:
    """The Pythons under which the package is installed on Linux."""
    pythons = [python] if python else list(_PYTHONS)
    if not package.marker:
        return pythons
    system = {"sys_platform": "linux", "platform_system": "Linux", "os_name": "posix", "platform_machine": machine}
    system |= {"implementation_name": "cpython", "platform_python_implementation": "CPython", "platform_release": "5.0"}
    marker = Marker(package.marker)
    try:
        return [v for v in pythons if marker.evaluate(system | {"python_version": v, "python_full_version": f"{v}.99"})]
    except (ValueError, KeyError):
        raise Refusal("invalid-input", f"Can't evaluate the marker of {package}.", "Correct or remove it.") from None


def _for_linux(packages: list[Package], python: str | None, changes: list[str]) -> list[Package]:
    kept = []
    for package in packages:
        if _applies(package, python, "x86_64") or _applies(package, python, "aarch64"):
            kept.append(package)
        else:
            changes.append(f"Left out {package}: it is for another system or Python.")
    return kept


def _frameworks(packages: list[Package], rules: Rules, python: str | None, changes: list[str]) -> dict[str, Package]:
    """For each framework, the entry that decides its version."""

    def preference(package: Package) -> tuple[bool, int, bool, bool, bool]:
        pythons = _applies(package, python, "x86_64")
        likelihood = (0 if python else _PYTHONS.index(pythons[0])) if pythons else len(_PYTHONS)
        # pip installs after conda, and so has the last word.
        return (
            package.key not in rules.framework_names,
            likelihood,
            not package.version,
            package.kind != "pip",
            not package.constraint,
        )

    found: dict[str, list[Package]] = {}
    for package in packages:
        if name := rules.framework_of(package):
            found.setdefault(name, []).append(package)
    chosen = {}
    for name in sorted(found, key=lambda name: (*FRAMEWORKS, name).index(name)):
        chosen[name] = best = min(found[name], key=preference)
        for package in found[name]:
            if package.constraint not in ("", best.constraint) and (
                package.version != best.version or not best.version
            ):
                changes.append(f"Left out {package}: {best} decides the version of {name}.")
        if not best.url.startswith("git+") and (
            str(best) != name + best.constraint or best.build or best.kind == "conda"
        ):
            changes.append(f"Took {best} as the framework {name}, in the build that fits the image's CUDA.")
    return chosen


def _sort(
    packages: list[Package], rules: Rules, exported: bool, changes: list[str]
) -> tuple[tuple[str, ...], tuple[str, ...], tuple[str, ...]]:
    """The conda specs, pip's, and those that are compiled."""
    conda, pip, compiled = [], [], []
    pinned_by_pip = {package.key for package in packages if package.kind == "pip" and (package.version or package.url)}
    if any(package.kind == "conda" and package.build for package in packages):
        changes.append("Removed conda's build strings: the packages are solved again against conda-forge.")
    for package in packages:
        name = rules.pypi_name(package) if package.kind == "conda" else None
        why = rules.why_dropped(package, exported)
        if not why and package.kind == "conda" and (name or package.key) in pinned_by_pip:
            why = "the file's pip section replaces it"
        if why:
            changes.append(f"Left out {package}: {why}.")
            continue
        if name:
            changes.append(f"Moved {package} to pip as {name}, to match the image's framework.")
            package = Package("pip", name, _as_pip(package, changes))
        elif package.kind == "pip" and package.build and not package.url:
            changes.append(f"Removed the tag +{package.build} from {package}: its build follows the image's CUDA.")
        if package.kind == "conda":
            conda.append(str(package))
        elif name := rules.compiled_name(package):
            changes.append(f"Moved {name} to `compiled`: it is built against the image's torch.")
            compiled.append(str(dataclasses.replace(package, name=name)))
        else:
            pip.append(str(package))
    return tuple(dict.fromkeys(conda)), tuple(dict.fromkeys(pip)), tuple(dict.fromkeys(compiled))


def _as_pip(package: Package, changes: list[str]) -> str:
    constraint = _valid(package.constraint if package.kind == "pip" else pip_constraint(package.constraint))
    if package.constraint and not constraint:
        changes.append(f"Removed the version from {package}: pip has no such version.")
    elif "|" in package.constraint:
        changes.append(f"Took {constraint} for {package}: pip has no alternatives.")
    return constraint


def _valid(constraint: str) -> str:
    try:
        SpecifierSet(constraint)
    except InvalidSpecifier:
        return ""
    return constraint


def _sources(contents: Contents, rules: Rules) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The channels and indexes that are still needed."""
    channels, indexes = [], []
    for channel in dict.fromkeys(contents.channels):
        if not rules.replaces_channel(channel):
            channels.append(channel)
        elif not channel.rstrip("/").lower().endswith("conda-forge"):
            contents.changes.append(
                f"Left out the channel {channel}: conda-forge, PyPI and the toolkit stand in for it."
            )
    for url in dict.fromkeys((*contents.indexes, *contents.main_indexes, *contents.find_links)):
        if rules.replaces_index(url):
            contents.changes.append(f"Left out {url}: the framework's build is chosen to fit the image's CUDA.")
        elif url in contents.main_indexes:
            contents.changes.append(f"Left out {url}: the main index comes from the host's pip settings.")
        elif url not in contents.indexes or not re.match(r"https?://\S+$", url):
            contents.changes.append(
                f"Left out {url}: a spec takes indexes and wheels' URLs, not pages of links or folders."
            )
        elif re.match(r"https?://pypi\.(?:python\.)?\w+/simple", url):
            contents.changes.append("Left out the default index: the host's pip settings say where it is.")
        else:
            indexes.append(url)
    return tuple(channels), tuple(indexes)
