"""Which squashfs compression a host can mount."""

import re

ZSTD_NEEDS = "Linux 5.4, and Apptainer 1.3 or SingularityCE 4.1"


def zstd_obstacle(kernel: str | None, runtime: str | None) -> str | None:
    """Why zstd is unsafe there. The bounds are cautious: zstd came in Linux 4.14, but RHEL 8's 4.18 may lack it."""
    if kernel and _numbers(kernel) < (5, 4):
        return f"Linux {kernel} may not mount zstd"
    if runtime:
        # Apptainer began again at 1.0, after Singularity 3.
        needed = (1, 3) if "apptainer" in runtime.lower() or _numbers(runtime) < (2,) else (4, 1)
        if _numbers(runtime) < needed:
            return f"{runtime} may refuse zstd"
    return None


def _numbers(text: str) -> tuple[int, ...]:
    found = re.search(r"(\d+)(?:\.(\d+))?", text)
    return (int(found[1]), int(found[2] or 0)) if found else (0, 0)
