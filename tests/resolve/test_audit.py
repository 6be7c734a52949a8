import dataclasses

import pytest

from cudakiln.model.errors import Refusal
from cudakiln.model.lock import Lock, Package
from cudakiln.model.spec import Spec
from cudakiln.plan.planner import make_plan
from cudakiln.solve.coherence import audit


def lock(*pins):
    packages = [
        Package(name, version, "stack", "pypi", "pypi", f"{name}-{version}.whl", "0" * 64)
        for name, version in map(str.split, pins)
    ]
    return Lock(packages=tuple(packages))


@pytest.fixture
def plan(catalog):
    return make_plan(Spec(cuda="12.8", frameworks=("torch==2.8.0,tensorflow==2.20.0",)), catalog)


GOOD = ("torch 2.8.0", "nvidia-cuda-runtime-cu12 12.8.90", "nvidia-nvjitlink-cu12 12.8.93", "cupy-cuda12x 13.0")


@pytest.mark.parametrize(
    ("pin", "cause"),
    [
        ("nvidia-cublas-cu11 11.11.3.6", "toolkit-framework-mismatch"),
        ("nvidia-cudnn-cu116 8.4.0", "toolkit-framework-mismatch"),
        ("cupy-cuda11x 13.0", "toolkit-framework-mismatch"),
        ("nvidia-cuda-nvrtc 13.0.88", "toolkit-framework-mismatch"),
        ("torchvision 0.23.0+cu118", "toolkit-framework-mismatch"),
        ("tensorflow 2.12.0", "toolkit-framework-mismatch"),
        ("jax 0.6.2", "toolkit-framework-mismatch"),
        ("tensorflow-cpu 2.20.0", "cpu-only-build"),
        ("torch 2.8.0+cpu", "cpu-only-build"),
        ("nvidia-cuda-nvcc-cu12 12.9.86", "library-shadowed"),
    ],
)
def test_one_wrong_package_fails_the_audit(plan, catalog, pin, cause):
    audit(plan, lock(*GOOD), catalog)
    with pytest.raises(Refusal) as caught:
        audit(plan, lock(*GOOD, pin), catalog)
    assert caught.value.cause == cause


def test_libraries_newer_than_the_toolkit_fail(plan, catalog):
    older = dataclasses.replace(plan, release=make_plan(Spec(cuda="12.6"), catalog).release)
    with pytest.raises(Refusal, match="newer than the toolkit"):
        audit(older, lock(*GOOD), catalog)
