"""Stop a build whose binaries would not load together, or have no code for the target's GPUs."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass

from packaging.version import Version

from cudakiln.build.job import Job
from cudakiln.build.verify.earlier_wheels import steps_back
from cudakiln.catalog import Catalog
from cudakiln.diagnose.audit.image import Expected, audit
from cudakiln.diagnose.binaries.contents import ImageContents
from cudakiln.model.errors import KilnError
from cudakiln.model.finding import Finding, WheelTooNew
from cudakiln.model.lock import Package, is_source
from cudakiln.model.mendable import Mendable
from cudakiln.model.plan import Plan
from cudakiln.render.environment import variables
from cudakiln.sources.indexes import Indexes

# Its name in `skip_checks`. `audit:CAUSE` waives one cause.
CHECK = "audit"

_SHOWN = 8


@dataclass(frozen=True)
class Audit:
    notes: list[str]
    # The faults that `skip_checks` waived, each as its cause and evidence.
    skipped: list[dict[str, str]]

    def as_json(self) -> dict[str, object]:
        return {"notes": self.notes, "skipped": self.skipped}


class AuditFailed(KilnError):
    def __init__(self, faults: Sequence[Finding]) -> None:
        evidence = "\n    ".join(finding.evidence for finding in faults[:_SHOWN])
        waiver = f"To ship the image as it is, add `{CHECK}:{faults[0].cause}` to `skip_checks`."
        message = f"The audit of the image's files found faults.\n    {evidence}"
        super().__init__(faults[0].cause, message, f"{faults[0].fix} {waiver}")
        self.wheels = list({each.package: each for each in faults if isinstance(each, WheelTooNew)}.values())


def audit_build(job: Job, contents: ImageContents, *, may_step_back: bool) -> Audit:
    # DeepSpeed builds only the ops that the spec names.
    compiled = [each for each in job.lock.of("compiled") if each.name != "deepspeed" and is_source(each)]
    compiled = [each for each in compiled if not _is_from_before_kernels(each, job.context.catalog)]
    sources, asked = {each.name: job.keys.source_of(each) for each in compiled}, job.plan.packages.compiled
    # Whoever lists a package under `compiled` wants its kernels. Any other is built as pip would.
    listed = {each.key for each in (job.plan.brief.unmended or job.plan.brief).packages.compiled if not each.is_project}
    with_kernels = []
    for name, source in sources.items():
        if not source.has_kernels:
            continue
        if source.switch and source.switch not in variables(job.plan) and name not in listed:
            switch = f"`{source.switch}: 1` under `variables`"
            job.context.progress.say(f"note: As with pip, {name} builds its kernels only with {switch}.")
        elif any(each.key == name for each in asked) or not source.waits_to_be_asked:
            with_kernels.append(name)
    try:
        return audit_image(contents, job.plan, with_kernels)
    except AuditFailed as failure:
        if not (may_step_back and failure.wheels):
            raise
        indexes = Indexes(job.plan, job.context)
        mends = steps_back(failure.wheels, job.lock, indexes, expected_of(job.plan))
        raise Mendable(failure, mends=mends) from None


def _is_from_before_kernels(package: Package, catalog: Catalog) -> bool:
    entry = catalog.packages.find(package.name)
    return bool(entry and package.kind == "pypi" and Version(package.version) < Version(entry.kernels_from))


def audit_image(contents: ImageContents, plan: Plan, with_kernels: Sequence[str] = ()) -> Audit:
    """`with_kernels` are the compiled packages that must have GPU code."""
    diagnosis = audit(contents, dataclasses.replace(expected_of(plan), with_kernels=with_kernels))
    skips = set(plan.spec.skip_checks)
    faults = [finding for finding in diagnosis.findings if not skips & {CHECK, f"{CHECK}:{finding.cause}"}]
    if faults:
        raise AuditFailed(faults)
    return Audit(
        [
            *(f"Shipped in spite of {finding.cause}: {finding.evidence}" for finding in diagnosis.findings),
            *diagnosis.notes,
        ],
        [{"cause": finding.cause, "evidence": finding.evidence} for finding in diagnosis.findings],
    )


def expected_of(plan: Plan) -> Expected:
    return Expected(
        cuda_major=plan.release.major,
        library_path=variables(plan)["LD_LIBRARY_PATH"].split(":"),
        python=plan.python,
        arch=plan.target.arch,
        gpus=plan.target.gpus,
        driver_cuda=plan.compat.release if plan.compat else plan.driver_cuda,
        named=tuple(each.key for each in plan.packages.python),
    )
