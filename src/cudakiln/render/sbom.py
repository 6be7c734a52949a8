"""The CycloneDX bill of materials."""

import json
import uuid
from datetime import UTC, datetime

from cudakiln.model.lock import Lock, Package, digest_of
from cudakiln.model.plan import Plan


def sbom_start(plan: Plan, lock: Lock, time: int) -> str:
    """The document with its list of components left open: the smoke layer adds the system's, and closes it."""
    from cyclonedx.model import HashAlgorithm, HashType
    from cyclonedx.model.bom import Bom
    from cyclonedx.model.component import Component, ComponentType
    from cyclonedx.output.json import JsonV1Dot6
    from packageurl import PackageURL

    def component(package: Package) -> Component:
        kind = {"conda": "conda", "pypi": "pypi", "debian": "deb"}.get(package.kind, "generic")
        qualifiers = {"channel": package.source} if kind == "conda" else {}
        return Component(
            name=package.name,
            version=package.version,
            bom_ref=f"{package.layer}/{package.file_name}",
            purl=PackageURL(kind, "debian" if kind == "deb" else None, package.name, package.version, qualifiers),
            hashes=[HashType(alg=HashAlgorithm.SHA_256, content=package.sha256)],
        )

    bom = Bom(
        components=map(component, lock.installed), serial_number=uuid.UUID(digest_of(plan.name, lock, time), version=4)
    )
    bom.metadata.timestamp = datetime.fromtimestamp(time, UTC)
    bom.metadata.component = Component(name=plan.name, type=ComponentType.CONTAINER, bom_ref="image")
    bom.register_dependency(bom.metadata.component, bom.components)
    document = json.loads(JsonV1Dot6(bom).output_as_string())
    components = ",\n".join(map(json.dumps, document.pop("components")))
    return f'{json.dumps(document).removesuffix("}")}, "components": [\n{components}'
