"""Whether a driver and its GPUs can run a CUDA release, and how."""

from cudakiln.catalog import Catalog
from cudakiln.model.errors import Refusal
from cudakiln.model.facts import Release
from cudakiln.model.plan import Compat, Compatibility
from cudakiln.model.target import Target
from cudakiln.model.versions import major, number
from cudakiln.readers.gpus import is_datacentre


def first_drivers(catalog: Catalog) -> dict[str, str]:
    """For each CUDA version, the first driver that runs it natively."""
    table = catalog.table("cuda")
    return table["other_drivers"] | {name: release["driver"] for name, release in table["releases"].items()}  # type: ignore[no-any-return]


def driver_cuda(driver: str, catalog: Catalog) -> str | None:
    """The "CUDA Version" that nvidia-smi shows. It goes by the driver's branch."""
    return max(
        (cuda for cuda, first in first_drivers(catalog).items() if major(first) <= major(driver)),
        key=number,
        default=None,
    )


def major_facts(release: Release, catalog: Catalog) -> dict[str, str]:
    """A major that an overlay adds needs no entry: its first release says it all."""
    default = {"driver": release.driver, "nvrtc": release.name, "python": "3.12"}
    return default | dict(catalog.table("cuda")["majors"].get(str(release.major), {}))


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
    release: Release, target: Target, use_compat: bool | None, catalog: Catalog
) -> tuple[Compatibility | None, Compat | None]:
    """How the target's driver runs this release, and the cuda-compat package that goes in the image."""
    driver = target.driver
    if driver is None:
        return None, _compat_package(release, None, catalog) if use_compat else None
    floor = major_facts(release, catalog)["driver"]
    # A bare branch such as 525 stands for a current driver of that branch.
    reaches_floor = number(driver) >= number(floor) if "." in driver else major(driver) >= major(floor)
    if reaches_floor and major(driver) >= major(release.driver):
        return "native", _compat_package(release, None, catalog) if use_compat else None
    if reaches_floor and not use_compat:
        return "minor-version", None
    package = _compat_package(release, str(major(driver)), catalog)
    obstacle = _compat_obstacle(package, target, use_compat, catalog)
    if obstacle is None:
        return "forward", package
    if reaches_floor:
        raise Refusal("forward-compat-unsupported", f"{obstacle} CUDA {release.name} runs on this driver without it.")
    raise Refusal(
        "driver-too-old", f"CUDA {release.name} needs driver {floor} or later, and the target has {driver}. {obstacle}"
    )


def _compat_package(release: Release, branch: str | None, catalog: Catalog) -> Compat | None:
    for name, branches in catalog.table("cuda")["compat"].items():
        if major(name) == release.major and number(name) >= number(release.name) and branch in (None, *branches):
            return Compat(name, tuple(branches))
    if branch is None:
        raise Refusal("forward-compat-unsupported", f"There is no cuda-compat package for CUDA {release.name}.")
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
