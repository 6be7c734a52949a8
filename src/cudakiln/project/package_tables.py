"""Installed packages as programs report them: pip list, conda list, collect_env and ds_report."""

import re

from cudakiln.model.requirement import Requirement
from cudakiln.project.conda_files import add_conda_spec
from cudakiln.project.contents import Contents
from cudakiln.project.pip_files import add_requirement

_REPORT = re.compile(r"^ *(?:PyTorch version *:|torch version \.\.|\[(?:pip3?|conda)\] )", re.I | re.M)
_HEADER = re.compile(
    r"^ *(?:Package +Version|# Name +Version|Name +Version +Build|# packages in environment)", re.I | re.M
)
_ROW = re.compile(r"(\w[\w.+-]*) ([0-9][\w.+!]*)(?: (\S+))?(?: (\S+))?", re.ASCII)
_VERSION = r"[ .:]+([0-9]+\.[0-9]+(?:\.[0-9]+)?(?:\+\w+)?)"
# A report's heading names what was imported, so it outranks the lists below it.
_FRAMEWORKS = {"torch": rf"(?:Py)?torch version{_VERSION}", "deepspeed": rf"deepspeed info{_VERSION}"}
_FACTS = {
    "python": r"(?:Python version *: |/lib/python)([23]\.[0-9]+)",
    "cudatoolkit": r"nvcc version[ .]+([0-9]+\.[0-9]+)",
    "pytorch-cuda": r"(?:CUDA used to build PyTorch|torch cuda version)[ .:]+([0-9]+\.[0-9]+)",
}


def is_table(text: str) -> bool:
    lines = [" ".join(line.split()) for line in text.split("\n") if line.strip()]
    rows = sum(1 for line in lines if _ROW.fullmatch(line))
    return bool(_REPORT.search(text) or _HEADER.search(text)) or rows * 2 > len(lines)


def read_table(text: str, contents: Contents) -> None:
    contents.exported = True
    for name, pattern in _FACTS.items():
        if fact := re.search(pattern, text, re.I):
            contents.add(Requirement("conda", name, f"={fact[1]}"))
    headed = {name: match[1] for name, pattern in _FRAMEWORKS.items() if (match := re.search(pattern, text, re.I))}
    for name, version in headed.items():
        add_requirement(contents, f"{name}=={version}")
    report = _REPORT.search(text)
    for line in text.split("\n"):
        tag, line = re.findall(r"^(\[\w+\] )?(.*)", " ".join(line.split()))[0]
        row = _ROW.fullmatch(line.replace("==", " "))
        if row is None or (report and not tag) or row[1] in headed:
            continue
        name, version, build, channel = row.groups()
        if build and re.search(r"[/\\]", build):
            contents.leave_out(name, "it was installed from a folder. List that under `pip`")
        elif build in (None, "pypi_0", "<pip>") or re.search(r"^ *Package +Version", text[:2000], re.M):
            add_requirement(contents, f"{name}=={version}")
        else:
            add_conda_spec(contents, f"{f'{channel}::' if channel else ''}{name}={version}={build}")
