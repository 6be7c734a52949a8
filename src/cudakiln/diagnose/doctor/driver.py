"""This host's driver, asked through the probe that `test_cuda` uses."""

import json
import sys
from dataclasses import dataclass
from pathlib import Path

from cudakiln.catalog import Catalog
from cudakiln.diagnose.causes import fixes
from cudakiln.diagnose.doctor.probe_files import Run
from cudakiln.model.finding import Finding
from cudakiln.smoke.driver import judge
from cudakiln.smoke.node import Node
from cudakiln.smoke.outcome import Failure, Skip

# In a child, as a broken driver can crash or hang the process that loads it. It may not write its kernel cache.
_PROBE = f"""
import json, os, sys
os.environ["CUDA_CACHE_DISABLE"] = "1"
sys.path.insert(0, {str(Path(__file__).parents[3])!r})
from cudakiln.smoke.checks.probe import probe
print("\\n" + json.dumps(probe(None)))
"""


@dataclass(frozen=True)
class Driver:
    note: str
    findings: tuple[Finding, ...] = ()
    # Both are None unless the driver works and has a GPU.
    cuda: str | None = None
    version: str | None = None


def host_driver(run: Run, node: Node, catalog: Catalog) -> Driver:
    def broken(evidence: str, cause: str | None = None, fix: str | None = None) -> Driver:
        cause = cause or "no-driver-visible"
        return Driver("Driver: it does not work.", (Finding(cause, evidence, fix or fixes(catalog).get(cause, "")),))

    result = run([sys.executable, "-I", "-B", "-c", _PROBE])
    if result.code:
        evidence = f"Loading the driver ended with status {result.code}. {result.stderr.strip()[-300:]}"
        return broken(evidence.strip(), fix="Run `nvidia-smi`, and show an administrator what it prints.")
    probe = json.loads(result.stdout.splitlines()[-1])
    if not probe["library"] and node.has_gpus and not node.hidden and not node.engine:
        evidence = f"This host has an NVIDIA GPU, but the driver's library does not load: {probe['load_error']}."
        return broken(evidence, fix="To run CUDA here, install NVIDIA's driver. Building images needs none.")
    try:
        # What the frameworks ask of the driver is judged apart, so any release will do here.
        described = judge(probe, node, {"cuda": "0"})
    except Skip as reason:
        return Driver(f"Driver: {reason}. Building images needs none.")
    except Failure as failure:
        return broken(f"{failure.detail}.", failure.cause, failure.fix)
    return Driver(f"Driver: {described}.", (), probe["cuda"], probe["version"] or node.kernel_driver)
