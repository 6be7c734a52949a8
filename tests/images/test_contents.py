"""One testinfra suite, for the SIF and the Docker image of one lock, and for that Docker image made into a SIF."""

import json
import shutil
import subprocess

import pytest
from support.building import NEW_STEPS_FILE, apptainer, in_sif, with_a_new_step
from support.docker_daemon import docker_build, docker_daemon, docker_run  # noqa: F401

from cudakiln.engines.namespace import AS_ROOT
from cudakiln.testing import image_host

pytestmark = pytest.mark.image
NAME = "test-contents"
# What an engine or a shell sets, whatever the image.
ENGINES_OWN = (
    "APPTAINER",
    "SINGULARITY",
    "NVIDIA_",
    "HOME",
    "HOSTNAME",
    "LANG",
    "PROMPT_COMMAND",
    "PS1",
    "TERM",
    "USER",
)


@pytest.fixture(scope="module")
def sif(small_build):
    return small_build / "image.sif"


@pytest.fixture(scope="module")
def docker(small_build, docker_daemon, tmp_path_factory):  # noqa: F811
    folder = tmp_path_factory.mktemp("docker")
    shutil.copy(small_build / "spec.yaml", folder)
    shutil.copy(small_build / "lock.yaml", folder)
    overlay, program = with_a_new_step(folder)
    docker_build(folder, NAME, "--spec", "spec.yaml", "--locked", *overlay, program=program)
    return f"cudakiln:{NAME}"


@pytest.fixture(scope="module")
def converted(docker, docker_daemon, tmp_path_factory):  # noqa: F811
    engine, folder = apptainer(), tmp_path_factory.mktemp("converted")
    words = [*AS_ROOT, engine.program, "build", "--mksquashfs-args", "-comp zstd -Xcompression-level 1"]
    variables = engine.environment(folder) | {"DOCKER_HOST": docker_daemon}
    subprocess.run([*words, folder / "image.sif", f"docker-daemon:{docker}"], env=variables, check=True)
    yield folder / "image.sif"
    shutil.rmtree(folder)


FROM_DOCKER = ["docker", pytest.param("converted", marks=pytest.mark.full)]


@pytest.fixture(scope="module", params=["sif", *FROM_DOCKER])
def image(request):
    with image_host(request.getfixturevalue(request.param)) as host:
        yield host


def variables_of(host):
    variables = {name: value for name, value in host.environment().items() if not name.startswith(ENGINES_OWN)}
    # Apptainer adds the folder where it binds the driver.
    return variables | {"LD_LIBRARY_PATH": variables["LD_LIBRARY_PATH"].removesuffix(":/.singularity.d/libs")}


def test_the_distribution(image):
    assert (image.system_info.distribution, image.system_info.codename) == ("debian", "bookworm")
    assert image.package("libaio-dev").is_installed
    assert not image.package("nvidia-driver").is_installed


def test_the_toolkit(image):
    assert "release 12.8" in image.check_output("nvcc --version")
    assert image.check_output("gcc -dumpversion") == "11"
    assert image.file("/usr/local/cuda").linked_to == "/stack/cuda"
    assert image.file("/usr/local/cuda/include/cufile.h").exists
    assert image.check_output("command -v python") == "/stack/bin/python"


def test_the_stub_links_and_never_loads(image):
    assert image.file("/usr/local/cuda/lib64/stubs/libcuda.so").exists
    loading = image.run("python -c %s", "import ctypes; ctypes.CDLL('libcuda.so')")
    assert "stubs" not in image.environment()["LD_LIBRARY_PATH"]
    assert loading.failed or image.file("/dev/nvidiactl").exists


def test_nothing_of_the_build_is_left(image):
    assert image.check_output("find /mnt /var/cache/apt -type f ! -empty") == ""
    assert not image.file("/stack/.work").exists


def test_translations_and_manuals_are_left_out_and_licences_stay(image):
    assert image.check_output("find /usr/share/locale /usr/share/man -name '*.mo' -o -name 'gcc*.gz'") == ""
    assert image.file("/usr/share/doc/libc6/copyright").size > 0


def test_anyone_can_read_it(image):
    assert image.check_output("find /stack /toolkit /cudakiln ! -type l ! -perm -o=r") == ""


def test_test_cuda_passes(image):
    checks = json.loads(image.check_output("test_cuda --json"))["checks"]
    assert {"toolkit", "link", "libaio", "cufile"} <= {each["name"] for each in checks if each["status"] == "pass"}


