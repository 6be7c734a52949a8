"""Round trips through libaio and cuFile, in the scratch folder or on the user's own file system."""

from __future__ import annotations

import os
import re
import shutil
import tempfile
from pathlib import Path

from ..context import Context
from ..node import read_text
from ..outcome import Failure, Skip
from ..programs import build, fields, run

_SMALL, _LARGE = 2, 256  # megabytes


def _round_trip(program: Path, folder: str, megabytes: int, env: dict[str, str] | None = None) -> str:
    megabytes = max(1, min(megabytes, shutil.disk_usage(folder).free >> 21))  # half of what is free, at most
    # A file with no name leaves nothing behind, even if the check is killed. cuFile needs a name.
    make = tempfile.NamedTemporaryFile if program.name == "gds" else tempfile.TemporaryFile
    with make(dir=folder, prefix=".test_cuda-") as file:
        path = file.name if isinstance(file.name, str) else f"/proc/{os.getpid()}/fd/{file.fileno()}"
        seen = fields(run(program, path, str(megabytes), env=env))
    direct = "O_DIRECT works" if seen["direct"] == "yes" else "O_DIRECT is refused"
    if megabytes <= _SMALL:
        return f"wrote and read back {megabytes} MiB; {direct}"
    return f"{megabytes} MiB in {folder}: write {seen['write']} MiB/s, read {seen['read']} MiB/s; {direct}"


def _build_aio() -> Path:
    return build("cc", "aio.c", "-laio", otherwise="libaio-missing")


def libaio(context: Context) -> str:
    return _round_trip(_build_aio(), ".", _SMALL)


def storage(context: Context) -> str:
    assert context.io_dir
    return "libaio, " + _round_trip(_build_aio(), context.io_dir, _LARGE)


def _build_gds() -> Path:
    return build("c++", "gds.cpp", "-lcufile", "-lcudart", "-ldl", otherwise="cufile-missing")


def cufile(context: Context) -> str:
    library = Path(fields(run(_build_gds()))["library"]).resolve()
    tools = [name for name in ("gdscheck", "gdsio") if (context.cuda_home / "gds/tools" / name).exists()]
    return f"a program links and loads {library.name}; GDS tools: {', '.join(tools) or 'none'}"


def without_fallback(settings: str) -> str:
    """cuFile's settings, which may hold comments, with compatibility mode forbidden."""
    forbidden = '"allow_compat_mode": false'
    if not re.search(r'^[^/\n]*"allow_compat_mode"', settings, re.MULTILINE):
        return f'{{"properties": {{{forbidden}}}}}'
    return re.sub(r'"allow_compat_mode"\s*:\s*true', forbidden, settings)


def gds_round_trip(program: Path, folder: str, megabytes: int) -> str:
    """cuFile falls back in silence, so only a round trip with the fallback forbidden proves GDS."""
    settings = read_text(Path(os.environ.get("CUFILE_ENV_PATH_JSON") or "/etc/cufile.json"))
    if os.environ.get("CUFILE_FORCE_COMPAT_MODE", "").lower() == "true" or re.search(
        r'^\s*"force_compat_mode"\s*:\s*true', settings, re.MULTILINE
    ):
        reason = "the settings force it"
    else:
        strict = Path("cufile-strict.json").resolve()
        strict.write_text(without_fallback(settings))
        env = {**os.environ, "CUFILE_ENV_PATH_JSON": str(strict), "CUFILE_ALLOW_COMPAT_MODE": "false"}
        try:
            detail = _round_trip(program, folder, megabytes, env)
        except Failure as failure:
            if failure.cause == "wrong-result":
                raise
            reason = failure.detail.splitlines()[-1].replace("error: ", "")
        else:
            if detail.endswith("O_DIRECT works"):
                return f"cuFile used real GDS; {detail}"
            reason = "GDS needs O_DIRECT"
    return f"cuFile fell back to copies through host memory ({reason}); {_round_trip(program, folder, megabytes)}"


def cufile_on_gpu(context: Context) -> str:
    try:
        return gds_round_trip(_build_gds(), ".", _SMALL)
    except Failure as failure:
        if "cuFileHandleRegister" in failure.detail:
            raise Skip("cuFile starts, but refuses the scratch folder; name a real one with --io-dir") from None
        raise _explained(failure) from None


def storage_on_gpu(context: Context) -> str:
    assert context.io_dir
    try:
        return gds_round_trip(_build_gds(), context.io_dir, _LARGE)
    except Failure as failure:
        raise _explained(failure) from None


def _explained(failure: Failure) -> Failure:
    if not re.search("cuFile(DriverOpen|HandleRegister):", failure.detail):
        return failure
    log = [line.strip() for line in read_text(Path("cufile.log")).splitlines() if line.strip()][-3:]
    fix = "Bind /run/udev read-only, pass /dev/nvidia-fs* in, and use a file system that takes O_DIRECT."
    return Failure("\n".join([failure.detail, *log]), "gds-fallback", fix)
