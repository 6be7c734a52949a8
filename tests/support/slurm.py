"""A real Slurm on loopback, from Debian's slurmctld, slurmd, slurm-client and munge.

Import the `slurm` fixture into a test module. Each cluster has its own key, ports and folder, so several can run at
once. Jobs run as the user who runs the tests.
"""

import contextlib
import getpass
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import pytest
from support.building import cudakiln_environment, need, need_program

_CONFIGURATION = """\
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={port}
SlurmUser={user}
SlurmdUser={user}
AuthType=auth/munge
AuthInfo=socket={folder}/munge.socket,cred_expire=10
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool-%n
TmpFS={folder}/tmp-%n
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/%n.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_Core
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0,sched_interval=1
KillWait=2
GresTypes=gpu
"""


@dataclass(frozen=True)
class Job:
    id: str
    code: int
    # What it wrote to stdout and stderr. For an array, all its tasks' output.
    output: str


@dataclass(frozen=True)
class Slurm:
    folder: Path
    # Words that enter the cluster's network namespace, if it has one.
    enter: tuple[str, ...] = ()

    @property
    def variables(self):
        """What a Slurm command needs in its environment to reach this cluster."""
        return {"SLURM_CONF": str(self.folder / "slurm.conf")}

    def run(self, *words, cwd=None, env=None, timeout=120):
        """Run sbatch, squeue or the like. `env` is the whole environment, and a job inherits it."""
        inherited = os.environ if env is None else env
        variables = {name: value for name, value in inherited.items() if not name.startswith(("SLURM_", "SBATCH_"))}
        command = [*self.enter, *map(str, words)]
        return subprocess.run(
            command, cwd=cwd, env=variables | self.variables, capture_output=True, text=True, timeout=timeout
        )

    def cudakiln(self, *words, cwd, **variables):
        """Run the command as on this cluster's login node."""
        done = self.run(sys.executable, "-m", "cudakiln", *words, cwd=cwd, env=cudakiln_environment(**variables))
        assert done.returncode == 0, done.stderr[-4000:]
        return done

    def job_script(self, folder, *words, **variables):
        path = Path(folder) / "job.sbatch"
        path.write_text(self.cudakiln("job", *words, cwd=folder, **variables).stdout)
        return path

    def batch(self, script, *flags, cwd=None, env=None, timeout=600):
        """Submit a script file, and wait for its job to end."""
        logs = Path(tempfile.mkdtemp(dir=self.folder))
        words = ["sbatch", "--parsable", "--wait", f"--output={logs}/%j.out", *flags, script]
        done = self.run(*words, cwd=cwd or Path(script).parent, env=env, timeout=timeout)
        assert done.stdout.strip(), f"sbatch refused the job: {done.stderr}"
        output = "".join(path.read_text(errors="replace") for path in sorted(logs.iterdir()))
        return Job(done.stdout.strip(), done.returncode, output)


@contextlib.contextmanager
def start_slurm(nodes=1, gpus=0, isolated=False, types=(), own_names=False, cpus=16, partitions=(), rules=None):
    """Each node claims `cpus` CPUs, and `gpus` A100s that are only names to schedule by.

    `partitions` are more names for all the nodes, and `rules` is the text of a job_submit.lua.

    With `types`, each node has that kind of GPU, and also a partition of that name to itself. With `own_names`,
    each has its own host name, without which PMIx takes the ranks of one node for strangers.

    srun and torch listen on every address. For jobs that use them, `isolated` leaves the cluster no network but
    its own loopback.
    """
    programs = {name: need_program(name) for name in ("munged", "slurmctld", "slurmd", "sbatch")}
    with contextlib.ExitStack() as stack:
        # Not pytest's folder: a socket's path must be short.
        folder = Path(tempfile.mkdtemp(prefix="slurm-", dir="/tmp"))
        stack.callback(shutil.rmtree, folder, ignore_errors=True)
        folder.chmod(0o755)
        cluster = Slurm(folder, _private_network(stack) if isolated else ())
        names = [f"node{number}" for number in range(1, nodes + 1)]
        _configure(folder, names, gpus, types, cpus)
        with (folder / "slurm.conf").open("a") as configuration:
            configuration.writelines(f"PartitionName={name} Nodes=ALL State=UP\n" for name in partitions)
            if rules:
                (folder / "job_submit.lua").write_text(rules)
                configuration.write("JobSubmitPlugins=lua\n")
        log = stack.enter_context((folder / "daemons.log").open("w"))

        def start(program, *words, under=()):
            command = [*cluster.enter, *under, programs[program], *words]
            variables = {"PATH": os.defpath} | cluster.variables
            # In a session of its own, so that after Ctrl-C it is still there to cancel the jobs.
            options = {"env": variables, "cwd": folder, "stdout": log, "stderr": log, "start_new_session": True}
            stack.callback(_stop, subprocess.Popen(command, **options))

        files = [f"--{kind}-file={folder}/munge.{kind}" for kind in ("key", "pid", "seed")]
        start("munged", "--foreground", "--force", f"--socket={folder}/munge.socket", *files)
        _wait((folder / "munge.socket").exists, folder)
        start("slurmctld", "-D")
        _wait(lambda: cluster.run("scontrol", "ping").returncode == 0, folder)
        for name in names:
            rename = f'hostname {name} && mount --bind {folder}/hosts /etc/hosts && exec "$@"'
            renamed = ["unshare", "--uts", "--mount", "sh", "-c", rename, "sh"]
            start("slurmd", "-D", "-N", name, under=renamed if own_names else ())
        _wait(lambda: cluster.run("sinfo", "-hN", "-pmain", "-o%T").stdout.split() == ["idle"] * nodes, folder)
        stack.callback(_cancel_jobs, cluster)
        yield cluster


