"""The toolkit and the compiler: what a framework would find, and whether the real compile and link work."""

import posixpath
import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from cudakiln.diagnose.doctor.probe import Subject
from cudakiln.model.finding import Finding
from cudakiln.model.versions import major

SYSTEM_TOOLKIT = "/usr/local/cuda"
LIBDEVICE = "nvvm/libdevice/libdevice.10.bc"

# Packages that run nvcc on first use.
_COMPILE_ON_USE = ("deepspeed", "flashinfer-python", "gsplat", "nvdiffrast", "pycuda")
_NO_SCRATCH = 99
# Runs "$@" in a folder that is then removed, beside a source file that holds $1.
_IN_SCRATCH = f"""
folder=$(mktemp -d) && cd "$folder" || exit {_NO_SCRATCH}
trap 'cd /; rm -rf "$folder"' EXIT
printf '%s\\n' "$1" >probe.c
shift
LC_ALL=C TMPDIR=$folder "$@" 2>&1
"""
_PLAIN = "int probe;"
_USES_AIO = "#include <libaio.h>\nint main(void) { return io_submit(0, 0, 0); }"
_USES_CUFILE = "void cuFileDriverOpen(void);\nint main(void) { cuFileDriverOpen(); return 0; }"
_COMPLAINT = re.compile(r"cannot find|undefined reference|error|unable to find")


@dataclass(frozen=True)
class Toolkit:
    home: str
    # How it was chosen: a variable's name, PATH, or "default".
    source: str
    release: str | None


def find_toolkit(subject: Subject) -> Toolkit | None:
    """The one that torch's extension builder takes, and so DeepSpeed."""
    places = [(subject.variables[name], name) for name in ("CUDA_HOME", "CUDA_PATH") if subject.variables[name]]
    if nvcc := subject.programs["nvcc"]:
        places.append((posixpath.dirname(posixpath.dirname(nvcc)), "PATH"))
    if not places and not subject.first(SYSTEM_TOOLKIT):
        return None
    home, source = places[0] if places else (SYSTEM_TOOLKIT, "default")
    home = home.rstrip("/")
    release = re.search(r"release (\d+\.\d+)", subject.run([f"{home}/bin/nvcc", "-V"]).stdout)
    return Toolkit(home, source, release and release[1])


def toolkit_findings(subject: Subject) -> Iterator[Finding]:
    toolkit = find_toolkit(subject)
    ours = bool(subject.manifest)
    deepspeed = "deepspeed" in subject.python.frameworks
    compiler = _compiler(subject) if toolkit or deepspeed else None
    yield from _toolkit(subject, toolkit, compiler, ours)
    if deepspeed or ours:
        yield from _libaio(subject, compiler)


def _toolkit(subject: Subject, toolkit: Toolkit | None, compiler: list[str] | None, ours: bool) -> Iterator[Finding]:
    python = subject.python
    deepspeed = "deepspeed" in python.frameworks
    cpu_torch = "torch" in python.frameworks and not python.torch_cuda
    compiles = not cpu_torch and any(name in (*python.packages, *python.imports) for name in _COMPILE_ON_USE)
    if not toolkit or not toolkit.release:
        if compiles or (toolkit and toolkit.source.startswith("CUDA_")):
            yield _no_nvcc(subject, toolkit)
        else:
            subject.notes.append("Toolkit: none, and nothing here compiles CUDA code on first use.")
        return
    subject.notes.append(f"Toolkit: CUDA {toolkit.release} in {toolkit.home or '/'} (from {toolkit.source}).")
    own = subject.is_image or toolkit.home == python.prefix
    if not (compiles or own or toolkit.source.startswith("CUDA_")):
        # It is only what the machine happens to have, and nothing in the environment runs it.
        if python.torch_cuda and major(python.torch_cuda) != major(toolkit.release):
            subject.notes.append(f"It can't build extensions for this torch, which has CUDA {python.torch_cuda}.")
        return
    if python.torch_cuda and major(python.torch_cuda) != major(toolkit.release):
        yield Finding(
            "toolkit-framework-mismatch",
            f"{toolkit.home}/bin/nvcc is CUDA {toolkit.release}, but torch was built with CUDA {python.torch_cuda}.",
            f"Set CUDA_HOME to a CUDA {python.torch_cuda} toolkit, or install a torch built for CUDA "
            f"{major(toolkit.release)}.",
        )
    if not compiler:
        return
    yield from _nvcc_works(subject, toolkit)
    # Before 0.15 DeepSpeed's ops did not link the driver.
    links_driver = compiles and deepspeed and not re.match(r"0\.(\d|1[0-4])\.", python.packages.get("deepspeed", ""))
    yield from _links_libcuda(subject, toolkit, compiler, without_stubs=links_driver or ours)
    if links_driver:
        yield from _links_cufile(subject, toolkit)


