"""The wheels of compiled packages, kept in the cache whichever engine built them."""

import contextlib
import shutil
import tarfile
from collections.abc import Iterator

from cudakiln.build.job import Job
from cudakiln.render.steps import Step


@contextlib.contextmanager
def cached_wheels(job: Job, step: Step) -> Iterator[None]:
    """Put known wheels in the build folder's wheels/, and keep those that appear there, even if a later one fails."""
    store, wanted = job.context.store, {}
    (job.staging.folder / "wheels").mkdir(exist_ok=True)
    for package in job.keys.sources(step):
        key, folder = f"wheel-{job.keys.of_wheel(step, package)}", job.staging.folder / "wheels" / package.file_name
        if cached := store.get("layers", key, job.freshness.everything):
            folder.mkdir(exist_ok=True)
            with tarfile.open(cached) as archive:
                for member in archive:
                    if contents := archive.extractfile(member):
                        with (folder / member.name.rpartition("/")[2]).open("wb") as wheel:
                            shutil.copyfileobj(contents, wheel)
            job.context.progress.say(f"The wheel of {package.name} is in the cache, and is not compiled again.")
        else:
            wanted[key] = (folder, package.is_public)
    try:
        yield
    finally:
        for key, (folder, is_public) in wanted.items():
            if folder.is_dir():
                file = store.temporary(is_public)
                with tarfile.open(file, "w") as archive:
                    for path in folder.iterdir():
                        archive.add(path, path.name)
                store.put("layers", key, file, is_public=is_public)
