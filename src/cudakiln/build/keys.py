"""What each step and each piece is made from, as a digest. What has its key in the cache is not made again."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass

from cudakiln.build.inputs.build_files import BuildFiles
from cudakiln.model.lock import Lock, Package, digest_of, is_source
from cudakiln.model.plan import Plan
from cudakiln.render.recipes import build_variables
from cudakiln.render.steps import BASE, Step, packages_in


@dataclass(frozen=True)
class Keys:
    plan: Plan
    lock: Lock
    recipes: Mapping[str, str]
    # A digest of the files that the host, and not the lock, puts in a folder of inputs.
    own_inputs: Callable[[str], str | None]
    source_of: Callable[[Package], BuildFiles]

    def of_step(self, step: Step, beneath: object) -> str:
        """`beneath` stands for all that the step sees of the results of those that it runs on."""
        if step.installs:
            return digest_of([self.of_archive(step, each, beneath) for each in packages_in(self.lock, step.installs)])
        if step.compiles:
            return digest_of([self.of_wheel(step, each) for each in self.sources(step)], self._installers())
        own = [self.own_inputs(folder) for folder in step.inputs]
        return digest_of(self._recipe(step), _files(packages_in(self.lock, *step.inputs)), own, step.copies, beneath)

    def of_archive(self, step: Step, package: Package, system: object) -> str:
        """For one archive of a step that installs them one by one. `system` stands for the base and its packages."""
        parts: list[object] = [self._recipe(step), self._installers(), _files([package])]
        if is_source(package):
            parts.append(self._build_tools(step))
        if is_source(package) and not step.is_portable:
            parts += [self.of_wheel(step, package), system]
        return digest_of(parts)

    def of_wheel(self, step: Step, package: Package) -> str:
        """flash-attn takes hours, so a wheel outlives every change that could not have reached its compiler."""
        source = self.source_of(package)
        variables = {name: value for name, value in build_variables(self.plan).items() if source.reads_variable(name)}
        against = _files(source.built_against(self.lock))
        return digest_of(self._recipe(step), package.sha256, against, variables, self.plan.base.name, self.plan.python)

    def sources(self, step: Step) -> list[Package]:
        """What a step that compiles is given to compile."""
        return self.lock.of(step.name)

    def planned(self, steps: Iterable[Step]) -> dict[str, str]:
        """Each step's key if every step made just what its own key says, as where no step can be seen alone."""
        assert self.lock.base
        keys, system = {BASE: self.lock.base.digest}, self.lock.base.digest
        for step in steps:
            keys[step.name] = self.of_step(step, system if step.installs else [keys[name] for name in step.beneath])
            if step.uses_repositories:
                system = keys[step.name]
        return keys

    def _recipe(self, step: Step) -> object:
        return (self.plan.target.arch, [self.recipes[f"layers/{layer}.sh"] for layer in step.layers])

    def _installers(self) -> object:
        """With the interpreter, which writes the bytecode."""
        interpreter = [each for each in self.lock.of("conda") if each.name in ("python", "libpython")]
        return _files([*self.lock.of("tools"), *interpreter])

    def _build_tools(self, step: Step) -> object:
        return _files(self.lock.of(f"{step.installs}-build"))


def _files(packages: Iterable[Package]) -> list[tuple[str, str, str]]:
    return sorted((package.layer, package.file_name, package.sha256) for package in packages)
