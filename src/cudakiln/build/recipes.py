"""The folder that `render` writes."""

import re
from pathlib import Path

from cudakiln.catalog import Catalog
from cudakiln.formats.spec_file import spec_text
from cudakiln.host.own_files import OwnFiles, start_of
from cudakiln.model.lock import Lock
from cudakiln.model.plan import Plan

OTHER_WAY = "choose another --name or --output"


def output_folder(plan: Plan) -> Path:
    return Path(plan.spec.output).expanduser()


def recipe_folder(plan: Plan) -> Path:
    return output_folder(plan) / "recipes" / plan.name


def write_recipes(plan: Plan, catalog: Catalog, lock: Lock | None = None, folder: Path | None = None) -> Path:
    folder = folder or recipe_folder(plan)
    own_recipes(folder).write(recipe_texts(plan, catalog, lock))
    return folder


def recipe_texts(plan: Plan, catalog: Catalog, lock: Lock | None) -> dict[str, str]:
    # Imported here, as `plan` needs only the folders above, and jinja2 would be a quarter of its start-up.
    from cudakiln.render.manifest import settled_spec
    from cudakiln.render.recipes import render_recipes

    return render_recipes(plan, catalog, lock) | {"spec.yaml": spec_text(settled_spec(plan))}


def own_recipes(folder: Path) -> OwnFiles:
    """Those of the first release are told by the two frames, which say who rendered them and name the layers."""
    earlier = set()
    for frame in ("Dockerfile", "image.def"):
        if re.search(r"(?m)^# \S+, rendered by cudakiln\.", text := start_of(folder / frame)):
            earlier |= {frame, "spec.yaml", *re.findall(r"layers/[\w.-]+\.sh", text)}
    return OwnFiles(folder, "recipes", OTHER_WAY, earlier)
