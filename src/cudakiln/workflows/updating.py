"""Building a project's image again, for a command that found it stale, and keeping a rollback from being undone."""

import contextlib
import json
import os
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

import filelock

from cudakiln.build.lock_files import beside, read_lock_file, save_lock
from cudakiln.build.pipeline import BuildOptions
from cudakiln.build.publish.history import BUILDS, PublishedBuild
from cudakiln.catalog import Catalog
from cudakiln.host.watched import Watched, read_watched
from cudakiln.model.errors import KilnError
from cudakiln.workflows.building import build_order
from cudakiln.workflows.last_order import as_typed, flags_of_build, flags_of_last_build
from cudakiln.workflows.planning import Order
from cudakiln.workflows.specs import Say, load_spec


@contextlib.contextmanager
def one_at_a_time(output: Path) -> Iterator[None]:
    """Of several commands that start together, the first builds, and the others then find its image."""
    (output / BUILDS).mkdir(parents=True, exist_ok=True)
    with filelock.FileLock(output / BUILDS / ".updating"):
        yield


def build_again(
    project: Path,
    spec: str | None,
    link: Path | None,
    last: Watched | None,
    untouched: Collection[str],
    catalog: Catalog,
    say: Say,
) -> Path:
    """As it was last built, where it was. The `untouched` packages may stay as the image has them. Returns the link."""
    link = link.absolute() if link else None
    with contextlib.chdir(project):
        if last and link:
            flags = flags_of_build(link, last.flags)
        else:
            flags = flags_of_last_build(Path(str(spec)), load_spec(str(spec)).spec)
        if flags:
            say(f"As in the last build: {as_typed(flags)}")
        options = BuildOptions(
            smoke=link is None or json.loads((link / "build.json").read_bytes())["tested"],
            code_from=(read_lock_file(link / "lock.yaml"), frozenset(untouched)) if link and untouched else None,
        )
        try:
            return build_order(Order(spec, flags), catalog, options, say).build.link.absolute()
        except KilnError as error:
            if link:
                error.fix = f"{error.fix} To use the image as it is, add --no-build.".strip()
            raise


def take_back_lock(chosen: PublishedBuild, kept: Sequence[PublishedBuild], say: Say) -> None:
    """After a rollback, so that the next build does not bring the rejected versions back through the spec's lock.

    Only a lock that answers the same request, and that a kept build has a copy of, is replaced.
    """
    last = read_watched(chosen.link)
    file = (
        beside(os.path.normpath(chosen.link.parent.resolve() / last.project / last.spec))
        if last and last.spec
        else None
    )
    if file is None or not file.exists():
        return
    locks = {each.folder: read_lock_file(each.folder / "lock.yaml").without_code() for each in kept}
    present, wanted = read_lock_file(file), locks[chosen.folder]
    if present == wanted:
        return
    if present.asked == wanted.asked and present in locks.values():
        save_lock(wanted, file)
        say(f"{file.name} went back with it, so later builds keep these versions.")
    else:
        say(f"The spec or {file.name} asks for something else, which the next `build` or `add` will make.")
