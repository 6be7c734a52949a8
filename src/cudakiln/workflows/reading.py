"""How far a command may go in reading a project."""

from dataclasses import dataclass
from typing import Literal

from cudakiln.workflows.specs import Say, ignore

# Whether a project's build back end may be run, which runs the project's code.
Backend = Literal["never", "offline", "online"]


@dataclass(frozen=True)
class EnvReading:
    say: Say
    backend: Backend = "never"
    # Only a command that writes nothing can do without some of the requirements.
    may_guess: bool = False
    # Whether the user has left the base open, so that a Dockerfile may choose it.
    base_is_open: bool = False


QUIETLY = EnvReading(ignore)
