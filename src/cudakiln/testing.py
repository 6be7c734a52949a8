"""testinfra for images: an Apptainer backend, which it lacks. Install pytest-testinfra to use this."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from testinfra.backend.base import BaseBackend, CommandResult
from testinfra.host import Host

from cudakiln.catalog import Catalog
from cudakiln.engines.running import ApptainerRunner, Runner, open_image


class ApptainerBackend(BaseBackend):  # type: ignore[misc]
    """Each command is one `exec`, as this user, with a clean environment and no home."""

    NAME = "apptainer"

    def __init__(self, image: str, runner: Runner) -> None:
        super().__init__(image)
        self._runner = runner
        self._encoding = "utf-8"

    def run(self, command: str, *args: str, **_: Any) -> CommandResult:
        line = self.get_command(command, *args)
        result = self._runner.run(["/bin/sh", "-c", line])
        return self.result(result.code, self.encode(line), result.stdout, result.stderr)


class DockerImageBackend(ApptainerBackend):
    """testinfra's own Docker backend wants a running container, and goes round the image's entrypoint."""

    NAME = "docker"


@contextlib.contextmanager
def image_host(image: str | Path) -> Iterator[Host]:
    """testinfra's `host` for a SIF, a sandbox, a build's folder or a Docker tag."""
    with open_image(str(image), Catalog()) as runner:
        backend = (ApptainerBackend if isinstance(runner, ApptainerRunner) else DockerImageBackend)(str(image), runner)
        host = Host(backend)
        backend.set_host(host)
        yield host
