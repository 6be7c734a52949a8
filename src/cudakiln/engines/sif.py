"""The SIF container format: a header and a table of objects, one of which is the squashfs.

`apptainer sif add` would copy the gigabytes once more. Instead the squashfs is made at its final offset, and the few
kilobytes around it are written here. The layout is that of https://github.com/apptainer/sif, pkg/sif.
"""

import json
import os
import struct
import uuid
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from cudakiln.model.errors import Refusal

DATA_OFFSET = 32768
_TABLE_OFFSET, _SLOTS = 4096, 48
_HEADER = struct.Struct("<32s10s3s3s16s8q")
_DESCRIPTOR = struct.Struct("<i?3I7q128s384s")
_DEFINITION, _PARTITION, _SIGNATURE, _JSON = 0x4001, 0x4004, 0x4005, 0x4006
_SQUASHFS, _PRIMARY, _FIRST_GROUP = 1, 2, 0xF0000001
_ARCHITECTURES = {"x86_64": b"02", "aarch64": b"04"}


class _Object(NamedTuple):
    kind: int
    offset: int
    size: int
    extra: bytes


def finish(sif: Path, arch: str, identity: str, time: int, attributes: Mapping[str, Any]) -> None:
    """Add the header, and what `apptainer inspect` shows. Without that, it would have to run the image."""
    metadata = json.dumps({"data": {"attributes": attributes}, "type": "container"}).encode()
    with sif.open("r+b") as file:
        end = file.seek(0, os.SEEK_END)
        objects = [
            (
                _PARTITION,
                DATA_OFFSET,
                end - DATA_OFFSET,
                b"",
                struct.pack("<2i3s", _SQUASHFS, _PRIMARY, _ARCHITECTURES[arch]),
            )
        ]
        for kind, name, data in (
            (_DEFINITION, b"", attributes["deffile"].encode()),
            (_JSON, b"inspect-metadata.json", metadata),
        ):
            objects.append((kind, end, len(data), name, b""))
            end += file.write(data)
        file.seek(0)
        numbers = (
            time,
            time,
            _SLOTS - len(objects),
            _SLOTS,
            _TABLE_OFFSET,
            _SLOTS * _DESCRIPTOR.size,
            DATA_OFFSET,
            end - DATA_OFFSET,
        )
        launch = b"#!/usr/bin/env run-singularity\n"
        file.write(
            _HEADER.pack(
                launch, b"SIF_MAGIC", b"01", _ARCHITECTURES[arch], uuid.UUID(identity, version=4).bytes, *numbers
            )
        )
        file.seek(_TABLE_OFFSET)
        for number, (kind, offset, size, name, extra) in enumerate(objects, 1):
            file.write(
                _DESCRIPTOR.pack(kind, 1, number, _FIRST_GROUP, 0, offset, size, size, time, time, 0, 0, name, extra)
            )
    make_runnable(sif)


def make_runnable(sif: Path) -> None:
    """For those whom the umask lets read it."""
    sif.chmod(sif.stat().st_mode | (sif.stat().st_mode & 0o444) >> 2)


def is_sif(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(41)[32:] == b"SIF_MAGIC"


def squashfs_offset(sif: Path) -> int:
    with sif.open("rb") as file:
        if file.read(4) == b"hsqs":
            return 0
    for each in _objects(sif):
        if each.kind == _PARTITION and struct.unpack_from("<2i", each.extra) == (_SQUASHFS, _PRIMARY):
            return each.offset
    raise Refusal(
        "invalid-input",
        f"{sif} is not a SIF with a squashfs in it.",
        "Give an image.sif, or check that it was copied whole.",
    )


def copy_squashfs(sif: Path, destination: Path) -> None:
    """The partition alone, which is what Enroot and Charliecloud take."""
    offset = squashfs_offset(sif)
    left = next((each.size for each in _objects(sif) if each.offset == offset), sif.stat().st_size)
    with sif.open("rb") as source, destination.open("wb") as output:
        source.seek(offset)
        while left:
            data = source.read(min(left, 2**22))
            if not data:
                raise Refusal("invalid-input", f"{sif} is cut short.", "Copy it again.")
            left -= output.write(data)


def is_as_we_built_it(sif: Path) -> bool:
    """Signed or not. One that a user built from our recipes or our image, or gave an overlay, is theirs."""
    objects = [each for each in _objects(sif) if each.kind not in (_JSON, _SIGNATURE)]
    if sorted(each.kind for each in objects) != [_DEFINITION, _PARTITION]:
        return False
    definition = next(each for each in objects if each.kind == _DEFINITION)
    with sif.open("rb") as file:
        text = os.pread(file.fileno(), min(max(definition.size, 0), 2**20), max(definition.offset, 0))
    # `finish` puts the squashfs first, and only our own plain build is given the site's folder.
    is_from_us = objects[0].kind == _PARTITION or b"site /mnt/site" in text
    return is_from_us and b"sh /mnt/layers/smoke.sh" in text


def _objects(sif: Path) -> Iterator[_Object]:
    with sif.open("rb") as file:
        header = file.read(_HEADER.size)
        if len(header) < _HEADER.size or not is_sif(sif):
            return
        slots, table = _HEADER.unpack(header)[8:10]
        file.seek(max(table, 0))
        for _ in range(slots):
            descriptor = file.read(_DESCRIPTOR.size)
            if len(descriptor) < _DESCRIPTOR.size:
                return
            kind, used, _, _, _, offset, size, *_, extra = _DESCRIPTOR.unpack(descriptor)
            if used:
                yield _Object(kind, offset, size, extra)