def _no_nvcc(subject: Subject, toolkit: Toolkit | None) -> Finding:
    wanted = f"a CUDA {subject.python.torch_cuda} toolkit" if subject.python.torch_cuda else "a toolkit"
    fix = f"Install {wanted} that has nvcc (conda-forge's cuda-nvcc), and set CUDA_HOME to the folder above its bin."
    if not toolkit:
        evidence = f"CUDA_HOME is not set, nvcc is not on PATH, and there is no {SYSTEM_TOOLKIT}."
        return Finding("cuda-home-invalid", evidence, fix)
    nvcc = f"{toolkit.home}/bin/nvcc"
    problem = f"{nvcc} does not run" if subject.first(nvcc) else f"there is no {nvcc}"
    start = f"{toolkit.source} is" if toolkit.source.startswith("CUDA_") else "CUDA_HOME is not set, so the toolkit is"
    other = subject.programs["nvcc"]
    if other and other != nvcc and (release := re.search(r"release (\d+)\.", subject.run([other, "-V"]).stdout)):
        torch_cuda = subject.python.torch_cuda
        if not torch_cuda or major(torch_cuda) == int(release[1]):
            fix = f"Set CUDA_HOME={posixpath.dirname(posixpath.dirname(other))}, which has the nvcc that is on PATH."
    return Finding("cuda-home-invalid", f"{start} {toolkit.home}, and {problem}.", fix)


def _compiler(subject: Subject) -> list[str] | None:
    """The command that would link an extension, if it can link anything at all."""
    chosen = subject.variables["CXX"] or next(filter(None, map(subject.programs.get, ("c++", "cc", "gcc"))), "")
    command = _words(chosen)
    failure = _failure(subject, _PLAIN, [*command, "-shared", "probe.c"]) if command else "there is no compiler"
    if failure:
        subject.notes.append(f"Not checked: compiling and linking, as {failure}")
    return None if failure else command


def _nvcc_works(subject: Subject, toolkit: Toolkit) -> Iterator[Finding]:
    nvcc = [f"{toolkit.home}/bin/nvcc", "-x", "cu", "probe.c"]
    if chosen := _words(subject.variables["CC"]):
        nvcc += ["-ccbin", chosen[-1] if chosen[0].endswith("cache") else chosen[0]]
    failure = _failure(subject, _PLAIN, [*nvcc, "-E", "-o", "probe.ii"])
    if failure and (refusal := re.search(r"unsupported (GNU|clang) version[^.!]*[.!][^.!]*", failure)):
        yield Finding(
            "host-compiler-unsupported",
            f"nvcc {toolkit.release} refuses the host compiler: {refusal[0]}.",
            "Install a GCC that it accepts, and name that in CC, CXX and NVCC_CCBIN.",
        )
    elif failure:
        subject.notes.append(f"nvcc can't preprocess an empty file: {failure}")
    # Distributions move libdevice, and nvcc knows where to.
    steps = _in_scratch(subject, _PLAIN, [*nvcc, "-c", "--dryrun"])[1]
    named = re.search(r"NVVMIR_LIBRARY_DIR=(.+)", steps)
    libdevice = f"{named[1].strip()}/libdevice.10.bc" if named else f"{toolkit.home}/{LIBDEVICE}"
    if not subject.first(libdevice):
        yield Finding(
            "libdevice-missing",
            f"nvcc and XLA need {posixpath.normpath(libdevice)}, which is not there.",
            f"Install the NVVM part of CUDA {toolkit.release} (conda-forge's cuda-nvvm).",
        )