@pytest.mark.parametrize("kind", FROM_DOCKER)
def test_it_agrees_with_the_sif(sif, kind, request):
    listings = (
        "dpkg-query -W",
        "ls /stack/conda-meta",
        "python -m pip freeze --all",
        "cat /cudakiln/lock.yaml",
        "find /stack /toolkit ! -type d -printf '%p %m %l\\n' | sort",
    )
    with image_host(sif) as one, image_host(request.getfixturevalue(kind)) as other:
        for listing in listings:
            assert one.check_output(listing) == other.check_output(listing) != ""
        # The prompt names the image, and the two have different names.
        assert variables_of(one) | {"CUDAKILN_PROMPT": f"({NAME}) \\w \\$ "} == variables_of(other)
        assert variables_of(one)["CUDA_HOME"] == "/usr/local/cuda"


def test_a_step_that_was_added_in_one_place_has_run_under_docker(docker):
    assert docker_run(docker, "cat", NEW_STEPS_FILE).stdout == "42\n"


@pytest.mark.parametrize("user", ["0", "4321:4321", "65534"])
def test_docker_run_works_for_any_user(docker, user):
    script = 'test_cuda --only toolkit && touch "$HOME/file" && python -c "import getpass; print(getpass.getuser())"'
    name = docker_run(docker, "sh", "-c", script, flags=("--user", user)).stdout.splitlines()[-1]
    assert name == {"0": "root", "65534": "nobody"}.get(user, "user")


@pytest.mark.full
def test_the_hosts_variables_stay_out_of_a_converted_image(converted):
    host = {"CUDA_HOME": "/host", "CC": "icc", "PYTHONPATH": "/host"}
    seen = in_sif(converted, "sh", "-c", 'echo "$CUDA_HOME $CC ${PYTHONPATH:-none}"', env=host).stdout
    assert seen == "/usr/local/cuda /usr/local/bin/gcc none\n"


@pytest.mark.parametrize("name", ["LANG", "LC_ALL", "LC_CTYPE", "LC_TIME"])
def test_a_locale_of_the_hosts_that_the_image_lacks_troubles_nothing(sif, name):
    program = "import locale; locale.setlocale(locale.LC_ALL, ''); print(locale.getlocale()[1])"
    done = in_sif(sif, "bash", "-c", f'python -c "{program}"', env={"LANG": "C.UTF-8", name: "en_GB.UTF-8"})
    assert (done.stdout, "locale" in done.stderr) == ("UTF-8\n", False)


def test_the_plain_locale_is_kept(sif):
    assert in_sif(sif, "printenv", "LC_ALL", env={"LC_ALL": "C"}).stdout == "C\n"


def test_a_compiler_that_conda_brings_hides_nothing(sif, tmp_path):
    for name in ("cc", "c++", "gcc", "g++", "as", "ld"):
        (tmp_path / name).write_text("#!/bin/sh\nexit 1\n")
        (tmp_path / name).chmod(0o755)
    script = "for cc in cc c++ gcc g++; do echo 'int main() {}' | $cc -xc - -laio -o /dev/null || exit; done"
    done = in_sif(sif, "sh", "-c", script, flags=["--bind", f"{tmp_path}:/stack/bin"])
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("with_init", ["stack", "extras"])
def test_a_package_in_two_layers_is_one(sif, tmp_path, with_init):
    site = in_sif(sif, "python", "-c", "import site; print(site.getsitepackages()[0])").stdout.strip()
    extras = site.replace("/stack/", "/extras/")
    ours = [f"{site}/{name}" for name in ("_cudakiln_joined_packages.py", "_cudakiln_read_ahead.py", "cudakiln.pth")]
    files = {name: in_sif(sif, "cat", name).stdout for name in ours}
    files[f"{site if with_init == 'stack' else extras}/maker/__init__.py"] = ""
    for name in (f"{site}/maker/first/__init__.py", f"{extras}/maker/first/plugin.py", f"{extras}/maker/second.py"):
        files[name] = ""
    for name, text in files.items():
        (tmp_path / name[1:]).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name[1:]).write_text(text)
    binds = ["--bind", f"{tmp_path}{site}:{site},{tmp_path}/extras:/extras"]
    done = in_sif(sif, "python", "-B", "-c", "import maker.first.plugin, maker.second", flags=binds)
    assert done.returncode == 0, done.stderr
