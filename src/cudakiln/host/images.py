"""The image that a user names."""

import json
from pathlib import Path

from cudakiln.host.files import missing

OUTPUT = Path("images")


def build_link(name: str, output: Path = OUTPUT) -> Path | None:
    """The folder of the build that `name` stands for: its SIF, its folder, its name or its Docker tag."""
    path = Path(name).expanduser()
    if path.is_file():
        candidates = [path.parent] if path.name == "image.sif" else []
    elif name.startswith("cudakiln:"):
        candidates = [output / f"{name.removeprefix('cudakiln:')}-docker"]
    else:
        # A project often has a folder of its image's name, and that is no image.
        candidates = [path, output / name, output / f"{name}-docker", output / ".builds" / name]
    return next((folder for folder in candidates if (folder / "build.json").is_file()), None)


def locate(image: str, output: Path = OUTPUT) -> Path | str:
    """The path of a SIF or a sandbox, or a Docker tag. A build's folder, or its name, stands for its image."""
    link = None if image.startswith("cudakiln:") else build_link(image, output)
    path = link or Path(image).expanduser()
    if (path / "image.sif").is_file():
        return (path / "image.sif").absolute()
    if link:
        tag = json.loads((link / "build.json").read_text()).get("docker_tag")
        if tag is None:
            raise missing(link / "image.sif")
        return str(tag)
    if path.exists():
        return path.absolute()
    if image.endswith((".sif", ".simg")) or image.startswith(("/", ".", "~", "images/")):
        raise missing(path)
    return image.removeprefix("docker-daemon:").removeprefix("//")


def build_folder(image: Path | str, link: Path | None) -> Path | None:
    """Where a located image's build really is, if it has one. A Docker tag can't say, so its `link` does."""
    if isinstance(image, Path):
        return image.resolve().parent
    return link.resolve() if link else None


def built_names(output: Path) -> list[str]:
    return sorted(path.parent.name for path in output.glob("*/build.json"))
