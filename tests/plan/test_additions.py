import pytest

from cudakiln.model.errors import Refusal
from cudakiln.model.spec import Repository, Spec
from cudakiln.plan.planner import make_plan


@pytest.mark.parametrize(
    ("keys", "named"),
    [
        ({"name": "../up"}, "../up"),
        ({"name": "recipes"}, "recipes"),
        ({"name": "x-docker"}, "x-docker"),
        ({"system_packages": ("vim; reboot",)}, "vim; reboot"),
        ({"system_packages": ("--nogpgcheck",)}, "--nogpgcheck"),
        ({"pip": ("--index-url=https://example.org",)}, "--index-url"),
        ({"pip": ("numpy\n%post",)}, "%post"),
        ({"labels": {"note": "{{ x }}"}}, "label note"),
        ({"labels": {"note": "a\n%post"}}, "label note"),
        ({"labels": {"%post": "a"}}, "%post"),
        ({"variables": {"A B": "1"}}, "A B"),
        ({"variables": {"A": "1\n2"}}, "value of A"),
        ({"variables": {"PATH": "/opt/bin:$PATH"}}, "value of PATH"),
        ({"variables": {"LD_LIBRARY_PATH": "/usr/local/cuda/lib64/stubs"}}, "stubs"),
        ({"files": {"opt/x": "/x"}}, "opt/x"),
        ({"files": {"/opt/../stack/x": "/x"}}, "/opt/../stack/x"),
        ({"files": {"//usr/local/cuda/x": "/x"}}, "/usr/local/cuda/x"),
        ({"repositories": ("epl",)}, "epl"),
        ({"repositories": (Repository("site", "https://example.org/rpm"),)}, "signing key"),
        ({"repositories": (Repository("site", "https://me:pw@example.org/rpm", "/key"),)}, "repository URL"),
    ],
)
def test_text_that_could_not_stay_text_is_refused_by_name(catalog, keys, named):
    with pytest.raises(Refusal) as caught:
        make_plan(Spec(**keys), catalog)
    assert named in caught.value.message
    assert "me:pw" not in caught.value.message


@pytest.mark.parametrize(
    "package",
    ["cuda", "cuda-12-2", "cuda-drivers", "nvidia-driver-535", "@nvidia-driver:latest-dkms", "nvidia-gds", "libcuda1"],
)
def test_a_package_that_brings_a_driver_is_refused(catalog, package):
    with pytest.raises(Refusal, match="NVIDIA driver"):
        make_plan(Spec(system_packages=(package,)), catalog)


def test_packages_that_only_sound_like_one_are_accepted(catalog):
    packages = ("cuda-nsight-systems-12-4", "nvtop", "libvdpau", "g++-12", "gcc-c++")
    assert make_plan(Spec(system_packages=packages), catalog).spec.system_packages == packages
