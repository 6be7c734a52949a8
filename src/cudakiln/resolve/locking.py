"""From a plan to a lock. Each part is solved only if what is asked of it has changed."""

import dataclasses
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from importlib import metadata

from cudakiln.model.errors import Refusal
from cudakiln.model.lock import Lock, Package, digest_of
from cudakiln.model.plan import Plan
from cudakiln.model.versions import major, number
from cudakiln.readers.credentials import without_credentials
from cudakiln.readers.spec_file import read_lock
from cudakiln.render.steps import needs_separate_headers
from cudakiln.resolve.audit import audit
from cudakiln.resolve.base import lock_base
from cudakiln.resolve.conda import CondaSolver
from cudakiln.resolve.context import Context
from cudakiln.resolve.direct import Direct
from cudakiln.resolve.indexes import Indexes
from cudakiln.resolve.python_packages import EXTRA_LAYERS, STACK_LAYERS, PythonSolver
from cudakiln.resolve.toolkit import solve_toolkit
from cudakiln.resolve.wants import replacing_condas, wants_of


@dataclass(frozen=True)
class LockPolicy:
    locked: bool = False
    upgrade: bool = False
    upgrade_system: bool = False


def make_lock(plan: Plan, context: Context, previous: Lock | None, policy: LockPolicy) -> Lock:
    if policy.locked and (policy.upgrade or policy.upgrade_system):
        raise Refusal("invalid-input", "--locked forbids what an upgrade asks for.", "Give one of the two.")
    if policy.locked and previous is None:
        raise Refusal("lock-outdated", "--locked was given, and there is no lock.", "Run `cudakiln lock` first.")
    keep_base = previous and not (policy.upgrade or policy.upgrade_system)
    base = lock_base(plan, context, previous.base if previous and keep_base else None)
    if policy.locked and previous and base != previous.base:
        raise _outdated("base")
    lock = dataclasses.replace(lock_packages(plan, context, previous, policy), base=base)
    # Written again only if it changed, whatever order and notes it had.
    same = previous and (previous.base, previous.requests, set(previous.packages)) == (
        base,
        lock.requests,
        set(lock.packages),
    )
    return previous if previous and same else lock


def lock_packages(plan: Plan, context: Context, previous: Lock | None, policy: LockPolicy) -> Lock:
    lock = _Locker(plan, context, None if policy.upgrade else previous, policy).lock()
    audit(plan, lock)
    return lock


def _outdated(part: str) -> Refusal:
    return Refusal(
        "lock-outdated",
        f"The lock's {part} is not what is asked for now, and --locked forbids changing it.",
        "Run `cudakiln lock`, or build without --locked.",
    )


