"""The text of a build folder: the layers, and the two frames around them."""

import itertools
import re
import shlex
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

import jinja2
from packaging.version import Version

from cudakiln.catalog import Catalog
from cudakiln.model.errors import Refusal
from cudakiln.model.lock import Lock
from cudakiln.model.plan import Plan
from cudakiln.model.requirement import key_of
from cudakiln.model.spec import Repository
from cudakiln.model.toolkits import TOOLKITS
from cudakiln.model.versions import major
from cudakiln.render import environment
from cudakiln.render.steps import CONDA_HEADERS, CONDA_PROGRAMS, Step, needs_separate_headers, steps_of

# The time of every file in the cached layers: 2000-01-01. Wheels and other zip files can't hold one before 1980.
FILE_TIME = 946684800

# Apptainer's own sections. HTCondor runs %test before every job, so it is instant and ignores GPUs.
SECTIONS = {
    "environment": ". /cudakiln/environment.sh\n. /cudakiln/startup.sh",
    "runscript": 'if [ $# -eq 0 ]; then set -- bash; fi\nexec "$@"',
    "test": "test -x /usr/local/cuda/bin/nvcc && test -x /stack/bin/python",
    "help": "A CUDA image made by cudakiln. Check it on a GPU node with:\n"
    "singularity exec --nv --bind /run/udev:/run/udev:ro IMAGE test_cuda",
}
# A SIF's squashfs is also an image for Enroot. Each of these files under /etc ends with one from /cudakiln.
ENROOT_FILES = {"environment": "enroot.env", "rc": "enroot.rc"}

# Spelt out, because GCC knows the levels' names only from release 11.
_LEVEL_2 = "-march=nehalem -mtune=generic"
_CPU_BASELINES = {
    "x86-64-v2": {"flags": _LEVEL_2, "deepspeed": "-D__SCALAR__"},
    "x86-64-v3": {"flags": f"{_LEVEL_2} -mavx2 -mfma -mf16c -mbmi -mbmi2", "deepspeed": "-D__AVX256__"},
    "x86-64-v4": {"flags": "-march=skylake-avx512 -mtune=generic", "deepspeed": "-D__AVX512__"},
    "aarch64": {"flags": "-march=armv8-a", "deepspeed": "-D__SCALAR__"},
}


def render_recipes(plan: Plan, catalog: Catalog, lock: Lock | None = None, private: bool = False) -> dict[str, str]:
    """File names and their text. `private` is for our own plain build, with the base and the site's settings staged."""
    steps = steps_of(plan, lock)
    frames = {
        "steps": steps,
        "input_folders": list(dict.fromkeys(folder for step in steps for folder in step.inputs)),
        "scripts": {step.name: _scripts_of(step) for step in steps},
        "build_variables": build_variables(plan),
        "private": private,
        "base_reference": None if private else _base_reference(plan, lock),
        "sections": SECTIONS,
        "enroot_files": ENROOT_FILES,
        "labels": environment.labels(plan),
        "docker_variables": environment.docker_variables(plan),
    }
    layers = {script: step for step in steps for script in _scripts_of(step)}
    return _render({**layers, "image.def": None, "Dockerfile": None}, plan, catalog, frames)


def _scripts_of(step: Step) -> list[str]:
    may_build = step.compiles or step.installs in ("stack", "extras")
    helpers = {"source-build": may_build, "variables": may_build and not step.is_portable}
    return [f"layers/{layer}.sh" for layer in (*step.layers, *(name for name, is_used in helpers.items() if is_used))]


def build_variables(plan: Plan) -> dict[str, str]:
    """What packages are built from source with: the image's own variables, and DeepSpeed's switches."""
    values, ops = environment.variables(plan), plan.spec.deepspeed_ops
    # The spec's files are copied later, so a folder among them is not there yet.
    later = tuple(f"{destination.rstrip('/')}/" for destination in plan.spec.files)
    for name in environment.SEARCH_PATHS:
        values[name] = ":".join(folder for folder in values[name].split(":") if not f"{folder}/".startswith(later))
    values |= {"DS_BUILD_AIO" if op == "async_io" else f"DS_BUILD_{op.upper()}": "1" for op in ops}
    if "async_io" in ops or "gds" in ops:
        # In releases that have this op, those two load it.
        values["DS_BUILD_PIN_MEMORY"] = "1"
    return values


