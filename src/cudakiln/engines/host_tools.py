"""Programs that the host lacks, fetched into our own cache. Nothing is installed on the host."""

import os
import platform
import shutil
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cudakiln.host.files import remove_tree
from cudakiln.host.folders import cache_folder
from cudakiln.host.own_files import fingerprints, in_the_way, write_record
from cudakiln.host.tool_folders import RECORD, own_tool

if TYPE_CHECKING:
    from cudakiln.host.context import Context


def fetched(name: str) -> Path | None:
    """The bin folder of a tool that is already in the cache."""
    folder = cache_folder() / "tools" / name / "bin"
    return folder if os.path.isdir(folder) else None


def fetch_tool(name: str, context: "Context", spec: str | None = None) -> Path:
    """Install a conda-forge package, or `spec` under that name, unless it is there undamaged. Returns its bin."""
    final = cache_folder() / "tools" / name
    if _is_ready(final):
        return final / "bin"
    with context.store.turn(f"tool-{name}"):
        if not _is_ready(final):
            _fetch(final, spec or name, context)
    return final / "bin"


def _is_ready(folder: Path) -> bool:
    """A user's own copy in that place is used as it is."""
    if tool := own_tool(folder):
        return not tool.is_damaged
    if os.path.lexists(folder) and not fetched(folder.name):
        raise in_the_way(folder, "set CUDAKILN_CACHE_DIR to another folder")
    return folder.exists()


def _fetch(final: Path, spec: str, context: "Context") -> None:
    import asyncio

    import rattler

    damaged = own_tool(final)
    reason = f"The cache's {final.name} is damaged" if damaged else f"This host has no usable {final.name}"
    context.progress.say(f"{reason}. Fetching it from conda-forge into {final}.")
    with context.progress.step(final.name):
        records = _solve(spec, context)
        # Its files are written for the final place, and moved there when all are ready.
        partial, packages = context.store.main.temporary(), context.scratch / "tool-packages"
        options: dict[str, Any] = {"client": context.web.conda_client(), "alternative_target_prefix": final}
        install = rattler.install(records, partial, packages, show_progress=False, **options)
        context.children.wait_for(lambda: asyncio.run(install))
        for unused in ("include", "share/man", "share/doc", "conda-meta"):
            remove_tree(partial / unused)
        write_record(partial / RECORD, fingerprints(partial))
        context.store.main.access.apply_to_tree(partial)
        context.store.main.access.make_folder(final.parent)
        if damaged and (kept := damaged.remove()):
            context.progress.say(f"The files that were changed or added there are now in {kept}.")
        try:
            partial.rename(final)
        except OSError:
            if not fetched(final.name):
                raise


def _solve(spec: str, context: "Context") -> list[Any]:
    from cudakiln.sources.conda import CondaSolver

    solver = CondaSolver(context, platform.machine(), platform.libc_ver()[1] or "2.17")
    records = {record.name.normalized: record for record in solver.records([spec])}
    # With libfuse 3.18 a mounted image never answers statx, so `stat` and uv hang past SIGKILL. As a pin, 3.17 would
    # drag Apptainer back too; it has the same soname, so it is swapped in.
    if "libfuse3" in records and str(records["libfuse3"].version).startswith("3.18."):
        older = solver.records(["libfuse3 3.17.*"])
        records["libfuse3"] = next(record for record in older if record.name.normalized == "libfuse3")
    return list(records.values())


def which(name: str, *folders: Path | None) -> Path | None:
    """A program in one of `folders`, or else on PATH."""
    path = os.pathsep.join(
        [*(str(folder) for folder in folders if folder), os.environ.get("PATH", os.defpath), "/usr/sbin"]
    )
    found = shutil.which(name, path=path)
    return Path(found) if found else None
