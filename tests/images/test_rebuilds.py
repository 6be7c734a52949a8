"""One project, built again and again as its user changes it."""

import json
import os
import shutil

import pytest
from cyclonedx.schema import SchemaVersion
from cyclonedx.validation.json import JsonStrictValidator
from support import changed_packages
from support.building import SMALL_NAME, cudakiln, in_sif, write_spec

from cudakiln.host.files import sha256

pytestmark = [pytest.mark.image, pytest.mark.usefixtures("small_build")]

AWKWARD = 'Zoë\'s "notes" $(id) %post {{ x }}'


def build(folder, *flags, **variables):
    done = cudakiln("build", "--spec", "spec.yaml", "--json", *flags, cwd=folder, **variables)
    done.json = json.loads(done.stdout)
    done.cached = {line.split()[0] for line in done.stderr.splitlines() if line.endswith(" cached")}
    return done


def test_only_what_changed_is_made_again(tmp_path):
    image = tmp_path / "images" / SMALL_NAME / "image.sif"
    (tmp_path / AWKWARD).write_text("one")
    keys = {"files": {f"/opt/{AWKWARD}/file": AWKWARD}}
    spec = write_spec(tmp_path, **keys)
    first = build(tmp_path)
    assert first.cached == {"system", "toolkit", "conda", "stack", "cuda-home"}
    report = json.loads((image.parent / "smoke.json").read_text())
    reused = {check["name"] for check in report["checks"] if check.get("reused")}
    assert {"toolkit", "link", "libaio", "cufile"} <= reused and "driver" not in reused

    spec.write_text("# a comment\n" + spec.read_text())
    assert build(tmp_path, "--offline").json["built"] is False

    (tmp_path / AWKWARD).write_text("two")
    assert build(tmp_path, "--offline").json["built"] is True
    assert in_sif(image, "cat", f"/opt/{AWKWARD}/file").stdout == "two"

    write_spec(tmp_path, **keys, pip=["tabulate==0.9.0"])
    with_pip = build(tmp_path)
    assert with_pip.json["changes"] == ["+ tabulate 0.9.0"] and {"system", "stack"} <= with_pip.cached
    assert in_sif(image, "tabulate", "--help").returncode == 0

    assert cudakiln("rollback", SMALL_NAME, cwd=tmp_path).returncode == 0
    assert in_sif(image, "python", "-c", "import tabulate").returncode == 1
    listed = json.loads(cudakiln("list", SMALL_NAME, "--json", cwd=tmp_path).stdout)["images"]
    assert [build["current"] for build in listed] == [False, True, False]


def test_the_users_own_folder_and_secrets(tmp_path):
    image = tmp_path / "images" / SMALL_NAME / "image.sif"
    for name in (b"Icon\r", b"caf\xe9.txt", b"run.log"):
        (tmp_path / os.fsdecode(name)).write_text("1")
    (tmp_path / "dangling").symlink_to("nowhere")
    (tmp_path / "token.txt").write_text("SEKRET-in-a-file\n")
    keys = {"files": {"/opt/app": "."}, "exclude": ["*.log"], "secrets": ["TOKEN", "./token.txt"]}
    reading = 'echo "$TOKEN"; cat "$CUDAKILN_SECRETS/token.txt" | tee /dev/stderr | wc -c > /opt/length'
    write_spec(tmp_path, **keys, commands=[reading])
    first = build(tmp_path, "--no-smoke", TOKEN="SEKRET-variable")
    assert "'dangling' (a link to 'nowhere'" in first.stderr and "cudakiln's own images" in first.stderr
    listing = in_sif(image, "python", "-c", "import os; print(sorted(os.listdir(b'/opt/app')))").stdout
    assert listing == str([b"Icon\r", b"caf\xe9.txt", b"spec.yaml"]) + "\n"
    assert in_sif(image, "cat", "/opt/length").stdout == "17\n"
    records = [path for path in image.parent.rglob("*") if path.is_file() and path != image]
    assert not [path for path in records if b"SEKRET" in path.read_bytes()]
    assert in_sif(image, "grep", "-rl", "SEKRET", "/opt", "/cudakiln", "/.singularity.d", "/mnt").stdout == ""
    assert build(tmp_path, "--no-smoke", TOKEN="another-value").json["built"] is False

    write_spec(tmp_path, **keys, commands=['echo "token=$TOKEN" > /etc/service.conf'])
    leaked = cudakiln("build", "--spec", "spec.yaml", cwd=tmp_path, check=False, TOKEN="SEKRET-variable")
    assert "wrote the secret TOKEN to /etc/service.conf" in leaked.stderr and "SEKRET" not in leaked.stderr
    assert leaked.returncode == 1


