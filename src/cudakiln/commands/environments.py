"""Reading the environment file that a user names, with the files that it includes."""

from pathlib import Path

from cudakiln.catalog import Catalog
from cudakiln.host.files import read_input
from cudakiln.readers.environment import Environment, read_environment
from cudakiln.readers.text import decode


def load_environment(path: str | Path, catalog: Catalog) -> Environment:
    """`-` is standard input, whose includes are looked for in the current folder."""
    folder = Path(path).expanduser().parent

    def include(name: str) -> str | None:
        return decode(read_input((folder / name).absolute())) if (folder / name).is_file() else None

    return read_environment(decode(read_input(path)), "The input" if str(path) == "-" else str(path), catalog, include)
