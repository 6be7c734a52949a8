"""The quick way to a SIF: a copy of the frozen squashfs, with the small layers appended."""

import contextlib
import json
import os
import re
import stat
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from cudakiln.build.job import Assembled, Job, source_date
from cudakiln.build.layer_cache import FROZEN, SMALL, LayerCache
from cudakiln.build.parallel import side_by_side
from cudakiln.engines import sif
from cudakiln.engines.apptainer import Apptainer
from cudakiln.engines.running import ApptainerRunner, Runner
from cudakiln.engines.squashfs import Squashfs
from cudakiln.model.errors import KilnError
from cudakiln.model.lock import digest_of
from cudakiln.render.environment import labels
from cudakiln.render.recipes import SECTIONS


def assemble(job: Job, engine: Apptainer, squashfs: Squashfs, compression: str) -> Assembled:
    layers, image = LayerCache(job, engine, squashfs, compression), job.folder / "image.sif"
    layers.prefetch()
    job.staging.start(job.steps["smoke"].inputs)

    def small_layers() -> None:
        layers.system()
        layers.frozen()
        for name in SMALL:
            if name in job.steps:
                layers.small_step(name)
        if "user" in job.steps:
            layers.user_step()
        layers.final_step("smoke")
        layers.drop_frozen_trees()

    side_by_side(lambda: layers.frozen(lambda frozen: sif.start(image, frozen)), small_layers)
    with job.context.progress.step("pack") as output:
        attributes = _write_metadata(layers.root, job)
        for name in SMALL:
            if name in job.steps:
                (layers.trees / name).rename(layers.root / name)
        _check_no_clash(layers.root)
        squashfs.pack(layers.root, image, compression, output, offset=sif.DATA_OFFSET, time=source_date())
        sif.finish(image, job.plan.target.arch, digest_of(job.keys, attributes, job.time), job.time, attributes)

    @contextlib.contextmanager
    def open_for_checks() -> Iterator[tuple[Runner, str | None]]:
        if engine.can_mount:
            yield ApptainerRunner(engine, image), None
            return
        with job.context.progress.step("compare") as output:
            layers.unpack_frozen(output)
            for name in FROZEN:
                (layers.trees / name).rename(layers.root / name)
            count = _compare(image, layers.root, squashfs)
        remark = "This user can't mount a SIF, so the checks ran on the tree that was packed. "
        remark += f"The SIF lists the same {count} files, with the same sizes, modes and links."
        yield ApptainerRunner(engine, layers.root), remark

    return Assembled(lambda path: (layers.root / path.lstrip("/")).read_text(), open_for_checks)


def _check_no_clash(root: Path) -> None:
    """mksquashfs would rename the second of two top-level folders with one name."""
    for name in FROZEN:
        if os.path.lexists(root / name):
            raise KilnError(
                "invalid-input",
                f"The base image already has /{name}.",
                "Start from an image that cudakiln did not build.",
            )


def _write_metadata(root: Path, job: Job) -> dict[str, Any]:
    """What `apptainer build` makes of the definition file's other sections. Returns what `inspect` should show."""
    folder = root / ".singularity.d"
    indented = {name: "".join(f"    {line}\n" for line in text.splitlines()) for name, text in SECTIONS.items()}
    environment = folder / "env/90-environment.sh"
    inherited = json.loads((folder / "labels.json").read_text()) if (folder / "labels.json").exists() else {}
    definition = (job.staging.folder / "image.def").read_text()
    all_labels = {
        name: value for name, value in inherited.items() if not name.startswith("org.label-schema.")
    } | labels(job.plan)
    files = {
        "env/90-environment.sh": (environment.read_text() if environment.exists() else "#!/bin/sh\n")
        + f"\n{indented['environment']}\n\n",
        "runscript": f"#!/bin/sh\n\n{indented['runscript']}\n\n",
        "test": f"#!/bin/sh\n\n{indented['test']}\n\n",
        "runscript.help": f"{indented['help']}\n\n",
        "labels.json": json.dumps(all_labels, indent="\t", sort_keys=True),
        "Singularity": definition,
    }
    for name, text in files.items():
        (folder / name).write_text(text, encoding="utf-8")
        (folder / name).chmod(0o755 if text.startswith("#!") else 0o644)
    return {
        "environment": {"/.singularity.d/env/90-environment.sh": files["env/90-environment.sh"]},
        "labels": all_labels,
        "runscript": files["runscript"],
        "test": files["test"],
        "helpfile": files["runscript.help"],
        "deffile": definition,
    }


def _compare(image: Path, root: Path, squashfs: Squashfs) -> int:
    """Check the SIF's listing against the tree, both ways."""
    differences, listed = [], 0

    def check(line: str) -> None:
        nonlocal listed
        row = re.fullmatch(r"(\S{10}) \S+\s+(\d+) \S+ \S+ (/.+)", line)
        if row is None:
            return
        listed += 1
        name, _, target = row[3].partition(" -> ") if row[1][0] == "l" else (row[3], "", "")
        try:
            status = os.lstat(f"{root}{name}")
        except OSError:
            differences.append(name)
            return
        same_size = not stat.S_ISREG(status.st_mode) or status.st_size == int(row[2])
        if (
            stat.filemode(status.st_mode) != row[1]
            or not same_size
            or (target and os.readlink(f"{root}{name}") != target)
        ):
            differences.append(name)

    squashfs.list_files(image, sif.DATA_OFFSET, check)
    in_tree = sum(len(folders) + len(files) for _, folders, files in os.walk(root))
    if differences or listed != in_tree:
        raise KilnError(
            "build-failed",
            f"The SIF has {listed} files and its tree {in_tree}, and these differ: {', '.join(differences[:5])}.",
            "Run `cudakiln cache verify`, and build again.",
        )
    return listed
