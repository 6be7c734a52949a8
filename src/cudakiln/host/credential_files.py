"""Whether a file of this host holds credentials, by its own name and by that of the file that it leads to."""

import os
from pathlib import Path

from cudakiln.formats.credential_files import is_credential_file
from cudakiln.formats.text import decode

# A key or a login file is smaller than this, and a larger file is data.
_LARGEST = 2**15


def holds_credentials(path: Path) -> bool:
    names = [path.absolute().as_posix()]
    if path.is_symlink():
        # A link may lead into a folder such as ~/.ssh, to a file of any name.
        real = Path(os.path.realpath(path))
        names += [each.as_posix() for each in (real, *real.parents) if not path.absolute().is_relative_to(each)]
    return any(is_credential_file(name, lambda: start_of_file(path)) for name in names)


def start_of_file(path: Path) -> str:
    is_small = os.path.isfile(path) and os.access(path, os.R_OK) and path.stat().st_size <= _LARGEST
    return decode(path.read_bytes()) if is_small else ""
