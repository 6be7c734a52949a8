"""What start-up reads is stored as it is, and nothing else."""

import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

from support.building import need_program

from cudakiln.build.sif.piece_cache import PieceCache, PieceName
from cudakiln.host.caches import Caches
from cudakiln.host.store import open_store
from cudakiln.packing.piece import AS_IS

LIBRARY = "const char table[1 << 21] = {[0 ... (1 << 21) - 1] = 7}; char other[1 << 21] = {[0 ... (1 << 21) - 1] = 8};"


def test_a_gzip_piece_keeps_those_sections_whole_however_it_was_made(tmp_path):
    (tree := tmp_path / "tree").mkdir()
    for name in ("libcublasLt.so.12", "libother.so.12"):
        compiler = [need_program("gcc"), "-shared", "-fPIC", "-xc", "-", "-o", tree / name]
        subprocess.run(compiler, input=LIBRARY, text=True, check=True)
    (tree / "python3.12-config").write_text("#!/bin/sh\n" * 100)
    with open_store(tmp_path / "cache") as store, ThreadPoolExecutor(2) as pool:
        context = SimpleNamespace(store=Caches(store, store, []), children=SimpleNamespace(check=lambda: None))
        gzip, zstd = (PieceCache(context, name, pool) for name in ("gzip", "zstd"))
        direct = gzip.put(PieceName("stack", "a"), shutil.copytree(tree, tmp_path / "copy"))
        other = zstd.put(PieceName("stack", "b"), shutil.copytree(tree, tmp_path / "second-copy"))

        def whole(piece):
            return {name: sum(bool(size & AS_IS) for size in file.blocks) for name, file in piece.tree.children.items()}

        assert whole(direct) == {"libcublasLt.so.12": 17, "libother.so.12": 0, "python3.12-config": 0}
        assert not any(whole(other).values())
        assert gzip.get(PieceName("stack", "b")).path.read_bytes() == direct.path.read_bytes()
        library = direct.tree.children["libcublasLt.so.12"]
        assert b"".join(direct.read(library)) == (tree / "libcublasLt.so.12").read_bytes()
