"""One member of a group fills a cache, and another builds from it."""

import json
import os
import pwd
import re
import subprocess

import pytest
from support.borrowing import PORTABLE, borrow
from support.building import SMALL_NAME, apptainer, cudakiln, in_sif, need, write_spec
from support.projects import pyproject, write

from cudakiln.host.files import remove_tree
from cudakiln.host.upkeep import all_entries
from cudakiln.packing.codecs import codec_named
from cudakiln.packing.piece import Piece
from cudakiln.packing.tree import walk

pytestmark = pytest.mark.image


def with_engine():
    return f"{apptainer().program.parent}:{os.environ['PATH']}"


def test_a_second_user_builds_from_it_and_finds_none_of_the_owners_work(small_build, public_folder, from_wheel):
    need(os.geteuid() == 0, "needs a second user")
    group, owner, home = (public_folder / "sharing" / name for name in ("group", "owner", "home"))
    borrow(group, ["base", "system", *PORTABLE])
    write(owner, {"lab/pyproject.toml": pyproject("unpublished"), "lab/unpublished.py": "", "unpublished.txt": "x"})
    own = {"files": {"/opt/": "unpublished.txt"}, "commands": ["touch /opt/unpublished-result"]}
    write_spec(owner, pip=["roman", "./lab"], **own)
    variables = {"CUDAKILN_CACHE_DIR": group, "XDG_CACHE_HOME": owner / "cache", "PATH": with_engine()}
    cudakiln("cache", "share", cwd=owner, **variables)
    cudakiln("build", "--spec", "spec.yaml", cwd=owner, **variables)
    for entry in all_entries(group):
        assert b"unpublished" not in entry.path.read_bytes()
        if "-gzip." in entry.path.name:
            assert not any("unpublished" in path for path, _ in walk(Piece(entry.path, codec_named("gzip")).tree))
    assert any(entry.path.name.startswith("user-") for entry in all_entries(owner / "cache/cudakiln-private"))
    # The owner's commands may have changed anything, so only a build without them leaves passes that others can use.
    write_spec(owner, pip=["roman"])
    cudakiln("build", "--spec", "spec.yaml", cwd=owner, **variables)

    write(home, {".config/cudakiln/settings.yaml": f"caches: [{group}]\n"})
    write_spec(home, pip=["roman"])
    user = pwd.getpwnam("nobody")
    subprocess.run(["chown", "-R", f"{user.pw_uid}:{user.pw_gid}", home], check=True)
    environment = {name: value for name, value in os.environ.items() if "SSL_CERT" in name or "_proxy" in name.lower()}
    environment |= {"HOME": str(home), "PATH": f"{from_wheel}:/usr/bin:/bin"}
    identity = {"user": user.pw_uid, "group": user.pw_gid, "extra_groups": []}
    command = ["cudakiln", "build", "--spec", "spec.yaml"]
    done = subprocess.run(command, cwd=home, env=environment, capture_output=True, text=True, **identity)
    assert done.returncode == 0, done.stderr[-3000:]
    assert {"system", "toolkit", "conda", "stack", "extras"} <= set(re.findall(r"(\w+) +cached", done.stderr))
    assert sum(entry.size for entry in all_entries(home / ".cache/cudakiln")) < 10**6
    assert in_sif(home / "images" / SMALL_NAME / "image.sif", "python", "-c", "import roman").returncode == 0
    report = json.loads((home / "images" / SMALL_NAME / "smoke.json").read_text())
    assert {"toolkit", "link", "packages"} <= {check["name"] for check in report["checks"] if check.get("reused")}
    remove_tree(public_folder / "sharing")
