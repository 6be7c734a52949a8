"""Builds on the stand-in Rocky 9 and Ubuntu 22.04, with a small toolkit."""

import json
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

import pytest
from support.building import SMALL_SPEC, apptainer, in_sif, write_spec
from support.registry import LOGIN
from support.repositories import PASSWORD, USER, run, running_mirror

from cudakiln.engines import sif
from cudakiln.engines.namespace import AS_ROOT
from cudakiln.engines.squashfs import find_squashfs

pytestmark = pytest.mark.image

# How every spelling of the passwords starts, quoted for a URL or not.
SECRETS = (PASSWORD.partition("&")[0], LOGIN[1])
# It serves the command after it, and would hold the build for an hour if it outlived its step.
DAEMON = ("setsid sh -c 'echo $$ > /run/daemon; exec sleep 3600' &", "sleep 0.5; kill -0 $(cat /run/daemon)")


@dataclass
class Built:
    base: str
    folder: Path
    output: str

    def shell(self, script):
        done = in_sif(self.folder / "image.sif", "sh", "-c", script)
        assert done.returncode == 0, done.stderr
        return done.stdout

    @property
    def packages(self):
        return dict(line.split()[:2] for line in (self.folder / "packages.txt").read_text().splitlines())


def spec_for(base, folder, **keys):
    return write_spec(folder, base=base, **keys)


def build(site, base, folder, *flags, **keys):
    done = site.run("build", "--spec", spec_for(base, folder, **keys), *flags, cwd=folder)
    return Built(base, folder / "images" / f"{base}-cuda{SMALL_SPEC['cuda']}", done.stdout + done.stderr)


def failure(site, base, folder, packages, **options):
    site.serve(base)
    spec = spec_for(base, folder, system_packages=packages)
    done = site.run("build", "--spec", spec, cwd=folder, check=False, **options)
    assert done.returncode == 1
    assert not list(folder.glob("images/*/image.sif"))
    log = next(folder.glob("images/.builds/*.failed/build.log")).read_text()
    assert not [secret for secret in SECRETS if secret in done.stdout + done.stderr + log]
    return done.stderr


@pytest.fixture(scope="module")
def rocky(site, tmp_path_factory):
    site.serve("rocky9")
    folder = tmp_path_factory.mktemp("rocky")
    key = site.keys["vendor"].export(folder / "vendor.asc")
    vendor = {"name": "vendor", "url": site.mirror.url("vendor/el$releasever"), "key": str(key)}
    packages = ["spooler", "curl", "molecules", "vendor-tool"]
    commands = ["dnf update -y && sudo yum install -y plain", *DAEMON]
    return build(site, "rocky9", folder, repositories=["epel", vendor], system_packages=packages, commands=commands)


@pytest.fixture(scope="module")
def ubuntu(site, tmp_path_factory):
    site.serve("ubuntu2204")
    key = site.keys["vendor"].export(site.mirror.folder / "vendor/key.asc")
    key.write_bytes(b"\xef\xbb\xbf" + key.read_bytes().replace(b"\n", b"\r\n"))
    vendor = {"name": "vendor", "url": site.mirror.url("vendor/ubuntu"), "key": site.mirror.url("vendor/key.asc")}
    folder = tmp_path_factory.mktemp("ubuntu")
    keys = {"system_packages": ["spooler", "vendor-tool"], "commands": ["sudo -E apt-get install -y plain", *DAEMON]}
    return build(site, "ubuntu2204", folder, repositories=[vendor], **keys)


@pytest.fixture(params=["rocky", pytest.param("ubuntu", marks=pytest.mark.full)])
def built(request):
    return request.getfixturevalue(request.param)


def test_the_smoke_test_passes(built):
    checks = {
        check["name"]: check["status"] for check in json.loads((built.folder / "smoke.json").read_text())["checks"]
    }
    assert [checks[name] for name in ("toolkit", "link", "libaio", "cufile")] == ["pass"] * 4


def test_the_base_is_pulled_by_digest_under_its_public_name(built, site):
    name = {"rocky9": "rockylinux/rockylinux", "ubuntu2204": "ubuntu"}[built.base]
    reference = next(line for line in (built.folder / "image.def").read_text().splitlines() if line.startswith("From:"))
    assert reference.startswith(f"From: {name}@sha256:")
    assert f"/manifests/{reference.partition('@')[2]} " in site.registry.log.read_text()


def test_a_package_that_changes_a_files_group_installs(built):
    assert built.shell("spooler && getent group spool").split(":")[0].split() == ["spooled", "spool"]


def test_a_command_installs_from_the_mirror_and_our_wrappers_are_gone(built):
    assert "plain" in built.packages
    assert built.shell("command -v sudo; ls /var/cache/cudakiln 2> /dev/null; true") == ""


def test_the_everyday_tools_are_installed(built):
    names = {"rocky9": {"git-core", "less", "procps-ng"}, "ubuntu2204": {"git", "curl", "less", "procps"}}
    assert names[built.base] <= set(built.packages)


