"""cudakiln as installed outside the checkout, for users with and without a subuid range."""

import json
import os
import pwd
import subprocess
from pathlib import Path

import pytest
from support.borrowing import PORTABLE, borrow
from support.building import ROOT, SMALL_NAME, need, write_spec
from support.users import install

from cudakiln.host.files import remove_tree

pytestmark = pytest.mark.image


@pytest.fixture(scope="module")
def from_git(public_folder):
    need((ROOT / ".git").exists(), "this is not a git checkout")
    return install(public_folder / "from-git", f"cudakiln @ git+file://{ROOT}")


def build_as(user, programs, home, cached_steps):
    project = home / "project"
    project.mkdir(parents=True)
    borrow(home / ".cache/cudakiln", cached_steps, copy=True)
    # cron gives its program to a group of its own.
    write_spec(project, system_packages=["cron"])
    identity = {}
    if os.geteuid() == 0:
        identity = {"user": user.pw_uid, "group": user.pw_gid, "extra_groups": []}
        subprocess.run(["chown", "-R", f"{user.pw_uid}:{user.pw_gid}", home], check=True)
    environment = {name: value for name, value in os.environ.items() if "SSL_CERT" in name or "_proxy" in name.lower()}
    environment |= {"HOME": str(home), "PATH": f"{programs}:/usr/bin:/bin"}

    def run(command):
        done = subprocess.run(
            ["sh", "-c", command], cwd=project, env=environment, capture_output=True, text=True, **identity
        )
        assert done.returncode == 0, done.stderr[-3000:]
        return done

    errors = run("cudakiln build --spec spec.yaml").stderr
    assert "cron " in (project / "images" / SMALL_NAME / "packages.txt").read_text()
    report = json.loads(run(errors.splitlines()[-1] + " --json --only libaio").stdout)
    assert report["checks"][0]["status"] == "pass"
    if subprocess.run(["test", "-w", "/dev/fuse"], **identity).returncode and "Fetching it" in errors:
        assert "the checks ran on an unpacked copy" in errors
    run("cudakiln cache clear && rm -rf ~/.cache images")
    remove_tree(home)


def test_a_user_with_no_subuid_range_from_a_wheel(small_build, public_folder, from_wheel):
    user = pwd.getpwnam("nobody") if os.geteuid() == 0 else pwd.getpwuid(os.geteuid())
    build_as(user, from_wheel, public_folder / "one", ["base", *PORTABLE])


@pytest.mark.full
def test_a_user_with_a_subuid_range_from_git(small_build, public_folder, from_git):
    name = os.environ.get("CUDAKILN_TEST_USER")
    need(name and f"{name}:" in Path("/etc/subuid").read_text(), "CUDAKILN_TEST_USER names no user with a subuid range")
    build_as(pwd.getpwnam(name), from_git, public_folder / "two", ["base", "system", *PORTABLE])


@pytest.mark.parametrize(
    ("line", "expected"), [("cudakiln bu", ["build"]), ("cudakiln plan --engine ", ["apptainer", "docker"])]
)
def test_bash_completes_commands_and_choices(from_wheel, line, expected):
    script = f"""
        eval "$(register-python-argcomplete cudakiln)"
        COMP_LINE='{line}' COMP_POINT={len(line)} COMP_TYPE=9
        _python_argcomplete cudakiln 2> /dev/null; echo "${{COMPREPLY[@]}}"
    """
    done = subprocess.run(
        ["bash", "-c", script], env={"PATH": f"{from_wheel}:/usr/bin:/bin"}, capture_output=True, text=True
    )
    assert done.stdout.split() == expected
