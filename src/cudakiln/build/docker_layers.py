"""Run each step in a container and commit it, or take the commit that an earlier build left.

A classic `docker build` has neither mounts nor secrets, so it would keep the archives and the site's credentials in
its layers. Here they are in a bound folder, which a commit leaves out.
"""

import contextlib
import os
from collections import deque
from collections.abc import Callable
from datetime import datetime
from pathlib import Path

from cudakiln.build.job import SYSTEM_STEPS, Job
from cudakiln.build.library_audit import audit_stack
from cudakiln.build.wheels import cached_wheels
from cudakiln.engines.docker import Client, bind, container, daemon_errors, follow, inspect, own_user, root_shell
from cudakiln.engines.docker_base import load_base
from cudakiln.host.process import TAIL_LINES, CommandFailed, Output
from cudakiln.model.errors import Refusal
from cudakiln.model.lock import digest_of

CACHE_REPOSITORY = "cudakiln-cache"
# The large steps need only the bare base. With them first, a system upgrade or a new system package reuses both.
_FIRST = ("toolkit", "stack")


class DockerLayers:
    def __init__(self, job: Job, client: Client) -> None:
        self.job, self.client = job, client
        # The cache's tags for the steps so far.
        self.tags: list[str] = []

    def up_to_last(self) -> str:
        """The id of the image with every step but the last."""
        job, base = self.job, self.job.lock.base
        assert base

        def load(output: Output) -> str:
            given, force = job.plan.spec.from_image, bool(job.freshness.everything)
            return load_base(self.client, base, given, job.work, job.context, output, force)

        image = self._cached("base", digest_of(base.digest, job.plan.target.arch), load)
        if self._status(image, "[ -e /stack ] || [ -e /toolkit ]") == 0:
            raise Refusal(
                "invalid-input",
                "The base image already has /stack or /toolkit.",
                "Start from an image that cudakiln did not build.",
            )
        # Rocky 8's image has no find, so there the large steps wait for the system's packages.
        first = _FIRST if self._status(image, "command -v find") == 0 else ("system", *_FIRST)
        for name in (*first, *(name for name in job.steps if name not in (*first, "smoke"))):
            image = self._step(name, image)
        return image

    def run(self, name: str, parent: str, output: Output) -> str:
        """Returns the id of the commit."""
        folder = self.job.staging.folder
        scripts = [f"sh /mnt/layers/{layer}.sh" for layer in self.job.steps[name].layers]
        mounts = [bind(folder, "/mnt", read_only=name != "compiled")]
        tail: deque[str] = deque(maxlen=TAIL_LINES)

        def each(line: str) -> None:
            tail.append(line.rstrip()[:400])
            output(line.rstrip())

        script = " && ".join(["cd /", *scripts, "rm -rf /tmp/* /tmp/.[!.]*"])
        with root_shell(self.client, parent, script, mounts) as running:
            if code := follow(self.client, running, each, each):
                raise CommandFailed("Its script", code, tail)
            output("committing")
            return str(self.client.api.commit(running, message=f"cudakiln: {name}")["Id"])

    def _step(self, name: str, parent: str) -> str:
        job = self.job

        def make(output: Output) -> str:
            if name in SYSTEM_STEPS and job.context.web.offline:
                raise Refusal("offline", "The system packages are not in the cache.", "Run once without --offline.")
            with contextlib.ExitStack() as afterwards:
                if name == "compiled":
                    afterwards.enter_context(cached_wheels(job))
                    afterwards.callback(self._take_wheels, parent)
                image = self.run(name, parent, output)
            if name == "stack":
                with contextlib.ExitStack() as unless_sound:
                    unless_sound.callback(self.client.api.remove_image, image)
                    self._audit(image, output)
                    unless_sound.pop_all()
            return image

        return self._cached(name, digest_of(job.keys[name], parent), make)

    def _cached(self, name: str, key: str, make: Callable[[Output], str]) -> str:
        job, tag = self.job, f"{name}-{key}"
        self.tags.append(f"{CACHE_REPOSITORY}:{tag}")
        with job.context.store.turn(f"docker-{tag}"):
            found = inspect(self.client, self.tags[-1])
            if found and datetime.fromisoformat(found["Created"]).timestamp() >= job.freshness.of(name):
                job.context.progress.done(name, "cached")
                return str(found["Id"])
            job.staging.download(name, job.steps[name].inputs if name in job.steps else ())
            with job.context.progress.step(name) as output, daemon_errors():
                image = self.client.api.inspect_image(make(output))["Id"]
                self.client.api.tag(image, CACHE_REPOSITORY, tag, force=True)
            return str(image)

    def _status(self, image: str, script: str, *mounts: object) -> int:
        with root_shell(self.client, image, script, mounts) as name:
            return follow(self.client, name, _ignore, _ignore)

    def _take_wheels(self, image: str) -> None:
        """The daemon's root wrote them, and this user has to delete them."""
        self._status(image, "chown -R --reference=/mnt/layers /mnt/wheels", bind(self.job.staging.folder, "/mnt"))

    def _audit(self, image: str, output: Output) -> None:
        """A container that runs as this user shows us its files under /proc, so nothing is copied out."""
        folder = self.job.staging.folder
        host = {"mounts": [bind(folder, "/mnt", read_only=True)]}
        with container(self.client, image, host, entrypoint=["sleep", "3600"], user=own_user(self.client)) as name:
            self.client.api.start(name)
            root = Path(f"/proc/{self.client.api.inspect_container(name)['State']['Pid']}/root")
            if not (os.access(root / "mnt", os.F_OK) and folder.samefile(root / "mnt")):
                self.job.context.progress.say("The library audit is skipped: the daemon's processes are hidden here.")
                return
            output("checking the libraries")
            audit_stack({"/": root}, self.job.plan)


def _ignore(_: str) -> None:
    """Only the status matters."""