def render_runtime_scripts(plan: Plan, catalog: Catalog, image_id: str) -> dict[str, str]:
    values: dict[str, Any] = {"image_id": image_id, "compat_branches": environment.compat_branches(plan)}
    # conda-forge's builds add a suffix of their own, such as .post300.
    releases = {name: Version(version).base_version for name, version in plan.frameworks.items()}
    names = ["environment.sh", "startup.sh", "entrypoint.sh", "constraints.txt", *ENROOT_FILES.values()]
    values["enroot_variables"] = environment.enroot_variables(plan)
    values["framework_releases"] = releases
    # See pull request 22703 of jax-ml/jax.
    values["jax_needs_a_gpu"] = "jax" in releases and Version(releases["jax"]) < Version("0.4.32")
    return _render(dict.fromkeys(names), plan, catalog, values)


def repositories_of(plan: Plan) -> list[Repository]:
    return [Repository(each) if isinstance(each, str) else each for each in plan.spec.repositories]


def _base_reference(plan: Plan, lock: Lock | None) -> str | None:
    """The image that the frames pull. None where it is staged under inputs/ instead."""
    if lock and lock.base:
        return f"{lock.base.reference}@{lock.base.digest}" if lock.base.kind == "registry" else None
    given = plan.spec.from_image
    if given is None:
        return plan.base.image
    return given.removeprefix("docker://") if given.startswith("docker://") and "@" not in given.split("/")[2] else None


def _render(names: Mapping[str, Step | None], plan: Plan, catalog: Catalog, extra: dict[str, Any]) -> dict[str, str]:
    """`names` has each template, and the step that it belongs to."""
    templates = template_environment(tuple(catalog.template_folders))
    known = [plan.base.repositories[each.name] for each in repositories_of(plan) if each.url is None]
    # flash-attn has kernels for these four, and each serves the rest of its major.
    flash_attn = [f"{first}0" for first in (8, 9, 10, 12) if first in map(major, plan.architectures)]
    values = extra | {
        "plan": plan,
        "variables": environment.variables(plan),
        "search_paths": environment.SEARCH_PATHS,
        "file_time": FILE_TIME,
        "separate_headers": needs_separate_headers(plan),
        "build_switches": {name: value for entry in catalog.packages for name, value in entry.switches.items()},
        "devtools": catalog.read(TOOLKITS).devtools,
        "conda_headers": CONDA_HEADERS,
        "conda_programs": CONDA_PROGRAMS,
        "library_files": [file.rstrip("*") for library in catalog.libraries.all for file in library.files],
        "repositories": repositories_of(plan),
        "repository_packages": [each["package"] for each in known if "package" in each],
        "enabled_repositories": list(dict.fromkeys(each["enable"] for each in known if "enable" in each)),
        "cpu": _CPU_BASELINES["aarch64" if plan.target.arch == "aarch64" else plan.spec.cpu_baseline],
        "flash_attn_architectures": ";".join(flash_attn or ["80"]),
    }
    try:
        macros = {"common": "common.sh", "manager": f"managers/{plan.base.manager}.sh", "unpack": "unpack.sh"}
        for name, file in macros.items():
            values[name] = templates.get_template(file).make_module(values)
        return {
            name: templates.get_template(name).render(values, step=step).rstrip() + "\n" for name, step in names.items()
        }
    except jinja2.TemplateError as error:
        where = f" in {error.filename}, line {error.lineno}" if isinstance(error, jinja2.TemplateSyntaxError) else ""
        raise Refusal(
            "invalid-input", f"A template failed{where}: {type(error).__name__}: {error}.", "Check the overlay."
        ) from error


@cache
def template_environment(folders: tuple[Path, ...]) -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(folders), undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    templates.filters |= {"quote": shlex.quote, "docker_quote": _docker_quote, "chain": itertools.chain}
    templates.filters["without_tag"] = _without_tag
    templates.filters["package_key"] = key_of
    return templates


def _without_tag(reference: str) -> str:
    """Apptainer 1.3 and SingularityCE 4.0 refuse a reference that has both a tag and a digest."""
    return re.sub(r":[^:/@]+@", "@", reference)


def _docker_quote(text: str) -> str:
    return '"' + re.sub(r'(["$\\])', r"\\\1", text) + '"'
