"""Stand-ins for what no package source here has: PBS with its launchers, and the engines that other sites run.

Each is written from its makers' documents, and keeps the habits that a job must cope with. Containers are entered by
Charliecloud, which is real and unprivileged.
"""

import sys
from pathlib import Path

from support.building import apptainer, need_program

from cudakiln.engines.squashfs import find_squashfs

# From the PBS Reference Guide. A job starts in the home, with a login's variables and none of the submitter's.
QSUB = """
import os, re, shlex, subprocess, sys
script = open(sys.argv[-1]).read()
header = re.match(r"(?:#.*\\n)*", script)[0]
options = [shlex.split(line) for line in re.findall(r"(?m)^#PBS (.*)", header)]
assert all(len(words) == 2 and words[0] in "-N -l -q -A -P -J -r -j -o".split() for words in options), options
given = dict(options)
asked = dict(part.split("=") for flag, value in options if flag == "-l" for part in re.split(r":(?=\\w+=)", value))
nodes, lines = int(asked.get("select", 1)), int(asked.get("mpiprocs", 1))
hosts = os.path.abspath(".nodes")
open(hosts, "w").write("".join(f"127.0.0.{node + 1}\\n" * lines for node in range(nodes)))
first, _, last = given.get("-J", "").partition("-")
status = 0
for index in range(int(first), int(last) + 1) if first else [None]:
    variables = {name: os.environ[name] for name in ("PATH", "HOME")}
    variables |= {"PBS_O_WORKDIR": os.getcwd(), "PBS_NODEFILE": hosts, "PBS_JOBID": "4711.server"}
    if first:
        variables |= {"PBS_JOBID": f"4711[{index}].server", "PBS_ARRAY_INDEX": str(index)}
    status |= subprocess.call(["bash", sys.argv[-1]], cwd=os.environ["HOME"], env=variables, stderr=sys.stdout)
sys.exit(status)
"""
# A task gets a login's variables and starts in the home. pbsdsh ends with 0 whatever it did.
PBSDSH = """
import os, subprocess, sys
assert sys.argv[1] == "-n" and sys.argv[3] == "--"
host = open(os.environ["PBS_NODEFILE"]).read().split()[int(sys.argv[2])]
variables = {"PATH": os.defpath, "HOME": os.environ["HOME"], "PBS_JOBID": os.environ["PBS_JOBID"], "NODE": host}
subprocess.call(sys.argv[4:], cwd=os.environ["HOME"], env=variables)
"""
# Cray's mpiexec passes every variable on. Open MPI's mpirun, on another node, passes none.
MPIEXEC = """
import os, re, subprocess, sys
words = sys.argv[1:]
start = words.index("/bin/bash")
options = dict(zip(words[:start:2], words[1:start:2]))
hosts = list(dict.fromkeys(open(os.environ["PBS_NODEFILE"]).read().split()))
if sys.argv[0].endswith("mpiexec"):
    count, each, name, passed = options["-n"], options["--ppn"], "PMI_RANK", dict(os.environ)
else:
    count, each = options["-np"], re.fullmatch(r"ppr:(\\d+):node", options["--map-by"])[1]
    name, passed = "OMPI_COMM_WORLD_RANK", {"PATH": os.defpath}
ranks = [
    subprocess.Popen(words[start:], env=passed | {name: str(rank), "NODE": hosts[rank // int(each)]})
    for rank in range(int(count))
]
sys.exit(max(rank.wait() for rank in ranks))
"""
# Pyxis's README, and CSCS's reference for environment files. The image's /etc/environment wins over the host's
# variables, but for those named, and no entry point is run.
SRUN = """
import os, re, subprocess, sys, tomllib
words = sys.argv[1:]
start = next(index for index, word in enumerate(words) if not word.startswith("-"))
ours = [word for word in words[:start] if re.match(r"--(no-)?container-|--environment=", word)]
if not ours:
    os.execv(REAL_SRUN, ["srun", *words])
options = dict(word.partition("=")[::2] for word in ours)
if "--environment" in options:
    file = tomllib.loads(open(options["--environment"]).read())
    assert set(file) <= {"image", "workdir", "mounts", "env", "annotations"}
    image, folder, *mounts = (each.replace("$$", "$") for each in (file["image"], file["workdir"], *file["mounts"]))
    kept = list(file["env"])
    print("annotations:", file.get("annotations"), flush=True)
else:
    image, folder = options["--container-image"], options["--container-workdir"]
    mounts, kept = options["--container-mounts"].split(","), options["--container-env"].split(",")
assert image.startswith("/"), "a bare name would be looked for in a registry"
assert open(image, "rb").read(4) == b"hsqs"
root = os.path.join(os.path.dirname(__file__), "root")
if not os.path.exists(root):
    subprocess.run([UNSQUASHFS, "-quiet", "-no-progress", "-no-xattrs", "-dest", root, image], check=True)
variables = [line for line in open(f"{root}/etc/environment").read().splitlines() if line.split("=")[0] not in kept]
binds = []
for source, target, *_ in (each.split(":") for each in mounts):
    os.makedirs(root + (target if os.path.isdir(source) else os.path.dirname(target)), exist_ok=True)
    if not os.path.exists(root + target):
        open(root + target, "w").close()
    binds += ["--bind", f"{source}:{target}"]
os.environ.setdefault("USER", "user")
enter = [CH_RUN, "--write", "--private-tmp", "--no-passwd", *binds, "--cd", folder, root, "--"]
enter += ["/usr/bin/env", *variables]
os.execv(REAL_SRUN, ["srun", *(word for word in words[:start] if word not in ours), *enter, *words[start:]])
"""


def install(folder, **programs):
    """Returns the folder, for PATH."""
    folder.mkdir(exist_ok=True)
    for name, code in programs.items():
        (folder / name).write_text(f"#!{sys.executable}\n{code}")
        (folder / name).chmod(0o755)
    return folder


def pbs(folder):
    return install(Path(folder) / "pbs", qsub=QSUB, pbsdsh=PBSDSH, mpiexec=MPIEXEC, mpirun=MPIEXEC)


def pyxis(folder):
    unsquashfs = str(find_squashfs(apptainer()).folder / "unsquashfs")
    paths = f"REAL_SRUN, CH_RUN, UNSQUASHFS = {(need_program('srun'), need_program('ch-run'), unsquashfs)!r}"
    return install(Path(folder) / "pyxis", srun=paths + SRUN)
