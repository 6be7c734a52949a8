"""A real sshd on loopback, in front of a test's Slurm, for a second user who has Apptainer and no cudakiln."""

import contextlib
import os
import pwd
import shlex
import socket
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from support.building import ROOT, need, need_program

from cudakiln.host.files import remove_tree

# ssh's ProxyCommand. It notes each connection, and cuts one after as many bytes as the file `limit` says.
_WIRE = """
import os, pathlib, select, socket, sys
folder, link = pathlib.Path(sys.argv[1]), socket.create_connection(("127.0.0.1", int(sys.argv[2])))
with open(folder / "connections", "a") as noted:
    noted.write("x")
limit = folder / "limit"
left = int(limit.read_text()) if limit.exists() else float("inf")
limit.unlink(missing_ok=True)
while left > 0:
    for ready in select.select([0, link], [], [])[0]:
        data = os.read(0, 2**20) if ready == 0 else link.recv(2**20)
        if not data:
            sys.exit()
        left -= len(data)
        link.sendall(data) if ready == 0 else (sys.stdout.buffer.write(data), sys.stdout.flush())
"""


@dataclass(frozen=True)
class FarSide:
    folder: Path

    @property
    def home(self):
        return self.folder / "home"

    @property
    def variables(self):
        """With these, `ssh north` reaches it."""
        return {"PATH": f"{self.folder}/bin:{os.environ['PATH']}"}

    @property
    def connections(self):
        return len((self.folder / "connections").read_text())

    def hang_up(self):
        """Close the connection that is kept open."""
        path = f"-oControlPath=/tmp/cudakiln-ssh-{os.geteuid()}/%C"
        subprocess.run([self.folder / "bin/ssh", path, "-O", "exit", "north"], capture_output=True)

    def cut_after(self, size):
        self.hang_up()
        (self.folder / "limit").write_text(str(size))


@contextlib.contextmanager
def start_sshd(cluster):
    name = os.environ.get("CUDAKILN_TEST_USER")
    need(name and os.geteuid() == 0, "a second user needs root, and CUDAKILN_TEST_USER")
    sshd, ssh, keygen, _ = map(need_program, ("sshd", "ssh", "ssh-keygen", "rsync"))
    with contextlib.ExitStack() as stack:
        far = FarSide(Path(tempfile.mkdtemp(prefix="cudakiln-ssh-", dir="/var/tmp")))
        folder = far.folder
        stack.callback(remove_tree, folder)
        folder.chmod(0o755)
        for key in ("host", "user"):
            subprocess.run([keygen, "-q", "-t", "ed25519", "-N", "", "-f", folder / key], check=True)
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        _make_home(far, pwd.getpwnam(name), cluster)
        wire = shlex.join([*cluster.enter, sys.executable, str(folder / "wire.py"), str(folder), str(port)])
        texts = {
            "sshd_config": f"ListenAddress 127.0.0.1:{port}\nHostKey {folder}/host\nPidFile none\nAllowUsers {name}\n"
            f"AuthorizedKeysFile {folder}/user.pub\nStrictModes no\nUsePAM yes\nAuthenticationMethods publickey\n"
            f"SetEnv HOME={far.home}\n",
            "ssh_config": f"Host north\nHostName 127.0.0.1\nPort {port}\nUser {name}\nIdentityFile {folder}/user\n"
            f"IdentitiesOnly yes\nUserKnownHostsFile {folder}/known_hosts\nProxyCommand {wire}\n",
            "known_hosts": f"[127.0.0.1]:{port} {(folder / 'host.pub').read_text()}",
            "wire.py": _WIRE,
            "connections": "",
            # ssh finds its configuration by the user's entry in /etc/passwd, not by $HOME.
            "bin/ssh": f'#!/bin/sh\nexec {ssh} -F {folder}/ssh_config "$@"\n',
        }
        (folder / "bin").mkdir()
        for file, text in texts.items():
            (folder / file).write_text(text)
        (folder / "bin/ssh").chmod(0o755)
        Path("/run/sshd").mkdir(exist_ok=True)
        log = folder / "sshd.log"
        daemon = stack.enter_context(
            subprocess.Popen([*cluster.enter, sshd, "-D", "-f", folder / "sshd_config", "-E", log])
        )
        stack.callback(daemon.terminate)
        stack.callback(far.hang_up)
        stack.callback(cluster.run, "scancel", f"--user={name}")
        while not (log.exists() and "listening" in log.read_text()):
            assert daemon.poll() is None, log.read_text()
            time.sleep(0.05)
        yield far


def _make_home(far, user, cluster):
    """Slurm and Apptainer are there only in a login shell, which also greets, as on a real cluster."""
    # The tests' own is in a private cache, and knows its path.
    fetching = [sys.executable, ROOT / "scripts/conda_tool.py", "apptainer"]
    engine = subprocess.check_output(fetching, env=os.environ | {"CUDAKILN_CACHE_DIR": f"{far.folder}/site"}, text=True)
    subprocess.run(["chmod", "-R", "a+rX", far.folder / "site"], check=True)
    far.home.mkdir()
    profile = f"echo Welcome to north\nexport SLURM_CONF={cluster.variables['SLURM_CONF']} SCRATCH={far.home}/scratch\n"
    (far.home / ".bash_profile").write_text(f"{profile}export PATH={far.home}/bin:{engine.strip()}:/usr/bin:/bin\n")
    os.chown(far.home, user.pw_uid, user.pw_gid)
