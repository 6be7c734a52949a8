"""Run test_cuda in an image. In a build, a CPU check is not run again while all that it used is unchanged."""

import json
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from cudakiln.build.job import Assembled, Job
from cudakiln.build.verify.smoke_files import smoke_code
from cudakiln.catalog import Catalog
from cudakiln.engines.apptainer import has_gpus
from cudakiln.engines.runner import Runner
from cudakiln.host.caches import Caches
from cudakiln.host.process import CommandFailed, Output
from cudakiln.host.udev import udev_folder
from cudakiln.model.errors import KilnError, Refusal
from cudakiln.model.image import IMAGE_RECORD
from cudakiln.model.lock import Lock, digest_of
from cudakiln.model.plan import Plan
from cudakiln.model.spec import Spec
from cudakiln.render.environment import variables

Report = dict[str, Any]
# By check, the newest first.
Passes = dict[str, list[dict[str, Any]]]

_PASSES = "passes.json"
# What no CPU check reads of image.json, or gets as its arguments. Any other key counts.
_NOT_READ = {
    *("name", "driver", "gpus", "slurm_mpi", "min_driver", "native_driver", "compatibility", "capabilities", "fixes"),
    *("compiled", "packages", "project", "tests", "gpu_tests", "skip_checks", "limits"),
}
# test_cuda follows these itself, package by package and file by file; see smoke/reuse.py.
_DATA_STEPS = {"data", "built-data"}
_TRACED_STEPS = {"stack", "extras", "compiled", "files", "smoke", *_DATA_STEPS}
_TRACED_FOLDERS = ("/stack", "/extras", "/compiled")
# No compiler, loader or shell looks in these by itself.
_OUT_OF_THE_WAY = ("/opt/", "/srv/", "/home/", "/data/", "/app/", "/workspace/", "/scratch/")
# But DeepSpeed and torch do look for another maker's toolkit.
_LOOKED_FOR = ("/opt/rocm", "/opt/intel")


def run_test_cuda(
    runner: Runner, flags: Sequence[str], scratch: Path, output: Output, binds: Mapping[Path, str] | None = None
) -> Report:
    """The checks compile in `scratch`, as the host's /tmp may be small or noexec."""
    _open_to_all(scratch)
    gpus, remark, binds = has_gpus(), None, {scratch: "/tmp", **(binds or {})}
    if gpus:
        udev = udev_folder(binds, scratch.parent)
        binds |= {udev.path: "/run/udev:ro"} if udev.path else {}
        remark = udev.remark
    result = runner.run(["test_cuda", "--json", *flags], binds=binds, gpus=gpus, errors=output)
    try:
        report: Report = json.loads(result.stdout)
    except ValueError:
        raise CommandFailed("test_cuda", result.code, result.stderr.splitlines()) from None
    if "error" in report:
        raise (Refusal if result.code == 2 else KilnError)(**report["error"])
    return report | {"remark": remark} if remark else report


def _open_to_all(scratch: Path) -> None:
    """Under Docker the checks may run as another user."""
    scratch.mkdir(exist_ok=True)
    scratch.chmod(0o1777)


def untraced_steps(spec: Spec, steps: Sequence[str]) -> list[str]:
    """The steps that count as a whole, because a check could use what they wrote without test_cuda seeing it."""
    values = [value for name, value in spec.variables.items() if name != "PYTHONPATH"]
    pointers = "\n".join([*values, *spec.commands])

    def in_the_way(destination: str) -> bool:
        path = os.path.normpath(destination)
        if not f"{path}/".startswith(_OUT_OF_THE_WAY) or path.startswith(_LOOKED_FOR):
            return True
        # A variable or a command may name the file, or any folder above it: /opt/app for /opt/app/lib/x.so.
        return (
            "/".join(path.split("/")[:3]) in pointers or f"/{path.split('/')[1]}" in pointers.replace(":", " ").split()
        )

    whole = {folder[1:] for folder in _TRACED_FOLDERS if folder in pointers}
    if "stack" in whole:
        whole |= _DATA_STEPS
    if any(map(in_the_way, spec.files)):
        whole.add("files")
    return [step for step in steps if step not in _TRACED_STEPS or step in whole]


