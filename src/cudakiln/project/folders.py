"""Which of a project's files says best what it needs."""

import posixpath
import re

from cudakiln.model.requirement import key_of
from cudakiln.project.code.readme import readmes
from cudakiln.project.containers.definition_files import is_definition_file
from cudakiln.project.containers.dockerfiles import is_dockerfile
from cudakiln.project.contents import Contents, ProjectFiles, has_set_up
from cudakiln.project.layouts import declares_no_package
from cudakiln.project.setup_files import stated_name
from cudakiln.project.toml_files import load_toml, table_at

LOCK_NAMES = ("uv.lock", "poetry.lock", "pixi.lock", "conda-lock.yml", "conda-lock.yaml", "pylock.toml")

# A pattern for the name of a folder that holds copies of other projects.
THIRD_PARTY = r"third.?party|3rd.?party|vendor|extern(?:al)?s?"
_NOT_SOURCES = re.compile(r"\..*|tests?|examples?|docs?|data|build|venv|node_modules")
SUBFOLDERS = re.compile(r"envs?|environments?|conda(?:[_-]envs?)?|requirements|install|setup|docker|containers?", re.I)
_FOR_SOMETHING_ELSE = re.compile(
    r"(?<![a-z])(?:mac|osx|darwin|win|cpu|rocm|amd|tpu|xpu|npu|arm|docs?(?![a-z])|dev|test|lint|ci(?![a-z])|extra|optional|build)",
    re.I,
)


def conda_files(files: ProjectFiles) -> list[str]:
    def is_environment(path: str) -> bool:
        text = files.read(path) or ""
        # A Helm chart and a Dart package have dependencies too.
        is_condas = re.search(r"(?im)^channels *:|[-\[,] *(?:python|pip|pytorch)\b", text)
        return bool(re.search(r"(?im)^dependencies *:", text) and (is_condas or path.startswith("environment.")))

    return [path for path in _ranked(files, r"(?!\.|conda-lock).*\.ya?ml") if is_environment(path)]


def requirements_files(files: ProjectFiles) -> list[str]:
    return _ranked(files, r"requirements?.*\.txt|.*requirements\.txt|requirements/.*\.txt|requirements\.in|Pipfile")


def one_folder_down(files: ProjectFiles) -> list[str]:
    """The lists of the project's parts, where it has none of its own. Those that its README mentions come first."""
    names = ("requirements.txt", "environment.yml", "environment.yaml")
    folders = (name for name in (files.names(".") or ())[:200] if not _NOT_SOURCES.fullmatch(name))
    paths = [f"{folder}/{name}" for folder in folders for name in names if files.exists(f"{folder}/{name}")]
    readme = "".join(map(files.read_any, readmes(files)))
    if any(path != "setup.py" for path in files.matching(".", "*.py")):
        # Beside scripts at the top, a folder with its own list is likely to be another project's copy.
        paths = [path for path in paths if path in readme]
    return sorted(paths, key=lambda path: (path not in readme, f"cd {posixpath.dirname(path)}" not in readme))


def has_code(files: ProjectFiles) -> bool:
    return any(files.matching(".", pattern) for pattern in ("*.py", "*/*.py", "*/*/*.py"))


def is_container_file(text: str) -> bool:
    return is_definition_file(text) or is_dockerfile(text)


def container_files(files: ProjectFiles) -> list[str]:
    paths = _ranked(files, r"(?:Docker|Container)file.*|.*\.Dockerfile|.*\.def|Singularity.*|Apptainer.*")
    return [path for path in paths if is_container_file(files.read(path) or "")]


def lock_beside(kind: str, contents: Contents) -> str | None:
    """The lock that belongs to a file of this kind, if it lies in the current folder."""
    names = {
        "pyproject.toml": ("uv.lock", "poetry.lock", "pixi.lock", "pylock.toml", "conda-lock.yml"),
        "pixi.toml": ("pixi.lock",),
        "conda": ("conda-lock.yml", "conda-lock.yaml"),
        "pip": ("pylock.toml",),
    }.get(kind, ())
    return next((path for path in map(contents.path, names) if contents.files.exists(path)), None)


def is_package(files: ProjectFiles, folder: str = ".") -> bool:
    """As uv decides it: a pyproject.toml with no build system only lists what a folder of scripts needs."""
    manifest, script, settings = (
        posixpath.normpath(f"{folder}/{name}") for name in ("pyproject.toml", "setup.py", "setup.cfg")
    )
    document = load_toml(files.read(manifest) or "", manifest)
    tool = table_at(document, "tool")
    if declares_no_package(document):
        return False
    if files.exists(script) or re.search(r"(?im)^\[options", files.read(settings) or ""):
        return True
    described = "project" in document or "poetry" in tool
    return described and bool("build-system" in document or "setuptools" in tool or table_at(tool, "uv").get("package"))


def submodules(files: ProjectFiles) -> list[str]:
    return [
        posixpath.normpath(path) for path in re.findall(r"(?m)^\s*path *= *(.+?) *$", files.read(".gitmodules") or "")
    ]


def inner_packages(files: ProjectFiles) -> dict[str, str]:
    """The folders of the packages that a project carries along, such as third_party/NAME, by their names."""

    def folders_in(parent: str) -> list[str]:
        names = (name for name in (files.names(parent) or ())[:200] if not _NOT_SOURCES.fullmatch(name))
        return [posixpath.normpath(f"{parent}/{name}") for name in names]

    found: dict[str, str] = {}
    for folder in (*folders_in("."), *(inner for outer in folders_in(".") for inner in folders_in(outer))):
        is_built = has_set_up(files, folder)
        if is_built and (name := stated_name(lambda name, folder=folder: files.read(f"{folder}/{name}"))):  # type: ignore[misc]
            found.setdefault(key_of(name), folder)
    return found


def _ranked(files: ProjectFiles, pattern: str) -> list[str]:
    """The files whose names fit, the likeliest first: at the top, with the usual name, for a GPU."""
    top = sorted(files.names(".") or ())
    paths = [
        *top,
        *(
            f"{folder}/{name}"
            for folder in top
            if SUBFOLDERS.fullmatch(folder)
            for name in sorted(files.names(folder) or ())
        ),
    ]
    fitting = [
        path
        for path in paths
        if any(re.fullmatch(pattern, each, re.I) for each in (path, posixpath.basename(path)))
        and not _FOR_SOMETHING_ELSE.search(posixpath.basename(path))
        and files.names(path) is None
    ]
    usual = re.compile(r"(?i)(?:.*/)?(?:environment\.ya?ml|requirements\.txt|Dockerfile|base\.txt|common\.txt)")
    return sorted(
        fitting, key=lambda path: ("/" in path, not usual.fullmatch(path), not re.search("gpu|cuda", path), len(path))
    )
