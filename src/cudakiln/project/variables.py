"""The variables and labels that a project's file sets, as a spec can hold them."""

import re

from cudakiln.formats.credentials import is_secret
from cudakiln.project.contents import Contents

# The image sets these to fit its own toolkit and the target, or the host's settings do.
_IMAGES_OWN = re.compile(
    r"CUDA_(HOME|PATH|ROOT)|CUDACXX|TORCH_CUDA_ARCH_LIST|(HTTPS?|NO)_PROXY|(https?|no)_proxy|PATH|LD_LIBRARY_PATH"
)
# These only mattered to the other build.
_INSTALLERS_OWN = re.compile(
    r"CUDA_VERSION|FORCE_CUDA|NVIDIA_(VISIBLE|DRIVER|REQUIRE)\w*"
    r"|DEBIAN_FRONTEND|(PIP|UV|POETRY|CONDA|MAMBA)_\w+|VIRTUAL_ENV|HOME|SHELL|USER"
)
_PROVIDED_FOLDER = re.compile(
    r"/usr(/local)?/(cuda|nvidia).*|(/usr(/local)?)?/(s?bin|lib(64)?(/x86_64-linux-gnu)?)/?|/stack/(bin|lib)"
    r"|.*(conda|mamba|forge|venv|/\.local/bin).*|"
)
_SEARCH_PATHS = ("PATH", "LD_LIBRARY_PATH")


def is_images_own(name: str) -> bool:
    return bool(_IMAGES_OWN.fullmatch(name))


def is_installers_own(name: str) -> bool:
    return bool(_INSTALLERS_OWN.fullmatch(name))


def carry_variable(contents: Contents, name: str, value: str) -> None:
    """A spec's values are plain text, so one that still refers to another variable can't be kept."""
    if is_installers_own(name) or (is_images_own(name) and name not in _SEARCH_PATHS):
        contents.leave_out(f"the variable {name}", "the image or the host's settings decide that")
        return
    earlier = contents.variables.pop(name, "")
    value = re.sub(r"\$\{?CONDA_PREFIX\b\}?", "/stack", value)
    if not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII):
        contents.not_carried(f"the variable {name[:80]!r}", "that is no name of a variable")
    elif is_secret(name, value):
        leave_out_secret(contents, name)
    elif name.endswith("PATH") and not (value := _own_folders(name, value, earlier)):
        return
    elif re.search(r"\$[\w{(]|[\x00-\x1f]", value):
        contents.not_carried(f"the variable {name}", "its value is not one line of plain text")
    else:
        contents.variables[name] = value


def leave_out_secret(contents: Contents, name: str) -> None:
    reason = "it holds a credential. Export it when the image runs, or name it under `secrets` for a build"
    contents.leave_out(f"the variable {name}", reason)


def carry_label(contents: Contents, name: str, value: str) -> None:
    if is_secret(name, value):
        contents.leave_out(f"the label {name}", "it holds a credential")
    elif (
        re.fullmatch(r"[A-Za-z0-9][\w./-]*", name, re.ASCII) and value.strip() and not re.search(r"[#\\\n]|\{\{", value)
    ):
        contents.labels[name] = value.strip()
    else:
        contents.not_carried(f"the label {name}", "Apptainer can't hold it")


def _own_folders(name: str, value: str, earlier: str) -> str:
    """A list of folders, with what an earlier line put in it, and without those that the image provides."""
    itself = rf"\$\{{{name}(:[+-][^{{}}]*(\{{\w+\}})?)?\}}|\${name}\b"
    folders = re.sub(itself, lambda _: f":{earlier}:", value).split(":")
    if name in _SEARCH_PATHS:
        folders = [folder for folder in folders if not _PROVIDED_FOLDER.fullmatch(folder)]
    return ":".join(dict.fromkeys(filter(None, folders)))
