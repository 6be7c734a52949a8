"""What a job needs to use its site's fast network."""

from dataclasses import dataclass, field, replace

from cudakiln.catalog import Catalog
from cudakiln.model.errors import Refusal
from cudakiln.model.site import FABRICS, Plugin
from cudakiln.render.job_options import JobOptions


@dataclass(frozen=True)
class JobFabric:
    title: str = ""
    # What the job sets whatever the user has exported, and what it sets where the user has not.
    variables: dict[str, str] = field(default_factory=dict)
    defaults: dict[str, str] = field(default_factory=dict)
    modules: tuple[str, ...] = ()
    # The ways in, of which a job has one at most: the engine's own,
    flags: tuple[str, ...] = ()
    annotations: dict[str, str] = field(default_factory=dict)
    wrapper: str | None = None
    # or the host's libraries, by path and by name.
    paths: tuple[str, ...] = ()
    names: tuple[str, ...] = ()
    from_host: tuple[str, ...] = ()
    # The site has a plug-in's fabric, and the user has neither brought the plug-in in nor accepted TCP.
    is_undecided: bool = False


def fabric_of(options: JobOptions, catalog: Catalog) -> JobFabric:
    site = options.site
    if options.fabric == "off":
        # A module of the host may have named a plug-in, and NCCL would stop for want of it.
        return JobFabric(variables={"CUDAKILN_FABRIC": "off", "NCCL_NET": "Socket"})
    if site.fabric in (None, "ethernet"):
        if options.fabric == "on":
            fix = "Give --site, or save a target with `cudakiln target --slurm`, which finds the fabric."
            raise Refusal("invalid-input", "--fabric on needs a target that names a fast fabric.", fix)
        return JobFabric()
    network = catalog.read(FABRICS)[site.fabric]
    named: dict[str, str] = {"CUDAKILN_FABRIC": site.fabric} if options.gpus else {}
    if network.plugin is None:
        return JobFabric(network.title, named)
    own, general = site.plugin or Plugin(), network.plugin
    # On one node NCCL needs no network, and Slingshot may refuse such a job its cards.
    is_needed = options.nodes > 1 and options.gpus > 0
    if options.fabric != "on" and not (is_needed and (own.default or general.default)):
        return JobFabric(network.title, named, is_undecided=is_needed)

    fabric = JobFabric(network.title, named, general.variables | own.variables, own.modules)
    if options.engine in own.flags:
        return replace(fabric, flags=own.flags[options.engine])
    if options.engine == "edf" and own.annotations:
        return replace(fabric, annotations=own.annotations)
    if options.engine == "apptainer" and own.wrapper:
        return replace(fabric, wrapper=own.wrapper)
    if options.engine == "shifter":
        fix = "Name its module under `plugin.flags` in the target's site, or give --fabric off."
        raise Refusal("invalid-input", f"Shifter can't mount the libraries for {network.title} one by one.", fix)
    libraries = (*own.libraries, *general.libraries)
    return replace(
        fabric,
        paths=tuple(each for each in libraries if "/" in each),
        names=tuple(each for each in libraries if "/" not in each),
        from_host=network.from_host,
    )