def _links_libcuda(subject: Subject, toolkit: Toolkit, compiler: list[str], without_stubs: bool) -> Iterator[Finding]:
    """nvcc adds the folder of stubs by itself. DeepSpeed links with the C++ compiler, and does not."""
    home = toolkit.home
    folders = ("lib64", "lib", "targets/x86_64-linux/lib", "targets/sbsa-linux/lib", "lib/x86_64-linux-gnu")
    stub = subject.first(*(f"{home}/{folder}/stubs/libcuda.so" for folder in folders))
    if stub and not without_stubs:
        return
    flags = [f"-L{home}", f"-L{home}/lib64", "-lcuda"]
    if failure := _failure(subject, _PLAIN, [*compiler, "-shared", "probe.c", *flags]):
        fix = "Install the toolkit's libcuda stub (cuda-driver-dev), and add its folder to LIBRARY_PATH"
        if stub:
            fix = f"Add {posixpath.dirname(stub)} to LIBRARY_PATH"
        evidence = f"`{shlex.join([*compiler, '-shared', *flags])}` fails: {failure}"
        yield Finding("libcuda-link-missing", evidence, f"{fix}; on LD_LIBRARY_PATH it would hide the driver.")


def _links_cufile(subject: Subject, toolkit: Toolkit) -> Iterator[Finding]:
    """DeepSpeed tries cuFile with Python's own compiler command, which under conda brings another linker."""
    compiler = _words(subject.variables["CC"] or subject.python.compiler)
    if not subject.first(f"{toolkit.home}/lib64/libcufile.so"):
        subject.notes.append(f"DeepSpeed can't build its gds op: there is no {toolkit.home}/lib64/libcufile.so.")
    elif not compiler or _failure(subject, _PLAIN, [*compiler, "-shared", "probe.c"]):
        subject.notes.append(f"Not checked: linking cuFile, as Python's compiler, {shlex.join(compiler)}, fails.")
    else:
        flags = [f"-L{toolkit.home}/lib64", "-lcufile", *_words(subject.variables["LDFLAGS"])]
        if failure := _failure(subject, _USES_CUFILE, [*compiler, "probe.c", *flags]):
            yield Finding(
                "cufile-link-probe-fails",
                f"libcufile is there, but `{shlex.join([*compiler, *flags])}` fails: {failure}",
                "Set CC=gcc, to use the system's linker, and add `-ldl -lrt -lpthread` to LDFLAGS.",
            )


def _libaio(subject: Subject, compiler: list[str] | None) -> Iterator[Finding]:
    fix = "Install libaio-dev (apt), libaio-devel (dnf) or, without root, conda-forge's libaio."
    if not compiler:
        if not subject.look(lambda: any(map(subject.loader.find, ("libaio.so.1", "libaio.so.1t64")))):
            yield Finding("libaio-missing", "The loader finds no libaio.so.1, which DeepSpeed's async_io needs.", fix)
        return
    compile_flags, link_flags = (_words(subject.variables[name]) for name in ("CFLAGS", "LDFLAGS"))
    if failure := _failure(subject, _USES_AIO, [*compiler, *compile_flags, "probe.c", *link_flags, "-laio"]):
        prefix = subject.python.prefix
        if prefix and subject.first(f"{prefix}/include/libaio.h"):
            fix = f"The environment has libaio: add {prefix}/include to CPATH, and {prefix}/lib to LIBRARY_PATH."
        yield Finding("libaio-missing", f"A call to io_submit, as in DeepSpeed's async_io, won't build: {failure}", fix)


def _in_scratch(subject: Subject, source: str, command: Sequence[str]) -> tuple[int, str]:
    result = subject.run(["/bin/sh", "-c", _IN_SCRATCH, "sh", source, *command])
    return (
        result.code,
        "no temporary folder can be made" if result.code == _NO_SCRATCH else result.stdout + result.stderr,
    )


def _failure(subject: Subject, source: str, command: Sequence[str]) -> str | None:
    """The line in which a command says why it failed, or None if it did not."""
    code, output = _in_scratch(subject, source, command)
    lines = output.strip().splitlines() or [f"{command[0]} exited with status {code}"]
    return next(filter(_COMPLAINT.search, lines), lines[-1]).strip()[:500] if code else None


def _words(text: str) -> list[str]:
    try:
        return shlex.split(text)
    except ValueError:
        return text.split()
