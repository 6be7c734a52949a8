"""Faults in what a set of libraries needs: the part that the audit and `doctor` share."""

import contextlib
import posixpath
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from cudakiln.diagnose.binaries import names
from cudakiln.diagnose.binaries.elf import UNREADABLE
from cudakiln.diagnose.binaries.loader import Library, Loader, Need, Process
from cudakiln.diagnose.binaries.loader_files import SHARED_OBJECT
from cudakiln.diagnose.diagnosis import Diagnosis
from cudakiln.model.finding import Finding

# torch opens this before its other libraries, so whatever it pulls in is there for them.
_TORCH_FIRST = "/torch/lib/libtorch_global_deps.so"


class Needs:
    """Loads each binary in a process of its own, and keeps every need that came up.

    `cuda_major` is the image's. Without it, any major is welcome whose libraries are there.
    """

    def __init__(self, loader: Loader, paths: Iterable[str], cuda_major: int | None = None) -> None:
        self._loader = loader
        self._cuda_major = cuda_major
        opened = (self._open(path) for path in dict.fromkeys(paths) if not names.is_passed_over(path))
        found = [library for library in opened if library]
        self._copies: dict[str, list[Library]] = {}
        for library in found:
            if names.cuda_family(library.name):
                self._copies.setdefault(library.name, []).append(library)
        builds = Counter(names.untagged(library.path) for library in found)
        # A package that ships a build for each CUDA or torch release chooses among them at run time.
        self._choices = {
            library.real: library
            for library in found
            if builds[names.untagged(library.path)] > 1 and not _is_foundation(library.path)
        }
        self.libraries = [library for library in found if library.real not in self._choices]
        self._needs: dict[tuple[str, str, str | None], Need] = {}
        self._loaded: Process = {}
        self._load_all()
        self._majors = {cuda_major} if cuda_major else self._majors_present()
        self._suited = {
            names.untagged(names.package_of(library.real)) for library in found if self._suits_the_image(library)
        }

    def diagnosis(self, newest_major: int | None = None) -> Diagnosis:
        """One finding for each library at fault, however many files it affects.

        `newest_major` is the newest CUDA major that the target's driver runs.
        """
        faults: dict[tuple[str, str], Finding] = {}
        notes: dict[tuple[str, str], str] = {}
        for need in (*self._needs.values(), *self._needs_of_unsuited_choices()):
            provider = need.provider or self._preloaded(need)
            with contextlib.suppress(*UNREADABLE):
                verdict = self._judge(need, provider, newest_major or self._cuda_major)
                if isinstance(verdict, Finding):
                    culprit = provider.real if provider else need.name
                    if verdict.cause == "toolkit-framework-mismatch":
                        culprit = names.package_of(need.needer.real)
                    faults.setdefault((verdict.cause, culprit), verdict)
                elif verdict:
                    lacking = "" if provider else need.name
                    notes.setdefault((names.package_of(need.needer.real), lacking), verdict)
        return Diagnosis(list(faults.values()), list(dict.fromkeys(notes.values())))

    def provider(self, name: str) -> Library | None:
        """What the first library to ask for this name got."""
        return self._loaded.get(name)

    def _open(self, path: str) -> Library | None:
        """A program is not loaded by Python, so Python's RPATH does not serve it."""
        return self._loader.open(path, inherited=None if SHARED_OBJECT.search(path) else ())

    def _load_all(self) -> None:
        empty, with_torch = self._loader.start(), self._loader.start()
        for library in self.libraries:
            if library.path.endswith(_TORCH_FIRST):
                self._load(library, with_torch)
                break
        for library in self.libraries:
            if library.name not in self._copies:
                uses_torch = any(map(names.is_torch_library, library.elf.needed)) or "/torch/lib/" in library.path
                self._load(library, dict(with_torch if uses_torch else empty))
        # The rest are opened with dlopen. A copy that nobody gets, because another comes first, does no harm.
        linked = set(self._loaded)
        for name, copies in self._copies.items():
            for library in copies if name not in linked else ():
                self._load(library, dict(empty))

    def _load(self, library: Library, process: Process) -> None:
        for need in self._loader.load(library, process):
            self._needs.setdefault((need.needer.real, need.name, need.provider.real if need.provider else None), need)
            if need.provider:
                self._loaded.setdefault(need.name, need.provider)

    def _majors_present(self) -> set[int]:
        return set(filter(None, map(names.cuda_major_of, (*self._copies, *self._loaded))))

    def _suits_the_image(self, library: Library) -> bool:
        majors = set(filter(None, map(names.cuda_major_of, library.elf.needed)))
        # A build that links CUDA statically shows its major in no name, so it may be the right one.
        return majors <= self._majors and (bool(majors) or library.real in self._choices)

    def _needs_of_unsuited_choices(self) -> Iterator[Need]:
        for library in self._choices.values() if self._majors else ():
            if names.untagged(names.package_of(library.real)) not in self._suited:
                for name in filter(names.cuda_major_of, library.elf.needed):
                    yield Need(library, name, self._loader.find(name, library))

    def _preloaded(self, need: Need) -> Library | None:
        """Python packages open the libraries of other wheels by path, or import a framework that has them, first."""
        if not names.cuda_family(need.name):
            return None
        wheels = (copy for copy in self._copies.get(need.name, ()) if names.in_wheel(copy.path))
        return next(wheels, None) or self._loaded.get(need.name)

    def _judge(self, need: Need, provider: Library | None, newest_major: int | None) -> Finding | str | None:
        """A fault, a note or nothing."""
        needer, name = need.needer, need.name
        if names.is_runtime(name):
            finding = _old_runtime(need, provider) if provider else None
            return finding.evidence if finding and not _must_load(needer) else finding
        if name.startswith("libaio.so") and not provider and names.is_framework(needer.real):
            fix = "Install libaio. Where it is named libaio.so.1t64, add a link to it named libaio.so.1."
            return Finding("libaio-missing", f"{needer.real} needs {name}, which the loader does not find.", fix)
        if not names.cuda_family(name):
            return None
        built_for = names.cuda_major_of(name)
        if built_for and self._majors and built_for not in self._majors:
            return self._other_major(need, built_for, provider, newest_major)
        if provider:
            return self._lacking(need, provider)
        if _is_optional(need):
            return f"The loader does not find {name}, so {needer.real} won't load. It is taken to be optional."
        return self._missing(need)

    def _other_major(
        self, need: Need, built_for: int, provider: Library | None, newest_major: int | None
    ) -> Finding | str | None:
        path, package = need.needer.real, names.package_of(need.needer.real)
        if not _is_foundation(path) and names.untagged(package) in self._suited:
            return None
        if names.is_only_tried(path):
            return f"{path} is for CUDA {built_for} and won't load, so its package goes without those kernels."
        if not self._cuda_major:
            return self._missing(need)
        if provider and newest_major and built_for <= newest_major and not names.is_framework(path):
            note = f"{package} uses CUDA {built_for} libraries of its own. Keep it out of one process with the others."
            return None if names.is_nvidias(path) else note
        return Finding(
            "toolkit-framework-mismatch",
            f"{path} needs {need.name}, of CUDA {built_for}, but the image has CUDA {self._cuda_major}.",
            f"Use a CUDA {self._cuda_major} build of that package, or build the image for CUDA {built_for}.",
        )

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


