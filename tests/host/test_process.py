import contextlib
import sys
import time
from pathlib import Path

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


def test_a_grandchild_in_a_group_of_its_own_is_ended_too():
    sleeper = "Popen(['sleep', '60'], process_group=0, stdout=DEVNULL, stderr=DEVNULL)"
    script = f"from subprocess import DEVNULL, Popen; print({sleeper}.pid); raise SystemExit(1)"
    stat = Path(f"/proc/{process.capture([sys.executable, '-c', script]).stdout.strip()}/stat")
    for _ in range(200):
        with contextlib.suppress(OSError):
            if " Z " not in stat.read_text():
                time.sleep(0.05)
                continue
        return
    pytest.fail("it is still running")
