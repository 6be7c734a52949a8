"""A joined tree, as the audit and the bill of materials read an image."""

import errno

from cudakiln.diagnose.binaries.contents import ImageContents
from cudakiln.diagnose.binaries.loader_files import Files
from cudakiln.packing.tree import File, Folder, Link, find, real_path, walk


class TreeFiles(Files):
    def __init__(self, root: Folder) -> None:
        self._root = root

    def real(self, path: str) -> str | None:
        real = real_path(self._root, path)
        return real if find(self._root, real) else None

    def names(self, folder: str) -> list[str]:
        node = find(self._root, real_path(self._root, folder))
        return sorted(node.children) if isinstance(node, Folder) else []

    def read(self, path: str, offset: int, size: int) -> bytes:
        file = find(self._root, path)
        if not isinstance(file, File):
            raise OSError(errno.ENOENT, "No such file in the image", path)
        data = bytearray()
        for block in file.piece.read(file):
            data += block
            if len(data) >= offset + size:
                break
        return bytes(data[offset : offset + size])


def contents_of_tree(root: Folder) -> ImageContents:
    """The facts were read when each file was packed."""
    facts, links = {}, {}
    for path, node in walk(root):
        if isinstance(node, File) and node.note is not None:
            facts[path] = node.piece.notes[node.note]
        elif isinstance(node, Link):
            links[path] = node.target
    return ImageContents(facts, links)
