"""Finding the base image and NVIDIA's archives, and what is said when that fails."""

import gzip
import json
import lzma
import tarfile

import pytest
import yaml
from support.archives import saved_image, tar_of
from support.building import ROOT, apptainer
from support.debian_files import shared_context
from support.registry import LOGIN, free_port, running_registry
from support.repositories import PASSWORD, USER, running_mirror, write

from cudakiln.engines.base_root import archive_kind, make_sandbox
from cudakiln.model.errors import KilnError, Refusal
from cudakiln.model.lock import BaseImage
from cudakiln.model.spec import Spec
from cudakiln.plan.planner import make_plan
from cudakiln.sources.fetch import fetch
from cudakiln.sources.indexes import Indexes
from cudakiln.sources.toolkit import _from_nvidia

FIRST_BUILD = ("build", "--cuda", "11.8", "--base", "rocky9", "--json")


@pytest.fixture
def settings(tmp_path, monkeypatch):
    def use(**keys):
        (tmp_path / "settings.yaml").write_text(json.dumps(keys))
        monkeypatch.setenv("CUDAKILN_SETTINGS", str(tmp_path / "settings.yaml"))

    return use


@pytest.fixture
def mirror(tmp_path, settings):
    with running_mirror(tmp_path / "mirror") as running:
        mirrors = {"registry": running.url(""), "nvidia": running.url("redist")}
        settings(mirrors=mirrors, credentials={running.address: {"username": USER, "password": PASSWORD}})
        yield running


def test_an_unreachable_registry_stops_the_build_before_any_download(kiln, settings, tmp_path):
    address = f"127.0.0.1:{free_port()}"
    settings(mirrors={"registry": address})
    outcome = kiln(*FIRST_BUILD)
    error = outcome.json["error"]
    assert (outcome.code, error["cause"]) == (1, "registry-unreachable")
    assert f"{address}: the connection was refused" in error["message"] and "--from" in error["fix"]
    assert not list(tmp_path.glob("cache/downloads/*"))
    assert (tmp_path / "images/recipes/rocky9-cuda11.8/image.def").exists()


def test_a_page_in_place_of_the_image_is_not_locked(kiln, mirror):
    write(mirror.folder / "v2/rockylinux/rockylinux/manifests/9", "<html>Sign in</html>")
    error = kiln(*FIRST_BUILD).json["error"]
    assert error["cause"] == "registry-unreachable" and "not an image" in error["message"]


@pytest.mark.parametrize(
    ("password", "cause", "status"), [("wrong", "login-refused", 401), (LOGIN[1], "registry-unreachable", 404)]
)
def test_the_registrys_answer_is_named(password, cause, status, kiln, settings, tmp_path):
    with running_registry(tmp_path / "registry", LOGIN) as registry:
        login = {"username": LOGIN[0], "password": password}
        settings(mirrors={"registry": registry.url}, credentials={registry.address: login})
        error = kiln(*FIRST_BUILD).json["error"]
    assert error["cause"] == cause and f"answered {status}" in error["message"]


# The components of NVIDIA's manifests that matter here, by release.
_COMMON = "cuda_nvcc cuda_cudart cuda_profiler_api cuda_cuobjdump cuda_nvdisasm cuda_nvml_dev libcufile"
_SPLIT = "cuda_crt libnvvm cuda_culibos"
_MATH = "libcublas libcufft libcurand libcusolver libcusparse cuda_nvrtc cuda_nvtx"


def archives_of(spec, mirror, text):
    with shared_context() as context:
        plan = make_plan(spec, context.catalog)
        write(mirror.folder / f"redist/redistrib_{plan.release.manifest}.json", text)
        return {package.name for package in _from_nvidia(plan, context) if package.source == "nvidia"}


def manifest(components):
    file = {"relative_path": "a.tar.xz", "sha256": "0" * 64, "size": "1"}
    return json.dumps(
        {"release_date": "2025-01-01"} | {name: {"version": "1", "linux-x86_64": file} for name in components}
    )


@pytest.mark.parametrize(
    ("cuda", "wanted"),
    [
        ("11.8", "cuda_cccl cuda_nvtx"),
        ("12.5", "cuda_cccl"),
        ("13.0", f"cuda_cccl {_SPLIT}"),
        ("13.4", f"cccl {_SPLIT}"),
    ],
)
def test_the_components_of_each_layout_are_taken(cuda, wanted, mirror):
    components = {*_COMMON.split(), *wanted.split()}
    listed = manifest({*components, *_MATH.split(), "nvidia_driver", "nvidia_fs"})
    assert archives_of(Spec(cuda=cuda, frameworks=("none",), toolkit_source="nvidia"), mirror, listed) == components


@pytest.mark.network
def test_the_headers_of_cuda_11_come_from_the_real_wheels(mirror, tmp_path):
    write(mirror.folder / "redist/redistrib_11.8.0.json", manifest([*_COMMON.split(), "cuda_nvtx"]))
    with shared_context() as context:
        plan = make_plan(Spec(cuda="11.8", frameworks=("none",)), context.catalog)
        wheels = [package for package in _from_nvidia(plan, context) if package.source == "pypi"]
        names = set()
        for package in wheels:
            with tarfile.open(fetch(package, Indexes(plan, context))) as tar:
                names |= {name.rpartition("/")[2] for name in tar.getnames()}
    assert names >= {"cublas_v2.h", "cufft.h", "curand_kernel.h", "cusolverDn.h", "cusparse.h", "nvrtc.h", "LICENSE"}
    assert sum(package.size for package in wheels) < 10**7


@pytest.mark.parametrize(
    ("text", "message"), [("<html>", "is not a manifest"), (manifest(["cuda_nvcc"]), "has no cuda_cudart for linux")]
)
def test_a_manifest_that_will_not_do_is_named(text, message, mirror):
    with pytest.raises(KilnError, match=message):
        archives_of(Spec(cuda="11.8", frameworks=("none",)), mirror, text)


@pytest.mark.parametrize("name", ["bases", "toolkits"])
def test_the_definitions_load_without_libyaml(name):
    assert yaml.load((ROOT / f"definitions/{name}.yaml").read_text(), yaml.BaseLoader)


@pytest.mark.image
@pytest.mark.parametrize("compress", [bytes, gzip.compress, lzma.compress], ids=["plain", "gzip", "xz"])
@pytest.mark.parametrize("form", [bytes, saved_image], ids=["root", "saved"])
def test_an_archive_unpacks_however_it_is_compressed(form, compress, small_build, tmp_path):
    archive = tmp_path / "rocky:9 base.tar"
    archive.write_bytes(compress(form(tar_of({"etc/os-release": b"ID=mine\n"}))))
    with shared_context() as context:
        make_sandbox(BaseImage("local", archive.name, ""), str(archive), tmp_path / "root", apptainer(), context, print)
    assert (tmp_path / "root/etc/os-release").read_text() == "ID=mine\n"


def test_an_archive_that_was_cut_short_is_refused(tmp_path):
    (tmp_path / "base.tar").write_bytes(saved_image(bytes(50_000))[:20_000])
    with pytest.raises(Refusal, match="is damaged"):
        archive_kind(tmp_path / "base.tar")
