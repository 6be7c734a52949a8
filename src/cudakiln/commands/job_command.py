import argparse

from cudakiln.commands.run_command import VIEW_OPTIONS
from cudakiln.commands.table import OUTPUT_OPTION, Command, Option, catalog_of, print_json, tell


def run(args: argparse.Namespace) -> int:
    from pathlib import Path

    from cudakiln.render.job_options import read_options
    from cudakiln.render.mounts import mountable
    from cudakiln.workflows.job_files import write_job
    from cudakiln.workflows.ready import ready_for_job

    given = {option.name: getattr(args, option.dest) for option in COMMAND.options}
    options = read_options(given, Path.cwd(), Path.home())
    prefix = None if args.prefix is None else mountable("prefix", args.prefix, Path.cwd(), Path.home())
    catalog, install = catalog_of(args), args.install or prefix is not None
    ready, options = ready_for_job(given, options, catalog, tell)
    text, files = write_job(ready, options, catalog, tell, install=install, prefix=prefix)
    if args.json:
        print_json({"format": options.format, "script": text, "files": [str(path) for path in files]})
    else:
        print(text, end="")
    return 0


COMMAND = Command(
    "job",
    "Print a Slurm script, an HTCondor submit file, a Jupyter kernel or an Lmod module that runs in an image.",
    run,
    (
        Option("image", "a SIF, or a build's folder or name; default: this folder's", "optional-argument"),
        Option("format", "default: slurm", choices=("slurm", "htcondor", "jupyter", "module")),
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
        Option("cpus-per-rank", "default: 4 a GPU, or 1 in a CPU job", metavar="N"),
        Option("memory", "for each node, such as 200G; default: 32G a GPU", metavar="SIZE"),
        Option("time", "Slurm's time limit, such as 12:00:00"),
        Option("partition", "Slurm's partition"),
        Option("account", "Slurm's account"),
        Option("constraint", "Slurm's node features"),
        Option("gpu-type", "Slurm's name for the kind of GPU, such as a100", metavar="TYPE"),
        Option("array", "run it as a Slurm array, such as 0-9 or 0-99%10", metavar="INDEXES"),
        Option("requeue", "send the command SIGUSR1 before the time limit, then queue the job again", "switch"),
        Option("warning", "with --requeue, how long before the limit (default: 120)", metavar="SECONDS"),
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
