"""`run` and `shell`, in real images under both engines."""

import json
import os
import signal
import ssl
import subprocess
import sys
from pathlib import Path

import pytest
from support.building import SMALL, cudakiln, cudakiln_environment, need_program
from support.docker_daemon import daemon_address, docker_build

from cudakiln.engines import entering
from cudakiln.engines.apptainer import Apptainer
from cudakiln.render.mounts import Bind

AWKWARD = ["a b", "it's", "$(touch broken)", "", "--json", "--", "*"]


@pytest.fixture(scope="module")
def small_docker_build(tmp_path_factory):
    folder = tmp_path_factory.mktemp("docker")
    docker_build(folder, "cudakiln-test-run", *SMALL)
    return folder / "images/cudakiln-test-run-docker"


@pytest.fixture(params=["apptainer", pytest.param("docker", marks=pytest.mark.full)])
def project(request, tmp_path, monkeypatch):
    """A folder with a spec, and the small image as its build."""
    engine, folder = request.param, tmp_path / "my project"
    (folder / "images").mkdir(parents=True)
    (folder / "cudakiln.yaml").write_text(f"version: 2\nname: lab\nengine: {engine}\n")
    if engine == "docker":
        monkeypatch.setenv("DOCKER_HOST", daemon_address())
        (folder / "images/lab-docker").symlink_to(request.getfixturevalue("small_docker_build"))
    else:
        (folder / "images/lab").symlink_to(request.getfixturevalue("small_build"))
    return folder


def start(*words, cwd, **variables):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    command = [sys.executable, "-m", "cudakiln", *map(str, words)]
    return subprocess.Popen(command, cwd=cwd, env=cudakiln_environment(**variables), **pipes)


@pytest.mark.image
def test_arguments_input_the_folder_and_the_status_pass_through(project, tmp_path):
    (project / "src").mkdir()
    (project / "src/show.py").write_text(
        "import json, os, sys\n"
        "open('../made', 'w').write(open('/my data/note').read())\n"
        "variables = [os.environ[name] for name in ('PYTHONPATH', 'TOKEN', 'HF_HOME')]\n"
        "print(json.dumps([sys.prefix, os.getcwd(), sys.argv[1:], sys.stdin.read(), variables]))\n"
        "sys.exit(7)\n"
    )
    (tmp_path / "note").write_text("bound")
    flags = ["--bind", f"{tmp_path}:/my data:ro", "--env", "PYTHONPATH=$(a) 'b'", "--env", "TOKEN"]
    child = start("run", *flags, "--", "python", "show.py", *AWKWARD, cwd=project / "src", TOKEN="t", HF_HOME="/hf")
    stdout, stderr = child.communicate("typed\n")
    assert child.returncode == 7, stderr
    assert json.loads(stdout) == ["/stack", str(project / "src"), AWKWARD, "typed\n", ["$(a) 'b'", "t", "/hf"]]
    assert (project / "made").read_text() == "bound"
    assert (project / "made").stat().st_uid == os.getuid()


@pytest.mark.image
def test_signals_reach_the_command(project):
    script = "trap 'echo saved' USR1; echo ready; while :; do sleep 0.05; done"
    with start("run", "bash", "-c", script, cwd=project) as child:
        assert child.stdout.readline() == "ready\n"
        child.send_signal(signal.SIGUSR1)
        assert child.stdout.readline() == "saved\n"
        child.terminate()
        assert child.wait(30) in (-signal.SIGTERM, 128 + signal.SIGTERM)


@pytest.mark.image
def test_a_shell_has_the_sites_proxy_and_authority(project, tmp_path):
    words = "req -x509 -newkey ed25519 -nodes -keyout key.pem -out ca.pem -subj /CN=our-site"
    subprocess.run([need_program("openssl"), *words.split()], cwd=tmp_path, check=True, capture_output=True)
    settings = {"ca_bundle": "ca.pem", "proxy": "127.0.0.1:9"}
    settings["credentials"] = {"127.0.0.1:9": {"username": "me", "password": "s3cret"}}
    (tmp_path / "settings.yaml").write_text(json.dumps(settings))
    trusted = "import ssl; print(ssl.create_default_context().get_ca_certs(binary_form=True))"
    typed = f'echo $https_proxy; cmp $REQUESTS_CA_BUNDLE $SSL_CERT_FILE && python -c "{trusted}"'
    stdout, stderr = start("shell", cwd=project, CUDAKILN_SETTINGS=tmp_path / "settings.yaml").communicate(typed)
    assert stdout.startswith("http://me:s3cret@127.0.0.1:9\n"), stderr
    assert repr(ssl.PEM_cert_to_DER_cert((tmp_path / "ca.pem").read_text())) in stdout
    shown = cudakiln("shell", "--dry-run", cwd=project, CUDAKILN_SETTINGS=tmp_path / "settings.yaml").stdout
    assert "bash --norc" in shown and "s3cret" not in shown


