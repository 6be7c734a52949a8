import functools
import json

import pytest
from support.loopback import serving
from support.package_sources import ON_535, Quiet, Sources

from cudakiln.model.lock import BaseImage


@pytest.fixture
def sources(tmp_path):
    with serving(functools.partial(Quiet, directory=tmp_path / "sources")) as server:
        yield Sources(tmp_path / "sources", server.url)


@pytest.fixture
def lock(kiln, sources, tmp_path, monkeypatch):
    """`cudakiln lock` on those sources, for a spec with these keys."""
    base = BaseImage("bootstrap", "bookworm", "sha256:" + "0" * 64)
    monkeypatch.setattr("cudakiln.search.settling.lock_base", lambda *_: base)

    def run(*flags, mirrors=(), refused=False, spec=True, **keys):
        (tmp_path / "config").mkdir(exist_ok=True)
        (tmp_path / "config/settings.yaml").write_text(json.dumps({"mirrors": sources.mirrors | dict(mirrors)}))
        defaults = {"version": 3, "base": "debian12", "toolkit": "minimal", "frameworks": ["none"], **ON_535}
        (tmp_path / "spec.yaml").write_text(json.dumps(defaults | keys))
        outcome = kiln("lock", *(["--spec", "spec.yaml"] if spec else []), "--json", *flags)
        assert bool(outcome.code) == refused, outcome.stderr
        packages = [each for each in outcome.json.get("packages", []) if "build" not in each["layer"]]
        outcome.packages = {each["name"]: each for each in packages}
        outcome.versions = {each["name"]: each["version"] for each in packages}
        outcome.warnings = {each["cause"]: each["message"] for each in outcome.json.get("warnings", [])}
        outcome.error = outcome.json.get("error")
        return outcome

    return run
