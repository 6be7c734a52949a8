"""Lay out a build folder: the recipes, and under inputs/ every file that a layer installs."""

import json
import shutil
import tempfile
import threading
import zipfile
from collections.abc import Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from pathlib import Path

from cudakiln import smoke
from cudakiln.diagnose.causes import fixes
from cudakiln.host.files import link_or_copy, read_input, walk, write_files
from cudakiln.model.lock import Lock, Package, digest_of
from cudakiln.model.plan import Plan
from cudakiln.readers.spec_file import lock_text, spec_text
from cudakiln.render.manifest import image_record, settled_spec
from cudakiln.render.recipes import render_runtime_scripts, repositories_of
from cudakiln.resolve import conda
from cudakiln.resolve.context import Context
from cudakiln.resolve.fetch import fetch
from cudakiln.resolve.indexes import Indexes

_PARALLEL_DOWNLOADS = 4


@cache
def smoke_files() -> dict[str, str]:
    root = Path(smoke.__file__).parent
    paths = sorted(path for path in root.rglob("*") if path.is_file() and "__pycache__" not in path.parts)
    return {f"smoke/{path.relative_to(root)}": path.read_text(encoding="utf-8") for path in paths}


def records(plan: Plan, lock: Lock, context: Context) -> dict[str, str]:
    """The files under /cudakiln that say what the image is."""
    image_id = digest_of(plan.base.name, plan.architectures, sorted(each.sha256 for each in lock.installed))[:12]
    return {
        "image.json": json.dumps(image_record(plan, lock, fixes(context.catalog)), indent=1) + "\n",
        "spec.yaml": spec_text(settled_spec(plan)),
        "lock.yaml": lock_text(lock),
        **render_runtime_scripts(plan, context.catalog, image_id),
    }


class Staging:
    """Folders are staged when first asked for, so a cached step costs no download."""

    def __init__(self, plan: Plan, lock: Lock, context: Context, folder: Path, time: int) -> None:
        self.plan, self.lock, self.context, self.folder, self.time = plan, lock, context, folder, time
        self._indexes = Indexes(plan, context)
        self._pool = ThreadPoolExecutor(_PARALLEL_DOWNLOADS)
        self._guard = threading.Lock()
        self._started: dict[str, list[Future[None]]] = {}

    def __enter__(self) -> "Staging":
        return self

    def __exit__(self, *_: object) -> None:
        self._pool.shutdown(cancel_futures=True)

    def start(self, names: Iterable[str]) -> list[Future[None]]:
        """Begin in the background. Within a folder the largest files go first."""
        futures = []
        with self._guard:
            for name in names:
                if name not in self._started:
                    target = self.folder / "inputs" / name
                    target.mkdir(parents=True)
                    own = {"user": self._user_files, "packages": self._signing_keys, "smoke": self._smoke}.get(name)
                    packages = sorted(self.lock.of(name), key=lambda package: -package.size)
                    self._started[name] = [self._pool.submit(self._package, each, target) for each in packages]
                    self._started[name] += [self._pool.submit(own, target)] if own else []
                futures += self._started[name]
        return futures

    def stage(self, names: Iterable[str]) -> None:
        for future in self.start(names):
            future.result()

    def download(self, label: str, names: Iterable[str]) -> None:
        """`stage`, shown as a step where there is something to download."""
        names = list(names)
        wanted = [
            each for each in self.lock.of(*names) if not (self.context.store.root / "downloads" / each.sha256).exists()
        ]
        if not wanted:
            return self.stage(names)
        with self.context.progress.step(f"get {label}") as output:
            futures = self.start(names)
            for done, future in enumerate(futures):
                output(f"{done} of {len(futures)} files, {sum(each.size for each in wanted) / 1e6:.0f} MB to download")
                future.result()
        return None

    def _package(self, package: Package, target: Path) -> None:
        archive = fetch(package, self._indexes)
        if package.layer != "tools":
            return link_or_copy(archive, target / package.file_name)
        # The base may have nothing to unpack these with, so they are staged as bare programs.
        program = target / package.name
        if package.kind == "conda":
            shutil.copyfile(self._conda_program(package, archive), program)
        else:
            with zipfile.ZipFile(archive) as wheel, program.open("wb") as copy:
                member = next(name for name in wheel.namelist() if name.endswith(f"/scripts/{package.name}"))
                shutil.copyfileobj(wheel.open(member), copy)
        return program.chmod(0o755)

    def _conda_program(self, package: Package, archive: Path) -> Path:
        """Cached, because unpacking it takes a second in which no other thread runs."""
        store, key = self.context.store, f"{package.name}-{package.sha256}"
        if cached := store.get("layers", key):
            return cached
        unpacked = Path(tempfile.mkdtemp(dir=self.context.scratch)) / "package"
        conda.extract(archive, package.file_name, unpacked)
        shutil.move(unpacked / "bin" / package.name, file := store.temporary())
        return store.put("layers", key, file)

    def _user_files(self, target: Path) -> None:
        for number, source in enumerate(map(Path, self.plan.spec.files.values()), 1):
            (target / str(number)).mkdir()
            for path in walk(source):
                copy = target / str(number) / path.relative_to(source.parent)
                copy.mkdir() if path.is_dir() else shutil.copyfile(path, copy)
                # Whoever runs the image must be able to read them, whatever the builder's umask.
                copy.chmod(0o755 if path.stat().st_mode & 0o100 else 0o644)

    def _signing_keys(self, target: Path) -> None:
        for repository in repositories_of(self.plan):
            file = target / f"{repository.name}.key"
            if repository.key and repository.key.startswith("/"):
                file.write_bytes(read_input(repository.key))
            elif repository.key:
                self.context.web.download(repository.key, file)

    def _smoke(self, target: Path) -> None:
        from cudakiln.render.sbom import sbom_start

        sbom = {"sbom.start": sbom_start(self.plan, self.lock, self.time)}
        write_files(target, smoke_files() | records(self.plan, self.lock, self.context) | sbom)
        for path in (target, *target.rglob("*")):
            path.chmod(0o755 if path.is_dir() else 0o644)
