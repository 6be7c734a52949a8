import itertools
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from tiny_libraries import cublas, library, write

from cudakiln.diagnose.binaries.elf import UNREADABLE, Elf
from cudakiln.diagnose.binaries.loader import Loader
from cudakiln.diagnose.binaries.loader_files import MountedFiles
from cudakiln.diagnose.doctor.probe_files import ShellFiles
from cudakiln.host.process import Result, capture
from cudakiln.model.errors import KilnError

pytestmark = pytest.mark.slow

HOST = {"/": Path("/")}


def modelled(path, library_path=(), mounts=HOST):
    loader = Loader(MountedFiles(mounts), library_path)
    needs = loader.load(loader.open(str(path)), loader.start())
    return {need.name: need.provider and need.provider.real for need in needs if not need.name.startswith("ld-")}


def real(path, library_path):
    env = {"PATH": os.environ["PATH"], "LD_LIBRARY_PATH": ":".join(library_path)}
    rows = re.findall(r"(\S+) => (/\S+)?", capture(["ldd", path], env=env).stdout)
    return {name: os.path.realpath(found) if found else None for name, found in rows}


@pytest.mark.parametrize(("top", "middle"), list(itertools.product([None, "rpath", "runpath"], repeat=2)))
def test_the_model_picks_the_files_that_the_real_loader_picks(tmp_path, top, middle):
    leaf = library(tmp_path / "libleaf.so.1")
    trunk = library(tmp_path / "libmiddle.so.1", needs=[leaf], **({middle: "${ORIGIN}/../b"} if middle else {}))
    root = library(tmp_path / "top" / "libtop.so", needs=[trunk], **({top: "$ORIGIN/../a"} if top else {}))
    for name in "abc":
        (tmp_path / name).mkdir()
        (tmp_path / name / trunk.name).symlink_to(trunk)
    for present in itertools.product([False, True], repeat=3):
        for name, there in zip("abc", present, strict=True):
            (tmp_path / name / leaf.name).unlink(missing_ok=True)
            if there:
                shutil.copy(leaf, tmp_path / name)
        for library_path in ([], [str(tmp_path / "c")]):
            assert modelled(root, library_path) == real(root, library_path)


@pytest.mark.parametrize("layout", ["new", "compat"])
def test_the_cache_of_the_root_comes_before_its_default_folders(tmp_path, layout):
    leaf = library(tmp_path / "opt/odd/libleaf.so.1")
    library(tmp_path / "usr/lib/libtop.so", needs=[leaf])
    write(tmp_path / "etc/ld.so.conf", "/opt/odd\n")
    assert modelled("/usr/lib/libtop.so", mounts={"/": tmp_path})[leaf.name] is None
    shutil.copy(leaf, tmp_path / "usr/lib")
    assert modelled("/usr/lib/libtop.so", mounts={"/": tmp_path})[leaf.name] == "/usr/lib/libleaf.so.1"
    subprocess.run(["/sbin/ldconfig", "-r", tmp_path, "-c", layout], check=True, capture_output=True)
    assert modelled("/usr/lib/libtop.so", mounts={"/": tmp_path})[leaf.name] == "/opt/odd/libleaf.so.1"


def test_a_library_for_another_processor_is_passed_over(tmp_path):
    leaf = library(tmp_path / "right/libleaf.so.1")
    data = bytearray(leaf.read_bytes())
    data[18] = 21
    write(tmp_path / "wrong" / leaf.name).write_bytes(data)
    root = library(tmp_path / "libtop.so", needs=[leaf])
    folders = [str(tmp_path / "wrong"), str(tmp_path / "right")]
    assert modelled(root, folders)[leaf.name] == real(root, folders)[leaf.name] == str(leaf)


def test_links_stay_inside_the_root_and_cross_its_mounts(tmp_path):
    write(tmp_path / "stack/lib/file")
    (tmp_path / "base").mkdir()
    for name, target in {"cuda": "/stack/lib", "out": "../../../etc/passwd", "loop": "loop", "up": "cuda/.."}.items():
        (tmp_path / "base" / name).symlink_to(target)
    files = MountedFiles({"/": tmp_path / "base", "/stack": tmp_path / "stack"})
    assert files.real("/cuda/file") == files.real("/up/lib//./file") == "/stack/lib/file"
    assert [files.real(path) for path in ("/out", "/loop", "/cuda/gone", "cuda")] == [None] * 4


@pytest.mark.parametrize("style", ["gnu", "sysv"])
def test_symbols_are_read_with_either_hash_table(tmp_path, style):
    flags = [f"-Wl,--hash-style={style}"]
    functions = [f"function{index}" for index in range(40)]
    leaf = library(tmp_path / "libleaf.so.1", functions, flags=flags)
    hidden = [*flags, "-fvisibility=hidden"]
    top = library(tmp_path / "libtop.so", calls=[*functions[:3], "loose"], needs=[leaf], flags=hidden)
    loader = Loader(MountedFiles(HOST), [])
    assert set(functions) <= set(loader.open(str(leaf)).elf.exports)
    assert sorted(loader.open(str(top)).elf.imports(leaf.name)) == functions[:3]
    assert loader.open(str(top)).elf.imports(None) == ["loose"]


@pytest.fixture(scope="module")
def sample(tmp_path_factory):
    return cublas(tmp_path_factory.mktemp("sample"), 12).read_bytes()


@given(st.lists(st.tuples(st.integers(0, 1500), st.integers(0, 255)), max_size=12), st.integers(0, 30000))
def test_a_corrupt_file_is_read_or_is_unreadable(sample, changes, length):
    data = bytearray(sample)
    for offset, value in changes:
        data[offset] = value
    try:
        elf = Elf(lambda offset, size: bytes(data[:length][offset : offset + size]))
        names = [*elf.needed, *elf.versions, *elf.exports, *elf.imports("libcublasLt.so.12")]
    except UNREADABLE:
        names = []
    assert all(isinstance(name, str) for name in names)


def test_a_shell_shows_the_same_libraries_in_a_few_runs(tmp_path):
    folder = tmp_path / "a folder; $(with) 'marks'"
    root = cublas(folder, 12)
    runs = []
    files = ShellFiles(lambda argv: runs.append(argv) or capture(argv))
    loader = Loader(files, [])

    def work():
        top = loader.open(str(root))
        return top and {need.name: need.provider and need.provider.real for need in loader.load(top, {})}

    assert modelled(root).items() <= files.settle(work).items()
    assert files.settle(lambda: files.names(str(folder))) == ["libcublas.so.12", "libcublasLt.so.12"]
    assert len(runs) < 30


def test_a_container_that_does_not_start_is_an_error_not_an_empty_image():
    files = ShellFiles(lambda argv: Result(255, "", "FATAL: no /bin/sh"))
    with pytest.raises(KilnError, match="no /bin/sh"):
        files.settle(lambda: files.real("/usr"))
