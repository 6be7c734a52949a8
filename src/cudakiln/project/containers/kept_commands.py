"""The shell that stays in a spec's `commands`, with what makes it run as it did on its own line of the file.

A spec's commands run after all its packages, files and variables are in place, under `bash -e -o pipefail`.
"""

import posixpath
import shlex
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from cudakiln.model.spec import MOUNTS_FOLDER
from cudakiln.project.containers.shell_words import variables_in
from cudakiln.project.variables import is_images_own, is_installers_own


@dataclass(frozen=True)
class Shell:
    """How the file's own shell treats a failure."""

    stops_at_error: bool = False
    fails_with_pipe: bool = False


@dataclass(frozen=True)
class KeptScript:
    statements: tuple[str, ...]
    folder: str
    # What its ENV and ARG lines had set by then.
    environment: Mapping[str, str]
    shell: Shell
    has_pipe: bool
    # By place in the image, names under the spec's `mounts`: for this script alone, and for good under /tmp.
    mounts: Mapping[str, str]
    temporary: Mapping[str, str]

    def as_command(self, final_variables: Mapping[str, str]) -> str:
        lines = [*self._variables(final_variables), *self._files()]
        if self.folder != "/":
            lines.append(f"mkdir -p {shlex.quote(self.folder)} && cd {shlex.quote(self.folder)}")
        if len(self.statements) > 1 and not self.shell.stops_at_error:
            lines.append("set +e")
        if self.has_pipe and not self.shell.fails_with_pipe:
            lines.append("set +o pipefail")
        return "\n".join([*lines, *self.statements])

    def _variables(self, final: Mapping[str, str]) -> Iterator[str]:
        named = variables_in("\n".join(self.statements))
        for name, value in self.environment.items():
            is_needed = name in named or not is_installers_own(name)
            if is_needed and not is_images_own(name) and final.get(name) != value:
                yield f"export {name}={shlex.quote(value)}"
        if later := [name for name in final if name not in self.environment and not name.endswith("PATH")]:
            yield f"unset {' '.join(later)}"

    def _files(self) -> Iterator[str]:
        for place, name in self.temporary.items():
            folder = shlex.quote(posixpath.dirname(place))
            yield f"mkdir -p {folder} && cp -RT {MOUNTS_FOLDER}/{name} {shlex.quote(place)}"
        undoing: list[str] = []
        for place, name in self.mounts.items():
            path, hidden = shlex.quote(place), shlex.quote(f"{place}.under-mount")
            yield f"if [ -e {path} ]; then mv {path} {hidden}; fi"
            yield f"mkdir -p {shlex.quote(posixpath.dirname(place))} && cp -RT {MOUNTS_FOLDER}/{name} {path}"
            undoing.insert(0, f"rm -rf {path}; if [ -e {hidden} ]; then mv {hidden} {path}; fi")
        if undoing:
            yield f"trap {shlex.quote('; '.join(['cd /', *undoing]))} EXIT"
