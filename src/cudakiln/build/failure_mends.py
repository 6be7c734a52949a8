"""What a failed build's own words say that the next lock should have."""

import re

from cudakiln.catalog import Catalog
from cudakiln.model.errors import KilnError
from cudakiln.model.lock import Lock, Mend
from cudakiln.model.modules import MODULES

_NOT_FOUND = re.compile(
    r"command '([\w-]+)' failed: No such file|No such file or directory: '([\w-]+)'|([\w-]+): (?:command )?not found"
    r"|unable to execute '([\w-]+)'|([\w-]+) must be installed|(?:cannot|could not|can't) find ([\w-]+) executable",
    re.IGNORECASE,
)


def missing_tools(error: KilnError, lock: Lock, catalog: Catalog) -> list[Mend]:
    tools, locked = catalog.read(MODULES).build_tools, {package.name for package in lock.installed}
    named = dict.fromkeys("".join(groups).lower() for groups in _NOT_FOUND.findall(error.message))
    missing = (name for name in named if name in tools and tools[name] not in locked)
    return [Mend("conda", tools[name], f"a source package runs {name} as it is built") for name in missing]


def missing_bounds(error: KilnError, catalog: Catalog) -> list[Mend]:
    signs = ((bound, re.search(pattern, error.message)) for bound, pattern in catalog.read(MODULES).errors.items())
    return [
        Mend("constraints", bound, f'without that, an import says "{sign[0][:80]}"') for bound, sign in signs if sign
    ]
