"""Planning a spec together with its `env`, whose tested versions hold wherever the target can run them."""

import dataclasses
import itertools
import re
import shlex
from collections.abc import Callable, Iterator
from pathlib import Path

from cudakiln.catalog import Catalog
from cudakiln.formats.spec_file import refuse_stored_logins
from cudakiln.host.files import noting_inputs
from cudakiln.model.errors import Refusal
from cudakiln.model.plan import Plan
from cudakiln.model.project_code import ProjectCode
from cudakiln.model.spec import Entry, Spec, as_requirement
from cudakiln.model.versions import major, number
from cudakiln.plan.planner import credited, plan_brief
from cudakiln.project.contents import ReadOptions
from cudakiln.project.environment import SPEC_LISTS, SPEC_MAPPINGS, Environment
from cudakiln.workflows.environments import folder_of, load_environment
from cudakiln.workflows.project_code import own_date, project_folder, read_code, scripts_saved_on_windows
from cudakiln.workflows.reading import EnvReading
from cudakiln.workflows.specs import Say, anchored

# CUDA 11 is built on its last toolkit, whichever release a project was made for.
_OLDEST_CUDA = "11.8"
_CONDA_PIN = re.compile(r"[\w.+-]+==?[\w.]+")


def plan_with_environment(
    spec: Spec, arch: str, catalog: Catalog, plan: Callable[[Spec], Plan], reading: EnvReading
) -> Plan:
    assert spec.env
    label = Path(spec.env).name
    options = ReadOptions(spec.extra, spec.group, spec.python, arch)
    environment = load_environment(spec.env, catalog, options, reading)
    if environment.unknown and not reading.may_guess:
        raise Refusal(
            "invalid-input",
            f"The package in {folder_of(spec.env) / environment.unknown[0]} computes its requirements, "
            "and this command does not run its code.",
            "Run `cudakiln lock` or `cudakiln init` for it first.",
        )

    def say(remark: str) -> None:
        reading.say(f"{label}: {remark}")

    if Path(spec.env).is_dir() and environment.used:
        say(f"Read {', '.join(environment.used)}.")
    for remark in environment.remarks():
        say(remark)
    if environment.base and reading.base_is_open:
        say(f"Took the base {environment.base}, the nearest to the file's own.")
        spec = dataclasses.replace(spec, base=environment.base)
    elif environment.base and environment.system_packages and environment.base != spec.base:
        say(f"Its system packages are named for {environment.base}, and the base is {spec.base}.")
    environment = _apart_from(_within_reach(environment, spec, say), spec.on_cpu)
    merged = _merged(spec, environment)
    refuse_stored_logins(merged)
    folder = project_folder(str(spec.env))
    # An edit of these files is no change of the requirements, so they are not noted for `run` to watch.
    with noting_inputs():
        code = read_code(folder, spec, environment, catalog) if folder else None
        for script in scripts_saved_on_windows(folder) if folder else ():
            fix = f"sed -i 's/\\r$//' {shlex.quote(script)}"
            say(f"warning: {script} has Windows line ends, which no shell reads. `{fix}` mends it.")
    chosen = _first_that_runs(spec, merged, environment, plan)
    chosen = chosen or _with_second_on_cpu(spec, environment, code, plan)
    # Where nothing fits, the refusal or the warning is about what the file asks for.
    chosen = chosen or plan(merged)
    date = chosen.brief.date if spec.as_of else own_date(folder, environment)
    own = frozenset(each.key for each in spec.requirements().installed)
    added = own - {each.key for each in as_spec(environment).requirements().installed}
    code = code and dataclasses.replace(code, beside=own)
    brief = dataclasses.replace(chosen.brief, code=code, date=date and dataclasses.replace(date, unbound=added))
    chosen = plan_brief(brief, catalog) if date else dataclasses.replace(chosen, brief=brief)
    for change in _departures(spec, environment, chosen):
        say(change)
    return _credited(chosen, spec, environment)


def _within_reach(environment: Environment, spec: Spec, say: Say) -> Environment:
    cuda = environment.cuda
    if cuda and not spec.cuda and number(cuda) < number(_OLDEST_CUDA) and cuda != str(major(_OLDEST_CUDA)):
        say(f"CUDA {cuda} becomes {_OLDEST_CUDA}, the oldest toolkit that cudakiln builds")
        environment = dataclasses.replace(environment, cuda=_OLDEST_CUDA)
    pins = [each for each in environment.conda if _CONDA_PIN.fullmatch(each)]
    if not (environment.foreign_export and pins):
        return environment
    say("Its conda versions stay where conda-forge has them; `lock` lists those that change.")
    return dataclasses.replace(
        environment,
        conda=tuple(each.partition("=")[0] if each in pins else each for each in environment.conda),
        prefer_conda=(*environment.prefer_conda, *(each.replace("==", "=") for each in pins)),
    )


def _credited(plan: Plan, spec: Spec, environment: Environment) -> Plan:
    assert spec.env
    # A file that the user named is known by its whole path.
    files = {key: environment.chosen_by.get(key, spec.env) for key in ("cuda", "python") if not getattr(spec, key)}
    return credited(plan, {key: Path(file).name if Path(file).is_absolute() else file for key, file in files.items()})


