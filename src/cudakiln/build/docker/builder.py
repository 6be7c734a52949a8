"""A Docker image: its last commit, and the tags that it has from passing the smoke test to being forgotten."""

import contextlib
import io
import tarfile
from typing import Any

from docker.errors import APIError

from cudakiln.build.docker.layers import DockerLayers
from cudakiln.build.job import Assembled, Job
from cudakiln.build.publish.bill import stage_sbom
from cudakiln.build.publish.history import PublishedBuild
from cudakiln.diagnose.binaries.contents import contents_of
from cudakiln.diagnose.binaries.loader_files import MountedFiles
from cudakiln.engines.docker import (
    Client,
    DockerRunner,
    clear_abandoned,
    connect,
    container,
    daemon_errors,
    inspect,
    last_match,
)
from cudakiln.host.process import Output
from cudakiln.model.errors import Refusal

# `cudakiln:NAME` moves from build to build. Each build also has a tag of its own here, which keeps it for a rollback.
_BUILDS_REPOSITORY = "cudakiln-build"
_LAST_LINES = "# `cudakiln build --engine docker`"


class DockerBuilder:
    compression = None
    unpacks_everything = True

    def __init__(self) -> None:
        self.client = connect()

    def assemble(self, job: Job) -> Assembled:
        client, layers = self.client, DockerLayers(job, self.client)
        with daemon_errors():
            clear_abandoned(client)
            parent = layers.up_to_last()
        with job.context.progress.step("records") as output, daemon_errors():
            with layers.open_root(parent) as root:
                contents = contents_of({"/": root})
                sbom = stage_sbom(job.staging, MountedFiles({"/": root}), contents, job.time)
            image = _configure(client, layers.run(job.steps[-1], parent, output), job, output)

        def keep() -> dict[str, Any]:
            tag = f"{job.plan.name[:100]}-{image.removeprefix('sha256:')[:12]}"
            with daemon_errors():
                found = client.api.inspect_image(image)
                client.api.tag(image, _BUILDS_REPOSITORY, tag)
                client.api.tag(image, "cudakiln", job.plan.name, force=True)
            return {
                "docker_tag": f"{_BUILDS_REPOSITORY}:{tag}",
                "docker_id": found["Id"],
                "docker_steps": layers.tags,
                "size": found["Size"],
            }

        return Assembled(
            read=lambda path: _read(client, image, path),
            open=lambda: contextlib.nullcontext((DockerRunner(client, image), None)),
            results=layers.results | {job.steps[-1].name: image},
            contents=contents,
            sbom=sbom,
            keep=keep,
            discard=lambda: _remove(client, image),
        )

    def still_has(self, build: PublishedBuild) -> bool:
        """If so `cudakiln:NAME`, which another folder's build may have taken, becomes this build's again."""
        with daemon_errors():
            if inspect(self.client, build.record["docker_tag"]) is None:
                return False
        self.make_current(build)
        return True

    def make_current(self, build: PublishedBuild) -> None:
        tag = build.record["docker_tag"]
        with daemon_errors():
            if inspect(self.client, tag) is None:
                fix = f"Build from {build.folder / 'spec.yaml'}."
                raise Refusal("file-missing", f"Docker no longer has {tag}.", fix)
            self.client.api.tag(tag, "cudakiln", build.link_name.removesuffix("-docker"), force=True)

    def forget(self, build: PublishedBuild) -> None:
        """Remove a build's tag, and those of its cached steps that no other build stands on."""
        client = self.client

        def layers_of(image: str) -> list[str]:
            return list(found["RootFS"]["Layers"]) if (found := inspect(client, image)) else []

        with daemon_errors():
            _remove(client, build.record["docker_tag"])
            others = [layers_of(image) for image in client.api.images(_BUILDS_REPOSITORY, quiet=True)]
            for tag in reversed(build.record.get("docker_steps", ())):
                layers = layers_of(tag)
                if not any(other[: len(layers)] == layers for other in others):
                    _remove(client, tag)


def _configure(client: Client, parent: str, job: Job, output: Output) -> str:
    """Build the rendered Dockerfile's last lines on `parent`, so that both ways to an image configure it alike."""
    _, marker, rest = (job.staging.folder / "Dockerfile").read_text(encoding="utf-8").partition(_LAST_LINES)
    try:
        if not marker:
            raise Refusal(
                "invalid-input", f"The Dockerfile has no line that starts {_LAST_LINES}.", "Check the overlay."
            )
        text = io.BytesIO(f"FROM {parent}\n#{rest}".encode())
        options = {"network_mode": "host", "rm": True, "forcerm": True, "use_config_proxy": False}
        messages = client.api.build(fileobj=text, decode=True, **options)
        return str(client.api.inspect_image(last_match(r"^Successfully built (\w+)", messages, output))["Id"])
    except BaseException:
        _remove(client, parent)
        raise


def _read(client: Client, image: str, path: str) -> str:
    with daemon_errors(), container(client, image, {}) as name:
        chunks, _ = client.api.get_archive(name, path)
        with tarfile.open(fileobj=io.BytesIO(b"".join(chunks))) as archive:
            file = archive.extractfile(archive.getmembers()[0])
            return file.read().decode() if file else ""


def _remove(client: Client, image: str) -> None:
    """One that a container still uses, or that is already gone, is left alone."""
    with contextlib.suppress(APIError, OSError):
        client.api.remove_image(image)
