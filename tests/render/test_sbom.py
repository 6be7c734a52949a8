import json

from cudakiln.model.lock import Lock
from cudakiln.model.spec import Spec
from cudakiln.plan.planner import make_plan
from cudakiln.render.sbom import SystemPackage, sbom_text


def test_an_rpm_s_epoch_is_a_qualifier_and_a_deb_s_stays_in_its_version(catalog):
    def purl(base):
        package = SystemPackage("tar", "2:1.34-7", "x86_64", "tar", ())
        text = sbom_text(make_plan(Spec(base=base), catalog), Lock(), 0, {}, (), [package])
        return next(each["purl"] for each in json.loads(text)["components"] if each["name"] == "tar")

    assert "tar@1.34-7?" in purl("rocky9") and "epoch=2" in purl("rocky9")
    assert "tar@2:1.34-7?" in purl("debian12").replace("%3A", ":") and "epoch" not in purl("debian12")
