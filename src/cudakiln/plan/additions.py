"""Checks on the user's own text, so that it can only ever be text in a recipe."""

import re

from cudakiln.catalog import Catalog
from cudakiln.formats.credentials import without_credentials
from cudakiln.model.errors import Refusal, unknown
from cudakiln.model.facts import Base
from cudakiln.model.spec import MODE, Repository, Spec, is_reserved, text_of

_NAME = r"[A-Za-z0-9][A-Za-z0-9._-]{0,99}"
_LINE = r"[^\x00-\x1f\x7f\x85\u2028\u2029]*"
_URL = r"(https?|file)://[^\s\"'\\`]+"


def check_additions(spec: Spec, base: Base, catalog: Catalog) -> None:
    if spec.name is not None:
        _require(
            "name",
            spec.name,
            _NAME + r"(?<![._-])(?<!-docker)",
            "Use letters, digits, dots and dashes; don't end in -docker.",
        )
        _require("name", spec.name, r"(?!recipes$|README\.md$).*", "The output folder uses that name itself.")
    if spec.from_image is not None:
        _require("from", spec.from_image, rf"(?!.*\{{\{{)(?=.){_LINE}", "Give a path or a URI.")
    for package in spec.system_packages:
        _require("system package", package, r"@?[A-Za-z0-9][\w.+:~=-]*", "Give one package name an entry.")
        _refuse_driver(package, catalog)
    for key in ("pip", "conda", "compiled"):
        for package in map(text_of, getattr(spec, key)):
            _require(
                f"{key} package", package, rf"(?=[\w./~]){_LINE}", "Give one requirement an entry, with no options."
            )
    for name in spec.build_downloads:
        _require("entry of build_downloads", name, _NAME, "Give a package's name alone.")
    for index in spec.indexes:
        _require("index", index, _URL, "Give the URL of a simple index.")
    for channel in spec.channels:
        _require("channel", channel, rf"{_URL}|\w[\w./-]*", "Give a channel's name or URL.")
    for repository in spec.repositories:
        _check_repository(Repository(repository) if isinstance(repository, str) else repository, base)
    _check_variables_and_labels(spec)
    _check_files(spec)
    for command in spec.commands:
        _require("command", command, r"[^\x00]*", "Remove the NUL character.")


def _check_files(spec: Spec) -> None:
    for destination, copy in spec.copies:
        _require("file destination", destination, rf"/{_LINE}", "Give an absolute path in the image.")
        _require("mode", copy.chmod or "644", MODE.pattern, "Write it as for chmod, such as 755 or a+x.")
        if is_reserved(destination) or ".." in destination.split("/"):
            fix = "Use a path under /opt or /usr/local."
            raise Refusal("invalid-input", f"Files can't be put at {destination}.", fix)
    for name in spec.mounts:
        _require("name of a mount", name, _NAME, "Use letters, digits, dots and dashes.")


def _check_variables_and_labels(spec: Spec) -> None:
    for name, value in spec.variables.items():
        _require("variable name", name, r"[A-Za-z_][A-Za-z0-9_]*", "Use letters, digits and underscores.")
        _require(f"value of {name}", value, _LINE, "Keep it to one line.")
        if name in ("PATH", "LD_LIBRARY_PATH"):
            fix = f"Values are plain text. Give only your own folders; they are put before the image's {name}."
            _require(f"value of {name}", value, rf"(?!.*\$\{{?{name})(?=.).*", fix)
            _require(f"value of {name}", value, r"(?!.*/stubs\b).*", "The stubs must never be on the load path.")
    for name, value in spec.labels.items():
        _require("label name", name, r"[A-Za-z0-9][A-Za-z0-9._/-]*", "Use letters, digits, dots and dashes.")
        # Apptainer would read {{ }} as a build argument and drop a comment; it has no way to quote either.
        pattern = rf"(?!.*(\{{\{{|#))(?=\S){_LINE}(?<![\s\\])"
        _require(f"label {name}", value, pattern, "Keep it to one line, without {{, # or a final backslash.")


def _check_repository(repository: Repository, base: Base) -> None:
    _require("repository name", repository.name, _NAME, "Use letters, digits, dots and dashes.")
    if repository.url is None:
        if repository.name not in base.repositories:
            error = unknown(f"{base.name} repository", repository.name, base.repositories)
            raise Refusal(
                error.cause, error.message, (error.fix if base.repositories else "") + " Or give `url` and `key`."
            )
        return
    if re.match(r"\w+://[^/]*@", repository.url):
        message = f"The repository URL of {repository.name} holds credentials, which would stay in the image."
        raise Refusal("invalid-input", message, "Put them under `credentials` in the settings file.")
    _require("repository URL", repository.url, _URL, "Give an http or https URL.")
    if not repository.key:
        raise Refusal(
            "invalid-input",
            f"The repository {repository.name} has no signing key, and signatures are always checked.",
            "Add `key:` with the file or URL of its public key.",
        )
    for word in (repository.suite, *repository.components):
        _require("suite or component", word, r"[\w./-]+", "Use letters, digits, dots, slashes and dashes.")


def _refuse_driver(package: str, catalog: Catalog) -> None:
    name = re.split(r"[=:]", package.removeprefix("@"))[0]
    if any(re.fullmatch(pattern, name) for pattern in catalog.cuda.driver_packages):
        raise Refusal(
            "driver-library-mismatch",
            f"The system package {package} would put an NVIDIA driver in the image, where it would hide the host's.",
            "Remove it. The toolkit is in the image already, and --nv or --gpus brings the host's driver.",
        )


def _require(what: str, text: str, pattern: str, fix: str) -> None:
    if not re.fullmatch(pattern, text):
        raise Refusal("invalid-input", f"The {what} can't be {without_credentials(text)[:100]!r}.", fix)
