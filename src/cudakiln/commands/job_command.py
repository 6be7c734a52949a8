import argparse

from cudakiln.commands.run_command import VIEW_OPTIONS
from cudakiln.commands.table import OUTPUT_OPTION, Command, Option, catalog_of, print_json, tell

GPU_REQUESTS = ("gres", "gpus-per-node", "none")
ENGINES = ("apptainer", "pyxis", "edf", "podman-hpc", "shifter")


def run(args: argparse.Namespace) -> int:
    from pathlib import Path

    from cudakiln.render.mounts import mountable
    from cudakiln.workflows.job_files import write_job
    from cudakiln.workflows.job_remarks import ask_slurm
    from cudakiln.workflows.job_sites import job_options
    from cudakiln.workflows.ready import ready_for_job

    given = {option.name: getattr(args, option.dest) for option in COMMAND.options}
    prefix = None if args.prefix is None else mountable("prefix", args.prefix, Path.cwd(), Path.home())
    catalog, install = catalog_of(args), args.install or prefix is not None
    ready, options = ready_for_job(given, job_options(given, catalog, tell), catalog, tell)
    text, files = write_job(ready, options, catalog, tell, install=install, prefix=prefix)
    if options.format == "slurm":
        ask_slurm(text, tell)
    if args.json:
        print_json({"format": options.format, "script": text, "files": [str(path) for path in files]})
    else:
        print(text, end="")
    return 0


COMMAND = Command(
    "job",
    "Print a Slurm or PBS script, an HTCondor submit file, a Jupyter kernel or an Lmod module that runs in an image.",
    run,
    (
        Option("image", "a SIF, or a build's folder or name; default: this folder's", "optional-argument"),
        Option("format", "default: the site's, or slurm", choices=("slurm", "pbs", "htcondor", "jupyter", "module")),
        Option("site", "follow the rules in this entry of the sites' table", metavar="NAME"),
        Option("target", "follow this target's; default: the one that the image was built for", metavar="NAME"),
        Option("command", "the shell code that the job runs in the image, after test_cuda"),
        Option("name", "of the job, kernel or module; default: the image's"),
        *VIEW_OPTIONS,
        Option("nodes", "default: 1", metavar="N"),
        Option("gpus-per-node", "default: 1; 0 makes a CPU job", metavar="N"),
        Option("ranks-per-node", "processes on each node; default: one a GPU", metavar="N"),
        Option(
            "launch",
            "run the command once a rank, or once a node; default: node if it calls torchrun, deepspeed or accelerate",
            choices=("rank", "node"),
        ),
        Option("cpus-per-rank", "default: the site's share for a GPU, or 4; 1 in a CPU job", metavar="N"),
        Option(
            "memory", "for each node, such as 200G, or none; default: the site's share, or 32G a GPU", metavar="SIZE"
        ),
        Option("time", "the time limit, such as 12:00:00"),
        Option("partition", "Slurm's partition, or PBS's queue"),
        Option("account", "the account to charge; default: the one in your settings"),
        Option("qos", "Slurm's quality of service"),
        Option("log", "where the job's output goes, such as logs/%j.out", metavar="PATH"),
        Option("directive", "any other line for the header, such as exclusive; repeats", "repeated", "OPTION"),
        Option("gpu-request", "how Slurm is asked for GPUs; default: the site's, or gres", choices=GPU_REQUESTS),
        Option("engine", "default: the site's, or apptainer", choices=ENGINES),
        Option("pushed", "for podman-hpc and shifter, the image's name in a registry", metavar="REFERENCE"),
        Option("fabric", "bring in the host's NCCL plug-in, or accept TCP; default: the site's", choices=("on", "off")),
        Option("own-mounts", "give each rank a container of its own, in place of one for each node", "switch"),
        Option("no-preflight", "start the command without test_cuda's checks", "switch"),
        Option("constraint", "Slurm's node features"),
        Option("gpu-type", "Slurm's name for the kind of GPU, such as a100", metavar="TYPE"),
        Option("array", "run it as an array, such as 0-9 or 0-99%10", metavar="INDEXES"),
        Option("requeue", "send the command SIGUSR1 before the time limit, then queue the job again", "switch"),
        Option("warning", "with --requeue, how long before the limit (default: 120)", metavar="SECONDS"),
        Option("idle-starts", "with --requeue, stop after N starts with no progress (default: 3)", metavar="N"),
        Option("mpi", "srun's MPI plug-in; default: the one that fits the image's MPI", metavar="PLUGIN"),
        Option("module", "load this module first, such as the site's apptainer; repeats", "repeated", "NAME"),
        Option("make-udev-record", "make up the record that cuFile needs, for a disk that udev has none of", "switch"),
        Option("module-version", "make the module NAME/VERSION, which keeps this build", metavar="VERSION"),
        Option("transfer", "a file or folder for HTCondor to send with the job; repeats", "repeated", "PATH"),
        Option("install", "also save the kernel or module, under ~/.local/share", "switch"),
        Option("prefix", "install under DIR/share instead", metavar="DIR"),
        OUTPUT_OPTION,
    ),
)
