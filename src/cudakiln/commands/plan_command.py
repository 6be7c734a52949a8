import argparse

from cudakiln.commands.request import SPEC_OPTIONS, order_of
from cudakiln.commands.table import Command, Option, catalog_of, print_json, tell


def run(args: argparse.Namespace) -> int:
    from cudakiln.build.lock_files import as_locked, beside
    from cudakiln.plan.choices import newest_plan
    from cudakiln.plan.notes import notes_on
    from cudakiln.workflows.planning import plan_order
    from cudakiln.workflows.reading import EnvReading

    catalog, order = catalog_of(args), order_of(args)
    plan = plan_order(order, catalog, EnvReading(tell, may_guess=True))
    plan = newest_plan(plan, catalog) if args.upgrade else as_locked(plan, catalog, beside(order.spec_file))
    notes = notes_on(plan, catalog, locked=bool(plan.fixed))
    if args.json:
        print_json(plan.as_json() | {"notes": notes})
        return 0
    rows = {
        "base": (plan.base.name, f"glibc {plan.base.glibc}, GCC {plan.base.gcc}"),
        "cuda": (plan.cuda, plan.reasons["cuda"]),
        "toolkit": (plan.spec.toolkit, f"from {plan.toolkit_source}, for capability {', '.join(plan.architectures)}"),
        "driver": (plan.compatibility or f">= {plan.min_driver}", plan.reasons["driver"]),
        "python": (plan.python, plan.reasons["python"]),
        **{name: (version, plan.reasons[name]) for name, version in plan.frameworks.items()},
    }
    if plan.target.arch != "x86_64":
        rows = {"arch": (plan.target.arch, "you asked for it" if plan.spec.arch else "the target's CPU")} | rows
    if plan.held_nvrtc:
        rows["nvrtc"] = (plan.held_nvrtc, plan.reasons["nvrtc"])
    if plan.compat:
        rows["cuda-compat"] = (plan.compat.release, f"used only on driver branches {', '.join(plan.compat.branches)}")
    if plan.spec.engine == "apptainer":
        rows["compression"] = (plan.compression, plan.reasons["compression"])
    print(plan.name)
    for what, (choice, reason) in rows.items():
        print(f"  {what:<12} {choice:<14} {reason}")
    for note in notes:
        print(f"note: {note}")
    for warning in plan.warnings:
        tell(str(warning))
    return 0


COMMAND = Command(
    "plan",
    "Show what would be built, and why. Needs no network.",
    run,
    (*SPEC_OPTIONS, Option("upgrade", "show what `lock --upgrade` would start from", "switch")),
)
