"""The modules that a project imports and its lock lacks, and where to get them."""

import dataclasses
from collections.abc import Iterator, Sequence

from cudakiln.formats.credentials import without_credentials
from cudakiln.model.lock import Mend
from cudakiln.model.project_code import MAIN_SHARE, Offer, Use
from cudakiln.model.requirement import Requirement
from cudakiln.plan.mends import left_on_cpu
from cudakiln.search.needs import Need, Needs


class ModuleNeeds(Needs):
    def of_modules(self, uses: Sequence[Use], failed: Sequence[Use]) -> Iterator[Need]:
        """`failed` are those that an image was seen to lack."""
        by_module: dict[str, Use] = {}
        for use in sorted(self._counting(uses), key=lambda each: not each.stops):
            by_module.setdefault(self.table.known_as(str(use)), use)
        # mmcv.runner says more of the package than mmcv does.
        narrower = {module.partition(".")[0] for module in by_module if "." in module}
        for module, use in ((module, use) for module, use in by_module.items() if module not in narrower):
            is_kept_out = self.code.keeps_frameworks and module in self.catalog.frameworks
            if is_kept_out or self._locked.package_of(module):
                continue
            share = 1 if use in failed else self.code.share_stopped_by(use.top)
            if ways := tuple(self._ways_to_get(module, share)):
                yield Need(f"{use.place} imports {module}", ways, module=use.top, share=share)

    def of_guarded(self) -> Iterator[Need]:
        """An import in a function or under `try` is not optional where the README has everyone install its package."""
        for_everyone = [offer for offer in self.code.offers if offer.is_for_everyone]
        for module in (each for each in sorted(self.code.guarded) if not self._locked.package_of(each)):
            offer = next((each for each in for_everyone if self._holds(each, module)), None)
            if offer and not self.catalog.framework_of(offer.packages[0].key):
                way = (self._addition(offer.packages[0], module, offer),)
                what = f"{offer.origin} installs {module}, which the code may import"
                yield Need(what, (way,), is_sure=False, module=module, share=0)

    def _ways_to_get(self, module: str, share: float) -> Iterator[tuple[Mend, ...]]:
        offer = next((each for each in self.code.offers if self._holds(each, module)), None)
        known = [Requirement("pip", name) for name in self.table.packages.get(module, ())[:1]]
        known = [Requirement("conda", module)] if module in self.table.only_on_conda else known
        ways: list[tuple[Sequence[Requirement], Offer]] = []
        is_second_framework = module == "tensorflow" and bool(self.plan.builds)
        if offer:
            own = [each for each in offer.packages if offer.modules or self.table.is_in(module, each.key)]
            unpinned = [Requirement(each.kind, each.name) for each in own if not each.url]
            # An extra is made to be installed whole, but may hold much that a side script can do without.
            ways += [(offer.packages, offer)] if offer.is_advised or share >= MAIN_SHARE else []
            for_cpu = [dataclasses.replace(each, name="tensorflow-cpu") for each in own if not each.url]
            ways += [(own, offer), (for_cpu if is_second_framework else (), offer), (unpinned, offer)]
        ways.append((known, Offer("our table of modules", ())))
        if is_second_framework and not offer:
            # Beside another framework, and named nowhere, it reads data or writes logs.
            ways.insert(0, ([Requirement("pip", "tensorflow-cpu")], ways[-1][1]))
        mends = (tuple(self._addition(each, module, source) for each in packages) for packages, source in ways)
        usual = list(dict.fromkeys(filter(None, mends)))
        yield from usual
        if self.code.second_of([*self.plan.builds, module]) == module:
            yield from ((*way, left_on_cpu(module)) for way in usual[-1:])

    def _holds(self, offer: Offer, module: str) -> bool:
        here = (each for each in offer.packages if self.plan.platform.holds(each.marker))
        return module in offer.modules or any(self.table.is_in(module, each.key) for each in here)

    def _addition(self, package: Requirement, module: str, offer: Offer) -> Mend:
        entry = self.catalog.packages.find(package.key)
        is_compiled = offer.is_compiled or bool(entry and entry.compiles and package.kind == "pip")
        package = dataclasses.replace(package, url=without_credentials(package.url))
        why = f"the code imports {module}; from {offer.origin}"
        return Mend("compiled" if is_compiled else package.kind, package.in_full, why)
