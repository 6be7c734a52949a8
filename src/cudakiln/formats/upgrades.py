"""Old files, brought up to date as they are loaded. Nothing else reads a format's version.

Each function gets a file's keys as plain values, and must pass on what it can't make sense of, for validation to name.
"""

import contextlib
import re
import tomllib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from packaging.version import InvalidVersion, Version

from cudakiln.model.errors import Refusal
from cudakiln.model.lock import FOLDER, Lock
from cudakiln.model.requirement import key_of
from cudakiln.model.spec import Spec
from cudakiln.model.target import Target

Keys = dict[str, Any]

# The frameworks that there were when locks and specs had version 1, by their packages' names.
_FRAMEWORKS = {"pytorch": "torch"} | {name: name for name in ("torch", "jax", "tensorflow", "openmm", "deepspeed")}
_GPU_SET = re.compile(r"gpu|cuda|cu[0-9]{2}", re.I)
_OTHER_SET = re.compile(r"cpu|rocm|xpu|tpu|mps|metal|mac|win|test|dev|doc|lint", re.I)


@dataclass(frozen=True)
class Surroundings:
    """What an upgrade may need beside the file itself."""

    # The text of a file that it names, or None.
    read: Callable[[str], str | None] = lambda _: None
    say: Callable[[str], object] = lambda _: None
    # For keys that are part of another file, where no version means the newest and not the first.
    is_fragment: bool = False


def upgraded(model: Any, keys: Keys, source: str, surroundings: Surroundings) -> Keys:
    """The keys as the model's own version has them. A file that states no version is of version 1."""
    newest = model.version
    stated = str(keys.get("version", newest if surroundings.is_fragment else 1))
    if not re.fullmatch(r"0*[1-9][0-9]{0,7}", stated):
        message = f"{source}: `version: {stated}` is not a format version."
        raise Refusal("invalid-input", message, f"Use `version: {newest}`.")
    if int(stated) > newest:
        message = f"{source} has format version {stated}; this cudakiln reads up to version {newest}."
        raise Refusal("format-too-new", message, "Upgrade cudakiln.")
    keys = {key: value for key, value in keys.items() if key != "version"}
    if model is Spec and (int(stated) < 3 or surroundings.is_fragment):
        keys = _spec_from_2(keys)
    if model is Spec and int(stated) < 2:
        keys = _spec_from_1(keys, source, surroundings)
    if model is Lock and int(stated) < 2:
        keys = _lock_from_1(keys)
    # A target's version 2 only added keys.
    assert newest == 1 or model in (Spec, Lock, Target)
    return keys


def is_found_unasked(text: str) -> bool:
    """Whether a spec.yaml is surely ours. Many tools use that name, and our first release used none unasked."""
    return bool(re.search(r"""(?im)(^|[{,]) *"?version"? *: *["']?([2-9]|[1-9][0-9]+)["']? *($|[#,}])""", text))


def _spec_from_2(keys: Keys) -> Keys:
    """`#project` after a folder, and the list `moved_pins`, became keys of the entry that they are about."""
    moved = [str(line).partition("==") for line in _listed(keys.pop("moved_pins", None))]
    pins = {key_of(name.strip()): version.strip() for name, _, version in moved}
    entries = {key: _listed(keys[key]) for key in ("pip", "compiled") if key in keys}
    unused = set(pins) - {_name_in(line) for listed in entries.values() for line in listed}

    def entry(line: Any) -> Any:
        if isinstance(line, str) and line.endswith("#project"):
            return {"package": line.removesuffix("#project"), "project": True}
        return {"package": line, "tested": pins[_name_in(line)]} if _name_in(line) in pins else line

    keys |= {key: list(map(entry, listed)) for key, listed in entries.items()}
    if unused:
        keys["prefer"] = [*_listed(keys.get("prefer")), *(f"{name}=={pins[name]}" for name in sorted(unused))]
    return keys


def _spec_from_1(keys: Keys, source: str, surroundings: Surroundings) -> Keys:
    """`compiled` meant compiled here, and the optional sets of a TOML file were guessed."""
    if "compiled" in keys:
        entries = ({"package": each} if isinstance(each, str) else each for each in keys["compiled"])
        keys["compiled"] = [{"prebuilt": False} | each if isinstance(each, dict) else each for each in entries]
    if isinstance(keys.get("env"), str) and not (keys.get("extra") or keys.get("group")):
        with contextlib.suppress(tomllib.TOMLDecodeError, AttributeError, TypeError):
            guessed = _guessed_sets(tomllib.loads(surroundings.read(keys["env"]) or ""))
            keys |= guessed
            if guessed:
                written = ", ".join(f"`{key}: [{', '.join(names)}]`" for key, names in guessed.items())
                surroundings.say(f"{source} is of version 1, which guesses {written}. Write that, and `version: 3`.")
    return keys


