"""build.json: what a finished build says about itself."""

from typing import Any, NotRequired, TypedDict


class BuildRecord(TypedDict):
    """The keys of `plan --json` other than `reasons` and `warnings`, and what became of the plan."""

    version: int
    name: str
    base: str
    cuda: str
    python: str
    min_driver: str
    compatibility: str | None
    frameworks: dict[str, str]
    arch: str
    engine: str
    toolkit: str
    toolkit_source: str
    cuda_compat: str | None
    nvrtc: str | None
    architectures: list[str]
    # None for Docker.
    compression: str | None
    size: int
    # A digest of all its inputs. A build with the same one has nothing to do.
    identity: str
    tested: bool
    # In ISO 8601.
    published: str
    # The spec's own `cuda`, or None where it was chosen.
    cuda_asked: NotRequired[str | None]
    # The spec's file and the flags that it was built with, and a digest of each input that the lock does not hold.
    order: NotRequired[dict[str, Any]]
    inputs: NotRequired[dict[str, str]]
    # For each of the project's own packages, its folder from the spec's.
    local_packages: NotRequired[dict[str, str]]
    # The folder's name of the build that was current until this one.
    follows: NotRequired[str]
    # The audit's notes, and the faults that it was told to let pass.
    audit: NotRequired[dict[str, Any]]
    skip_checks: NotRequired[list[str]]
    docker_tag: NotRequired[str]
    docker_id: NotRequired[str]
    docker_steps: NotRequired[list[str]]
