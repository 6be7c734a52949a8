import contextlib
import io
import json
import os
import re
import socket
import ssl
import subprocess
import tarfile
import threading

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.building import SMALL, SMALL_NAME, apptainer, cudakiln, need_program
from support.docker_daemon import docker_command, docker_daemon  # noqa: F401
from support.registry import LOGIN, free_port, private_registry, registry  # noqa: F401

from cudakiln.build.publish.pushing import parse_destination
from cudakiln.host.files import sha256
from cudakiln.model.errors import Refusal


def push(*words, cwd, settings=None, **variables):
    (cwd / "settings.yaml").write_text(json.dumps(settings or {}))
    done = cudakiln(
        "push", "--json", *words, cwd=cwd, check=False, CUDAKILN_SETTINGS=cwd / "settings.yaml", **variables
    )
    return done, json.loads(done.stdout)


def login_at(address, password=LOGIN[1]):
    return {"credentials": {address: {"username": LOGIN[0], "password": password}}}


def passed(report):
    return {check["name"] for check in json.loads(report)["checks"] if check["status"] == "pass"}


@pytest.fixture(scope="module")
def tiny_sif(tmp_path_factory, small_build):
    """A SIF with one file in it, for the pushes that are to fail."""
    folder = tmp_path_factory.mktemp("tiny")
    (folder / "root").mkdir()
    (folder / "root/noise").write_bytes((small_build / "image.sif").open("rb").read(2**21))
    engine = apptainer()
    words = [engine.program, "build", folder / "tiny.sif", folder / "root"]
    subprocess.run(words, env=engine.environment(folder), check=True, capture_output=True)
    return folder / "tiny.sif"


@contextlib.contextmanager
def relay(address, *, tls=None, drop_after=float("inf")):
    """A way to the registry on another loopback port, over TLS or with connections that break."""
    host, port = address.split(":")

    def copy(source, sink, left):
        with contextlib.suppress(OSError):
            while left > 0 and (chunk := source.recv(2**16)):
                # The registry knows nothing of the TLS in front of it, so its links are made relative.
                sink.sendall(re.sub(rb"(?<=\r\nLocation: )http://[^/]+", b"", chunk))
                left -= len(chunk)
        for end in (source, sink):
            with contextlib.suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)

    def serve(client):
        with (
            contextlib.suppress(OSError),
            tls.wrap_socket(client, server_side=True) if tls else client as near,
            socket.create_connection((host, int(port))) as server,
        ):
            threading.Thread(target=copy, args=(server, near, float("inf")), daemon=True).start()
            copy(near, server, drop_after)

    def accept():
        with contextlib.suppress(OSError):
            while True:
                threading.Thread(target=serve, args=(listener.accept()[0],), daemon=True).start()

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=accept, daemon=True).start()
        yield f"127.0.0.1:{listener.getsockname()[1]}"
        listener.shutdown(socket.SHUT_RDWR)


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        ("registry.example.org/lab/cuda", "registry.example.org/lab/cuda:usual"),
        (" oras://localhost:5000/cuda:12.8\n", "localhost:5000/cuda:12.8"),
        ("docker://localhost/a_b/c-d:V1", "localhost/a_b/c-d:V1"),
    ],
)
def test_a_destination_is_read(text, meant):
    assert str(parse_destination(text, "usual")) == meant


@pytest.mark.parametrize(
    "text", ["lab/cuda", "example.org", "example.org/Lab", "https://example.org/a", "me:s3cret@example.org/a", "-x.y/a"]
)
def test_a_destination_must_name_its_registry_and_hold_no_login(text):
    with pytest.raises(Refusal) as caught:
        parse_destination(text, "usual")
    assert "s3cret" not in caught.value.message


@given(st.lists(st.sampled_from(["oras://", "example.org", "/", ":", "a", "5000", "-", " ", "$(id)", "\n", "é"])))
def test_a_destination_is_plain_text_that_reads_back_the_same(parts):
    with contextlib.suppress(Refusal):
        text = str(parse_destination("example.org/" + "".join(parts), "usual"))
        assert text.isascii() and not set(text) & set(" $\n")
        assert str(parse_destination(text, "other")) == text