def _is_foundation(path: str) -> bool:
    """Whether it is a framework's or one of the CUDA libraries themselves, of which nothing is optional."""
    return names.is_framework(path) or bool(names.cuda_family(posixpath.basename(path)))


def _is_optional(need: Need) -> bool:
    """A module that wraps one library, and bears its name, is imported on request."""
    path = need.needer.real
    if names.is_only_tried(path):
        return True
    wraps_it = posixpath.basename(path).partition(".")[0].lstrip("_") == str(names.cuda_family(need.name)).lower()
    return not _is_foundation(path) and (not names.is_core(need.name) or (wraps_it and names.in_wheel(path)))


def _must_load(library: Library) -> bool:
    """Wheels and users' folders also hold programs and libraries for other systems, which nothing runs."""
    path = library.real
    is_module = names.in_wheel(path) and (".cpython-" in path or ".abi3." in path)
    is_stacks = path.startswith("/stack/") and SHARED_OBJECT.search(path)
    return bool(is_module or is_stacks or _is_foundation(path) or any(map(names.cuda_family, library.elf.needed)))


def _absent_versions(need: Need, provider: Library) -> list[str]:
    wanted = need.needer.elf.versions_from(need.name)
    # The loader only warns about a library that has no versions at all.
    return [name for name in wanted if provider.elf.has_versions and name not in provider.elf.versions]


def _lacks(need: Need, provider: Library) -> list[str]:
    if versions := _absent_versions(need, provider):
        return [f"version {name}" for name in versions]
    symbols = need.needer.elf.imports(need.name)
    if not symbols and (prefix := names.UNVERSIONED.get(names.cuda_family(need.name) or "")):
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
        return library.elf.is_stub_driver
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
