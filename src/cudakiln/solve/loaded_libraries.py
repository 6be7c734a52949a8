"""Libraries that a locked wheel loads, and that the image lacks or has in another build."""

from collections.abc import Iterator

from cudakiln.catalog import Catalog
from cudakiln.model.lock import NEVER, Lock, Mend
from cudakiln.model.plan import Plan
from cudakiln.model.requirement import Requirement
from cudakiln.model.versions import major


def missing_libraries(plan: Plan, lock: Lock, catalog: Catalog) -> Iterator[Mend]:
    from_conda = {package.name for package in lock.of("conda")}
    cudnn_majors = {
        str(major(package.version))
        for package in lock.of("conda", "stack")
        if package.name == "cudnn" or package.name.startswith("nvidia-cudnn-cu")
    }
    torch = plan.builds.get("torch")
    for package in lock.of("stack", "extras"):
        entry = catalog.packages.find(package.name)
        if entry is None or package.kind != "pypi":
            continue
        if torch and torch.source == "conda-forge" and package.name in catalog.frameworks["torch"].companions:
            # Once it is named, it comes from the same place as torch.
            yield Mend("pip", package.name, "another package needs it, and it must be built for the image's torch")
        why = f"{package.name} {package.version} loads it"
        if entry.or_conda and plan.base.manager not in entry.system:
            name = Requirement.parse(entry.or_conda, "conda").name
            if name not in from_conda and not any(each.startswith(name) for each in plan.spec.system_packages):
                yield Mend("conda", entry.or_conda, why)
        cudnn = entry.cudnn_of(package.version)
        # Two majors of cuDNN have no file in common, so the frameworks keep their own.
        if cudnn and cudnn not in cudnn_majors and "cudnn" not in from_conda:
            yield Mend("conda", f"cudnn {cudnn}.*", why)


def cpu_twins(plan: Plan, lock: Lock, catalog: Catalog) -> Iterator[Mend]:
    """A package may ask for the CPU's build of what the image has for the GPU, whose files are the same."""
    from_pypi = {each.name for each in lock.of("stack", "extras") if each.kind == "pypi"}
    unasked = from_pypi - {each.key for each in plan.packages.installed} - plan.packages.overridden
    for name in sorted(from_pypi):
        entry = catalog.packages.find(name)
        for twin in sorted(unasked.intersection(entry.cpu if entry and name not in entry.cpu else ())):
            why = f"a package asks for {twin}, which would overwrite the GPU code of {name}"
            yield Mend("overrides", twin + NEVER, why)