def _guessed_sets(document: Keys) -> dict[str, list[str]]:
    """The sets that are for CUDA; failing any framework so far, the first set that has one."""
    project, tool = document.get("project", {}), document.get("tool", {})
    extras = project.get("optional-dependencies", {})
    sets = extras | document.get("dependency-groups", {})
    chosen = [name for name in sets if _GPU_SET.search(name) and not _OTHER_SET.search(name)]
    # Sets such as cu118 and cu124 are alternatives.
    releases = {name: tag[0].ljust(3, "9") for name in chosen if (tag := re.search(r"1[0-9]{1,2}", name))}
    chosen = [name for name in chosen if name not in releases or releases[name] == max(releases.values())]

    def has_framework(lines: list[Any]) -> bool:
        return any(_name_in(line) in (*_FRAMEWORKS, "tensorflow-gpu") for line in lines)

    if not has_framework([*project.get("dependencies", ()), *(line for name in chosen for line in sets[name])]):
        chosen += [name for name, lines in sets.items() if has_framework(lines) and not _OTHER_SET.search(name)][:1]
    poetry, pixi = tool.get("poetry", {}), tool.get("pixi") or document
    optional_groups = [name for name, group in poetry.get("group", {}).items() if group.get("optional")]
    guessed = {
        "extra": [
            *(name for name in chosen if name in extras),
            *poetry.get("extras", ()),
            *filter(_GPU_SET.search, pixi.get("feature", ())),
        ],
        "group": [
            *(name for name in chosen if name not in extras),
            *(name for name in optional_groups if not _OTHER_SET.search(name)),
        ],
    }
    return {key: names for key, names in guessed.items() if names}


def _lock_from_1(keys: Keys) -> Keys:
    """What was chosen is read off the packages. What was asked stood there only as digests, which say nothing now."""
    notes = keys.pop("requests", None)
    notes = notes if isinstance(notes, dict) else {}
    packages = [each for each in _listed(keys.get("packages")) if isinstance(each, dict)]
    for package in packages:
        if package.get("kind") == "conda" and package.get("name") in str(notes.get("prebuilt")).split():
            package["prebuilt"] = True
        # The lock held a folder as an archive of the package's own name.
        if package.get("source") == "local" and str(package.get("file")).endswith(".tar.gz"):
            package["source"] = FOLDER
    installed = [each for each in packages if each.get("layer") in ("conda", "stack", "extras", "compiled")]
    python = next((str(each.get("version")) for each in installed if each.get("name") == "python"), "")
    toolkit = next((each.get("kind") for each in packages if each.get("layer") == "toolkit"), "")
    frameworks = {name: build for each in installed for name, build in _framework_in(each).items()}
    if "openmm" in frameworks and not str(keys.get("cuda")).startswith("11"):
        # From CUDA 12 on the plan's OpenMM is PyPI's, for which conda's stands in where a conda package links to it.
        frameworks["openmm"]["source"] = "pypi"
    keys["chose"] = {
        "cuda": keys.pop("cuda", ""),
        "python": ".".join(python.split(".")[:2]),
        "arch": "aarch64" if any("aarch64" in str(each.get("file")) for each in installed) else "x86_64",
        "glibc": keys.pop("glibc", "0"),
        "toolkit_source": "conda-forge" if toolkit == "conda" else toolkit,
        "frameworks": frameworks,
        "stack_serves_packages": "stack-serves-extras" in notes,
    }
    return keys


def _framework_in(package: Keys) -> dict[str, Keys]:
    name, source = _FRAMEWORKS.get(str(package.get("name"))), str(package.get("source"))
    if name is None or package.get("kind") == "direct":
        return {}
    try:
        build: Keys = {"version": Version(str(package.get("version"))).public, "source": "pypi"}
    except InvalidVersion:
        return {}
    if package.get("kind") == "conda":
        build["source"] = "conda-forge"
    elif tag := re.fullmatch(r"pytorch-cu(\d+)(\d)", source):
        build |= {"source": "pytorch", "cuda": f"{tag[1]}.{tag[2]}"}
    return {name: build}


def _name_in(line: Any) -> str:
    return key_of(re.split(r"[^\w.-]", line.strip())[0]) if isinstance(line, str) else ""


def _listed(value: Any) -> list[Any]:
    if value is None:
        return []
    return value if isinstance(value, list) else [value]
