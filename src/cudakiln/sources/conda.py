"""conda packages, solved by rattler for the image's platform."""

import asyncio
import contextlib
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Coroutine, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from cudakiln.host.context import Context
from cudakiln.host.site import bare
from cudakiln.model.errors import KilnError, NoSolution, Refusal
from cudakiln.model.lock import Package
from cudakiln.model.requirement import key_of, match_spec

# rattler's RepoDataRecord. rattler is imported late, as it is slow to load.
Record = Any

_SUBDIRS = {"x86_64": "linux-64", "aarch64": "linux-aarch64"}


class CondaConflict(NoSolution):
    """rattler found no solution."""

    def __init__(self, account: str, searched: str) -> None:
        lines = "\n    ".join(line[:200] for line in account.splitlines()[:20])
        super().__init__(
            f"The conda packages don't fit together. {lines}{searched}",
            "Loosen or drop a pin.",
            map(key_of, re.findall(r"[\w.-]+", lines)),
            blames_python=bool(re.search(r"python(_abi)? [<>=\d]", lines)),
        )


def channel_name(channel: str) -> str:
    return re.sub(r"^t/[^/]+/", "", urlsplit(channel).path.strip("/")) if "://" in channel else channel


def channel_url(name: str, channels: Sequence[str], context: Context) -> str:
    given = next((channel for channel in channels if "://" in channel and channel_name(channel) == name), None)
    if given:
        return bare(given).rstrip("/")
    if "conda" in context.settings.mirrors:
        return f"{context.settings.mirrors['conda']}/{name}"
    from rattler import Channel

    return Channel(name).base_url.rstrip("/")