@pytest.mark.parametrize("flags", [[], pytest.param(["--plain"], marks=pytest.mark.full)], ids=["cached", "plain"])
def test_a_login_from_the_settings_is_not_stored(tmp_path, flags):
    login = {"username": "builds", "password": changed_packages.TOKEN}
    (tmp_path / "settings.yaml").write_text(json.dumps({"credentials": {"mirror.example.org": login}}))
    saving = (
        f"mkdir -p {'/mnt' if flags else '/opt'}/pip && cd $_ && grep mirror.example /mnt/site/apt-auth.conf > saved"
    )
    write_spec(tmp_path, commands=[saving])
    words = ["build", "--spec", "spec.yaml", *flags]
    leaked = cudakiln(*words, cwd=tmp_path, check=False, CUDAKILN_SETTINGS=tmp_path / "settings.yaml")
    assert "wrote the secret login-for-mirror.example.org to /" in leaked.stderr and leaked.returncode == 1


def test_an_image_rebuilds_from_itself_to_the_same_bytes(tmp_path):
    first, second = tmp_path / "first", tmp_path / "second"
    image = f"images/{SMALL_NAME}/image.sif"
    first.mkdir()
    write_spec(first)
    build(first, "--no-smoke", SOURCE_DATE_EPOCH=1700000000)
    second.mkdir()
    for file in ("spec.yaml", "lock.yaml"):
        (second / file).write_text(in_sif(first / image, "cat", f"/cudakiln/{file}").stdout)
    build(second, "--no-smoke", "--locked", SOURCE_DATE_EPOCH=1700000000)
    assert sha256(first / image) == sha256(second / image)
    assert "untested" in cudakiln("list", cwd=second).stdout


def test_a_changed_hash_stops_the_build(tmp_path, small_build):
    write_spec(tmp_path)
    lock = (small_build / "lock.yaml").read_text()
    wheel = next(line for line in lock.splitlines() if "name: wheel," in line)
    real = wheel.partition("sha256: ")[2][:64]
    (tmp_path / "lock.yaml").write_text(lock.replace(real, real[::-1]))
    done = cudakiln("build", "--spec", "spec.yaml", "--json", cwd=tmp_path, check=False)
    assert (done.returncode, json.loads(done.stdout)["error"]["cause"]) == (1, "hash-mismatch")
    assert not (tmp_path / "images" / SMALL_NAME).exists()


def test_the_sbom_is_valid_and_whole(small_build):
    text = (small_build / "sbom.json").read_text()
    assert JsonStrictValidator(SchemaVersion.V1_6).validate_str(text) is None
    assert in_sif(small_build / "image.sif", "cat", "/cudakiln/sbom.json").stdout == text
    components = {each["purl"].partition("@")[0]: each for each in json.loads(text)["components"] if "purl" in each}
    for purl, licence in {
        "pkg:deb/debian/libaio-dev": "LGPL",
        "pkg:conda/cuda-nvcc-tools": "NVIDIA",
        "pkg:conda/python": "Python-2.0",
        "pkg:pypi/pip": "MIT",
    }.items():
        assert licence in json.dumps(components[purl]["licenses"])
    assert sum("licenses" in each for each in components.values()) > 0.9 * len(components)
    assert "upstream=glibc" in components["pkg:deb/debian/libc6"]["purl"]


def test_smoke_needs_only_the_sif(small_build, tmp_path):
    shutil.copy(small_build / "image.sif", tmp_path / "copy.sif")
    checks = json.loads(cudakiln("smoke", "copy.sif", "--only", "libaio", "--json", cwd=tmp_path).stdout)["checks"]
    assert [(check["name"], check["status"]) for check in checks] == [("libaio", "pass")]
