"""Deleting what earlier builds left: only what nobody uses, and of that only the files that we wrote."""

import contextlib
import re
from pathlib import Path

from cudakiln.build.publish.history import BUILDS, MADE_FROM, PublishedBuild, builds
from cudakiln.host import claims
from cudakiln.host.files import owner_tag
from cudakiln.host.leftovers import owned_folder, unlink_without_waiting
from cudakiln.host.process import Output

FAILURE_FILES = ("build.log", "smoke.json")
# Each is written before build.json.
_RECORDS = ("image.def", "Dockerfile", "spec.yaml", "lock.yaml", "packages.txt", "sbom.json", "smoke.json", MADE_FROM)


def drop_old(output: Path, link_name: str, keep: int, say: Output) -> list[PublishedBuild]:
    claims.clear_expired(output / BUILDS)
    # A build that the user has moved elsewhere, and linked to, is theirs.
    older = [build for build in builds(output, link_name) if not (build.is_current or build.folder.is_symlink())]
    dropped = []
    for build in older[: max(0, len(older) - max(keep - 1, 1))]:
        if claims.is_claimed(build.folder):
            say(f"{build.folder.name} is kept, as a command, a job or a module uses it.")
            continue
        # Another build may be dropping it too, and a colleague's may not be ours to delete.
        with contextlib.suppress(FileNotFoundError, PermissionError):
            _delete(build)
            dropped.append(build)
            if build.folder.exists():
                say(f"An old build was deleted. What you changed or added there stays in {build.folder}.")
    return dropped


def clear_failure(folder: Path) -> None:
    with contextlib.suppress(OSError):
        for name in FAILURE_FILES:
            (folder / name).unlink(missing_ok=True)
        folder.rmdir()


def _delete(build: PublishedBuild) -> None:
    """build.json goes first, so that a half-deleted build never looks like a finished one."""
    folder = build.folder
    files = [folder / "build.json", folder / "build.log", *_untouched_files(build)]
    # What a job under Enroot cut from the SIF.
    files += folder.glob(".cudakiln-*.sqsh")
    with owned_folder(folder.parent) as trash:
        for number, file in enumerate(filter(Path.exists, files)):
            if file.name == "image.sif":
                # On its own, as NFS keeps an open file under another name, and no folder could be removed round it.
                with contextlib.suppress(OSError):
                    unlink_without_waiting(file.rename(folder.with_name(f".partial-{owner_tag()}")))
            else:
                file.rename(trash / str(number))
    for emptied in (folder / "layers", folder):
        with contextlib.suppress(OSError):
            emptied.rmdir()


def _untouched_files(build: PublishedBuild) -> list[Path]:
    folder, published = build.folder, (build.folder / "build.json").stat().st_mtime_ns
    frame = (folder / "Dockerfile").read_text(errors="replace") if (folder / "Dockerfile").is_file() else ""
    names = dict.fromkeys(["image.sif", *_RECORDS, *re.findall(r"layers/[\w.-]+\.sh", frame)])

    def is_untouched(file: Path) -> bool:
        if file.is_symlink() or not file.is_file():
            return False
        # An overlay or a signature makes an image larger. A later time alone may be a `touch` against a purge.
        has_its_size = file.name == "image.sif" and file.stat().st_size == build.record.get("size")
        return has_its_size or file.stat().st_mtime_ns <= published

    return [folder / name for name in names if is_untouched(folder / name)]
