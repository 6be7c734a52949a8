"""Run test_cuda in an image. In a build, a CPU check that passed on the same layers is not run again."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from cudakiln.build.job import Assembled, Job
from cudakiln.build.keys import layer_identities
from cudakiln.build.staging import smoke_files
from cudakiln.engines.apptainer import has_gpus
from cudakiln.engines.running import Runner
from cudakiln.host.process import CommandFailed, Output
from cudakiln.model.errors import KilnError, Refusal
from cudakiln.model.lock import digest_of
from cudakiln.smoke.registry import checks_for

Report = dict[str, Any]

# What a CPU check reads of image.json. The name or the target's driver can change without a new test.
_FACTS = ("cuda", "toolkit", "python", "architectures", "frameworks", "nvrtc", "deepspeed_ops", "limits")


def run_test_cuda(
    runner: Runner, flags: Sequence[str], scratch: Path, output: Output, binds: Mapping[Path, str] | None = None
) -> Report:
    """The checks compile in `scratch`, as the host's /tmp may be small or noexec."""
    scratch.mkdir(exist_ok=True)
    scratch.chmod(0o1777)
    result = runner.run(
        ["test_cuda", "--json", *flags], binds={scratch: "/tmp", **(binds or {})}, gpus=has_gpus(), errors=output
    )
    try:
        report: Report = json.loads(result.stdout)
    except ValueError:
        raise CommandFailed("test_cuda", result.code, result.stderr.splitlines()) from None
    if "error" in report:
        raise (Refusal if result.code == 2 else KilnError)(**report["error"])
    return report


def check_build(job: Job, assembled: Assembled, system_packages: str) -> Report:
    store, record = job.context.store, json.loads(assembled.read("/cudakiln/image.json"))
    identities = layer_identities(job.plan, job.keys, system_packages)
    shared = digest_of(smoke_files(), [record[fact] for fact in _FACTS], job.plan.spec.engine, job.plan.spec.plain)
    checks = checks_for(record)
    keys = {
        check.name: f"{check.name}-{digest_of(shared, [identities[layer] for layer in check.layers])}"
        for check in checks
        if not check.gpu and not check.absent
    }
    reused = {}
    for name, key in keys.items():
        if not job.freshness.everything and (kept := store.get("checks", key)):
            reused[name] = json.loads(kept.read_text()) | {"reused": True}

    # The node's own checks always run. They also show that this very image starts.
    flags = ["--builder", *(word for name in reused for word in ("--skip", name))]
    with assembled.open() as (runner, remark), job.context.progress.step("smoke") as output:
        fresh = run_test_cuda(runner, flags, job.work / "smoke-tmp", output)
    results = {result["name"]: result for result in fresh["checks"]} | reused
    for name, key in keys.items():
        if name not in reused and results[name]["status"] == "pass":
            file = store.temporary()
            file.write_text(json.dumps(results[name]))
            store.put("checks", key, file)
    return fresh | {"checks": [results[check.name] for check in checks if check.name in results], "remark": remark}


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
        report.get("remark") or "",
    ]
    return "\n".join(filter(None, lines))