def test_nvidias_licences_stay_with_its_files(built):
    assert "NVIDIA" in built.shell("cat /toolkit/licenses/cuda-nvcc-tools-*/LICENSE /toolkit/licenses/libcufile-1*/*")


def test_weak_dependencies_stay_out(built):
    assert "unwanted" not in built.packages


def test_a_repository_of_the_spec_serves_its_package(built):
    assert "vendor-tool" in built.packages


def test_no_password_and_no_mirror_reaches_the_image_or_its_records(built, site, tmp_path):
    image = built.folder / "image.sif"
    unsquashfs = find_squashfs(apptainer()).folder / "unsquashfs"
    run(
        *AS_ROOT,
        unsquashfs,
        "-o",
        sif.squashfs_offset(image),
        "-f",
        "-d",
        tmp_path,
        image,
        "etc",
        "var",
        "root",
        "cudakiln",
    )
    files = [path for path in (*tmp_path.rglob("*"), *built.folder.rglob("*")) if path.is_file() and path != image]
    for path in files:
        if not path.is_symlink():
            path.chmod(0o600 | path.stat().st_mode)
            unwanted = (*SECRETS, site.mirror.url("pub")) if tmp_path in path.parents else SECRETS
            assert not [text for text in unwanted if text.encode() in path.read_bytes()], path
    assert tmp_path / "etc/passwd" in files
    assert not [secret for secret in SECRETS if secret in built.output]


def test_rocky_upgrades_all_but_the_filesystem_package(rocky):
    assert (rocky.packages["setup"], rocky.packages["filesystem"]) == ("2-1", "1-1")


def test_rocky_gets_what_its_image_lacks(rocky):
    assert rocky.shell("which gcc").strip() == "/usr/local/compilers/gcc"
    assert {"curl", "libibverbs"} <= set(rocky.packages) and "curl-minimal" not in rocky.packages


def test_epel_comes_from_beside_the_mirror_and_brings_crb(rocky):
    assert {"molecules", "builder-lib"} <= set(rocky.packages)


def test_a_bad_signature_stops_the_build(built, site, tmp_path):
    message = failure(site, built.base, tmp_path, ["plain"], tree="forged")
    assert {"rocky9": "GPG check FAILED", "ubuntu2204": "NO_PUBKEY"}[built.base] in message


def test_a_package_that_pulls_in_a_driver_is_refused(built, site, tmp_path):
    assert "pull in gpu-libs, whose /usr/lib" in failure(site, built.base, tmp_path, ["viewer"])


def test_a_wrong_mirror_fails_without_showing_its_password(rocky, site, tmp_path):
    message = failure(site, "rocky9", tmp_path, ["plain"], tree="nowhere")
    assert "404" in message and "/nowhere/rocky/9/" in message


@pytest.mark.full
def test_the_login_in_a_keys_url_is_sent_and_kept_nowhere(ubuntu, site, tmp_path):
    with running_mirror(tmp_path / "keys") as keys:
        site.keys["vendor"].export(keys.folder / "key.asc")
        url = keys.url("key.asc").replace("://", f"://{USER}:{quote(PASSWORD, safe='')}@")
        vendor = {"name": "vendor", "url": site.mirror.url("vendor/ubuntu"), "key": url}
        built = build(
            site, "ubuntu2204", tmp_path, "--no-smoke", repositories=[vendor], system_packages=["vendor-tool"]
        )
    assert "vendor-tool" in built.packages
    records = [path.read_text() for path in built.folder.iterdir() if path.suffix in (".yaml", ".json", ".log", ".def")]
    assert not [text for text in (*records, built.output) if SECRETS[0] in text]


def test_from_a_uri(rocky, site, tmp_path):
    uri = f"docker://{site.registry.address}/rockylinux/rockylinux:9"
    built = build(site, "rocky9", tmp_path, "--from", uri)
    assert uri.removeprefix("docker://") in (built.folder / "lock.yaml").read_text()
    assert "gcc-c++" in built.packages


@pytest.mark.full
@pytest.mark.parametrize("form", ["sif", "tar"])
def test_from_a_file(form, site, tmp_path):
    given = site.serve("rocky9")
    if form == "sif":
        (tmp_path / "root").mkdir()
        run("tar", "-xf", given, "--no-same-owner", "-C", tmp_path / "root")
        given = tmp_path / "base.sif"
        apptainer().build([given, tmp_path / "root"], print, tmp_path, as_root=True)
    pulls = site.registry.log.read_text()
    assert "gcc-c++" in build(site, "rocky9", tmp_path, "--from", given).packages
    assert site.registry.log.read_text() == pulls


@pytest.mark.full
def test_from_another_distribution_is_named(site, tmp_path):
    spec = spec_for("rocky9", tmp_path)
    done = site.run("build", "--spec", spec, "--from", site.serve("ubuntu2204"), cwd=tmp_path, check=False)
    assert done.returncode == 1 and "This image is not rocky9" in done.stderr
