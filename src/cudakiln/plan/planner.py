"""From a spec and a target to a plan."""

import dataclasses
from collections.abc import Sequence

from cudakiln.catalog import Catalog
from cudakiln.cluster.gpus import supports_gds
from cudakiln.model.errors import Refusal
from cudakiln.model.plan import Brief, Fixed, Plan, PlanWarning
from cudakiln.model.spec import Spec
from cudakiln.model.target import Target
from cudakiln.model.versions import major, number
from cudakiln.plan import drivers
from cudakiln.plan.brief import briefs_of
from cudakiln.plan.candidates import Candidate, Chooser
from cudakiln.plan.compression import choose_compression
from cudakiln.plan.nearest import nearest_plan
from cudakiln.plan.selection import libraries_beside, of_older_major
from cudakiln.plan.targets import as_flags, splits, targets_of


class NearestOffered(Refusal):
    """Only a lock can show whether that offer is any good."""

    def __init__(self, without_offer: Refusal, fix: str) -> None:
        super().__init__(without_offer.cause, without_offer.message, fix)
        self.without_offer = without_offer


def make_plan(spec: Spec, catalog: Catalog, target: Target | Sequence[Target] | None = None) -> Plan:
    """`target` is what the spec's `target` names; its own `driver`, `gpu` and `arch` win over that."""
    targets = targets_of(spec, [target] if isinstance(target, Target) else target or [], catalog)
    briefs, refusals = briefs_of(spec, targets, catalog), []
    for brief in briefs:
        try:
            plan = plan_brief(brief, catalog)
        except Refusal as refusal:
            refusals.append(refusal)
            continue
        if spec.nearest and plan.unusable - brief.optional and (moved := _nearest(brief, catalog)):
            return moved[0]
        return plan
    brief, first = briefs[0], refusals[0]
    if first.cause == "invalid-input":
        raise first
    moved = _nearest(brief, catalog)
    if moved and spec.nearest:
        return moved[0]
    offers = [first.fix, _two_images(brief, catalog)]
    general = "No release fits all of this. Update the driver, or ask for fewer GPUs, pins or frameworks."
    whole = Refusal(first.cause, first.message, " ".join(filter(None, offers)) or general)
    if moved and not (first.fix and moved[0].brief.frameworks == brief.frameworks):
        offers.append(f"Pass --nearest to take the nearest that works: {moved[1]}.")
        raise NearestOffered(whole, " ".join(filter(None, offers)))
    raise whole


def plan_brief(brief: Brief, catalog: Catalog, fixed: tuple[Fixed, ...] = ()) -> Plan:
    chooser = Chooser(brief, catalog, fixed)
    return plan_for(chooser, chooser.choose())


def working_plan(brief: Brief, catalog: Catalog) -> Plan | None:
    """None unless every framework that the user named works on every GPU."""
    try:
        chooser = Chooser(brief, catalog)
        plans = [plan_for(chooser, best) for best in chooser.ranked()[:1]]
    except Refusal:
        return None
    return next((plan for plan in plans if plan.unusable <= brief.optional), None)


def _nearest(brief: Brief, catalog: Catalog) -> tuple[Plan, str] | None:
    return nearest_plan(brief, catalog, lambda changed: working_plan(changed, catalog))


def _two_images(brief: Brief, catalog: Catalog) -> str | None:
    for shares in splits(brief.targets):
        plans = [working_plan(dataclasses.replace(brief, targets=tuple(share)), catalog) for share in shares]
        if all(plans):
            first, second = (_described(plan) for plan in plans if plan)
            return f"No one image serves them all, but two would: {first}, and {second}."
    return None


def _described(plan: Plan) -> str:
    name = f"{plan.target.name}, " if plan.target.name else ""
    return f"CUDA {plan.cuda} for {name}`{as_flags(plan.target)}`"


