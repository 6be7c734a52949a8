"""`add` and `remove`: build from a changed copy of the spec, and save the change only once that is published."""

import dataclasses
import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from cudakiln.build.lock_files import beside
from cudakiln.build.pipeline import BuildOptions, Built
from cudakiln.catalog import Catalog
from cudakiln.formats.saved_text import as_saved
from cudakiln.formats.text import decode
from cudakiln.host import files
from cudakiln.model.errors import Refusal
from cudakiln.workflows.building import build_order
from cudakiln.workflows.draft import Draft
from cudakiln.workflows.last_order import as_typed, flags_of_last_build
from cudakiln.workflows.planning import Order
from cudakiln.workflows.specs import Say, folder_spec, load_spec, write_spec


@dataclass(frozen=True)
class Edited:
    built: Built
    spec_file: Path
    lock_file: Path | None


def edit_and_build(
    spec_file: str | None, change: Callable[[Draft], None], catalog: Catalog, options: BuildOptions, say: Say
) -> Edited:
    path, saved = _spec_file(spec_file, say), []

    def changed(data: bytes) -> str:
        draft = Draft(decode(data), str(path), catalog)
        change(draft)
        return draft.text

    def save() -> None:
        """The file is read again, as the user may have edited it during the build."""
        data = files.read_input(path)
        try:
            write_spec(path, as_saved(changed(data), data))
        except Refusal as refusal:
            message = (
                f"The image is built, but {path} was edited meanwhile and can't take the change: {refusal.message}"
            )
            raise Refusal(refusal.cause, message, "Make the change by hand, and run `cudakiln build`.") from refusal
        saved.append(path)

    before = files.read_input(path)
    flags = flags_of_last_build(path, load_spec(str(path), text=decode(before)).spec)
    order = Order(str(path), flags, changed(before))
    _require_writable(path)
    if flags:
        say(f"As in the last build: {as_typed(flags)}")
    try:
        built = build_order(order, catalog, dataclasses.replace(options, when_current=save), say)
    except BaseException:
        say(f"The image is published, so {path} has the change." if saved else f"{path} and its lock are as they were.")
        raise
    if any(path.resolve().is_relative_to(Path(copy.source).resolve()) for _, copy in built.plan.spec.copies):
        # The image holds the spec itself.
        again = build_order(dataclasses.replace(order, draft=None), catalog, options, say)
        built = dataclasses.replace(built, build=again.build)
    return Edited(built, path, beside(str(path)))


def _spec_file(named: str | None, say: Say) -> Path:
    path = Path(named).expanduser() if named else folder_spec(Path(), say)
    if path is None or named == "-":
        raise Refusal(
            "file-missing", "This folder has no spec.", "Write one with `cudakiln init`, or name one with --spec."
        )
    if ".builds" in path.resolve().parts:
        raise Refusal("invalid-input", f"{path} is in a finished build, which never changes.", "Edit a copy of it.")
    return path


def _require_writable(path: Path) -> None:
    if not os.access(path.resolve().parent, os.W_OK):
        raise Refusal("invalid-input", f"You can't write in the folder of {path}.", "Edit a copy of it.")
