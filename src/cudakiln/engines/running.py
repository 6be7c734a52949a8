"""Run a command in a finished image, as this user, through either engine."""

import contextlib
import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cudakiln.catalog import Catalog
from cudakiln.engines import sif
from cudakiln.engines.apptainer import Apptainer, find_apptainer, get_apptainer
from cudakiln.engines.preflight import choose_scratch
from cudakiln.engines.runner import NOTHING, Runner, with_passed_in
from cudakiln.engines.session import open_context, open_scratch
from cudakiln.engines.squashfs import find_squashfs, get_squashfs
from cudakiln.host import process
from cudakiln.host.claims import claimed
from cudakiln.host.images import build_folder, build_link, locate
from cudakiln.host.process import Output, Result
from cudakiln.model.errors import Refusal

__all__ = ["ApptainerRunner", "Runner", "locate", "open_image", "read_from_image", "read_record", "require_ours"]


@dataclass(frozen=True)
class ApptainerRunner:
    engine: Apptainer
    # A SIF or a sandbox folder.
    image: Path

    def run(
        self,
        argv: Sequence[str],
        *,
        binds: Mapping[Path, str] = NOTHING,
        env: Mapping[str, str] = NOTHING,
        gpus: bool = False,
        timeout: float | None = None,
        errors: Output | None = None,
    ) -> Result:
        flags = [
            *self.engine.exec_flags(self.image),
            "--cleanenv",
            "--no-home",
            "--pwd",
            "/",
            *(["--nv"] if gpus else []),
        ]
        flags += [word for source, target in binds.items() for word in ("--bind", f"{source}:{target}")]
        variables = with_passed_in(env)
        prefix = ["env", *(f"{name}={value}" for name, value in variables.items())] if variables else []
        command = [str(self.engine.program), "--quiet", "exec", *flags, str(self.image), *prefix, *argv]
        return process.capture(command, env=self.engine.environment(), timeout=timeout, errors=errors)


def require_ours(image: str) -> None:
    """Say so before a SIF of someone else's is mounted or unpacked for nothing."""
    located, engine = locate(image), find_apptainer()
    if isinstance(located, Path) and located.is_file() and engine:
        sif.squashfs_offset(located)
        labels = engine.labels(located)
        if labels and "org.cudakiln.cuda" not in labels:
            raise Refusal(
                "invalid-input",
                f"{image} was not built by cudakiln, so it has no test_cuda.",
                "`cudakiln doctor --image` examines any image.",
            )


def read_from_image(image: str, path: str, catalog: Catalog) -> str | None:
    """One text file, without unpacking the rest."""
    located = locate(image)
    if isinstance(located, Path) and located.is_file():
        offset, squashfs = sif.squashfs_offset(located), find_squashfs(find_apptainer())
        if squashfs is None:
            with open_context(catalog) as context:
                squashfs = get_squashfs(None, context)
        return squashfs.read(located, offset, path)
    with open_image(image, catalog) as runner:
        result = runner.run(["cat", path])
    return None if result.code else result.stdout


def read_record(image: str, catalog: Catalog) -> dict[str, Any]:
    """What an image of ours says of itself."""
    try:
        record = json.loads(read_from_image(image, "/cudakiln/image.json", catalog) or "")
        version = record["version"]
    except (ValueError, TypeError, KeyError):
        message = f"{image} was not built by cudakiln: it has no readable /cudakiln/image.json."
        raise Refusal("invalid-input", message, "`cudakiln build --from IMAGE` builds on top of it.") from None
    if version != 1:
        raise Refusal("invalid-input", f"{image} was built by a newer cudakiln.", "Upgrade cudakiln.")
    return dict(record)


@contextlib.contextmanager
def open_image(image: str, catalog: Catalog) -> Iterator[Runner]:
    """A link is followed once, and the build that it leads to is kept until the end."""
    located = locate(image)
    located = located.resolve() if isinstance(located, Path) else located
    with claimed(build_folder(located, build_link(image))), _runner_for(located, catalog) as runner:
        yield runner


@contextlib.contextmanager
def _runner_for(located: Path | str, catalog: Catalog) -> Iterator[Runner]:
    if isinstance(located, str):
        from cudakiln.engines.docker import DockerRunner, connect

        yield DockerRunner(connect(), located)
        return
    offset = sif.squashfs_offset(located) if located.is_file() else None
    engine = find_apptainer()
    if engine is None:
        with open_context(catalog) as context:
            engine = get_apptainer(context)
    if offset is None or engine.can_mount:
        yield ApptainerRunner(engine, located)
        return
    # Unpacked once here, where the engine would do it for every command.
    with open_context(catalog) as context, open_scratch(choose_scratch(3 * located.stat().st_size)) as scratch:
        with context.progress.step("unpack") as output:
            get_squashfs(engine, context).unpack(located, scratch / "root", output, offset=offset)
        yield ApptainerRunner(engine, scratch / "root")
