"""What `apptainer build` makes of a definition file's sections other than %post, and the files that Enroot reads."""

import json
from pathlib import Path
from typing import Any

from cudakiln.build.publish.installed import text_of
from cudakiln.diagnose.binaries.loader_files import Files
from cudakiln.model.plan import Plan
from cudakiln.render.environment import labels
from cudakiln.render.recipes import ENROOT_FILES, SECTIONS

FOLDER = "/.singularity.d"
# Apptainer's notes on its own run. From 1.5 they name where the base came from, which may be a site's mirror.
_NOT_INHERITED = ("org.label-schema.", "org.opencontainers.image.base.")


def write_enroot_files(folder: Path, image: Files) -> None:
    """Write the files that go in /etc, as the end of %post does."""
    folder.mkdir()
    for name, source in ENROOT_FILES.items():
        texts = (text_of(image, f"/etc/{name}"), text_of(image, f"/cudakiln/{source}"))
        (folder / name).write_text("".join(filter(None, texts)), encoding="utf-8")
        (folder / name).chmod(0o644)


def write_metadata(folder: Path, image: Files, plan: Plan, definition: str) -> dict[str, Any]:
    """Write the files that go in FOLDER. Returns what `inspect` should show."""
    indented = {name: "".join(f"    {line}\n" for line in text.splitlines()) for name, text in SECTIONS.items()}
    environment = text_of(image, f"{FOLDER}/env/90-environment.sh") or "#!/bin/sh\n"
    inherited = json.loads(text_of(image, f"{FOLDER}/labels.json") or "{}")
    all_labels = {name: value for name, value in inherited.items() if not name.startswith(_NOT_INHERITED)}
    all_labels |= labels(plan)
    files = {
        "env/90-environment.sh": f"{environment}\n{indented['environment']}\n\n",
        "runscript": f"#!/bin/sh\n\n{indented['runscript']}\n\n",
        "test": f"#!/bin/sh\n\n{indented['test']}\n\n",
        "runscript.help": f"{indented['help']}\n\n",
        "labels.json": json.dumps(all_labels, indent="\t", sort_keys=True),
        "Singularity": definition,
    }
    for path in (folder, folder / "env"):
        path.mkdir()
        path.chmod(0o755)
    for name, text in files.items():
        (folder / name).write_text(text, encoding="utf-8")
        (folder / name).chmod(0o755 if text.startswith("#!") else 0o644)
    return {
        "environment": {f"{FOLDER}/env/90-environment.sh": files["env/90-environment.sh"]},
        "labels": all_labels,
        "runscript": files["runscript"],
        "test": files["test"],
        "helpfile": files["runscript.help"],
        "deffile": definition,
    }
