"""Lay out a build folder: the recipes, and under inputs/ every file that a layer installs."""

import shutil
import tempfile
import threading
import zipfile
from collections import Counter
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from pathlib import Path

from cudakiln.build.inputs.build_files import BuildFiles, read_build_files
from cudakiln.build.inputs.own_inputs import OwnInputs
from cudakiln.host.context import Context
from cudakiln.host.files import link_or_copy
from cudakiln.model.lock import Lock, Package, is_source
from cudakiln.model.plan import Plan
from cudakiln.render.steps import folder_of, packages_in
from cudakiln.sources import conda
from cudakiln.sources.archives import facts_of
from cudakiln.sources.fetch import fetch
from cudakiln.sources.indexes import Indexes

_PARALLEL_DOWNLOADS = 4


class Staging:
    """Files are staged when first asked for, so what is cached costs no download."""

    def __init__(
        self, plan: Plan, lock: Lock, context: Context, folder: Path, own: OwnInputs, links: bool = True
    ) -> None:
        """A link is the cache's own file, and as private. Without `links` each archive is copied."""
        self._place = link_or_copy if links else shutil.copyfile
        self.plan, self.lock, self.context, self.folder, self.own = plan, lock, context, folder, own
        self._indexes = Indexes(plan, context)
        self._pool = ThreadPoolExecutor(_PARALLEL_DOWNLOADS)
        self._guard = threading.Lock()
        self._started: dict[Package | str, Future[None]] = {}
        self._sources: dict[Package, BuildFiles] = {}
        self._uses = Counter(package.sha256 for package in lock.packages)

    def __enter__(self) -> "Staging":
        return self

    def __exit__(self, *_: object) -> None:
        self._pool.shutdown(cancel_futures=True)

    def inputs(self, name: str) -> Path:
        folder = self.folder / "inputs" / name
        folder.mkdir(parents=True, exist_ok=True)
        return folder

    def path_of(self, package: Package) -> Path:
        return self.inputs(folder_of(package)) / package.file_name

    def start_packages(self, packages: Iterable[Package]) -> list[Future[None]]:
        """Begin in the background, in this order."""
        return [self._once(package, partial(self._package, package)) for package in packages]

    def start(self, names: Iterable[str]) -> list[Future[None]]:
        """Begin whole folders. Within one the largest files go first."""
        futures = []
        for name in names:
            futures.append(self._once(name, partial(self.own.write, name, self.inputs(name))))
            futures += self.start_packages(sorted(packages_in(self.lock, name), key=lambda package: -package.size))
        return futures

    def stage(self, names: Iterable[str]) -> None:
        for future in self.start(names):
            future.result()

    def download(self, label: str, names: Iterable[str]) -> None:
        """`stage`, shown as a step where there is something to download."""
        names, store = list(names), self.context.store
        wanted = [each for each in packages_in(self.lock, *names) if not store.has("downloads", each.sha256)]
        if not wanted:
            self.stage(names)
            return
        with self.context.progress.step(f"get {label}") as output:
            futures = self.start(names)
            for done, future in enumerate(futures):
                output(f"{done} of {len(futures)} files, {sum(each.size for each in wanted) / 1e6:.0f} MB to download")
                future.result()

    def release(self, packages: Iterable[Package]) -> None:
        """They are installed, and the cache keeps their files as pieces. The archives would take that room again."""
        for package in packages:
            self.path_of(package).unlink(missing_ok=True)
            # A URL or a local folder may not give the same file twice.
            is_replaceable = package.kind != "direct" and self._uses[package.sha256] == 1
            if is_replaceable and not self.context.settings.keep_downloads:
                self.context.store.drop("downloads", package.sha256)

    def source_of(self, package: Package) -> BuildFiles:
        if package not in self._sources:
            self._sources[package] = read_build_files(fetch(package, self._indexes))
        return self._sources[package]

    def _once(self, name: Package | str, work: Callable[[], None]) -> Future[None]:
        with self._guard:
            if name not in self._started:
                self._started[name] = self._pool.submit(work)
            return self._started[name]

    def _package(self, package: Package) -> None:
        self.context.children.check()
        archive = fetch(package, self._indexes)
        if package.layer != "tools":
            self._place(archive, self.path_of(package))
            self._list_undeclared_tools(package, archive)
            return
        # The base may have nothing to unpack these with, so they are staged as bare programs.
        program = self.inputs("tools") / package.name
        shutil.copyfile(self._program(package, archive), program)
        program.chmod(0o755)

    def _list_undeclared_tools(self, package: Package, archive: Path) -> None:
        """For source-build.sh, beside the tools themselves."""
        if (
            package.layer in ("stack", "extras")
            and is_source(package)
            and (tools := facts_of(archive).undeclared_tools)
        ):
            listing = self.inputs(f"{package.layer}-build") / f"{package.file_name}.txt"
            listing.write_text("".join(f"{tool}\n" for tool in tools))

    def _program(self, package: Package, archive: Path) -> Path:
        """Cached, because unpacking it takes a second in which no other thread runs."""
        store, key = self.context.store, f"{package.name}-{package.sha256}"
        if cached := store.get("layers", key):
            return cached
        file = store.temporary(package.is_public)
        if package.kind == "conda":
            unpacked = Path(tempfile.mkdtemp(dir=self.context.scratch)) / "package"
            conda.extract(archive, package.file_name, unpacked)
            shutil.move(unpacked / "bin" / package.name, file)
        else:
            with zipfile.ZipFile(archive) as wheel, file.open("wb") as copy:
                member = next(name for name in wheel.namelist() if name.endswith(f"/scripts/{package.name}"))
                shutil.copyfileobj(wheel.open(member), copy)
        return store.put("layers", key, file, is_public=package.is_public)