def plan_for(chooser: Chooser, choice: Candidate) -> Plan:
    spec, target, base, catalog = chooser.spec, chooser.target, chooser.base, chooser.catalog
    release, builds = choice.setting.release, choice.selection.builds
    _check_deepspeed_ops(spec, choice)

    torch = builds.get("torch")
    if torch:
        libraries: str | None = libraries_beside(torch, release)
    else:
        libraries = release.name if builds or spec.toolkit == "full" else None
    ceiling = choice.setting.ptx_ceiling
    makes_ptx = any(build.nvrtc for build in builds.values())
    can_hold = ceiling and libraries and number(choice.setting.oldest_nvrtc) <= number(ceiling) < number(libraries)
    held_nvrtc = ceiling if makes_ptx and can_hold else None
    min_driver = _min_driver(choice, (held_nvrtc or libraries) if makes_ptx else None, catalog)
    compression, compression_reason = choose_compression(spec.compression, chooser.brief.targets)
    plan = Plan(
        spec=spec,
        target=target,
        name=spec.name or f"{base.name}-cuda{release.name}",
        base=base,
        release=release,
        toolkit_source=choice.source,
        python=choice.selection.python,
        builds=builds,
        compatibility=choice.compatibility,
        min_driver=min_driver,
        driver_cuda=drivers.driver_cuda(target.driver, catalog) if target.driver else None,
        compat=choice.compat,
        libraries=libraries,
        cudnn=_cudnn(choice),
        held_nvrtc=held_nvrtc,
        architectures=_architectures(choice, catalog),
        capabilities=_capabilities(choice),
        compression=compression,
        reasons={},
        warnings=(*chooser.brief.warnings, *choice.selection.limits, *_warnings(chooser, choice)),
        brief=chooser.brief,
        fixed=chooser.fixed,
    )
    return dataclasses.replace(plan, reasons=_reasons(plan) | {"compression": compression_reason})


def _check_deepspeed_ops(spec: Spec, choice: Candidate) -> None:
    builds = choice.selection.builds
    if spec.deepspeed_ops and "deepspeed" not in builds:
        raise Refusal("invalid-input", "`deepspeed_ops` needs deepspeed.", "Add deepspeed to the frameworks.")
    if "gds" in spec.deepspeed_ops and number(builds["deepspeed"].version) < number("0.15"):
        raise Refusal(
            "invalid-input", "DeepSpeed has had a gds op only since 0.15.", "Use a later one, or drop that op."
        )


def _min_driver(choice: Candidate, nvrtc: str | None, catalog: Catalog) -> str:
    floor = drivers.oldest_driver(choice.setting.release, catalog)
    oldest = max(floor, drivers.first_drivers(catalog).get(nvrtc or "", floor), key=number)
    return min(oldest, *choice.compat.branches, key=number) if choice.compat else oldest


def _cudnn(choice: Candidate) -> str | None:
    builds = choice.selection.builds
    wanted = [build.cudnn for build in builds.values() if build.cudnn]
    if not wanted or "torch" in builds:
        return None
    oldest, cap = max(wanted, key=number), choice.setting.newest_cudnn
    capped = cap and major(cap) == major(oldest)
    return f">={oldest},<{major(cap)}.{number(cap).minor + 1}" if cap and capped else f">={oldest},<{major(oldest) + 1}"


def _architectures(choice: Candidate, catalog: Catalog) -> tuple[str, ...]:
    known = {gpu.capability for gpu, _ in choice.setting.gpus if gpu.capability}
    if not known or not all(gpu.capability for gpu, _ in choice.setting.gpus):
        torch = choice.selection.builds.get("torch")
        known |= {
            capability
            for capability in catalog.cuda.common_capabilities
            if choice.setting.release.compiles_for(capability)
            and (torch is None or (torch.has_code_for(capability) and number(capability) <= number(torch.code[-1])))
        }
    return tuple(sorted(known, key=number))


def _capabilities(choice: Candidate) -> tuple[str, str]:
    """The GPUs that the toolkit and every usable framework can serve."""
    release = choice.setting.release
    limited = {limit.framework for limit in choice.selection.limits if limit.cause != "ptx-only"}
    builds = [build for name, build in choice.selection.builds.items() if name not in limited]
    oldest = [release.oldest, *(build.code[0] if build.code else build.oldest for build in builds)]
    newest = [release.newest, *(f"{major(build.code[-1])}.9" for build in builds if build.code and not build.ptx)]
    return max(oldest, key=number), min(newest, key=number)


