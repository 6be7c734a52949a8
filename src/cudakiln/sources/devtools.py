"""The archives of the profilers and debuggers: each from the toolkit's source, or else from the other."""

import contextlib
from collections.abc import Collection

from cudakiln.model.errors import KilnError, Refusal
from cudakiln.model.lock import Package
from cudakiln.model.plan import Plan
from cudakiln.model.toolkits import TOOLKITS, DevTool
from cudakiln.sources.conda import CondaSolver, admits, depends_on
from cudakiln.sources.toolkit import NvidiaArchives

LAYER = "devtools"


def solve_devtools(plan: Plan, conda: CondaSolver, prefer: Collection[Package]) -> list[Package]:
    tools, finder = conda.context.catalog.read(TOOLKITS).devtools, _Finder(plan, conda)
    sources = [finder.on_conda_forge, finder.at_nvidia][:: -1 if plan.toolkit_source == "nvidia" else 1]
    found = {name: next(filter(None, (source(tool) for source in sources)), []) for name, tool in tools.items()}
    if missing := [name for name, packages in found.items() if not packages]:
        why = f"conda-forge has no {' or '.join(missing)} for CUDA {plan.cuda}, and NVIDIA's archives "
        why += "can't be reached." if finder.is_nvidia_unreachable else "have none."
        if len(missing) == len(tools):
            raise Refusal("unsolvable", why, "Set `mirrors.nvidia` in the settings file, or leave out `devtools`.")
        conda.context.progress.say(f"Left out of `devtools`: {why}")
    unpacker = conda.solve(f"{LAYER}-build", ["libarchive"], prefer=prefer)
    return [*dict.fromkeys(package for packages in found.values() for package in packages), *unpacker]


class _Finder:
    def __init__(self, plan: Plan, conda: CondaSolver) -> None:
        self._plan, self._conda = plan, conda
        self._nvidia = NvidiaArchives(plan, conda.context)
        self.is_nvidia_unreachable = False

    def on_conda_forge(self, tool: DevTool) -> list[Package]:
        plan, conda = self._plan, self._conda
        if tool.with_dependencies:
            with contextlib.suppress(Refusal):
                return conda.solve(LAYER, [f"{tool.conda} {plan.cuda}.*", f"cuda-version {plan.cuda}.*"])
            return []
        fitting = [
            record
            for record in conda.published([tool.conda])
            if admits(depends_on(record).get("cuda-version", "<0"), plan.cuda)
            and admits(depends_on(record).get("__glibc", ""), plan.base.glibc)
        ]
        return conda.packages(LAYER, sorted(fitting, key=lambda each: (each.version, each.build_number))[-1:])

    def at_nvidia(self, tool: DevTool) -> list[Package]:
        if self.is_nvidia_unreachable:
            return []
        try:
            return [self._nvidia.package(tool.nvidia, LAYER)] if self._nvidia.has(tool.nvidia) else []
        except KilnError as error:
            if error.cause == "interrupted":
                raise
            self.is_nvidia_unreachable = True
            return []
