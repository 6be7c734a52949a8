"""Why each step would have to run, told by what differs from the last build. Its key has the last word."""

import contextlib
from collections.abc import Iterator, Mapping, Sequence

from cudakiln.build.job import Freshness
from cudakiln.build.publish import history
from cudakiln.formats.spec_file import read_lock
from cudakiln.model.errors import Refusal
from cudakiln.model.lock import Lock
from cudakiln.render.steps import BASE, Step, packages_in

_NOT_CACHED = "the cache does not have its result"
_MOST_NAMED = 5


def why_steps_run(
    steps: Sequence[Step],
    lock: Lock,
    recipes: Mapping[str, str],
    inputs: Mapping[str, str],
    last: history.PublishedBuild | None,
    freshness: Freshness,
) -> dict[str, str]:
    names = [BASE, *(step.name for step in steps)]
    if freshness.everything:
        return dict.fromkeys(names, "--no-cache was given")
    changed: dict[str, str] = {}
    with contextlib.suppress(OSError, Refusal):
        if last:
            before = read_lock(last.text("lock.yaml"), "lock.yaml")
            changed = {BASE: "the base image changed"} if before.base != lock.base else {}
            for step in steps:
                own = [*_archives(step, before, lock), *_own_changes(step, recipes, inputs, last)]
                if step.uses_repositories and freshness.system:
                    own.append("an upgrade was asked for")
                beneath = [f"`{name}` beneath it changed" for name in step.beneath if name in changed]
                if own or beneath:
                    changed[step.name] = " and ".join(own or beneath[:1])
    return dict.fromkeys(names, _NOT_CACHED) | changed


def _archives(step: Step, before: Lock, now: Lock) -> Iterator[str]:
    had, has = ({(each.name, each.sha256) for each in packages_in(lock, *step.inputs)} for lock in (before, now))
    if names := sorted({name for name, _ in had ^ has}):
        rest = f" and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else ""
        yield f"{', '.join(names[:_MOST_NAMED])}{rest} changed"


def _own_changes(
    step: Step, recipes: Mapping[str, str], inputs: Mapping[str, str], last: history.PublishedBuild
) -> Iterator[str]:
    for script in (f"layers/{layer}.sh" for layer in step.layers):
        if not (last.folder / script).exists() or last.text(script) != recipes[script]:
            yield f"{script} changed"
    had = last.record.get("inputs", inputs)
    yield from (
        f"the contents of `{folder}` changed" for folder in step.inputs if had.get(folder) != inputs.get(folder)
    )
