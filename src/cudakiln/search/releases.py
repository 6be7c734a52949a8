"""The names that a locked package lacks, and its nearest release that has one."""

import bisect
import contextlib
import zipfile
from collections.abc import Iterator, Sequence

from packaging.version import Version

from cudakiln.model.lock import Mend, Package
from cudakiln.model.modules import Modules
from cudakiln.model.project_code import Use
from cudakiln.sources.fetch import fetch
from cudakiln.sources.index_pages import IndexFile
from cudakiln.sources.indexes import Indexes
from cudakiln.sources.remote_files import open_remote
from cudakiln.sources.wheel_names import WheelNames

# A larger one, such as torch's, is read on its server.
_LARGEST_WHEEL = 60 * 2**20


def missing_names(package: Package, uses: Sequence[Use], indexes: Indexes) -> list[Use]:
    """Only pure Python shows this for sure. The build needs the wheel anyway."""
    named = [use for use in uses if "." in str(use)]
    if not (named and package.file.endswith("-none-any.whl") and package.size < _LARGEST_WHEEL):
        return []
    with WheelNames(fetch(package, indexes)) as names:
        return [use for use in named if names.has(use) is False]


def nearest_with(use: Use, package: Package, others: Sequence[Use], indexes: Indexes) -> str | None:
    """A bound such as `name<=0.25.2`, if that release has lost none of the `others`. Earlier ones are tried first."""
    releases, locked = indexes.releases_of(package.name), Version(package.version)
    listed = [
        each.versions
        for each in (indexes.plan.brief.unmended or indexes.plan.brief).packages.pip
        if each.key == package.name
    ]

    def is_usable(file: IndexFile) -> bool:
        # Python follows a framework.
        is_framework = (
            package.name in indexes.plan.builds and indexes.plan.target.arch in file.name and "linux" in file.name
        )
        return file.is_wheel and not file.yanked and (is_framework or indexes.suits(file))

    usable = [
        version
        for version, files in sorted(releases.items())
        if not version.is_prerelease and all(version in each for each in listed)
        if any(map(is_usable, files))
    ]

    def verdicts(version: Version, uses: Sequence[Use], only_listed: bool) -> list[bool | None]:
        with _names_in(next(filter(is_usable, releases[version])), package.name, indexes) as names:
            return [names.has(each, only_listed=only_listed) if names else None for each in uses]

    has_it: bool | None = None
    if locked in usable:
        has_it, *has_others = verdicts(locked, [use, *others], only_listed=False)
        # What the locked release lacks too, such as a name in dead code, can't be lost.
        others = [each for each, is_there in zip(others, has_others, strict=True) if is_there is not False]
    # A wheel that has a name which the image lacked may still define it, and no longer give it out.
    only_listed = bool(has_it)

    def gives_it(version: Version) -> bool:
        return bool(verdicts(version, [use], only_listed)[0])

    if has_it and gives_it(locked):
        return None
    earlier, later = [each for each in reversed(usable) if each < locked], [each for each in usable if each > locked]
    for operator, versions in (("<=", earlier), (">=", later)):
        # In steps that double, and then by halves.
        steps = sorted({min(2**power, len(versions)) - 1 for power in range(len(versions).bit_length() + 1)} - {-1})
        far = next((step for step in steps if gives_it(versions[step])), None)
        if far is not None:
            near = bisect.bisect_left(versions, 1, far // 2, far, key=gives_it)
            loses_others = False in verdicts(versions[near], others, only_listed)
            return None if loses_others else f"{package.name}{operator}{versions[near]}"
    return None


def put_back(use: Use, table: Modules) -> tuple[Mend, ...]:
    """This keeps every version as it is, where the release that had the name can't be had."""
    why = f"the code needs {use}, which only stood for something else, and no release that has it fits"
    module = table.aliased_in(str(use))
    return (Mend("aliases", module, why),) if module else ()


@contextlib.contextmanager
def _names_in(file: IndexFile, name: str, indexes: Indexes) -> Iterator[WheelNames | None]:
    """None where the server would only send a large wheel whole."""
    with contextlib.ExitStack() as stack:
        names = None
        if file.size < _LARGEST_WHEEL and indexes.suits(file):
            wheel = indexes.package("extras", name, str(file.version), indexes.home_of(name, str(file.version)))
            names = stack.enter_context(WheelNames(fetch(wheel, indexes)))
        else:
            with contextlib.suppress(OSError, zipfile.BadZipFile):
                remote = stack.enter_context(open_remote(file.url, indexes.context.web, file.size))
                names = stack.enter_context(WheelNames(remote))
        yield names
