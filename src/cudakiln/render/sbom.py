"""The CycloneDX bill of materials."""

import re
import uuid
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Literal

from cudakiln.model.lock import Lock, Package, digest_of
from cudakiln.model.plan import Plan

if TYPE_CHECKING:
    from cyclonedx.model.component import Component
    from cyclonedx.model.license import License

_LOCK_ALONE = (
    "This lists the lock, and nothing that a command installed or removed. "
    "The distribution's packages are listed in /cudakiln/packages.txt."
)


@dataclass(frozen=True)
class SystemPackage:
    name: str
    version: str
    architecture: str
    # What it was built from, under which advisories are filed: NAME, NAME@VERSION, or a source rpm's file name.
    source: str
    licences: tuple[str, ...]


@dataclass(frozen=True)
class InstalledPackage:
    kind: Literal["conda", "pypi"]
    name: str
    version: str
    # conda's prefix, or the folder that Python imports it from.
    place: str
    licences: tuple[str, ...]


def sbom_text(
    plan: Plan,
    lock: Lock,
    time: int,
    locked: Mapping[Package, Sequence[str]],
    added: Sequence[InstalledPackage],
    system: Sequence[SystemPackage] | None,
) -> str:
    """`locked` has each package's licences. `system` is None where the image has not been seen."""
    from cyclonedx.model.bom import Bom
    from cyclonedx.model.component import Component, ComponentType
    from cyclonedx.output.json import JsonV1Dot6

    distribution, release = _distribution_of(plan)
    components = [*(_locked(package, licences) for package, licences in locked.items()), *map(_added, added)]
    components += [_from_system(package, plan) for package in system or ()]
    # Scanners choose the list of advisories by this component.
    components.append(Component(name=distribution, version=release, type=ComponentType.OPERATING_SYSTEM, bom_ref="os"))
    serial_number = uuid.UUID(digest_of(plan.name, lock, len(locked), added, system, time), version=4)
    bom = Bom(components=components, serial_number=serial_number)
    bom.metadata.timestamp = datetime.fromtimestamp(time, UTC)
    remark = _LOCK_ALONE if system is None else None
    bom.metadata.component = Component(
        name=plan.name, type=ComponentType.CONTAINER, bom_ref="image", description=remark
    )
    bom.register_dependency(bom.metadata.component, components)
    return JsonV1Dot6(bom).output_as_string() + "\n"


def _distribution_of(plan: Plan) -> tuple[str, str]:
    """Such as ("ubuntu", "22.04")."""
    name = plan.base.name.rstrip("0123456789")
    release = plan.base.name.removeprefix(name)
    return name, re.sub(r"^(\d\d)(\d\d)$", r"\1.\2", release)


def _locked(package: Package, licences: Sequence[str]) -> "Component":
    from cyclonedx.model import HashAlgorithm, HashType
    from cyclonedx.model.component import Component
    from packageurl import PackageURL

    kind = {"conda": "conda", "pypi": "pypi", "debian": "deb"}.get(package.kind, "generic")
    qualifiers = {"channel": package.source} if kind == "conda" else {}
    return Component(
        name=package.name,
        version=package.version,
        bom_ref=f"{package.layer}/{package.file_name}",
        purl=PackageURL(kind, "debian" if kind == "deb" else None, package.name, package.version, qualifiers),
        hashes=[HashType(alg=HashAlgorithm.SHA_256, content=package.sha256)],
        licenses=_licences(licences),
    )


def _added(package: InstalledPackage) -> "Component":
    """No lock names it, so its archive's hash is not known."""
    from cyclonedx.model.component import Component
    from packageurl import PackageURL

    return Component(
        name=package.name,
        version=package.version,
        bom_ref=f"{package.kind}{package.place}/{package.name}-{package.version}",
        purl=PackageURL(package.kind, None, package.name, package.version),
        licenses=_licences(package.licences),
    )


def _from_system(package: SystemPackage, plan: Plan) -> "Component":
    from cyclonedx.model import Property
    from cyclonedx.model.component import Component
    from packageurl import PackageURL

    distribution, release = _distribution_of(plan)
    qualifiers = {"arch": package.architecture, "distro": f"{distribution}-{release}", "upstream": package.source}
    source_name = re.sub(r"@.*|-[^-]+-[^-]+\.src\.rpm$", "", package.source)
    kind = "rpm" if plan.base.manager == "dnf" else "deb"
    version = package.version
    if kind == "rpm" and ":" in version:
        # An rpm's purl has its epoch apart. trivy drops one in the version, and then takes every advisory for open.
        qualifiers["epoch"], _, version = version.partition(":")
    return Component(
        name=package.name,
        version=package.version,
        bom_ref=f"system/{package.name}-{package.version}.{package.architecture}",
        purl=PackageURL(kind, distribution, package.name, version, qualifiers),
        licenses=_licences(package.licences),
        # grype reads the source from the purl, and trivy from here.
        properties=[Property(name="aquasecurity:trivy:SrcName", value=source_name)],
    )


def _licences(texts: Sequence[str]) -> list["License"]:
    """An SPDX id where the text is one, and otherwise its name. An expression may only stand alone."""
    from cyclonedx import spdx
    from cyclonedx.model.license import DisjunctiveLicense, LicenseExpression

    if len(texts) == 1 and re.search(r" (AND|OR|WITH) ", texts[0]):
        words = set(re.findall(r"[^\s()]+", texts[0])) - {"AND", "OR", "WITH"}
        if all(spdx.is_supported_id(word) or word.startswith("LicenseRef-") for word in words):
            return [LicenseExpression(texts[0])]
    known = [spdx.fixup_id(text) for text in texts]
    return [
        DisjunctiveLicense(id=identifier) if identifier else DisjunctiveLicense(name=text)
        for text, identifier in zip(texts, known, strict=True)
    ]