@pytest.mark.parametrize("name", ["lab-docker", "images/lab-docker", "cudakiln:lab", "someone-elses:latest"])
def test_an_untested_image_is_refused(kiln, tmp_path, name):
    (tmp_path / "images/lab-docker").mkdir(parents=True)
    (tmp_path / "images/lab-docker/build.json").write_text('{"tested": false, "docker_tag": "cudakiln-build:lab-0"}')
    outcome = kiln("push", name, f"127.0.0.1:{free_port()}/lab", "--json")
    assert (outcome.code, outcome.json["error"]["cause"]) == (2, "image-untested")
    assert ("--no-smoke" in outcome.stderr) == ("lab" in name)


@pytest.mark.image
def test_a_sif_comes_back_the_same_and_passes_test_cuda(small_build, private_registry, tmp_path):  # noqa: F811
    address, engine = private_registry.address, apptainer()
    done, answer = push(
        SMALL_NAME, f"{address}/lab/cuda", "--output", small_build.parent, cwd=tmp_path, settings=login_at(address)
    )
    assert answer == {"reference": f"oras://{address}/lab/cuda:{SMALL_NAME}", "tested": True}, done.stderr
    variables = engine.environment(tmp_path) | engine.settings(DOCKER_USERNAME=LOGIN[0], DOCKER_PASSWORD=LOGIN[1])
    words = [engine.program, "pull", "--no-https", "--disable-cache", tmp_path / "back.sif", answer["reference"]]
    subprocess.run(words, env=variables, check=True)
    assert sha256(tmp_path / "back.sif") == sha256(small_build / "image.sif")
    assert "libaio" in passed(cudakiln("smoke", "back.sif", "--only", "libaio", "--json", cwd=tmp_path).stdout)


@pytest.mark.image
@pytest.mark.full
def test_a_docker_image_comes_back_and_passes_test_cuda(docker_daemon, registry, tmp_path):  # noqa: F811
    cudakiln("build", *SMALL, "--engine", "docker", cwd=tmp_path)
    done, answer = push(f"cudakiln:{SMALL_NAME}", f"{registry.address}/lab/cuda", cwd=tmp_path)
    assert answer == {"reference": f"{registry.address}/lab/cuda:{SMALL_NAME}-docker", "tested": True}, done.stderr
    assert docker_command("image", "inspect", answer["reference"], check=False).returncode == 1
    docker_command("pull", answer["reference"])
    run = docker_command(
        "run", "--rm", "--network=none", answer["reference"], "test_cuda", "--only", "libaio", "--json"
    )
    docker_command("rmi", answer["reference"])
    assert "libaio" in passed(run.stdout)


@pytest.fixture
def tiny_docker(docker_daemon, tmp_path):  # noqa: F811
    with tarfile.open(tmp_path / "root.tar", "w") as archive:
        archive.addfile(tarfile.TarInfo("empty"), io.BytesIO())
    docker_command("import", tmp_path / "root.tar", "cudakiln-test:tiny")
    yield "cudakiln-test:tiny"
    docker_command("rmi", "cudakiln-test:tiny")


@pytest.mark.image
@pytest.mark.parametrize("kind", ["tiny_sif", "tiny_docker"])
def test_a_refused_login_is_an_error_and_the_variables_win(kind, request, private_registry, tmp_path):  # noqa: F811
    words = (request.getfixturevalue(kind), f"{private_registry.address}/{kind}:1", "--force")
    wrong = login_at(private_registry.address, "wrong-s3cret")
    for settings in (None, wrong):
        done, answer = push(*words, cwd=tmp_path, settings=settings)
        assert (done.returncode, answer["error"]["cause"]) == (1, "login-refused"), done.stderr
        assert "s3cret" not in done.stdout + done.stderr
    right = {"CUDAKILN_REGISTRY_USERNAME": LOGIN[0], "CUDAKILN_REGISTRY_PASSWORD": LOGIN[1]}
    done, answer = push(*words, cwd=tmp_path, settings=wrong, **right)
    assert (done.returncode, answer.get("tested"), "image-untested" in done.stderr) == (0, False, True), done.stderr
    assert private_registry.request("GET", f"{kind}/tags/list").json()["tags"] == ["1"]


