"""Stop a build whose binaries would not load together, or have no code for the target's GPUs."""

from dataclasses import dataclass

from cudakiln.diagnose.audit.image import Expected, audit
from cudakiln.diagnose.binaries.contents import ImageContents
from cudakiln.model.errors import KilnError
from cudakiln.model.plan import Plan
from cudakiln.render.environment import variables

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


def audit_image(contents: ImageContents, plan: Plan) -> Audit:
    diagnosis = audit(contents, _expected(plan))
    skips = set(plan.spec.skip_checks)
    faults = [finding for finding in diagnosis.findings if not skips & {CHECK, f"{CHECK}:{finding.cause}"}]
    if faults:
        evidence = "\n    ".join(finding.evidence for finding in faults[:_SHOWN])
        waiver = f"To ship the image as it is, add `{CHECK}:{faults[0].cause}` to `skip_checks`."
        raise KilnError(
            faults[0].cause,
            f"The audit of the image's files found faults.\n    {evidence}",
            f"{faults[0].fix} {waiver}",
        )
    return Audit(
        [
            *(f"Shipped in spite of {finding.cause}: {finding.evidence}" for finding in diagnosis.findings),
            *diagnosis.notes,
        ],
        [{"cause": finding.cause, "evidence": finding.evidence} for finding in diagnosis.findings],
    )


def _expected(plan: Plan) -> Expected:
    return Expected(
        cuda_major=plan.release.major,
        library_path=variables(plan)["LD_LIBRARY_PATH"].split(":"),
        python=plan.python,
        arch=plan.target.arch,
        gpus=plan.target.gpus,
        driver_cuda=plan.compat.release if plan.compat else plan.driver_cuda,
        named=tuple(each.key for each in plan.packages.python),
    )
