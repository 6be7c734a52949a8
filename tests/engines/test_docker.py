"""Docker builds and runs, on a real daemon."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
import uuid
from pathlib import Path

import pytest
from support import changed_packages
from support.building import SMALL, cudakiln, cudakiln_environment, write_spec
from support.docker_daemon import docker_build, docker_command, docker_daemon, docker_run  # noqa: F401

from cudakiln.build.docker.builder import DockerBuilder
from cudakiln.build.publish import history
from cudakiln.catalog import SHIPPED
from cudakiln.engines.docker import DockerRunner, connect
from cudakiln.model.errors import Refusal

IMAGE = "cudakiln:test-small"
AWKWARD = 'it\'s "$HOME" \\ `id` é'


@pytest.fixture(scope="module")
def small(docker_daemon, tmp_path_factory):  # noqa: F811
    folder = tmp_path_factory.mktemp("docker")
    docker_build(folder, "test-small", *SMALL)
    return folder / "images/test-small-docker"


@pytest.fixture
def rebuild(small, tmp_path):
    """Build the small image with more keys in its spec, under a name of this test's."""
    shutil.copy(small / "lock.yaml", tmp_path)

    def build(*words, check=True, variables=None, **keys):
        write_spec(tmp_path, variables=variables or {}, **keys)
        return docker_build(tmp_path, build.name, "--spec", "spec.yaml", "--json", *words, check=check)

    build.name = f"test-{uuid.uuid4().hex[:8]}"
    build.tag = f"cudakiln:{build.name}"
    yield build
    docker_command("rmi", build.tag, check=False)
    for each in history.builds(tmp_path / "images"):
        DockerBuilder().forget(each)


def inspect(image):
    return json.loads(docker_command("image", "inspect", image).stdout)[0]


def containers_of(pid):
    return docker_command("ps", "--all", "--quiet", "--filter", f"name=-{pid}_").stdout.split()


@pytest.mark.parametrize("address", ["tcp://example.org:2376", "ssh://ann@example.org"])
def test_a_remote_daemon_is_refused_unasked(monkeypatch, address):
    monkeypatch.setenv("DOCKER_HOST", address)
    monkeypatch.setattr("docker.DockerClient", lambda **_: pytest.fail("it tried to connect"))
    with pytest.raises(Refusal, match="on another machine") as refusal:
        connect()
    assert "render --fetch" in refusal.value.fix


def test_a_daemon_that_is_not_running(monkeypatch, tmp_path):
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/none.sock")
    with pytest.raises(Refusal, match=r"No Docker daemon answers at .*none\.sock"):
        connect()


@pytest.mark.image
class TestRunner:
    @pytest.fixture
    def runner(self, small):
        return DockerRunner(connect(), IMAGE)

    def test_streams_status_binds_and_variables(self, runner, tmp_path):
        lines = []
        script = 'printf %s "$WORDS"; echo one >&2; echo two >&2; touch /out/made; exit 3'
        result = runner.run(["sh", "-c", script], binds={tmp_path: "/out"}, env={"WORDS": AWKWARD}, errors=lines.append)
        assert (result.code, result.stdout, lines) == (3, AWKWARD, ["one", "two"])
        assert (tmp_path / "made").stat().st_uid == os.getuid()
        assert not containers_of(os.getpid())

    def test_a_timeout_and_a_missing_program(self, runner):
        assert runner.run(["sleep", "600"], timeout=0.5).code == 124
        assert runner.run(["none-such"]).code == 127

    @pytest.mark.skipif(os.path.exists("/dev/nvidiactl"), reason="needs a daemon that can't pass GPUs in")
    def test_it_goes_on_without_gpus(self, runner):
        lines = []
        assert runner.run(["echo", "ran"], gpus=True, errors=lines.append).stdout == "ran\n"
        assert "without GPUs" in lines[0]

    def test_a_folder_that_the_daemon_can_not_see(self, runner, tmp_path):
        with pytest.raises(Refusal, match="can't see this machine's folders"):
            runner.run(["true"], binds={tmp_path / "elsewhere": "/out"})

    def test_smoke_takes_a_folder_or_a_tag(self, small, tmp_path):
        for image in (small, IMAGE):
            report = json.loads(cudakiln("smoke", image, "--only", "libaio", "--json", cwd=tmp_path).stdout)
            assert {each["name"]: each["status"] for each in report["checks"]}["libaio"] == "pass"
        missing = cudakiln("smoke", "cudakiln:none-such", cwd=tmp_path, check=False)
        assert (missing.returncode, "no file or Docker image" in missing.stderr) == (2, True)


