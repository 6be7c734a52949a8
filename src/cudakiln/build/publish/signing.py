"""Signatures made with a site's own key: Apptainer's for a SIF, and cosign's for an image in a registry.

No key server, transparency log or other outside service is asked.
"""

import base64
import json
import re
import secrets
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from cudakiln.engines.apptainer import Apptainer, get_apptainer
from cudakiln.engines.host_tools import fetch_tool, fetched, which
from cudakiln.formats.text import decode
from cudakiln.host.context import Context
from cudakiln.host.files import read_input
from cudakiln.host.process import Command, Result
from cudakiln.model.errors import KilnError, Refusal
from cudakiln.model.settings import Login

_MAKE_KEYS = (
    "Make a pair with `openssl genpkey -algorithm EC -pkeyopt ec_paramgen_curve:P-256 -out site.key` and "
    "`openssl pkey -in site.key -pubout -out site.pub`."
)
_KEY_FIX = f"For an encrypted cosign key, set COSIGN_PASSWORD. {_MAKE_KEYS}"
_DISTRUST = "Do not run it. Check that this is the signer's public key, and fetch the image again."
# Without these, cosign 3 asks Sigstore's servers for their settings, and signs in a format that 2 does not read. They
# are off in cosign 2, and 3.1 hides one from its help.
_OFFLINE_FLAGS = {"sign": ("--use-signing-config", "--new-bundle-format"), "verify": ("--new-bundle-format",)}


def read_key(name: str, kind: Literal["PRIVATE", "PUBLIC"], scratch: Path) -> Path:
    """A clean copy of the PEM block, however the file was saved. The scratch folder is this user's alone."""
    lines = [line.strip() for line in decode(read_input(name)).splitlines()]
    ends = [place for place, line in enumerate(lines) if line.startswith("-----") and f"{kind} KEY-----" in line]
    if len(ends) < 2 or "OPENSSH" in lines[ends[0]]:
        raise Refusal("invalid-input", f"{name} holds no {kind.lower()} key in PEM.", _MAKE_KEYS)
    copy = scratch / f"{kind.lower()}.pem"
    copy.touch(0o600)
    copy.write_text("\n".join(filter(None, lines[ends[0] : ends[1] + 1])) + "\n", encoding="utf-8")
    return copy


def sign_sif(image: Path, key: Path, context: Context) -> None:
    """In place: the signature is one more object in the file."""
    engine = _engine_with_keys(context)
    # The engine reads the password of an encrypted key from its input.
    command: Command = [
        "sh",
        "-c",
        'printf %s "$COSIGN_PASSWORD" | "$@"',
        "sh",
        engine.program,
        "sign",
        "--key",
        key,
        image,
    ]
    password = context.children.environment.get("COSIGN_PASSWORD", "")
    done = context.children.capture(command, env=engine.environment(context.scratch) | {"COSIGN_PASSWORD": password})
    if done.code:
        raise KilnError("signing-failed", f"The image was not signed: {_last_line(done)}", _KEY_FIX)


def verify_sif(image: Path, shown: str, key: Path, context: Context) -> None:
    engine = _engine_with_keys(context)
    command: Command = [engine.program, "verify", "--key", key, image]
    done = context.children.capture(command, env=engine.environment(context.scratch))
    if done.code:
        raise KilnError("signature-invalid", f"{shown} does not verify: {_last_line(done)}", _DISTRUST)


def _engine_with_keys(context: Context) -> Apptainer:
    engine = get_apptainer(context)
    if "--key " not in context.children.capture([engine.program, "sign", "--help"]).stdout:
        fix = "Use Apptainer 1.2 or SingularityCE 3.11, or later. With none on PATH, cudakiln fetches one."
        raise Refusal("engine-unavailable", f"{engine.version} can't use a key in PEM.", fix)
    return engine


@dataclass(frozen=True)
class Cosign:
    program: Path
    variables: dict[str, str]
    registry_flags: tuple[str, ...]
    context: Context

    def usable_key(self, key: Path) -> Path:
        """Tried before the push, so that a bad key never leaves an unsigned image in the registry."""
        if not {"SIGSTORE", "COSIGN"} & set(key.read_text().splitlines()[0].split()):
            # cosign signs only with a key in its own encrypted form.
            self.variables["COSIGN_PASSWORD"] = secrets.token_hex(16)
            imported = key.with_name("imported")
            done = self._run("import-key-pair", "--key", str(key), "--output-key-prefix", str(imported))
            key = imported.with_suffix(".key")
        else:
            done = self._run("public-key", "--key", str(key))
        if done.code:
            raise Refusal("signing-failed", f"cosign can't use the key: {_last_line(done)}", _KEY_FIX)
        return key

    def sign(self, reference: str, key: Path) -> None:
        done = self._run("sign", "--key", str(key), "--yes", "--tlog-upload=false", *self._flags("sign"), reference)
        if done.code:
            raise KilnError(
                "signing-failed", f"{reference} was pushed, but not signed: {_last_line(done)}", "Push again."
            )

    def verify(self, reference: str, key: Path) -> str:
        """The digest that was signed."""
        done = self._run("verify", "--key", str(key), "--insecure-ignore-tlog", *self._flags("verify"), reference)
        if done.code:
            raise KilnError("signature-invalid", f"{reference} does not verify: {_last_line(done)}", _DISTRUST)
        return str(json.loads(done.stdout)[0]["critical"]["image"]["docker-manifest-digest"])

    def _flags(self, action: str) -> list[str]:
        is_old = re.search(r"GitVersion:\s*v?[12]\.", self._run("version").stdout)
        return [*(f"{flag}=false" for flag in _OFFLINE_FLAGS[action] if not is_old), *self.registry_flags]

    def _run(self, *words: str) -> Result:
        return self.context.children.capture([self.program, *words], env=self.variables, cwd=self.context.scratch)


def open_cosign(host: str, login: Login | None, plain_http: bool, context: Context) -> Cosign:
    program = which("cosign") or which("cosign", fetched("cosign")) or fetch_tool("cosign", context) / "cosign"
    # Its other variables could name a log or another place for the signature.
    inherited = context.children.environment
    variables = {name: value for name, value in inherited.items() if not name.startswith(("COSIGN_", "SIGSTORE_"))}
    variables["COSIGN_PASSWORD"] = inherited.get("COSIGN_PASSWORD", "")
    if login:
        # Not as flags, which every user of the machine could read.
        token = base64.b64encode(f"{login.username}:{login.password}".encode()).decode()
        (context.scratch / "config.json").write_text(json.dumps({"auths": {host: {"auth": token}}}))
        variables["DOCKER_CONFIG"] = str(context.scratch)
    return Cosign(program, variables, ("--allow-http-registry",) if plain_http else (), context)


def _last_line(done: Result) -> str:
    return " ".join((done.stderr.strip() or f"status {done.code}").splitlines()[-1].split())[:400]
