"""What lets an image's MPI ranks find each other: one of Slurm's plug-ins, or under PBS the host's launcher."""

from collections.abc import Sequence

from cudakiln.model.errors import Refusal
from cudakiln.render.job_options import JobOptions

# What conda-forge's build of each speaks. With any other, every rank believes that it is alone.
_SPEAKS = {"openmpi": "pmix", "mpich": "pmi2"}


def mpi_plugin(mpi: str | None, offered: Sequence[str], options: JobOptions) -> str | None:
    """`offered` is empty where the cluster's list is not known."""
    if options.mpi or mpi is None:
        return options.mpi
    _require_one_node_for_mpirun(options)
    wanted = _SPEAKS[mpi]
    # Such as pmix_v5, on a site that has no plain pmix.
    fitting = sorted(name for name in offered if name.startswith(wanted))
    if fitting or not offered:
        return wanted if wanted in fitting or not offered else fitting[-1]
    if options.nodes * options.ranks == 1 or options.launcher == "mpirun":
        return "none"
    others = [name for name, plugin in _SPEAKS.items() if any(each.startswith(plugin) for each in offered)]
    rebuild = f"Build with `mpi: {others[0]}`, or ask" if others else "Ask"
    raise Refusal(
        "pmix-mismatch",
        f"{mpi} needs Slurm's {wanted} plug-in, and the cluster offers only {', '.join(offered)}.",
        f"{rebuild} the site for {wanted}. If it has one by now, add --mpi {wanted}.",
    )


def starts_mpi_ranks(mpi: str | None, options: JobOptions) -> bool:
    """Under PBS."""
    if mpi is None:
        return False
    _require_one_node_for_mpirun(options)
    if options.site.launcher == "pbsdsh" and options.nodes * options.ranks > 1 and not options.own_launcher:
        raise Refusal(
            "pmix-mismatch",
            f"pbsdsh starts no MPI ranks, so under {mpi} each would believe that it is alone.",
            "On one node, call mpirun in --command. For more, name the host's own as `launcher` in the target's site.",
        )
    return options.site.launcher != "pbsdsh" and not options.own_launcher


def _require_one_node_for_mpirun(options: JobOptions) -> None:
    if options.launcher == "mpirun" and options.nodes > 1:
        raise Refusal(
            "invalid-input",
            "The image's mpirun can't start ranks on other nodes.",
            "Leave it out of --command: the job starts every rank itself.",
        )
