"""Finding and planning the matrix that a user names."""

import contextlib
import dataclasses
import io
from dataclasses import dataclass
from pathlib import Path

from cudakiln.catalog import SHIPPED, Catalog
from cudakiln.commands.request import anchored, plan_spec
from cudakiln.commands.table import tell
from cudakiln.host.files import read_input
from cudakiln.model.errors import Refusal
from cudakiln.model.matrix import Planned
from cudakiln.plan.cells import expand, read_matrix
from cudakiln.plan.groups import plan_cells
from cudakiln.readers.text import decode

_DEFAULT = "definitions/matrix.yaml"


@dataclass(frozen=True)
class MatrixFile:
    path: Path
    locks: Path
    planned: Planned


def load_matrix(name: str | None, catalog: Catalog, output: str | None = None) -> MatrixFile:
    if name == "-":
        raise Refusal(
            "invalid-input", "A matrix can't come from standard input: its locks go beside it.", "Give a file."
        )
    path = Path(name).expanduser().absolute() if name else catalog.find(_DEFAULT) or SHIPPED / _DEFAULT
    source = name or str(path)
    cells = []
    for cell in expand(read_matrix(decode(read_input(path)), source), source):
        spec = dataclasses.replace(cell.spec, output=output or cell.spec.output)
        cells.append(dataclasses.replace(cell, spec=anchored(spec, path.parent)))
    # Every cell would repeat the remarks on an environment file.
    with contextlib.redirect_stderr(io.StringIO()) as remarks:
        planned = plan_cells(cells, lambda spec: plan_spec(spec, catalog))
    for remark in dict.fromkeys(remarks.getvalue().splitlines()):
        tell(remark)
    # Our own file may be in an installed package, which is no place for a user's locks.
    folder = Path.cwd() if not name and path == SHIPPED / _DEFAULT else path.parent
    return MatrixFile(path, folder / f"{path.stem}.locks", planned)
