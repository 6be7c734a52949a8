"""Where only the engine may make namespaces, a base with Rocky's modes must unpack and pack for an ordinary user."""

import gzip
import subprocess
import sys
import tarfile

import pytest
from support.archives import saved_image, tar_of
from support.building import apptainer, cudakiln_environment

from cudakiln.engines.squashfs import find_squashfs

pytestmark = pytest.mark.image

MODES = {"etc/": 0o755, "usr/": 0o555, "usr/bin/": 0o555, "tmp/": 0o1777, "etc/shadow": 0, "usr/bin/tool": 0o555}
# User 1000 with no capabilities, for whom the one namespace that is allowed has been used up. The host's limit stays.
AS_USER = (
    *("unshare", "--user", "--map-root-user", "sh", "-c"),
    'echo 1 > /proc/sys/user/max_user_namespaces && exec unshare --map-user=1000 --map-group=1000 "$@"',
    "sh",
)
UNPACK_AND_PACK = """
import sys
from pathlib import Path
from cudakiln.build.inputs.recipe_inputs import pack_base
from cudakiln.catalog import Catalog
from cudakiln.engines import apptainer, base_root, docker_base, namespace, session
from cudakiln.model.lock import BaseImage

assert namespace.obstacle()
with session.open_context(Catalog()) as context:
    engine, root = apptainer.get_apptainer(context), context.scratch / "root"
    base_root.make_sandbox(BaseImage("local", "base", ""), sys.argv[1], root, engine, context, print)
    docker_base.pack_tar(root, Path("packed.tar"), print, context.children)
    pack_base(root, Path("packed.sqfs"), context)
"""


@pytest.mark.parametrize("form", [gzip.compress, saved_image], ids=["root", "image"])
def test_a_file_that_nobody_may_read_is_packed(form, tmp_path):
    (tmp_path / "base.tar").write_bytes(form(tar_of(dict.fromkeys(MODES, b"text"), MODES)))
    command = [*AS_USER, sys.executable, "-c", UNPACK_AND_PACK, tmp_path / "base.tar"]
    done = subprocess.run(command, cwd=tmp_path, env=cudakiln_environment(), capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    with tarfile.open(tmp_path / "packed.tar") as packed:
        assert packed.extractfile("./etc/shadow").read() == b"text"
        modes = [packed.getmember(f"./{name}").mode for name in ("etc/shadow", "usr/bin/tool", "tmp")]
    assert modes == [0o600, 0o755, 0o1777]
    assert find_squashfs(apptainer()).read(tmp_path / "packed.sqfs", 0, "etc/shadow") == "text"
