"""What a project's README has people install, beyond what its files require."""

import posixpath
from collections.abc import Iterator

from cudakiln.model.lock import Mend
from cudakiln.model.requirement import Requirement
from cudakiln.model.versions import number, series
from cudakiln.search.needs import Need, Needs

# What a project calls the extras among which it lets people choose. The most used first.
_BACKENDS = ("torch", "pytorch", "jax", "tensorflow", "tf")


class ReadmeNeeds(Needs):
    def of_framework(self) -> Iterator[Need]:
        """A project may import its framework only once it runs, and leave the choice of one to its extras."""
        if self.plan.builds or self.code.keeps_frameworks:
            return
        offers = [each for each in self.code.offers if any(self.catalog.framework_of(one.key) for one in each.packages)]
        advised = [each for each in offers if each.is_advised]
        backends = [each for name in _BACKENDS for each in offers if each.origin == f"the extra {name}"]
        for offer in (*advised, *backends)[:1]:
            source = "the README installs" if offer.is_advised else "the project has"
            why = f"{source} {offer.origin}, and without it there is no framework"
            yield Need(why, (tuple(Mend("pip", each.in_full, why) for each in offer.packages),))

    def of_instructed_versions(self) -> Iterator[Need]:
        """A list often leaves the framework open, or out, as the README has people install it first."""
        given_up = {mend.package for mend in self.plan.brief.mends if mend.key == "prefer"}
        for pin, why in self.code.instructed_pins().items():
            name, locked = pin.key, self._locked.versions.get(pin.key, "0")
            is_free = name in (*self._locked.from_pypi, *self.plan.builds) and not self._locked.is_pinned(name)
            if not is_free or pin.admits(locked) or str(pin) in given_up:
                continue
            if name in self.code.beside or name in self.catalog.frameworks["torch"].companions:
                continue
            bounds = [pin.constraint]
            # Where the target can't run that framework, its series is next best. Old kernels need its major release.
            if name in self.plan.builds and (release := pin.release):
                near = [f"=={series(str(release))}.*", *([f"<{release.major + 1}"] if self._locked.compiles else [])]
                offered = (each for each in self.catalog.frameworks[name].releases if number(each) > release)
                # JAX has kept one series for years, within which much was removed.
                near[:0] = [f"<={each}" for each in offered if series(each) == series(str(release))][:1]
                bounds += [each for each in near if not Requirement("pip", name, each).admits(locked)]
            yield Need(why, tuple((Mend("constraints", name + bound, why),) for bound in bounds))

    def of_usual_extras(self) -> Iterator[Need]:
        """Nearly all who run the project have these, so its code may need them in ways that no import shows."""
        for offer in (each for each in self.code.offers if each.why_usual):
            why = offer.why_usual
            new = [each for each in offer.packages if each.key not in self._locked.installed and self._is_light(each)]
            if new:
                yield Need(why, (tuple(Mend("pip", each.in_full, why) for each in new),), share=0)

    def of_own_copies(self) -> Iterator[Need]:
        """A project carries a package along because it has changed it, and PyPI's would import just as well."""
        for offer in (each for each in self.code.offers if each.is_advised and not each.is_compiled):
            why = f"the README installs {offer.origin}"
            for copy in (each for each in offer.packages if each.is_local):
                if copy.key in self._locked.from_pypi:
                    yield Need(why, ((Mend("overrides", copy.in_full, why),),))
                elif copy.key not in self._locked.installed and posixpath.normpath(copy.url) in self.code.borrowed:
                    yield Need(why, ((Mend("pip", copy.in_full, why),),))

    def of_mentioned(self) -> Iterator[Need]:
        """No import shows these. A README's word counts only if the project's own files don't list their loader."""
        listed = {each.key for each in (self.plan.brief.unmended or self.plan.brief).packages.installed}
        for releases, loaded in self.table.on_demand.items():
            loader = Requirement.parse(releases)
            if loader.key not in self._locked.versions or not loader.admits(self._locked.versions[loader.key]):
                continue
            for sign in sorted(loaded.keys() & self.code.mentions):
                is_in_code = "." in sign
                new = [each for each in loaded[sign] if each not in self._locked.installed]
                if new and (is_in_code or loader.key not in listed):
                    why = f"the README names {sign}, which {loader.key} loads as it runs"
                    why = f"the code uses {sign}, which loads it when called" if is_in_code else why
                    way = tuple(Mend("pip", each, why) for each in new)
                    yield Need(why, (way,), is_sure=not is_in_code, share=0)

    def _is_light(self, package: Requirement) -> bool:
        entry = self.catalog.packages.find(package.key)
        is_heavy = self.catalog.framework_of(package.key) or package.url or (entry and entry.compiles)
        return not is_heavy and self.plan.platform.holds(package.marker)
