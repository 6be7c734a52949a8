"""Faults in what a set of libraries needs: the part that the audit and `doctor` share."""

import contextlib
import posixpath
from collections.abc import Iterable, Iterator, Sequence

from cudakiln.diagnose import audit_names as names
from cudakiln.diagnose.elf import UNREADABLE
from cudakiln.diagnose.loader import Library, Loader, Need, Process
from cudakiln.model.finding import Finding

# torch opens this before its other libraries, so whatever it pulls in is there for them.
_TORCH_FIRST = "/torch/lib/libtorch_global_deps.so"
# These have no symbol versions, so a symbol is known as theirs by how it starts.
_UNVERSIONED = {"nccl": "nccl", "cusparseLt": "cusparseLt", "cufile": "cuFile"}
# The instruction that sets the result to 34, CUDA_ERROR_STUB_LIBRARY.
_RETURNS_34 = {"EM_X86_64": bytes.fromhex("b822000000"), "EM_AARCH64": bytes.fromhex("40048052")}


class Needs:
    """Loads each library in a process of its own, and keeps every need that came up."""

    def __init__(self, loader: Loader, paths: Iterable[str]) -> None:
        self._loader = loader
        libraries = list(filter(None, map(loader.open, names.essential(paths))))
        self._copies: dict[str, list[Library]] = {}
        for library in libraries:
            if names.cuda_family(library.name):
                self._copies.setdefault(library.name, []).append(library)
        self._needs: dict[tuple[str, str, str | None], Need] = {}
        self._loaded: Process = {}
        empty, with_torch = loader.start(), loader.start()
        for library in libraries:
            if library.path.endswith(_TORCH_FIRST):
                self._load(library, with_torch)
                break
        for library in libraries:
            if library.name not in self._copies:
                uses_torch = any(name.startswith(("libtorch", "libc10")) for name in library.elf.needed)
                self._load(library, dict(with_torch if uses_torch or "/torch/lib/" in library.path else empty))
        # The rest are opened with dlopen. A copy that nobody gets, because another comes first, does no harm.
        linked = set(self._loaded)
        for name, copies in self._copies.items():
            for library in copies if name not in linked else ():
                self._load(library, dict(empty))

    def findings(self, cuda_major: int | None = None) -> list[Finding]:
        """One finding for each library at fault, however many files it affects."""
        faults: dict[tuple[str, str], Finding] = {}
        for need in self._needs.values():
            provider = need.provider or self._preloaded(need)
            with contextlib.suppress(*UNREADABLE):
                if finding := self._fault(need, provider, cuda_major):
                    culprit = provider.real if provider else need.name
                    if finding.cause == "toolkit-framework-mismatch":
                        culprit = names.package_of(need.needer.real)
                    faults.setdefault((finding.cause, culprit), finding)
        return list(faults.values())

    def provider(self, name: str) -> Library | None:
        """What the first library to ask for this name got."""
        return self._loaded.get(name)

    def _load(self, library: Library, process: Process) -> None:
        for need in self._loader.load(library, process):
            self._needs.setdefault((need.needer.real, need.name, need.provider.real if need.provider else None), need)
            if need.provider:
                self._loaded.setdefault(need.name, need.provider)

    def _preloaded(self, need: Need) -> Library | None:
        """Python packages open the libraries of other wheels by path, or import a framework that has them, first."""
        if not names.cuda_family(need.name):
            return None
        wheels = (copy for copy in self._copies.get(need.name, ()) if names.in_wheel(copy.path))
        return next(wheels, None) or self._loaded.get(need.name)

    def _fault(self, need: Need, provider: Library | None, cuda_major: int | None) -> Finding | None:
        needer, name = need.needer, need.name
        if names.is_runtime(name):
            return _old_runtime(need, provider) if provider else None
        if name.startswith("libaio.so") and not provider and names.is_framework(needer.real):
            fix = "Install libaio. Where it is named libaio.so.1t64, add a link to it named libaio.so.1."
            return Finding("libaio-missing", f"{needer.real} needs {name}, which the loader does not find.", fix)
        if not names.cuda_family(name):
            return None
        if names.is_core(name) or names.is_framework(needer.real):
            built_for = names.cuda_major_of(name)
            if cuda_major and built_for not in (None, cuda_major):
                return Finding(
                    "toolkit-framework-mismatch",
                    f"{needer.real} needs {name}, of CUDA {built_for}, but the image has CUDA {cuda_major}.",
                    f"Use a CUDA {cuda_major} build of that package, or build the image for CUDA {built_for}.",
                )
            if not provider:
                return self._missing(need)
        return self._lacking(need, provider) if provider else None

    def _missing(self, need: Need) -> Finding:
        family = names.cuda_family(need.name)
        evidence = f"{need.needer.real} needs {need.name}, which the loader does not find."
        fix = f"Install the package that has {need.name}."
        if copies := self._copies.get(need.name):
            fix = f"Add {posixpath.dirname(copies[0].path)}, which has it, to LD_LIBRARY_PATH."
        elif others := [name for name in self._copies if names.cuda_family(name) == family]:
            evidence += f" There is only {' and '.join(others)}."
        return Finding("cufile-missing" if family == "cufile" else "cuda-library-missing", evidence, fix)

    def _lacking(self, need: Need, provider: Library) -> Finding | None:
        if not (lacks := _lacks(need, provider)):
            return None
        route = f" (found through {provider.found_by})" if provider.found_by else ""
        more = f" and {len(lacks) - 1} more" if len(lacks) > 1 else ""
        evidence = f"{need.needer.real} needs {lacks[0]}{more}, which {provider.real}{route} lacks."
        better = [copy for copy in self._copies.get(need.name, ()) if not _lacks(need, copy)]
        if not better:
            fix = f"Install the release of {need.name} that {posixpath.basename(need.needer.real)} was built with."
            return Finding("library-shadowed", evidence, fix)
        wrong, right = posixpath.dirname(provider.path), posixpath.dirname(better[0].path)
        fix = {
            "LD_LIBRARY_PATH": f"Take {wrong} out of LD_LIBRARY_PATH, or put {right} before it.",
            "LD_PRELOAD": f"Take {provider.path} out of LD_PRELOAD.",
            "RPATH": f"Remove the package that put {need.name} in {wrong}, or set LD_PRELOAD={better[0].path}.",
        }.get(provider.found_by, f"Put {right} first in LD_LIBRARY_PATH.")
        return Finding("library-shadowed", f"{evidence} That hides {better[0].real}, which would do.", fix)


