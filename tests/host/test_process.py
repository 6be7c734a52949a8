import sys

import pytest

from cudakiln.host import process


def test_heavy_stderr_does_not_hang_and_a_failure_keeps_its_last_lines():
    lines = []
    noisy = "import sys; [print('warning', n, file=sys.stderr) for n in range(50000)]; sys.exit(3)"
    with pytest.raises(process.CommandFailed, match=r"(?s)status 3.*warning 49999$"):
        process.stream([sys.executable, "-c", noisy], lines.append)
    assert len(lines) == 50000


def test_a_missing_program_and_a_timeout_are_statuses():
    assert process.capture(["no-such-program"]).code == 127
    assert process.capture(["sh", "-c", "sleep 60 & wait"], timeout=0.2).code == 124
