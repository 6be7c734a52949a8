"""The newest release of a wheel whose GPU code the target loads. No metadata says, so the wheels are read."""

import bisect
import re
import zipfile
from collections.abc import Callable, Iterable, Iterator

from packaging.version import Version

from cudakiln.diagnose.audit.image import Expected, audit
from cudakiln.diagnose.binaries.contents import contents_of
from cudakiln.host.files import remove_tree
from cudakiln.model.finding import WheelTooNew
from cudakiln.model.lock import Lock, Mend
from cudakiln.sources.fetch import fetch
from cudakiln.sources.indexes import Indexes

_AUDITED = re.compile(r"\.so(\.\d+)*$|\.dist-info/(METADATA|RECORD)$")


def steps_back(wheels: Iterable[WheelTooNew], lock: Lock, indexes: Indexes, expected: Expected) -> Iterator[Mend]:
    """A bound for each of these that came from an index, and has an earlier release that loads."""
    from_an_index = {each.name for each in lock.of("stack", "extras") if each.kind == "pypi"}
    for wheel in wheels:
        if wheel.package in from_an_index and (version := _newest_that_loads(wheel, indexes, expected)):
            yield Mend("constraints", f"{wheel.package}<={version}", f"{wheel.version} {wheel.reason}")


def _newest_that_loads(wheel: WheelTooNew, indexes: Indexes, expected: Expected) -> Version | None:
    """Among the earlier releases that the request allows."""
    asked = (*indexes.plan.packages.python, *indexes.plan.packages.constraints)
    earlier = [
        version
        for version, files in indexes.releases_of(wheel.package).items()
        if version < Version(wheel.version)
        and not version.is_prerelease
        and any(file.is_wheel and not file.yanked and indexes.suits(file) for file in files)
        and all(each.admits(str(version)) for each in asked if each.key == wheel.package)
    ]
    return first_that(lambda version: _loads(wheel.package, version, indexes, expected), sorted(earlier, reverse=True))


def first_that(holds: Callable[[Version], bool], versions: list[Version]) -> Version | None:
    """It is taken to hold for all that follow the first. Each try is a download, so the strides double."""
    failed, stride = -1, 1
    while failed < len(versions) - 1:
        tried = min(failed + stride, len(versions) - 1)
        if holds(versions[tried]):
            return versions[bisect.bisect_left(versions, x=True, lo=failed + 1, hi=tried, key=holds)]
        failed, stride = tried, stride * 2
    return None


def _loads(name: str, version: Version, indexes: Indexes, expected: Expected) -> bool:
    context = indexes.context
    with context.progress.step(f"read {name} {version}"):
        package = indexes.package("extras", name, str(version), indexes.home_of(name, str(version)))
        folder = context.scratch / f"{name}-{version}"
        with zipfile.ZipFile(fetch(package, indexes)) as wheel:
            wheel.extractall(folder, [each for each in wheel.namelist() if _AUDITED.search(each)])
        contents = contents_of({f"/extras/lib/python{expected.python}/site-packages": folder})
        remove_tree(folder)
    return not any(isinstance(finding, WheelTooNew) for finding in audit(contents, expected).findings)
