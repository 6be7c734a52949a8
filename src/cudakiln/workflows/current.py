"""The image that a command is for: the one that the user names, or else this folder's."""

import json
import os
import stat
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from cudakiln.formats.documents import load_yaml
from cudakiln.formats.text import decode
from cudakiln.host.files import read_input
from cudakiln.host.images import OUTPUT, build_link, built_names, locate
from cudakiln.host.own_files import OWN_SPEC
from cudakiln.model.errors import Refusal, suggest


@dataclass(frozen=True)
class Found:
    # A SIF or a sandbox, or a Docker tag.
    image: Path | str
    # The build's folder, as the user named it. None for an image that is in none.
    link: Path | None

    @property
    def record(self) -> dict[str, Any]:
        """The contents of build.json."""
        return json.loads((self.link / "build.json").read_text()) if self.link else {}


@dataclass(frozen=True)
class Project:
    """As much of the folder's spec as it takes to find its builds. Checking all of it would slow `run` down."""

    spec: Path | None
    keys: dict[str, str]
    output: Path
    binds: tuple[str, ...] = ()
    variables: dict[str, str] = field(default_factory=dict)

    @property
    def folder(self) -> Path | None:
        return self.spec.parent.absolute() if self.spec else None

    def fitting_names(self) -> list[str]:
        names = built_names(self.output)
        suffix = "-docker" if self.keys.get("engine", "").lower() == "docker" else ""
        if "name" in self.keys:
            wanted = [self.keys["name"] + suffix, self.keys["name"], f"{self.keys['name']}-docker"]
            fitting = [name for name in wanted if name in names][:1]
        elif self.spec:
            start = f"{self.keys.get('base', 'rocky9').lower()}-cuda{self.keys.get('cuda', '')}"
            fitting = [name for name in names if name.startswith(start)] or names
            fitting = [name for name in fitting if name.endswith("-docker") == bool(suffix)] or fitting
        else:
            fitting = names
        return fitting

    def image_name(self) -> str:
        fitting = self.fitting_names()
        if len(fitting) > 1:
            raise Refusal("invalid-input", f"{self.output} has several images.", f"Name one of {', '.join(fitting)}.")
        if fitting:
            return fitting[0]
        if self.spec:
            fix = f"Run `cudakiln build --spec {self.spec}`."
            raise Refusal("file-missing", f"{self.spec} has no image in {self.output} yet.", fix)
        fix = "Name an image, or make one with `cudakiln init` and `cudakiln build`."
        raise Refusal("file-missing", f"This folder has no spec, and no image in {self.output}.", fix)


def find_project(output: str | None, folder: Path | None = None) -> Project:
    """The spec is that of `folder`, or else the working folder's or that of the nearest one above it."""
    if folder:
        spec = _spec_in(folder)
    else:
        folders = (Path(), *(each for each in Path.cwd().parents if os.access(each, os.R_OK)))
        spec = next(filter(None, map(_own_spec, folders)), None)
    if not spec:
        return Project(None, {}, Path(output).expanduser() if output else (folder or Path()) / OUTPUT)
    data = load_yaml(decode(read_input(spec)), str(spec))
    given = {key.strip().lower(): value for key, value in data.items()} if isinstance(data, dict) else {}
    keys = {key: value.strip() for key, value in given.items() if isinstance(value, str)}
    binds = [keys["binds"]] if "binds" in keys else given.get("binds") or []
    if not (isinstance(binds, list) and all(isinstance(each, str) for each in binds)):
        raise Refusal("invalid-input", f"{spec}: `binds` is not a list of paths.", "Write `binds: [SOURCE[:TARGET]]`.")
    variables = given["variables"] if isinstance(given.get("variables"), dict) else {}
    place = Path(output).expanduser() if output else spec.parent / Path(keys.get("output", OUTPUT)).expanduser()
    return Project(spec, keys, place, tuple(binds), variables)


def _own_spec(folder: Path) -> Path | None:
    """Anyone can leave a file in a folder such as /tmp, and it must not choose the image that this user runs."""
    if folder != Path() and folder.stat().st_mode & stat.S_IWOTH:
        return None
    return _spec_in(folder)


def _spec_in(folder: Path) -> Path | None:
    """The spec's model takes a quarter of `run`'s start to load, and only a file of the common name needs it."""
    if (folder / OWN_SPEC).is_file():
        return folder / OWN_SPEC
    if not (folder / "spec.yaml").is_file():
        return None
    from cudakiln.workflows.specs import folder_spec

    return folder_spec(folder)


def find_image(name: str | None, output: str | None = None, project: Project | None = None) -> Found:
    project = project or find_project(output)
    name = name or str(project.output / project.image_name())
    # A build with flags alone puts its image under the working folder, wherever the spec is.
    place = project.output if output or build_link(name, project.output) else OUTPUT
    link, image = build_link(name, place), locate(name, place)
    if link is None and isinstance(image, Path) and image.is_dir() and not (image / "bin").exists():
        raise _no_image(name, project)
    if link is None and isinstance(image, str) and not set(":/") & set(image):
        raise _no_image(name, project)
    return Found(image, link)


def _no_image(name: str, project: Project) -> Refusal:
    names = built_names(project.output)
    fix = suggest(name, names) if names else "Give a SIF, a build's folder or name, or a Docker image as NAME:TAG."
    return Refusal("file-missing", f"There is no image {name!r} in {project.output}.", fix)