@pytest.mark.image
@pytest.mark.parametrize("kind", ["tiny_sif", "tiny_docker"])
def test_a_registry_that_is_down_is_an_error(kind, request, tmp_path):
    done, answer = push(request.getfixturevalue(kind), f"127.0.0.1:{free_port()}/lab", "--force", cwd=tmp_path)
    assert (done.returncode, answer["error"]["cause"]) == (1, "registry-unreachable"), done.stderr


@pytest.mark.image
def test_a_broken_upload_is_an_error_and_leaves_no_tag(tiny_sif, registry, tmp_path):  # noqa: F811
    with relay(registry.address, drop_after=2**19) as address:
        done, answer = push(tiny_sif, f"{address}/dropped", "--force", cwd=tmp_path)
    assert (done.returncode, answer["error"]["cause"]) == (1, "upload-failed"), done.stderr
    assert registry.request("GET", "dropped/tags/list").status_code == 404


@pytest.mark.image
def test_a_private_authority_is_trusted_only_once_the_settings_name_it(tiny_sif, registry, tmp_path):  # noqa: F811
    words = "req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out ca.pem -subj /CN=test"
    words += " -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([need_program("openssl"), *words.split()], cwd=tmp_path, check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(tmp_path / "ca.pem", tmp_path / "key.pem")
    with relay(registry.address, tls=tls) as address:
        done, answer = push(tiny_sif, f"{address}/private", "--force", cwd=tmp_path)
        assert answer["error"]["cause"] == "certificate-untrusted", done.stderr
        done, _ = push(tiny_sif, f"{address}/private", "--force", cwd=tmp_path, settings={"ca_bundle": "ca.pem"})
        assert done.returncode == 0, done.stderr


@pytest.fixture
def keys(tmp_path):
    """site.key and site.pub, and another signer's pair, made as the manual says."""
    for name in ("site", "other"):
        make = f"genpkey -algorithm EC -pkeyopt ec_paramgen_curve:P-256 -out {name}.key"
        for words in (make, f"pkey -in {name}.key -pubout -out {name}.pub"):
            subprocess.run([need_program("openssl"), *words.split()], cwd=tmp_path, check=True)


@pytest.fixture
def outside():
    """Variables that send every request for another host to a proxy of ours, and the requests that it got."""
    asked = []

    def refuse():
        with contextlib.suppress(OSError):
            while True:
                with listener.accept()[0] as client:
                    asked.append(client.recv(200))

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=refuse, daemon=True).start()
        proxy = f"http://127.0.0.1:{listener.getsockname()[1]}"
        yield {"http_proxy": proxy, "https_proxy": proxy, "no_proxy": "127.0.0.1"}
        listener.shutdown(socket.SHUT_RDWR)
    assert asked == []


def verify(image, key, cwd, **variables):
    done = cudakiln("verify", image, "--key", key, "--json", cwd=cwd, check=False, **variables)
    answer = json.loads(done.stdout)
    assert done.returncode == (1 if "error" in answer else 0), done.stderr
    return answer.get("verified") or answer["error"]["cause"]


