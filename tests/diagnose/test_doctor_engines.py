"""The command against this host, and against a real image of someone else's that has no Python or compiler."""

import re
import shutil
from pathlib import Path

import pytest
from support.building import apptainer
from tiny_libraries import cublas, library, write

from cudakiln.engines import preflight
from cudakiln.host.process import capture
from cudakiln.model.finding import Finding


def test_the_host_s_report_has_both_the_engine_s_faults_and_the_driver_s(kiln, tmp_path, monkeypatch):
    full = Finding("no-space", "The scratch folder is full.", "Free space.")
    monkeypatch.setattr(preflight, "host_findings", lambda: ([full], ["engine: none"]))
    library(tmp_path / "stubs/libcuda.so.1", ["cuInit"], returns=34)
    monkeypatch.setenv("LD_LIBRARY_PATH", str(tmp_path / "stubs"))
    outcome = kiln("doctor", "--json")
    assert outcome.code == 1
    assert sorted(finding["cause"] for finding in outcome.json["findings"]) == ["no-space", "stub-libcuda-at-runtime"]
    assert "engine: none" in outcome.stderr


def test_an_image_that_is_not_there_is_refused(kiln):
    outcome = kiln("doctor", "--image", "gone.sif", "--json")
    assert (outcome.code, outcome.json["error"]["cause"]) == (2, "file-missing")


@pytest.mark.image
def test_a_sandbox_of_a_shell_and_two_libraries(small_build, kiln, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(apptainer().program.parent), prepend=":")
    root = tmp_path / "sandbox"
    for tool in ("sh", "readlink", "ls", "dd", "base64"):
        program = shutil.which(tool)
        copies = {path: path for path in re.findall(r"/\S+", capture(["ldd", program]).stdout)}
        for inside, source in (copies | {f"/bin/{tool}": program}).items():
            shutil.copy(source, write(root / Path(inside).relative_to("/")))
    cublas(root / "opt/new", 12)
    library(root / "opt/old/libcublasLt.so.12", ["cublasLtCreate"])
    for folders, causes in (("/opt/new:/opt/old", []), ("/opt/old:/opt/new", ["library-shadowed"])):
        write(root / ".singularity.d/env/90-environment.sh", f"export LD_LIBRARY_PATH={folders}\n", 0o755)
        outcome = kiln("doctor", "--image", root, "--json")
        assert [finding["cause"] for finding in outcome.json["findings"]] == causes
