"""Stop a build whose installed libraries would not load together."""

from collections.abc import Mapping
from pathlib import Path

from cudakiln.diagnose.audit import audit_tree
from cudakiln.model.errors import KilnError
from cudakiln.model.plan import Plan


def audit_stack(mounts: Mapping[str, Path], plan: Plan) -> None:
    """`mounts` gives the host folder behind each path of the image."""
    if findings := audit_tree(mounts, ["/stack"], ["/stack/cuda/lib64"], plan.release.major):
        evidence = "\n    ".join(finding.evidence for finding in findings[:8])
        raise KilnError(
            findings[0].cause, f"The installed libraries don't fit together.\n    {evidence}", findings[0].fix
        )