def ground_key(plan: Plan, lock: Lock, catalog: Catalog, results: Mapping[str, str], record: Mapping[str, Any]) -> str:
    """A digest of all that every reused check stands on."""
    # What sets the environment, and what alters a wheel after its record is written. Unrendered, they lack the
    # image's name and id.
    patterns = ("*.sh", "layers/*.sh")
    scripts = [path for folder in catalog.template_folders for each in patterns for path in sorted(folder.glob(each))]
    return digest_of(
        smoke_code(plan, catalog),
        [script.read_text(errors="replace") for script in scripts],
        [package.sha256 for package in lock.of("conda", "nvrtc")],
        {key: value for key, value in record.items() if key not in _NOT_READ},
        {step: results[step] for step in untraced_steps(plan.spec, list(results))},
        variables(plan),
        plan.spec.engine,
    )


def check_build(job: Job, assembled: Assembled) -> Report:
    plan, store, scratch = job.plan, job.context.store, job.work / "smoke-tmp"
    key = ground_key(plan, job.lock, job.context.catalog, assembled.results, json.loads(assembled.read(IMAGE_RECORD)))
    earlier = {} if job.freshness.everything else _known_passes(store, key)
    _open_to_all(scratch)
    passes = scratch / _PASSES
    passes.write_text(json.dumps({"copied": [os.path.normpath(path) for path in plan.spec.files], "passes": earlier}))
    passes.chmod(0o666)

    # The node's own checks always run. They also show that this very image starts.
    with assembled.open() as (runner, remark), job.context.progress.step("smoke") as output:
        report = run_test_cuda(runner, ["--builder", "--reuse", f"/tmp/{_PASSES}"], scratch, output)
    _keep_passes(job, key, earlier, json.loads(passes.read_text())["passes"])
    report["remark"] = " ".join(filter(None, [remark, report.get("remark")])) or None
    return report | {"skip_checks": list(plan.spec.skip_checks)} if plan.spec.skip_checks else report


def _known_passes(store: Caches, key: str) -> Passes:
    known: Passes = {}
    for file in (*store.get_all("checks", f"own-{key}"), *store.get_all("checks", key)):
        for check, passes in json.loads(file.read_text()).items():
            known[check] = [*known.get(check, []), *(each for each in passes if each not in known.get(check, []))]
    return known


def _keep_passes(job: Job, key: str, earlier: Passes, latest: Passes) -> None:
    """Those that name the user's own packages, modules or files are kept apart."""
    public_labels = {f"packages:{package.name}" for package in job.lock.packages if package.is_public}

    def is_public(check: str, kept: dict[str, Any]) -> bool:
        label = check.partition(" ")[0]
        is_of_own = label in ("project", "compiled") or (":" in label and label not in public_labels)
        return not is_of_own and not any(use.startswith("file:") for use in kept["uses"])

    def part(passes: Passes, public: bool) -> Passes:
        found = {check: [each for each in kept if is_public(check, each) == public] for check, kept in passes.items()}
        return {check: kept for check, kept in found.items() if kept}

    for name, public in ((key, True), (f"own-{key}", False)):
        if (passes := part(latest, public)) != part(earlier, public):
            file = job.context.store.temporary(public)
            file.write_text(json.dumps(passes))
            job.context.store.put("checks", name, file, is_public=public)


def failures(report: Report) -> list[dict[str, Any]]:
    return [check for check in report["checks"] if check["status"] == "fail"]


def summary(report: Report) -> str:
    names = {
        status: [check["name"] for check in report["checks"] if check["status"] == status]
        for status in ("pass", "skip")
    }
    reused = [check["name"] for check in report["checks"] if check.get("reused")]
    on_gpu = any(name.endswith("-gpu") for name in names["pass"])
    lines = [
        f"Passed: {', '.join(names['pass'])}.",
        f"Reused from an earlier build of the same layers: {', '.join(reused)}." if reused else "",
        f"Skipped {len(names['skip'])} checks; smoke.json has the reasons."
        + ("" if on_gpu else " Nothing ran on a GPU."),
        f"Not tested, as `skip_checks` asks: {', '.join(report['skip_checks'])}." if "skip_checks" in report else "",
        *(
            f"note: {line}"
            for check in report["checks"]
            if check["name"] == "project"
            for line in check["detail"].splitlines()[1:]
        ),
        report.get("remark") or "",
    ]
    return "\n".join(filter(None, lines))
