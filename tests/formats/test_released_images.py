"""Images and build folders that each release's own code made, used by today's."""

import json
import subprocess
import tarfile

import pytest
from support.building import ROOT, cudakiln, write_spec

pytestmark = [pytest.mark.image, pytest.mark.full]


@pytest.mark.parametrize("commit", ["3764bf3", "afb515d"])
def test_a_released_build_runs_and_is_built_again_with_the_same_versions(tmp_path, commit):
    archive = tmp_path / "release.tar"
    if subprocess.run(["git", "archive", "-o", archive, commit], cwd=ROOT).returncode:
        pytest.skip("this checkout lacks that commit")
    with tarfile.open(archive) as tar:
        tar.extractall(tmp_path / "release")
    (work := tmp_path / "work").mkdir()
    write_spec(work, name="lab.yaml", pip=["six==1.16.0", "idna"], driver="550.54.15", gpu=["A100"])
    old = {"PYTHONPATH": tmp_path / "release/src", "CUDAKILN_CACHE_DIR": tmp_path / "cache"}
    image = cudakiln("build", "--spec", "lab.yaml", "--no-smoke", cwd=work, **old).stdout.strip()
    first = (work / image).resolve()
    assert "version: 1" in (first.parent / "lock.yaml").read_text()

    def version_of_six():
        return cudakiln("run", "--", "python", "-c", "import six; print(six.__version__)", cwd=work).stdout

    assert version_of_six() == "1.16.0\n"
    assert "debian12-cuda12.8" in cudakiln("list", cwd=work).stdout
    assert "#SBATCH" in cudakiln("job", "--command", "python train.py", cwd=work).stdout
    assert json.loads(cudakiln("smoke", image, "--json", cwd=work).stdout)["checks"]
    for spec in (first.parent / "spec.yaml", "lab.yaml"):
        cudakiln("build", "--spec", spec, "--locked", "--no-smoke", cwd=work)
        assert json.loads(cudakiln("diff", first, image, "--json", cwd=work).stdout)["changes"]["packages"] == []
    cudakiln("rollback", "debian12-cuda12.8", "--to", first.parent.name, cwd=work)
    assert (work / image).resolve() == first
    assert version_of_six() == "1.16.0\n"
