"""The wheels of compiled packages, kept in the cache whichever engine built them."""

import contextlib
import shutil
import tarfile
from collections.abc import Iterator

from cudakiln.build.job import Job
from cudakiln.build.keys import wheel_key
from cudakiln.render.recipes import render_recipes


@contextlib.contextmanager
def cached_wheels(job: Job) -> Iterator[None]:
    """Put known wheels in the build folder's wheels/, and keep those that appear there, even if a later one fails."""
    store, recipes = job.context.store, render_recipes(job.plan, job.context.catalog, job.lock)
    wanted = {}
    (job.staging.folder / "wheels").mkdir(exist_ok=True)
    for package in job.lock.of("compiled"):
        key, folder = wheel_key(package, job.plan, job.keys, recipes), job.staging.folder / "wheels" / package.file_name
        if cached := store.get("layers", key, job.freshness.everything):
            folder.mkdir(exist_ok=True)
            with tarfile.open(cached) as archive:
                for member in archive:
                    if contents := archive.extractfile(member):
                        with (folder / member.name.rpartition("/")[2]).open("wb") as wheel:
                            shutil.copyfileobj(contents, wheel)
            job.context.progress.say(f"The wheel of {package.name} is in the cache, and is not compiled again.")
        else:
            wanted[key] = folder
    try:
        yield
    finally:
        for key, folder in wanted.items():
            if folder.is_dir():
                file = store.temporary()
                with tarfile.open(file, "w") as archive:
                    for path in folder.iterdir():
                        archive.add(path, path.name)
                store.put("layers", key, file)
