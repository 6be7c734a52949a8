"""Print .ci/pins.txt: the installed version of all that cudakiln and its tests need."""

from importlib import metadata

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

HEADING = """\
# What .ci/run installs. To move on, run `.ci/run --newest`, then `python scripts/pins.py > .ci/pins.txt`.
"""


def needed() -> set[str]:
    seen, pending = set(), [("cudakiln", "dev")]
    while pending:
        name, extra = pending.pop()
        if (name, extra) in seen:
            continue
        seen.add((name, extra))
        for requirement in map(Requirement, metadata.requires(name) or ()):
            if requirement.marker is None or requirement.marker.evaluate({"extra": extra}):
                pending += [(canonicalize_name(requirement.name), each) for each in ("", *requirement.extras)]
    return {name for name, _ in seen} - {"cudakiln"}


if __name__ == "__main__":
    print(HEADING + "\n".join(f"{name}=={metadata.version(name)}" for name in sorted(needed())))
