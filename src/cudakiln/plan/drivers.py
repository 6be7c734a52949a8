"""Whether a driver and its GPUs can run a CUDA release, and how."""

from collections.abc import Sequence

from cudakiln.catalog import Catalog
from cudakiln.cluster.gpus import is_datacentre
from cudakiln.model.errors import Refusal
from cudakiln.model.facts import Major, Release
from cudakiln.model.plan import Compat, Compatibility
from cudakiln.model.target import Target
from cudakiln.model.versions import major, number


def first_drivers(catalog: Catalog) -> dict[str, str]:
    """For each CUDA version, the first driver that runs it natively."""
    return catalog.cuda.other_drivers | {name: release.driver for name, release in catalog.cuda.releases.items()}


def driver_cuda(driver: str, catalog: Catalog) -> str | None:
    """The "CUDA Version" that nvidia-smi shows. It goes by the driver's branch."""
    return max(
        (cuda for cuda, first in first_drivers(catalog).items() if major(first) <= major(driver)),
        key=number,
        default=None,
    )


def _major(release: Release, catalog: Catalog) -> Major:
    """A major that an overlay adds needs no entry: its release says it all."""
    return catalog.cuda.majors.get(str(release.major), Major())


def oldest_driver(release: Release, catalog: Catalog) -> str:
    """Under minor-version compatibility."""
    return _major(release, catalog).driver or release.driver


def oldest_nvrtc(release: Release, catalog: Catalog) -> str:
    return _major(release, catalog).nvrtc or release.name


def default_python(release: Release, catalog: Catalog) -> str:
    return _major(release, catalog).python


def check_gpus(release: Release, target: Target) -> None:
    for gpu in target.gpus:
        if gpu.capability and not release.compiles_for(gpu.capability):
            dropped = number(gpu.capability) < number(release.oldest)
            raise Refusal(
                "gpu-arch-unsupported" if dropped else "toolkit-too-old-for-gpu",
                f"CUDA {release.name} is too {'new' if dropped else 'old'} for the {gpu.name}, which has compute "
                f"capability {gpu.capability}.",
            )


def compatibility(
    release: Release, targets: Sequence[Target], use_compat: bool | None, catalog: Catalog
) -> tuple[list[Compatibility | None], Compat | None]:
    """How each target's driver runs this release, and the cuda-compat package that goes in the image."""
    modes = [_mode(release, target, use_compat, catalog) for target in targets]
    if not use_compat and "forward" not in modes:
        return modes, None
    bridged = {str(major(str(target.driver))) for target, mode in zip(targets, modes, strict=True) if mode == "forward"}
    package = _compat_package(release, bridged, catalog)
    if package is None:
        branches = f" on the branches {' and '.join(sorted(bridged))}" if bridged else ""
        raise Refusal(
            "forward-compat-unsupported", f"There is no cuda-compat package for CUDA {release.name}{branches}."
        )
    return modes, package


def _mode(release: Release, target: Target, use_compat: bool | None, catalog: Catalog) -> Compatibility | None:
    driver = target.driver
    if driver is None:
        return None
    floor = oldest_driver(release, catalog)
    # A bare branch such as 525 stands for a current driver of that branch.
    reaches_floor = number(driver) >= number(floor) if "." in driver else major(driver) >= major(floor)
    if reaches_floor and major(driver) >= major(release.driver):
        return "native"
    if reaches_floor and not use_compat:
        return "minor-version"
    obstacle = _compat_obstacle(_compat_package(release, {str(major(driver))}, catalog), target, use_compat, catalog)
    if obstacle is None:
        return "forward"
    if reaches_floor:
        raise Refusal("forward-compat-unsupported", f"{obstacle} CUDA {release.name} runs on this driver without it.")
    raise Refusal(
        "driver-too-old", f"CUDA {release.name} needs driver {floor} or later, and the target has {driver}. {obstacle}"
    )


def _compat_package(release: Release, wanted: set[str], catalog: Catalog) -> Compat | None:
    """The first that runs on all the wanted driver branches."""
    for name, branches in catalog.cuda.compat.items():
        if major(name) == release.major and number(name) >= number(release.name) and wanted <= set(branches):
            return Compat(name, branches)
    return None


def _compat_obstacle(package: Compat | None, target: Target, use_compat: bool | None, catalog: Catalog) -> str | None:
    if package is None:
        return "cuda-compat does not run on that driver's branch."
    if use_compat is False:
        return "cuda-compat would bridge that, but it is switched off."
    kinds = {gpu.name: is_datacentre(gpu, catalog) for gpu in target.gpus}
    if consumer := [name for name, datacentre in kinds.items() if datacentre is False]:
        return f"cuda-compat serves data-centre GPUs only, not the {consumer[0]}."
    if not use_compat and not (kinds and all(kinds.values())):
        return "cuda-compat would bridge that on a data-centre GPU: name yours with --gpu, or pass --compat."
    return None