def as_spec(environment: Environment) -> Spec:
    """What the environment asks for, without what it was merely tested with."""
    return Spec(
        cuda=environment.cuda,
        python=environment.python,
        frameworks=environment.framework_requests or ("none",),
        **{key: getattr(environment, key) for key in (*SPEC_LISTS, *SPEC_MAPPINGS)},
    )


def with_tested(requests: tuple[str, ...], environment: Environment, names: tuple[str, ...]) -> tuple[str, ...]:
    """The environment's requests, with these frameworks at their tested versions."""
    pairs = zip(environment.frameworks, requests, strict=False)
    return tuple(environment.tested_requests[name] if name in names else request for name, request in pairs) or requests


def _merged(spec: Spec, environment: Environment) -> Spec:
    assert spec.env
    given = anchored(as_spec(environment), folder_of(spec.env).absolute())
    # A package has one source, and the spec's wins.
    own = {each.key for each in spec.requirements().python if each.url}
    lists = {key: getattr(given, key) for key in ("pip", "compiled")}
    kept = {key: tuple(item for item in items if not _is_source_of(own, item)) for key, items in lists.items()}
    given = dataclasses.replace(given, pip=kept["pip"], compiled=kept["compiled"])
    return dataclasses.replace(
        spec,
        env=None,
        extra=(),
        group=(),
        cuda=spec.cuda or given.cuda,
        python=spec.python or given.python,
        nearest=spec.nearest or environment.is_from_instructions,
        python_range=",".join(filter(None, (spec.python_range, environment.python_range))) or None,
        frameworks=spec.frameworks or given.frameworks,
        **{key: (*getattr(given, key), *getattr(spec, key)) for key in SPEC_LISTS},  # type: ignore[arg-type]
        **{key: getattr(given, key) | getattr(spec, key) for key in SPEC_MAPPINGS},
    )


def _is_source_of(names: set[str], item: str | Entry) -> bool:
    requirement = as_requirement(item)
    return bool(requirement.url) and requirement.key in names


def _first_that_runs(spec: Spec, merged: Spec, environment: Environment, plan: Callable[[Spec], Plan]) -> Plan | None:
    for variant in _variants(spec, merged, environment):
        try:
            found = plan(variant)
        except Refusal:
            continue
        if not found.unusable:
            return found
    return None


def _with_second_on_cpu(
    spec: Spec, environment: Environment, code: ProjectCode | None, plan: Callable[[Spec], Plan]
) -> Plan | None:
    """Of frameworks that fit no CUDA together, one that the code seldom imports is taken to read its data."""
    second = (code or ProjectCode()).second_of(environment.frameworks)
    if spec.frameworks or second is None or len(environment.frameworks) < 2:
        return None
    environment, spec = _apart_from(environment, (second,)), dataclasses.replace(spec, on_cpu=(*spec.on_cpu, second))
    return _first_that_runs(spec, _merged(spec, environment), environment, plan)


def _apart_from(environment: Environment, on_cpu: tuple[str, ...]) -> Environment:
    """With these frameworks as ordinary packages."""
    requests = dict(zip(environment.frameworks, environment.framework_requests, strict=False))
    moved = [name for name in map(str.lower, on_cpu) if name in requests]
    return dataclasses.replace(
        environment,
        frameworks={name: each for name, each in environment.frameworks.items() if name not in moved},
        framework_requests=tuple(each for name, each in requests.items() if name not in moved),
        tested_requests={name: each for name, each in environment.tested_requests.items() if name not in moved},
        pip=(*environment.pip, *(requests[name].partition("+")[0] for name in moved)),
    )


def _variants(spec: Spec, merged: Spec, environment: Environment) -> Iterator[Spec]:
    """From all that was tested down to what is asked for. Frameworks give way last, and what the spec says never."""
    tested = () if spec.frameworks else tuple(environment.tested_requests)
    for count in range(len(tested), -1, -1):
        for names in itertools.combinations(tested, count):
            frameworks = spec.frameworks or with_tested(merged.frameworks or (), environment, names)
            pythons = dict.fromkeys((merged.python or environment.tested_python, merged.python))
            same_major = merged.cuda and not spec.cuda and str(major(merged.cuda))
            for python, cuda in itertools.product(
                pythons, dict.fromkeys((merged.cuda, same_major or spec.cuda, spec.cuda))
            ):
                yield dataclasses.replace(merged, frameworks=frameworks, python=python, cuda=cuda)


def _departures(spec: Spec, environment: Environment, plan: Plan) -> Iterator[str]:
    for name in plan.spec.on_cpu[len(spec.on_cpu) :]:
        yield f"No CUDA fits all its frameworks, so {name} is installed for the CPU. To choose otherwise, set `on_cpu`."
    if not spec.cuda and environment.cuda and plan.spec.cuda != environment.cuda:
        yield f"CUDA {environment.cuda} becomes {plan.cuda}: the frameworks have no such build that fits the target."
    if not spec.python and environment.tested_python and plan.python != environment.tested_python:
        yield f"Python {environment.tested_python} becomes {plan.python}, for the frameworks that fit the target."
    for name, request in environment.tested_requests.items():
        if not spec.frameworks and name not in plan.spec.on_cpu and request not in (plan.spec.frameworks or ()):
            version = plan.frameworks.get(name, "another")
            yield f"The tested {request} becomes {version}: it has no build that fits the target."