@pytest.mark.image
class TestBuild:
    def test_a_change_reuses_the_layers_and_can_be_undone(self, rebuild, tmp_path):
        rebuild(variables={"WORDS": AWKWARD, "PATH": "/opt/my bin"}, labels={"org.example.words": AWKWARD})
        first = inspect(rebuild.tag)
        config, variables = first["Config"], dict(each.split("=", 1) for each in first["Config"]["Env"])
        assert variables["WORDS"] == config["Labels"]["org.example.words"] == AWKWARD
        assert variables["PATH"].startswith("/opt/my bin:/usr/local/compilers:") and variables["PATH"].endswith(":/bin")
        assert variables["NVIDIA_REQUIRE_CUDA"] == "cuda>=12.0"
        assert config["Labels"]["org.opencontainers.image.title"] == rebuild.name
        # The base, the toolkit, the stack and the system.
        assert first["RootFS"]["Layers"][:4] == inspect(IMAGE)["RootFS"]["Layers"][:4]

        rebuild()
        assert not json.loads(rebuild().stdout)["built"]
        older, newer = history.builds(tmp_path / "images")
        assert inspect(rebuild.tag)["Id"] == inspect(newer.record["docker_tag"])["Id"] != first["Id"]
        DockerBuilder().make_current(older)
        assert inspect(rebuild.tag)["Id"] == first["Id"]

        DockerBuilder().forget(newer)
        assert not DockerBuilder().still_has(newer)
        assert all(map(inspect, newer.record["docker_steps"]))
        with pytest.raises(Refusal, match="no longer has"):
            DockerBuilder().make_current(newer)
        assert json.loads(rebuild().stdout)["built"]

    @pytest.mark.parametrize(
        ("command", "message"), [("rm /usr/local/bin/g++ /usr/local/bin/gcc", "`smoke`"), ("echo why; false", "why")]
    )
    def test_a_failure_gets_no_tag(self, rebuild, command, message):
        done = rebuild(commands=[command], check=False)
        assert (done.returncode, message in json.loads(done.stdout)["error"]["message"]) == (1, True)
        assert rebuild.name not in docker_command("images").stdout
        assert not docker_command("images", "-qa", "-f", f"label=org.opencontainers.image.title={rebuild.name}").stdout

    def test_data_files_the_sbom_and_a_stored_secret(self, rebuild, tmp_path):
        keys = changed_packages.spec_keys(tmp_path)
        folder = Path(json.loads(rebuild("--no-smoke", **keys).stdout)["folder"])
        assert (
            json.loads(docker_run(rebuild.tag, "python", "-c", changed_packages.PROBE).stdout) == changed_packages.FOUND
        )
        sbom = (tmp_path / folder / "sbom.json").read_text()
        assert changed_packages.changes_in(sbom) == changed_packages.CHANGES
        assert docker_run(rebuild.tag, "cat", "/cudakiln/sbom.json").stdout == sbom

        keys["commands"] = ['. "$CUDAKILN_SECRETS/data.env"; echo "Bearer $DATA_TOKEN" > /var/tmp/header']
        leaked = rebuild(**keys, check=False)
        assert "wrote the secret data.env to /var/tmp/header" in leaked.stderr
        assert changed_packages.TOKEN not in leaked.stdout + leaked.stderr

    def test_dockers_own_proxy_settings_stay_out(self, rebuild, tmp_path, monkeypatch):
        proxies = {"default": {"httpProxy": "http://ann:hunter2@127.0.0.1:9"}}
        (tmp_path / "config.json").write_text(json.dumps({"proxies": proxies}))
        with monkeypatch.context() as patch:
            patch.setenv("DOCKER_CONFIG", str(tmp_path))
            rebuild("--no-smoke")
        assert "hunter2" not in str(inspect(rebuild.tag)) + docker_command("history", "--no-trunc", rebuild.tag).stdout

    @pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL], ids=lambda how: how.name)
    def test_a_stopped_build_leaves_no_container(self, rebuild, tmp_path, how):
        write_spec(tmp_path, engine="docker", commands=["echo asleep; sleep 600"])
        command = [sys.executable, "-m", "cudakiln", "build", "--spec", "spec.yaml", "--name", rebuild.name]
        with subprocess.Popen(command, cwd=tmp_path, env=cudakiln_environment()) as build:
            while not any("[user] asleep" in log.read_text() for log in tmp_path.glob("images/.builds/*/build.log")):
                assert build.poll() is None
                time.sleep(0.2)
            assert containers_of(build.pid)
            build.send_signal(how)
        if how == signal.SIGKILL:
            rebuild("--no-smoke")
        assert not containers_of(build.pid)

    @pytest.mark.full
    def test_the_audit_stops_a_stack_that_does_not_fit(self, rebuild, tmp_path):
        layer = tmp_path / "site/templates/layers/cuda-home.sh"
        layer.parent.mkdir(parents=True)
        broken = "\ncp /stack/cuda/lib64/stubs/libcuda.so /stack/cuda/lib64/libcuda.so.1\n"
        layer.write_text((SHIPPED / "templates/layers/cuda-home.sh").read_text() + broken)
        done = rebuild("--overlay", "site", check=False)
        assert json.loads(done.stdout)["error"]["cause"] == "stub-libcuda-at-runtime"
