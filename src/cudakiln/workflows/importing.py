"""An environment as a spec that stands without it."""

import dataclasses
import os
from pathlib import Path
from typing import Any

from cudakiln.formats.spec_file import as_written
from cudakiln.model.spec import Spec, text_of
from cudakiln.project.environment import SPEC_LISTS, SPEC_MAPPINGS, Environment
from cudakiln.workflows.environment_plans import as_spec, with_tested
from cudakiln.workflows.specs import anchored


def as_spec_keys(environment: Environment, folder: Path) -> dict[str, Any]:
    """To save in the current folder. `folder` is where the environment's own paths start."""
    spec = anchored(as_spec(environment), Path(os.path.relpath(folder)))
    written: dict[str, Any] = {
        "version": Spec.version,
        "base": environment.base,
        "cuda": spec.cuda,
        "python": spec.python or environment.tested_python,
        "python_range": environment.python_range,
        "frameworks": list(with_tested(spec.frameworks or (), environment, tuple(environment.tested_requests))),
    }
    written |= {key: as_written(getattr(spec, key)) for key in (*SPEC_MAPPINGS, *SPEC_LISTS)}
    return {key: value for key, value in written.items() if value}


def as_json(environment: Environment) -> dict[str, Any]:
    tested = {
        name: request.partition("==")[2].split(",")[0].removesuffix(".*")
        for name, request in environment.tested_requests.items()
    }
    shown = {
        "python": environment.python or environment.tested_python,
        "frameworks": environment.frameworks | tested,
        # Every package that pip installs; `compiled` says which of them are built against torch.
        "pip": list(map(text_of, (*environment.pip, *environment.compiled))),
        "compiled": list(map(text_of, environment.compiled)),
        "changes": environment.changes,
    }
    return {key: value for key, value in dataclasses.asdict(environment).items() if key != "notes"} | shown