@pytest.fixture(scope="module")
def slurm():
    with start_slurm() as cluster:
        yield cluster


def _configure(folder, names, gpus, types, cpus):
    with contextlib.ExitStack() as stack:
        listeners = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(len(names) + 1)]
        port, *node_ports = (listener.getsockname()[1] for listener in listeners)
    host = socket.gethostname().partition(".")[0]
    text = _CONFIGURATION.format(folder=folder, host=host, port=port, user=getpass.getuser())
    devices, listed = ["/dev/null", "/dev/zero", "/dev/full", "/dev/random"][:gpus], ""
    for name, node_port, kind in zip(names, node_ports, types or ["a100"] * len(names), strict=True):
        resources = f"CPUs={cpus} RealMemory={16000 * cpus} Feature=gpu" + (f" Gres=gpu:{kind}:{gpus}" if gpus else "")
        text += f"NodeName={name} NodeHostname={host} NodeAddr=127.0.0.1 Port={node_port} {resources}\n"
        text += f"PartitionName={kind} Nodes={name} State=UP\n" if types and names[types.index(kind)] == name else ""
        listed += "".join(f"NodeName={name} Name=gpu Type={kind} File={device}\n" for device in devices)
    (folder / "slurm.conf").write_text(text + "PartitionName=main Nodes=ALL Default=YES State=UP\n")
    (folder / "hosts").write_text(f"127.0.0.1 localhost {host} {' '.join(names)}\n")
    (folder / "gres.conf").write_text(listed)
    (folder / "munge.key").touch(0o600)
    (folder / "munge.key").write_bytes(os.urandom(128))
    # The pmix plug-in of each node makes a folder of the same name under TmpFS.
    for name in ("state", *(f"{kind}-{name}" for name in names for kind in ("spool", "tmp"))):
        (folder / name).mkdir()


def _private_network(stack):
    need(os.geteuid() == 0, "a network namespace for Slurm needs root")
    # Slurm's look-ups fail on a host whose only address is 127.0.0.1.
    ip = need_program("ip")
    script = f"{ip} link set lo up && {ip} address add 192.0.2.1/32 dev lo && echo ready && exec cat"
    holding = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "start_new_session": True}
    holder = stack.enter_context(subprocess.Popen([need_program("unshare"), "--net", "sh", "-c", script], **holding))
    need(holder.stdout.readline() == b"ready\n", "this host allows no network namespace")
    return (need_program("nsenter"), f"--net=/proc/{holder.pid}/ns/net")


def _wait(condition, folder):
    deadline = time.monotonic() + 90
    while not condition():
        assert time.monotonic() < deadline, (folder / "daemons.log").read_text()[-4000:]
        time.sleep(0.1)


def _cancel_jobs(cluster):
    cluster.run("scancel", f"--user={getpass.getuser()}")
    _wait(lambda: not cluster.run("squeue", "-h").stdout, cluster.folder)


def _stop(daemon):
    daemon.terminate()
    try:
        daemon.wait(20)
    except subprocess.TimeoutExpired:
        daemon.kill()
        daemon.wait()
