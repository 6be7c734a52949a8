"""The inputs that come from this host and not from the lock: the spec's files, signing keys, and our own records."""

import json
import os
from pathlib import Path

from cudakiln.build.inputs.user_files import list_mounts, list_user_files
from cudakiln.build.verify.smoke_files import smoke_files
from cudakiln.formats.spec_file import lock_text, spec_text
from cudakiln.host.context import Context
from cudakiln.host.files import read_input, write_files
from cudakiln.model.lock import Lock, digest_of
from cudakiln.model.modules import MODULES
from cudakiln.model.plan import Plan
from cudakiln.render.manifest import settled_spec
from cudakiln.render.recipes import render_runtime_scripts, repositories_of, template_environment
from cudakiln.render.steps import import_hooks, local_folders, loose_modules

_MOST_NAMED = 12
# It tests the image's own copy of the project.
_LAUNCHER = '#!/bin/sh\nCUDAKILN_CHECKOUT= exec /stack/bin/python -I -B /cudakiln/smoke/__main__.py "$@"\n'


class OwnInputs:
    def __init__(self, plan: Plan, lock: Lock, context: Context, project: Path = Path()) -> None:
        """`project` is the folder from which the image finds the checkout of each local package."""
        self._context, self._repositories = context, repositories_of(plan)
        self._local_keys = {
            each.name: read_input(each.key) for each in self._repositories if each.key and each.key.startswith("/")
        }
        self.user_files, self._mounts = list_user_files(plan.spec), list_mounts(plan.spec)
        image_id = digest_of(plan.base.name, plan.architectures, sorted(each.sha256 for each in lock.installed))[:12]
        # The files under /cudakiln.
        self.records = {
            "spec.yaml": spec_text(settled_spec(plan)),
            "lock.yaml": lock_text(lock),
            **smoke_files(plan, lock, context.catalog),
            **render_runtime_scripts(plan, context.catalog, image_id),
        }
        self.folders = {name: os.path.relpath(path, project) for name, path in local_folders(plan).items()}
        loose = [os.path.relpath(path, project) for path in loose_modules(plan)]
        if self.folders or loose:
            archives = {each.file_name: self.folders[each.name] for each in lock.packages if each.name in self.folders}
            self.records["checkout.json"] = json.dumps({"packages": archives, "loose": loose})
        if loose and plan.brief.code:
            # So that our commands show the image the checkout.
            self.folders["."] = os.path.relpath(plan.brief.code.folder, project)
        if plan.brief.aliased:
            known = context.catalog.read(MODULES).aliases
            self.records["aliases.json"] = json.dumps(
                {name: known[name] for name in known if name in plan.brief.aliased}
            )
        self._hook_files, templates = {}, template_environment(tuple(context.catalog.template_folders))
        for name, (module, loading) in import_hooks(plan).items():
            self._hook_files[module] = templates.get_template(f"{name}.py").render() + "\n"
            self._hook_files[loading] = f"import {module.removesuffix('.py')}\n"
        # For each folder of inputs. Once one is written, this is of what was written.
        self.digests = {
            "packages": digest_of(self._repositories, self._local_keys),
            "files": self.user_files.digest(),
            "mounts": self._mounts.digest(),
            "smoke": digest_of(self.records, _LAUNCHER, self._hook_files),
        }

    def say_what_is_left_out(self) -> None:
        for key, left_out in (("files", self.user_files.left_out), ("mounts", self._mounts.left_out)):
            if left_out:
                more = f", and {len(left_out) - _MOST_NAMED} more" if len(left_out) > _MOST_NAMED else ""
                self._context.progress.say(f"Left out of `{key}`: {', '.join(left_out[:_MOST_NAMED])}{more}.")

    def write(self, name: str, folder: Path) -> None:
        if name == "packages":
            self._write_signing_keys(folder)
        elif name in ("files", "mounts"):
            listed = self.user_files if name == "files" else self._mounts
            self.digests[name] = listed.copy_to(folder, self._context.children.check)
        elif name == "smoke":
            write_files(folder / "cudakiln", self.records)
            write_files(folder, {"test_cuda": _LAUNCHER, **self._hook_files})
            for path in (folder, *folder.rglob("*")):
                path.chmod(0o755 if path.is_dir() or path.name in ("test_cuda", "entrypoint.sh") else 0o644)

    def _write_signing_keys(self, folder: Path) -> None:
        for repository in self._repositories:
            file = folder / f"{repository.name}.key"
            if repository.name in self._local_keys:
                file.write_bytes(self._local_keys[repository.name])
            elif repository.key:
                self._context.web.download(repository.key, file)
