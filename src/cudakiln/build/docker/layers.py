"""Run each step in a container and commit it, or take the commit that an earlier build left.

A classic `docker build` has neither mounts nor secrets, so it would keep the archives and the site's credentials in
its layers. Here they are in a bound folder, which a commit leaves out.
"""

import contextlib
import os
from collections import deque
from collections.abc import Callable, Iterator
from datetime import datetime
from pathlib import Path

from cudakiln.build.job import Job
from cudakiln.build.wheels import cached_wheels
from cudakiln.engines.docker import Client, bind, container, daemon_errors, follow, inspect, own_user, root_shell
from cudakiln.engines.docker_base import load_base
from cudakiln.host.process import TAIL_LINES, CommandFailed, Output
from cudakiln.model.errors import Refusal
from cudakiln.model.lock import digest_of
from cudakiln.render.steps import BASE, Step

CACHE_REPOSITORY = "cudakiln-cache"
_UNTAR = ("--extract", "--no-same-owner", "--delay-directory-restore", "--anchored", "--exclude=dev/*")


class DockerLayers:
    def __init__(self, job: Job, client: Client) -> None:
        self.job, self.client = job, client
        # The cache's tags for the steps so far.
        self.tags: list[str] = []
        # As in job.Assembled.
        self.results: dict[str, str] = {}

    def up_to_last(self) -> str:
        """The id of the image with every step but the last."""
        job, base = self.job, self.job.lock.base
        assert base

        def load(output: Output) -> str:
            given, force = job.plan.spec.from_image, bool(job.freshness.everything)
            return load_base(self.client, base, given, job.work, job.context, output, force)

        image = self._cached(Step(BASE, ()), digest_of(base.digest, job.plan.target.arch), load)
        owned = list(dict.fromkeys(step.owns for step in job.steps if step.owns))
        if self._status(image, " || ".join(f"[ -e {folder} ]" for folder in owned)) == 0:
            fix = "Start from an image that cudakiln did not build."
            raise Refusal("invalid-input", f"The base image already has {' or '.join(owned)}.", fix)
        # The large steps need only the bare base. With them first, a change to the system's packages reuses them.
        on_the_system = {BASE}
        for step in job.steps:
            if on_the_system.intersection(step.beneath):
                on_the_system.add(step.name)
        steps = sorted(job.steps[:-1], key=lambda step: step.name in on_the_system)
        if self._status(image, "command -v find"):
            # Rocky 8's image has no find, so there they wait for the first of the system's steps.
            steps.sort(key=lambda step: step is not job.steps[0])
        for step in steps:
            image = self._step(step, image)
        return image

    def run(self, step: Step, parent: str, output: Output) -> str:
        """Returns the id of the commit."""
        folder = self.job.staging.folder
        scripts = [f"sh /mnt/layers/{layer}.sh" for layer in step.layers]
        mounts = [bind(folder, "/mnt", read_only=not step.compiles)]
        tail: deque[str] = deque(maxlen=TAIL_LINES)

        def each(line: str) -> None:
            tail.append(line.rstrip()[:400])
            output(line.rstrip())

        script = " && ".join(["cd /", *scripts, "rm -rf /tmp/* /tmp/.[!.]*"])
        with root_shell(self.client, parent, script, mounts) as running:
            if code := follow(self.client, running, each, each):
                raise CommandFailed("Its script", code, tail)
            output("committing")
            return str(self.client.api.commit(running, message=f"cudakiln: {step.name}")["Id"])

    def _step(self, step: Step, parent: str) -> str:
        job = self.job

        def make(output: Output) -> str:
            job.require_network(step)
            with contextlib.ExitStack() as afterwards:
                if step.compiles:
                    afterwards.enter_context(cached_wheels(job, step))
                    afterwards.callback(self._take_wheels, parent)
                return self.run(step, parent, output)

        if step.copies:
            # The key must be that of the copy, in case a file has been edited since the build began.
            job.staging.stage(step.inputs)
        own_key = job.keys.of_step(step, None)
        image = self._cached(step, digest_of(own_key, parent), make)
        # A commit's id also moves with every step before it, so it is used only where nothing else says enough.
        self.results[step.name] = own_key if step.copies else image
        return image

    def _cached(self, step: Step, key: str, make: Callable[[Output], str]) -> str:
        job, tag = self.job, f"{step.name}-{key}"
        self.tags.append(f"{CACHE_REPOSITORY}:{tag}")
        with job.context.store.turn(f"docker-{tag}"):
            found = inspect(self.client, self.tags[-1])
            if found and datetime.fromisoformat(found["Created"]).timestamp() >= job.freshness.of(step):
                job.context.progress.done(step.name, "cached")
                return str(found["Id"])
            job.staging.download(step.name, step.inputs)
            with job.context.progress.step(step.name) as output, daemon_errors():
                image = self.client.api.inspect_image(make(output))["Id"]
                self.client.api.tag(image, CACHE_REPOSITORY, tag, force=True)
            return str(image)

    def _status(self, image: str, script: str, *mounts: object) -> int:
        with root_shell(self.client, image, script, mounts) as name:
            return follow(self.client, name, _ignore, _ignore)

    def _take_wheels(self, image: str) -> None:
        """The daemon's root wrote them, and this user has to delete them."""
        self._status(image, "chown -R --reference=/mnt/layers /mnt/wheels", bind(self.job.staging.folder, "/mnt"))

    @contextlib.contextmanager
    def open_root(self, image: str) -> Iterator[Path]:
        """A container that runs as this user shows us its files under /proc. Failing that they are copied out."""
        folder = self.job.staging.folder
        host = {"mounts": [bind(folder, "/mnt", read_only=True)]}
        with container(self.client, image, host, entrypoint=["sleep", "3600"], user=own_user(self.client)) as name:
            self.client.api.start(name)
            root = Path(f"/proc/{self.client.api.inspect_container(name)['State']['Pid']}/root")
            is_visible = os.access(root / "mnt", os.F_OK) and folder.samefile(root / "mnt")
            yield root if is_visible else self._export(name)

    def _export(self, name: str) -> Path:
        root, archive = self.job.work / "exported", self.job.work / "exported.tar"
        with archive.open("wb") as file:
            file.writelines(self.client.api.export(name))
        root.mkdir()
        self.job.context.children.stream(["tar", *_UNTAR, "--file", archive, "--directory", root], _ignore)
        archive.unlink()
        return root


def _ignore(_: str) -> None:
    """Only the status matters."""
