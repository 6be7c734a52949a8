"""conda packages, solved by rattler for the image's platform."""

import asyncio
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from cudakiln.host.site import bare
from cudakiln.model.errors import KilnError, Refusal
from cudakiln.model.lock import Package
from cudakiln.resolve.context import Context

_SUBDIRS = {"x86_64": "linux-64", "aarch64": "linux-aarch64"}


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

    def solve(
        self, layer: str, specs: Sequence[str], constraints: Sequence[str] = (), prefer: Collection[Package] = ()
    ) -> list[Package]:
        names = {self._url(name).rstrip("/").rpartition("@")[2].rpartition("://")[2]: name for name in self._names()}
        packages = []
        for record in self.records(specs, constraints, prefer):
            source = next(name for url, name in names.items() if f"{url}/" in record.url)
            if not record.sha256:
                raise Refusal(
                    "unsolvable", f"{source} gives no SHA-256 for {record.file_name}.", "Ask for a newer one."
                )
            file = f"{record.subdir}/{record.file_name}"
            name, version = record.name.normalized, str(record.version)
            packages.append(Package(name, version, layer, "conda", source, file, record.sha256.hex(), record.size or 0))
        return sorted(packages, key=lambda package: package.name)

    def records(self, specs: Sequence[str], constraints: Sequence[str] = (), prefer: Collection[Package] = ()) -> Any:
        from rattler import exceptions

        if self.context.web.offline:
            raise Refusal("offline", f"{specs[0]} is not in the cache.", "Run once without --offline.")
        try:
            return asyncio.run(self._solve(specs, constraints, prefer))
        except exceptions.InvalidMatchSpecError as error:
            raise Refusal(
                "invalid-input", f"A conda package is not valid: {error}.", "Write it like numpy>=2."
            ) from error
        except exceptions.SolverError as error:
            reason = "\n    ".join(line[:200] for line in str(error).splitlines()[:20])
            raise Refusal(
                "unsolvable", f"The conda packages don't fit together. {reason}", "Loosen or drop a pin."
            ) from error
        except exceptions.GatewayError as error:
            raise KilnError(
                "network-unreachable",
                f"Can't read the conda channels {', '.join(self._names())}: {bare(str(error))[:400]}",
                "Check the channels' names, or set a proxy or `mirrors.conda` in the settings file.",
            ) from error

    def _names(self) -> list[str]:
        return list(dict.fromkeys(["conda-forge", *map(channel_name, self.channels)]))

    def _url(self, name: str) -> str:
        return self.context.settings.with_login(channel_url(name, self.channels, self.context))

    async def _solve(self, specs: Sequence[str], constraints: Sequence[str], prefer: Collection[Package]) -> Any:
        import rattler

        gateway = rattler.Gateway(cache_dir=self.context.scratch / "repodata")
        channels = [self._url(name) for name in self._names()]
        platforms: Any = [_SUBDIRS[self.arch], "noarch"]
        virtual = {"__glibc": self.glibc, "__cuda": self.cuda, "__unix": "0", "__linux": "3.10"}
        files = {package.file_name for package in prefer if package.kind == "conda"}
        names = sorted({package.name for package in prefer if package.kind == "conda"})
        known = await gateway.query(channels, platforms, names, recursive=False) if names else []
        return await rattler.solve(
            channels,
            [rattler.MatchSpec(spec) for spec in specs],
            gateway=gateway,
            platforms=platforms,
            locked_packages=[record for records in known for record in records if record.file_name in files],
            constraints=[rattler.MatchSpec(spec) for spec in constraints],
            virtual_packages=[
                rattler.GenericVirtualPackage(
                    rattler.PackageName(name), rattler.Version(version), rattler.BuildString("0")
                )
                for name, version in virtual.items()
            ],
        )


def extract(archive: Path, file_name: str, folder: Path) -> None:
    from rattler import package_streaming

    # rattler tells the format by the name.
    named = folder.with_name(file_name)
    named.symlink_to(archive)
    package_streaming.extract(named, folder)
