"""Finding and planning the matrix that a user names."""

import dataclasses
from dataclasses import dataclass
from pathlib import Path

from cudakiln.build.lock_files import as_locked
from cudakiln.catalog import SHIPPED, Catalog
from cudakiln.formats.text import decode
from cudakiln.host.files import read_input
from cudakiln.matrix.cells import expand, read_matrix
from cudakiln.matrix.groups import plan_cells
from cudakiln.model.errors import Refusal
from cudakiln.model.matrix import Planned, lock_path
from cudakiln.model.plan import Plan
from cudakiln.model.spec import Spec
from cudakiln.workflows.planning import plan_spec
from cudakiln.workflows.reading import EnvReading
from cudakiln.workflows.specs import anchored

_DEFAULT = "definitions/matrix.yaml"


@dataclass(frozen=True)
class MatrixFile:
    path: Path
    locks: Path
    planned: Planned
    # On the environment files that the cells name, each once.
    remarks: tuple[str, ...]


def load_matrix(name: str | None, catalog: Catalog, output: str | None = None, *, upgrade: bool = False) -> MatrixFile:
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
    # Our own file may be in an installed package, which is no place for a user's locks.
    folder = Path.cwd() if not name and path == SHIPPED / _DEFAULT else path.parent
    locks = folder / f"{path.stem}.locks"
    remarks: list[str] = []

    def plan_cell(spec: Spec) -> Plan:
        """Cells that are alike but for their locks must not share a build, or one lock would replace the other."""
        plan = plan_spec(spec, catalog, EnvReading(remarks.append))
        own_lock = lock_path(locks, plan.link_name)
        return as_locked(plan, catalog, own_lock) if own_lock.exists() and not upgrade else plan

    planned = plan_cells(cells, plan_cell)
    return MatrixFile(path, locks, planned, tuple(dict.fromkeys(remarks)))