def _warnings(chooser: Chooser, choice: Candidate) -> list[PlanWarning]:
    limits = [
        PlanWarning("toolkit-framework-mismatch", f"{name} is left out: {reason}.", name)
        for name, reason in chooser.left_out.items()
    ]
    for name, request in chooser.requests.items():
        build = choice.selection.builds.get(name)
        if build is None:
            refusal = chooser.why_absent(request, choice.setting)
            limits.append(PlanWarning(refusal.cause, f"{refusal.message} It is left out.", name))
        elif not build.known:
            message = f"{name} {build.version} is newer than our definitions. The lock will check its CUDA build."
            limits.append(PlanWarning("unknown-version", message))
        elif of_older_major(build):
            message = (
                f"{name} {build.version} from {build.source} is built for CUDA {build.cuda}: it runs on capability "
                f"{build.code[0]} to {major(build.code[-1])}.x only, and nvcc can't compile extensions for it."
            )
            limits.append(PlanWarning("toolkit-framework-mismatch", message))
    for name in chooser.brief.spec.build_downloads:
        limits.append(PlanWarning("unlocked-download", f"The build of {name} may download files that are in no lock."))
    for gpu in chooser.target.gpus:
        if gpu.capability is None:
            limits.append(
                PlanWarning("unknown-gpu", f"The {gpu.name} was not checked. Give its capability with --gpu.")
            )
        elif supports_gds(gpu, chooser.catalog) is False:
            limits.append(
                PlanWarning("gds-fallback", f"On the {gpu.name}, cuFile can only fall back to ordinary reads.")
            )
    return limits


def _why_this_release(plan: Plan) -> str:
    torch = plan.builds.get("torch")
    if torch and torch.cuda == plan.cuda:
        return "the release that torch was built with"
    if plan.compatibility == "native":
        return "the newest that suits the request and that the driver runs natively"
    return "the newest that suits the request"


def _why_this_python(plan: Plan) -> str:
    date, code, bounds = plan.brief.date, plan.brief.code, plan.spec.python_range
    why = "every chosen framework has a build for it"
    if date and code and code.python == plan.python:
        why = "the project's instructions name it"
    elif date:
        why = f"it is the nearest to what projects had on {date.day}"
    return f"it is within {bounds}, and {why}" if bounds else why


def credited(plan: Plan, chosen_by: dict[str, str]) -> Plan:
    """The same plan, whose reasons name the files that chose its CUDA or Python."""
    plan = dataclasses.replace(plan, brief=dataclasses.replace(plan.brief, chosen_by=chosen_by))
    return dataclasses.replace(plan, reasons=plan.reasons | _reasons(plan))


def _reasons(plan: Plan) -> dict[str, str]:
    spec, driver, date = plan.spec, plan.target.driver, plan.brief.date

    def asked(key: str, what: str = "it") -> str:
        file = plan.brief.chosen_by.get(key)
        return f"{what} follows from {file}" if file else f"you asked for {what}"

    reasons = {
        "cuda": asked("cuda") if spec.cuda and "." in spec.cuda else _why_this_release(plan),
        "driver": {
            None: f"no target was given; the image needs driver {plan.min_driver} or later",
            "native": f"{driver} runs CUDA up to {plan.driver_cuda} natively",
            "minor-version": f"{driver} is CUDA {plan.driver_cuda}: it runs newer machine code, but not newer PTX",
            "forward": f"{driver} runs it through cuda-compat, without OpenGL, Vulkan or OpenCL",
        }[plan.compatibility],
        "python": asked("python") if spec.python else _why_this_python(plan),
    }
    if len({target.driver for target in plan.brief.targets if target.driver}) > 1:
        reasons["driver"] = f"the oldest of the targets' drivers, {reasons['driver']}"
    for name, build in plan.builds.items():
        origin = "compiles its ops with this toolkit" if build.on_torch else f"built for CUDA {build.cuda}"
        reasons[name] = f"{origin}, from {build.source}"
        reasons[name] += f"; the nearest to {date.day} that fits" if date and build.off_date else ""
    for fixed in (each for each in plan.fixed if each.reason):
        if fixed.cuda and not (spec.cuda and "." in spec.cuda):
            reasons["cuda"] = fixed.reason
        if fixed.python and not spec.python:
            reasons["python"] = fixed.reason
        for request in fixed.frameworks:
            reasons[request.name] += f"; {fixed.reason}"
    if spec.cuda and "." in spec.cuda and not spec.cuda.strip().startswith(plan.cuda):
        reasons["cuda"] = f"the oldest toolkit; {asked('cuda', spec.cuda)}, and torch brings its own runtime"
    if plan.held_nvrtc:
        reasons["nvrtc"] = "held back, as the driver must compile the PTX that OpenMM makes"
    return reasons