@pytest.mark.image
def test_a_signed_sif_verifies_and_one_changed_byte_fails_it(small_build, keys, outside, tmp_path):
    before = sha256(small_build / "image.sif")
    done, answer = push(small_build, "out/lab.sif", "--sign", "--key=site.key", cwd=tmp_path, **outside)
    assert answer == {"reference": "out/lab.sif", "tested": True, "signed": True}, done.stderr
    assert sha256(small_build / "image.sif") == before
    signed = tmp_path / "out/lab.sif"
    # As Windows would save it.
    (tmp_path / "pasted.pub").write_text((tmp_path / "site.pub").read_text(), "utf-16", newline="\r\n")
    assert verify(signed, "pasted.pub", tmp_path, **outside) == str(signed)
    assert cudakiln("run", signed, "--", "nvcc", "--version", cwd=tmp_path).stdout
    assert verify(signed, "other.pub", tmp_path, **outside) == "signature-invalid"
    assert verify(small_build, "site.pub", tmp_path, **outside) == "signature-invalid"
    with signed.open("r+b") as file:
        middle = os.pread(file.fileno(), 1, signed.stat().st_size // 2)
        os.pwrite(file.fileno(), bytes([middle[0] ^ 1]), signed.stat().st_size // 2)
    assert verify(signed, "site.pub", tmp_path, **outside) == "signature-invalid"


@pytest.mark.image
@pytest.mark.full
@pytest.mark.parametrize("kind", ["tiny_sif", "tiny_docker"])
def test_a_key_that_cosign_made_signs_either_kind(kind, request, registry, outside, tmp_path):  # noqa: F811
    variables = outside | {"COSIGN_PASSWORD": "s3cret"}
    make = [need_program("cosign"), "generate-key-pair"]
    subprocess.run(make, cwd=tmp_path, env=os.environ | variables, check=True, capture_output=True)
    words = (request.getfixturevalue(kind), f"{registry.address}/own_{kind}:1", "--force", "--sign", "--key=cosign.key")
    _, answer = push(*words, cwd=tmp_path, **variables | {"COSIGN_PASSWORD": "wrong"})
    assert answer["error"]["cause"] == "signing-failed"
    assert registry.request("GET", f"own_{kind}/tags/list").status_code == 404
    done, answer = push(*words, cwd=tmp_path, **variables)
    assert done.returncode == 0, done.stderr
    assert registry.address in verify(answer["reference"], "cosign.pub", tmp_path, **outside)


@pytest.mark.image
@pytest.mark.full
def test_a_signed_sif_verifies_in_its_registry(tiny_sif, private_registry, keys, outside, tmp_path):  # noqa: F811
    variables = outside | {"CUDAKILN_REGISTRY_USERNAME": LOGIN[0], "CUDAKILN_REGISTRY_PASSWORD": LOGIN[1]}
    words = (tiny_sif, f"{private_registry.address}/signed:1", "--force", "--sign", "--key=site.key")
    reference = push(*words, cwd=tmp_path, **variables)[1]["reference"]
    assert verify(reference, "site.pub", tmp_path, **variables) == reference


@pytest.mark.image
def test_a_signed_docker_image_verifies_until_a_byte_changes(tiny_docker, private_registry, keys, outside, tmp_path):  # noqa: F811
    need_program("cosign")
    variables = outside | {"CUDAKILN_REGISTRY_USERNAME": LOGIN[0], "CUDAKILN_REGISTRY_PASSWORD": LOGIN[1]}
    place = f"{private_registry.address}/cosigned"
    done, _ = push(tiny_docker, f"{place}:1", "--force", "--sign", "--key=site.key", cwd=tmp_path, **variables)
    assert done.returncode == 0, done.stderr
    kind = "application/vnd.docker.distribution.manifest.v2+json"
    manifest = private_registry.request("GET", "cosigned/manifests/1", headers={"Accept": kind})
    signed = f"{place}@{manifest.headers['Docker-Content-Digest']}"
    assert verify(f"{place}:1", "site.pub", tmp_path, **variables) == signed
    assert verify(signed, "other.pub", tmp_path, **variables) == "signature-invalid"
    changed = manifest.content.replace(b" ", b"\t", 1)
    private_registry.request(
        "PUT", "cosigned/manifests/1", data=changed, headers={"Content-Type": kind}
    ).raise_for_status()
    assert verify(f"{place}:1", "site.pub", tmp_path, **variables) == "signature-invalid"


@pytest.mark.parametrize(
    ("words", "named"),
    [
        (["push", "lab-docker", "127.0.0.1:9/lab", "--sign"], "--key"),
        (["push", "lab-docker", "127.0.0.1:9/lab", "--sign", "--key=site.pub"], "no private key"),
        (["push", "lab-docker", "lab.sif"], "to a file"),
        (["verify", "lab-docker"], "public key"),
        (["verify", "lab-docker", "--key=site.key"], "no public key"),
        (["verify", "lab-docker", "--key=site.pub"], "in no registry"),
    ],
)
def test_a_wrong_key_or_place_is_refused(kiln, keys, tmp_path, words, named):
    (tmp_path / "images/lab-docker").mkdir(parents=True)
    (tmp_path / "images/lab-docker/build.json").write_text('{"tested": true, "docker_tag": "cudakiln-build:lab-0"}')
    outcome = kiln(*words, "--json")
    assert outcome.code == 2 and named in outcome.json["error"]["message"]
