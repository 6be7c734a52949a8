"""The audit of an image's installed files, from their ELF data alone: nothing in the image is run."""

import posixpath
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from cudakiln.diagnose.audit_names import cuda_family, cuda_major_of
from cudakiln.diagnose.audit_needs import Needs, bundled_driver, driver_libraries, stub_findings
from cudakiln.diagnose.loader import Loader
from cudakiln.diagnose.loader_files import MountedFiles
from cudakiln.model.finding import Finding


def audit_tree(
    mounts: Mapping[str, Path], folders: Sequence[str], library_path: Sequence[str], cuda_major: int
) -> list[Finding]:
    """Faults in the libraries under `folders`. `mounts` gives the host folder behind each path of the image."""
    files = MountedFiles(mounts)
    python = next(filter(files.real, (f"{folder}/bin/python" for folder in folders)), None)
    loader = Loader(files, library_path, python)
    drivers = list(driver_libraries(loader))
    paths = [path for folder in folders for path in files.shared_objects(folder)]
    return [
        *(stub_findings(drivers) or map(bundled_driver, drivers[:1])),
        *_foreign_on_load_path(loader, cuda_major),
        *Needs(loader, paths).findings(cuda_major),
    ]


def _foreign_on_load_path(loader: Loader, cuda_major: int) -> Iterator[Finding]:
    for folder in dict.fromkeys(map(posixpath.normpath, (*loader.library_path, *loader.program_rpath()))):
        # The soname decides: the file of CUDA 11.8's CUPTI is libcupti.so.2022.3.0.
        libraries = (loader.open(f"{folder}/{name}") for name in loader.files.names(folder) if cuda_family(name))
        sonames = {library.name for library in libraries if library}
        foreign = sorted(name for name in sonames if cuda_major_of(name) not in (None, cuda_major))
        if foreign:
            yield Finding(
                "library-shadowed",
                f"{folder} is on the load path of a CUDA {cuda_major} image, and holds {', '.join(foreign)}.",
                f"Replace the package that brings {foreign[0]} with its CUDA {cuda_major} build.",
            )
