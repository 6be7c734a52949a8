import subprocess
import sys

import pytest
from support.building import SMALL

from cudakiln.engines.preflight import choose_scratch, scratch_problem
from cudakiln.model.errors import Refusal


@pytest.mark.parametrize(
    ("kind", "options", "problem"),
    [
        ("lustre", "rw", "is on lustre"),
        ("nfs4", "rw", "is on nfs4"),
        ("ext4", "rw,noexec", "is mounted noexec"),
        ("xfs", "rw", None),
    ],
)
def test_a_scratch_folder_must_be_local_and_executable(tmp_path, kind, options, problem):
    mounts = f"/dev/a / ext4 rw 0 0\nserver {tmp_path.resolve()} {kind} {options} 0 0\n"
    assert scratch_problem(tmp_path, 1, mounts) == problem


def test_an_unfit_scratch_folder_is_worked_round(monkeypatch, tmp_path):
    monkeypatch.setenv("CUDAKILN_TMPDIR", str(tmp_path / "absent"))
    assert choose_scratch(1).is_dir()
    with pytest.raises(Refusal, match="GB free"):
        choose_scratch(10**18)


def test_a_host_without_user_namespaces_is_refused_before_any_work(tmp_path):
    # The limit is that of a namespace made for this test, and the host's own stays as it is.
    script = 'echo 0 > /proc/sys/user/max_user_namespaces && exec "$@"'
    command = [
        "unshare",
        "--user",
        "--map-root-user",
        "sh",
        "-c",
        script,
        "sh",
        "setpriv",
        "--bounding-set=-all",
        "--inh-caps=-all",
    ]
    environment = {"PATH": "/usr/bin:/bin", "CUDAKILN_CACHE_DIR": str(tmp_path / "cache")}
    done = subprocess.run(
        [*command, sys.executable, "-m", "cudakiln", "build", *SMALL],
        cwd=tmp_path,
        env=environment,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 2, done.stderr
    assert "fakeroot-unavailable" in done.stderr and "--engine docker" in done.stderr
    assert not list(tmp_path.iterdir())
