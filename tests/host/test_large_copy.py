import errno
import os
import random

import pytest

from cudakiln.host import large_copy

CHUNK = 2**16


def refusing(code):
    def refuse(*_):
        raise OSError(code, os.strerror(code))

    return refuse


@pytest.fixture
def copy(tmp_path, monkeypatch):
    monkeypatch.setattr(large_copy, "_CHUNK", CHUNK)

    def run(data, offset):
        (tmp_path / "source").write_bytes(data)
        (tmp_path / "target").write_bytes(b"older and longer" * CHUNK)
        with (tmp_path / "source").open("rb") as source:
            large_copy.copy_into(source, tmp_path / "target", offset)
        return (tmp_path / "target").read_bytes()

    return run


# A direct write refuses an odd size or offset.
@pytest.mark.parametrize("size", [1, CHUNK, 20 * CHUNK + 4096, 4 * CHUNK + 7, 7 * CHUNK + 7])
@pytest.mark.parametrize("offset", [32768, 5])
@pytest.mark.parametrize("kernel", ["copies", "refuses", "copies nothing", "absent"])
def test_every_way_gives_the_same_bytes(copy, monkeypatch, size, offset, kernel):
    if kernel == "absent":
        monkeypatch.delattr(os, "copy_file_range")
    elif kernel != "copies":
        monkeypatch.setattr(os, "copy_file_range", refusing(errno.EXDEV) if kernel == "refuses" else lambda *_: 0)
    data = random.Random(size).randbytes(size)
    assert copy(data, offset) == bytes(offset) + data


def test_a_full_disk_is_reported(copy, monkeypatch):
    for name in ("copy_file_range", "pwrite"):
        monkeypatch.setattr(os, name, refusing(errno.ENOSPC))
    with pytest.raises(OSError, match="No space"):
        copy(bytes(CHUNK), 0)