def _absent_versions(need: Need, provider: Library) -> list[str]:
    wanted = [version.name for version in need.needer.elf.version_needs if version.library == need.name]
    # The loader only warns about a library that has no versions at all.
    return [name for name in wanted if provider.elf.versions and name not in provider.elf.versions]


def _lacks(need: Need, provider: Library) -> list[str]:
    if versions := _absent_versions(need, provider):
        return [f"version {name}" for name in versions]
    symbols = need.needer.elf.imports(need.name)
    if not symbols and (prefix := _UNVERSIONED.get(names.cuda_family(need.name) or "")):
        symbols = [name for name in need.needer.elf.imports(None) if name.startswith(prefix)]
    return sorted(name for name in symbols if name not in provider.elf.exports)


def _old_runtime(need: Need, provider: Library) -> Finding | None:
    if not (versions := _absent_versions(need, provider)):
        return None
    newest = max(versions, key=lambda name: [part.zfill(4) for part in name.split(".")])
    fix = "Use a base with a newer glibc, or a build of that package for an older one."
    if need.name.startswith(("libstdc++", "libgcc_s")):
        fix = f"Install a newer {need.name} (conda-forge's libstdcxx), and put its folder first in LD_LIBRARY_PATH."
    evidence = f"{need.needer.real} needs {newest}, which {provider.real} (found through {provider.found_by}) lacks."
    return Finding("glibc-too-old", evidence, fix)


def driver_libraries(loader: Loader) -> Iterator[Library]:
    """What a program gets when it asks for the driver. Some ask by the name without a number."""
    return filter(None, map(loader.find, ("libcuda.so.1", "libcuda.so")))


def is_stub(library: Library) -> bool:
    if any(posixpath.basename(posixpath.dirname(path)) == "stubs" for path in (library.path, library.real)):
        return True
    with contextlib.suppress(*UNREADABLE):
        return _RETURNS_34[library.elf.machine] in library.elf.code("cuInit", 32)
    return False


def stub_findings(libraries: Sequence[Library]) -> list[Finding]:
    for stub in filter(is_stub, libraries):
        folder = posixpath.dirname(stub.path)
        fix = f"Remove {stub.path}."
        if stub.found_by == "LD_LIBRARY_PATH" and posixpath.basename(folder) == "stubs":
            fix = f"Take {folder} out of LD_LIBRARY_PATH."
        elif stub.found_by == "ld.so.cache" and posixpath.basename(folder) == "stubs":
            fix = f"Take {folder} out of /etc/ld.so.conf.d and run ldconfig."
        evidence = f"{stub.path}, found through {stub.found_by}, is the toolkit's stub and would load as the driver."
        return [Finding("stub-libcuda-at-runtime", evidence, f"{fix} The stub belongs on LIBRARY_PATH alone.")]
    return []


def bundled_driver(library: Library) -> Finding:
    return Finding(
        "driver-library-mismatch",
        f"The image has a driver library of its own, {library.real}, found through {library.found_by}.",
        "Remove the driver's packages from the image: libcuda must be the host's, which --nv or --gpus brings.",
    )