@pytest.mark.image
@pytest.mark.full
def test_a_venv_is_made_once_and_used(project):
    script = "import sys, sysconfig; open(sysconfig.get_path('purelib') + '/added.py', 'w'); print(sys.prefix)"
    assert cudakiln("run", "--venv", "env", "--", "python", "-c", script, cwd=project).stdout == f"{project}/env\n"
    again = cudakiln("run", "--venv", "env", "--", "/stack/bin/python", "-c", "import added", cwd=project)
    assert "Making" not in again.stderr


@pytest.mark.image
def test_run_imports_nothing_heavy(small_build, tmp_path):
    (tmp_path / "settings.yaml").write_text("version: 1\nproxy: 127.0.0.1:9\nmirrors: {pypi: 'http://127.0.0.1:9'}\n")
    words = ["run", "--dry-run", str(small_build), "--", "true"]
    script = f"import sys; from cudakiln.cli import main; main({words}); print(*sys.modules)"
    variables = cudakiln_environment(CUDAKILN_SETTINGS=tmp_path / "settings.yaml")
    loaded = subprocess.run([sys.executable, "-c", script], env=variables, capture_output=True, text=True).stdout
    assert " exec " in loaded
    assert not {"pydantic", "requests", "docker", "rattler", "rich", "jinja2", "asyncio"} & set(loaded.split())


def test_gpus_and_what_cufile_needs_are_passed_where_the_host_has_them(monkeypatch, tmp_path):
    (tmp_path / "docker").touch(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/socket")
    binds = (Bind(str(tmp_path), "/run/udev", True), Bind(str(tmp_path / "absent"), "/etc/cufile.json", True))
    monkeypatch.setattr(entering, "GDS_BINDS", binds)
    entry = entering.WayIn(["true"], [], {}, Path("/usr/lib"))
    for present in (True, False):
        monkeypatch.setattr(entering, "has_gpus", lambda present=present: present)
        apptainer = entering.apptainer_call(Apptainer(tmp_path / "apptainer"), tmp_path, entry).words
        docker = entering.docker_call("lab:1", entry).words
        assert ("--nv" in apptainer, "--gpus=all" in docker) == (present, present)
        assert f"{tmp_path}:/run/udev:ro" in apptainer
        assert f"--mount=type=bind,source={tmp_path},target=/run/udev,readonly" in docker
        # The host's /usr/lib would hide the image's.
        assert not [word for word in apptainer + docker if "cufile.json" in word or "/usr/lib" in word]


@pytest.mark.parametrize(
    ("spec", "built", "words", "expected"),
    [
        (None, ["one"], [], "one"),
        (None, ["one", "two"], [], "Name one of one, two"),
        (None, ["one", "two"], ["two"], "two"),
        (None, ["one", "two"], ["twoo"], "Did you mean two?"),
        (None, [], [], "cudakiln init"),
        ("name: two", ["one", "two", "two-docker"], [], "two"),
        ("Name: two\nengine: Docker", ["two", "two-docker"], [], "two-docker"),
        ("name: two", ["one"], [], "cudakiln build"),
        ("base: debian12", ["rocky9-cuda12.8", "debian12-cuda12.8"], [], "debian12-cuda12.8"),
        # The project's own package has this name too.
        ("name: source", ["source"], ["source"], "source"),
        ("name: one", ["one"], ["one", "python"], "Put -- before the command"),
        ("name: one", ["one"], ["--bind", "absent"], "Check the path"),
        ("name: one", ["one"], ["--env", "A B=1"], "NAME[=VALUE]"),
    ],
)
def test_which_image_runs(kiln, monkeypatch, tmp_path, spec, built, words, expected):
    (tmp_path / "source").mkdir()
    (tmp_path / "docker").touch(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/socket")
    if spec:
        Path("cudakiln.yaml").write_text(f"version: 2\n{spec}\n")
    for name in built:
        Path("images", name).mkdir(parents=True)
        Path("images", name, "build.json").write_text(json.dumps({"docker_tag": f"tag:{name}"}))
    outcome = kiln("run", "--dry-run", "--json", *words, "--", "true")
    if expected in built:
        assert outcome.json["command"][-2:] == [f"tag:{expected}", "true"]
    else:
        assert outcome.code == 2 and expected in outcome.json["error"]["fix"]


def test_an_image_with_no_dashes_after_it_is_not_taken_for_the_program(kiln):
    outcome = kiln("run", "--dry-run", "lab.sif", "python")
    assert outcome.code == 2 and "IMAGE -- COMMAND" in outcome.stderr