class _Locker:
    def __init__(self, plan: Plan, context: Context, previous: Lock | None, policy: LockPolicy) -> None:
        self.plan, self.context, self.previous, self.policy = plan, context, previous, policy
        self.indexes = Indexes(plan, context)
        cuda = plan.driver_cuda if plan.compatibility == "minor-version" and plan.driver_cuda else plan.cuda
        self.conda = CondaSolver(context, plan.target.arch, plan.base.glibc, cuda)
        self.requests: dict[str, str] = {}
        self._origins: dict[str, Lock] = {}
        self._shipped: list[Lock] | None = None

    def lock(self) -> Lock:
        plan, wants = self.plan, wants_of(self.plan, self.context.catalog)
        toolkit = (plan.cuda, plan.toolkit_source, needs_separate_headers(plan))
        packages = [
            *self._part("tools", ["tools"], (), self._tools),
            *self._part(
                "toolkit",
                ["toolkit", "gds", "headers", "unpacker"],
                toolkit,
                lambda: solve_toolkit(plan, self.conda, self._preferred()),
            ),
        ]
        if plan.compat:
            packages += self._single("compat", "cuda-compat", f"{plan.compat.release}.*")
        if plan.held_nvrtc:
            name, floor = (
                ("cudatoolkit", "11.2") if plan.release.major == 11 else ("cuda-nvrtc", f"{plan.release.major}.0")
            )
            packages += self._single(
                "nvrtc", name, f">={floor},<{plan.release.major}.{number(plan.held_nvrtc).minor + 1}"
            )

        solver = dataclasses.replace(self.conda, channels=plan.spec.channels)
        asked = (wants.conda, wants.conda_bounds, _public(plan.spec.channels))
        conda = self._part(
            "conda",
            ["conda"],
            asked,
            lambda: solver.solve("conda", wants.conda, wants.conda_bounds, self._preferred("conda")),
        )

        wants = replacing_condas(wants, conda, self.context.catalog)
        beneath = (
            _public(wants.stack),
            wants.pip_bounds,
            bool(plan.spec.deepspeed_ops),
            _public(plan.spec.indexes),
            [each.file for each in conda],
        )
        stack = self._reuse("stack", STACK_LAYERS, beneath)
        extras_asked = (beneath, _identities(wants.extras), _identities(plan.spec.compiled))
        extras = self._reuse("extras", EXTRA_LAYERS, extras_asked)
        if stack is None or extras is None or self._origins["stack"] is not self._origins["extras"]:
            self._must_change("list of Python packages")
            python = PythonSolver(wants, self.indexes, conda, self._preferred())
            extras = None if stack is None else python.solve_extras(stack)
            solved = python.solve_all() if stack is None or extras is None else [*stack, *extras]
        else:
            solved = [*stack, *extras]
        return Lock(
            cuda=plan.cuda, glibc=plan.base.glibc, requests=self.requests, packages=(*packages, *conda, *solved)
        )

    def _tools(self) -> list[Package]:
        micromamba = [
            each
            for each in self.conda.solve("tools", ["micromamba >=2.3"], prefer=self._preferred("tools"))
            if each.name == "micromamba"
        ]
        return [*micromamba, self.indexes.package("tools", "uv", metadata.version("uv"), "pypi")]

    def _single(self, layer: str, name: str, versions: str) -> list[Package]:
        """A package to unpack without what it depends on. conda-forge may keep its files in NAME-impl."""
        any_driver = dataclasses.replace(self.conda, cuda="99")
        return self._part(
            layer,
            [layer],
            (name, versions),
            lambda: [
                each for each in any_driver.solve(layer, [f"{name} {versions}"]) if each.name in (name, f"{name}-impl")
            ],
        )

    def _part(
        self, name: str, layers: Sequence[str], asked: object, solve: Callable[[], list[Package]]
    ) -> list[Package]:
        packages = self._reuse(name, layers, asked)
        if packages is None:
            self._must_change(f"`{name}` part")
            return solve()
        return packages

    def _reuse(self, name: str, layers: Sequence[str], asked: object) -> list[Package] | None:
        self.requests[name] = digest_of(self.plan.target.arch, asked)
        for lock in self._starting_points():
            if lock.requests.get(name) == self.requests[name] and number(lock.glibc) <= number(self.plan.base.glibc):
                self._origins[name] = lock
                return lock.of(*layers)
        return None

    def _must_change(self, part: str) -> None:
        if self.policy.locked:
            raise _outdated(part)
        if self.context.web.offline:
            raise Refusal("offline", f"The lock's {part} has to be solved again.", "Run once without --offline.")

    def _starting_points(self) -> Iterator[Lock]:
        """The lock from before, then the one that we tested for this CUDA major."""
        if self.previous:
            yield self.previous
        if self._shipped is None:
            path = self.context.catalog.find(f"definitions/locks/cuda{major(self.plan.cuda)}.yaml")
            wanted = path and not (self.policy.upgrade or self.policy.locked)
            self._shipped = [read_lock(path.read_text(), str(path))] if path and wanted else []
        yield from self._shipped

    def _preferred(self, *layers: str) -> list[Package]:
        chosen: dict[tuple[str, str, bool], Package] = {}
        for lock in self._starting_points():
            for package in lock.of(*layers) if layers else lock.packages:
                chosen.setdefault((package.kind, package.name, package.layer.endswith("-build")), package)
        return list(chosen.values())


def _public(urls: Sequence[str]) -> list[str]:
    return list(map(without_credentials, urls))


def _identities(requirements: Sequence[str]) -> list[str]:
    return sorted(source.identity if (source := Direct.parse(line)) else line for line in requirements)
