"""What else a request could be built as, and the same request planned again with some choices made for it."""

import dataclasses

from cudakiln.catalog import Catalog
from cudakiln.model.errors import Refusal
from cudakiln.model.facts import Build
from cudakiln.model.plan import Brief, Fixed, Plan, Request
from cudakiln.model.versions import major, number
from cudakiln.plan.builds import admitted_builds
from cudakiln.plan.candidates import Chooser
from cudakiln.plan.nearest import nearest_plan
from cudakiln.plan.planner import plan_brief, plan_for, working_plan
from cudakiln.plan.selection import of_older_major


def replan(plan: Plan, catalog: Catalog, *fixed: Fixed) -> Plan:
    """The best plan for the same request under `fixed`, which replaces `plan.fixed`. Refuses if there is none."""
    return plan_brief(plan.brief, catalog, fixed)


def newest_plan(plan: Plan, catalog: Catalog) -> Plan:
    """The same request, in which the builds of a shipped lock no longer count as the newest."""
    return plan_brief(dataclasses.replace(plan.brief, takes_newest=True), catalog)


def candidates(plan: Plan, catalog: Catalog, *fixed: Fixed) -> list[Plan]:
    """The best plan on each CUDA release that the request and `fixed` allow, best first. It may be empty."""
    try:
        chooser = Chooser(plan.brief, catalog, fixed)
        return [plan_for(chooser, candidate) for candidate in chooser.ranked()]
    except Refusal:
        return []


def runnable_builds(plan: Plan, catalog: Catalog, framework: str) -> list[Build]:
    """Each build that the request allows and its targets run, best first. The request need not name the framework."""
    return Chooser(plan.brief, catalog).runnable_builds(framework)


def pythons(plan: Plan, catalog: Catalog) -> tuple[str, ...]:
    """The Python releases that the request allows, the plan's own first. The frameworks may allow fewer."""
    return tuple(dict.fromkeys((plan.python, *Chooser(plan.brief, catalog).pythons(plan.release))))


def newer_on_own_index(plan: Plan, catalog: Catalog) -> Build | None:
    """A newer torch than the plan's that only PyTorch's index has for these targets, and that the request can take."""
    torch = plan.builds.get("torch")
    if torch is None or torch.source == "pytorch" or "torch" not in plan.brief.frameworks:
        return None
    capabilities = [gpu.capability for gpu in plan.target.gpus if gpu.capability]
    suitable = [
        build
        for build in admitted_builds(plan.brief.frameworks["torch"], catalog)
        if major(build.cuda) == plan.release.major and plan.target.arch in build.arch
        if all(map(build.has_code_for, capabilities))
    ]
    elsewhere = max(number(build.version) for build in (torch, *suitable) if build.source != "pytorch")
    for build in (build for build in suitable if number(build.version) > elsewhere):
        request = Request("torch", f"=={build.version}", build.cuda, build.source)
        wanted = Fixed("", cuda=max(build.cuda, plan.cuda, key=number), frameworks=(request,))
        if any(tried.unusable <= plan.unusable for tried in candidates(plan, catalog, wanted)[:1]):
            return build
    return None


def nearest_on_pypi(plan: Plan, catalog: Catalog) -> tuple[Plan, str] | None:
    """For a pinned torch whose own sources are out of reach: the nearest that PyPI has, and the changes in words."""

    def attempt(brief: Brief) -> Plan | None:
        on_pypi = dataclasses.replace(brief.frameworks["torch"], source="pypi")
        tried = working_plan(dataclasses.replace(brief, frameworks=brief.frameworks | {"torch": on_pypi}), catalog)
        return tried if tried and "torch" in tried.builds and not of_older_major(tried.builds["torch"]) else None

    if "torch" not in plan.brief.frameworks or attempt(plan.brief):
        return None
    moved = nearest_plan(plan.brief, catalog, attempt)
    if moved is None or plan.brief.unmended is None:
        return moved
    # Further mends must start from the pins as they are now.
    brief = dataclasses.replace(moved[0].brief, unmended=dataclasses.replace(moved[0].brief, unmended=None, mends=()))
    return dataclasses.replace(moved[0], brief=brief), moved[1]
