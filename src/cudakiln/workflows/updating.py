"""Building a project's image again, for a command that found it stale."""

import contextlib
import json
from collections.abc import Collection, Iterator
from pathlib import Path

import filelock

from cudakiln.build.lock_files import read_lock_file
from cudakiln.build.pipeline import BuildOptions
from cudakiln.build.publish.history import BUILDS
from cudakiln.catalog import Catalog
from cudakiln.host.watched import Watched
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
