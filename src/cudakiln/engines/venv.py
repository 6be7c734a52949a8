"""A writable virtual environment on the host, over an image's read-only Python."""

import contextlib
import re
from collections.abc import Callable
from pathlib import Path

from cudakiln.catalog import Catalog
from cudakiln.host.files import remove_tree
from cudakiln.model.errors import KilnError, Refusal


def ensure_venv(folder: Path, image: Path | str, python: str, catalog: Catalog, tell: Callable[[str], object]) -> None:
    """Make it unless it is there. One that is there must be over an image's Python, of the same release."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        _check(folder, python)
        return
    from cudakiln.engines.running import open_image

    tell(f"Making a virtual environment in {folder}")
    was_there = folder.exists()
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with open_image(str(image), catalog) as runner:
            command = ["/stack/bin/python", "-m", "venv", "--system-site-packages", str(folder)]
            result = runner.run(command, binds={folder: str(folder)})
        if result.code:
            message = f"The image could not make {folder}: {result.stderr.strip()[-1000:]}"
            raise KilnError("system-error", message, "Check that path and its permissions.")
    except BaseException:
        # Half of one would pass for a whole one next time.
        _undo(folder, was_there)
        raise


def _undo(folder: Path, was_there: bool) -> None:
    with contextlib.suppress(OSError):
        (folder / "pyvenv.cfg").unlink(missing_ok=True)
        (folder / ".gitignore").unlink(missing_ok=True)
        for name in ("lib64", "lib", "bin", "include"):
            remove_tree(folder / name)
        if not was_there:
            folder.rmdir()


def _check(folder: Path, python: str) -> None:
    file = folder / "pyvenv.cfg"
    settings = dict(re.findall(r"(\S+) *= *(.*\S)", file.read_text(errors="replace"))) if file.is_file() else {}
    version = settings.get("version") or settings.get("version_info", "")
    if not settings:
        fault = "is not a virtual environment"
    elif settings.get("home") != "/stack/bin":
        fault = f"is over the Python in {settings.get('home')}, not over an image's"
    elif not f"{version}.".startswith(f"{python}."):
        fault = f"is for Python {version}, and the image has {python}"
    elif settings.get("include-system-site-packages", "").lower() != "true":
        fault = "hides the image's packages"
    else:
        return
    raise Refusal("invalid-input", f"--venv {folder} {fault}.", "Name a new folder, and it will be made for you.")