@dataclass(frozen=True)
class CondaSolver:
    context: Context
    arch: str
    glibc: str
    # The driver's CUDA version, which a builder with no GPU would otherwise lack.
    cuda: str = "0"
    channels: tuple[str, ...] = ()
    # What rattler has read and solved in this run. Copies made with dataclasses.replace share it.
    memory: dict[object, Any] = field(default_factory=dict, compare=False)

    def solve(
        self, layer: str, specs: Sequence[str], constraints: Sequence[str] = (), prefer: Collection[Package] = ()
    ) -> list[Package]:
        return self.packages(layer, self.records(specs, constraints, prefer))

    def packages(self, layer: str, records: Iterable[Record]) -> list[Package]:
        names = {self._url(name).rstrip("/").rpartition("@")[2].rpartition("://")[2]: name for name in self._names()}
        packages = []
        for record in records:
            source = next(name for url, name in names.items() if f"{url}/" in record.url)
            if not record.sha256:
                raise Refusal(
                    "unsolvable", f"{source} gives no SHA-256 for {record.file_name}.", "Ask for a newer one."
                )
            file = f"{record.subdir}/{record.file_name}"
            name, version = record.name.normalized, str(record.version)
            packages.append(Package(name, version, layer, "conda", source, file, record.sha256.hex(), record.size or 0))
        return sorted(packages, key=lambda package: package.name)

    def records(
        self,
        specs: Sequence[str],
        constraints: Sequence[str] = (),
        prefer: Collection[Package] = (),
        given: Collection[Record] = (),
    ) -> list[Record]:
        """The `given` packages are taken as there already, and as needing nothing."""
        files = frozenset((package.name, package.file_name) for package in prefer if package.kind == "conda")
        key = (self.cuda, self.channels, tuple(specs), tuple(constraints), files, frozenset(each.url for each in given))
        if key not in self.memory:
            known = self.published({name for name, _ in files})
            locked = [record for record in known if (record.name.normalized, record.file_name) in files]
            self.memory[key] = self._wait_for(specs[0], lambda: self._solve(specs, constraints, locked, given))
        return list(self.memory[key])

    def published(self, names: Collection[str]) -> list[Record]:
        """Every build of these packages."""
        key = (self.channels, frozenset(names))
        if names and key not in self.memory:
            found = self._wait_for(
                min(names),
                lambda: self._gateway().query(self._urls(), self._platforms(), sorted(names), recursive=False),
            )
            self.memory[key] = [record for records in found for record in records]
        return list(self.memory.get(key, []))

    def matching(self, lines: Sequence[str]) -> list[list[Record]]:
        """For each spec, the builds that it admits."""
        key = ("matching", self.channels, tuple(lines))
        if key not in self.memory:
            specs, by_name = list(map(match_spec, lines)), defaultdict(list)
            for record in self.published({spec.name.normalized for spec in specs}):
                by_name[record.name.normalized].append(record)
            self.memory[key] = [list(filter(spec.matches, by_name[spec.name.normalized])) for spec in specs]
        return list(self.memory[key])

    def silent_channels(self) -> list[str]:
        """The spec's channels that give no index. rattler takes such a one for empty."""

        def answers(name: str) -> bool:
            url = f"{channel_url(name, self.channels, self.context)}/noarch/repodata.json"
            with contextlib.suppress(KilnError), self.context.web.request(url, attempts=1, stream=True) as response:
                return response.ok
            return False

        return [name for name in self._names()[1:] if not answers(name)]

    def _wait_for(self, subject: str, start: Callable[[], Coroutine[Any, Any, Any]]) -> Any:
        from rattler import exceptions

        if self.context.web.offline:
            raise Refusal("offline", f"{subject} is not in the cache.", "Run once without --offline.")
        try:
            return self.context.children.wait_for(lambda: asyncio.run(start()))
        except exceptions.SolverError as error:
            searched = f"\n    The channels were {', '.join(self._names())}." if self.channels else ""
            raise CondaConflict(str(error), searched) from error
        except exceptions.GatewayError as error:
            message = f"Can't read the conda channels {', '.join(self._names())}: {bare(str(error))[:400]}"
            if re.search(r"\b(401 Unauthorized|403 Forbidden)", str(error)):
                fix = "Check that host's entry under `credentials` in the settings file."
                raise KilnError("login-refused", message, fix) from error
            fix = "Check the channels' names, or set a proxy or `mirrors.conda` in the settings file."
            raise KilnError("network-unreachable", message, fix) from error

    def _names(self) -> list[str]:
        return list(dict.fromkeys(["conda-forge", *map(channel_name, self.channels)]))

    def _url(self, name: str) -> str:
        return self.context.settings.with_login(channel_url(name, self.channels, self.context))

    def _urls(self) -> list[str]:
        return [self._url(name) for name in self._names()]

    def _platforms(self) -> list[Any]:
        return [_SUBDIRS[self.arch], "noarch"]

    def _gateway(self) -> Any:
        import rattler

        if "gateway" not in self.memory:
            cache = self.context.scratch / "repodata"
            self.memory["gateway"] = rattler.Gateway(cache_dir=cache, client=self.context.web.conda_client())
        return self.memory["gateway"]

    async def _solve(
        self, specs: Sequence[str], constraints: Sequence[str], locked: list[Record], given: Collection[Record]
    ) -> Any:
        import rattler

        virtual = {"__glibc": self.glibc, "__cuda": self.cuda, "__unix": "0", "__linux": "3.10"}
        return await rattler.solve(
            self._urls(),
            [match_spec(spec) for spec in specs],
            gateway=self._gateway(),
            platforms=self._platforms(),
            locked_packages=locked,
            pinned_packages=list(map(_needing_nothing, given)),
            constraints=[match_spec(spec) for spec in constraints],
            virtual_packages=[
                rattler.GenericVirtualPackage(
                    rattler.PackageName(name), rattler.Version(version), rattler.BuildString("0")
                )
                for name, version in virtual.items()
            ],
        )


def _needing_nothing(record: Record) -> Record:
    from rattler import PackageRecord, RepoDataRecord

    bare_record = PackageRecord(record.name, record.version, record.build, record.build_number, record.subdir)
    return RepoDataRecord(bare_record, record.file_name, record.url, record.channel)


def depends_on(record: Record) -> dict[str, str]:
    """Each dependency's name, and what follows it."""
    return {line.partition(" ")[0]: line.partition(" ")[2].strip() for line in record.depends}


@cache
def admits(bounds: str, version: str) -> bool:
    """Whether a version is within what a record asks for, whatever build that names."""
    from rattler import Version, VersionSpec

    return not bounds or bool(VersionSpec(bounds.split()[0]).matches(Version(version)))


def extract(archive: Path, file_name: str, folder: Path) -> None:
    from rattler import package_streaming

    # rattler tells the format by the name.
    named = folder.with_name(file_name)
    named.symlink_to(archive)
    package_streaming.extract(named, folder)
