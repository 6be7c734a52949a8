"""Run the chosen checks one by one, and decide what a missing GPU or a known limit means for each."""

from __future__ import annotations

import os
import shutil
import time
from collections.abc import Generator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from . import causes, driver, launcher, scratch
from .child import Child
from .context import Context
from .node import read_node
from .outcome import Failure, Skip
from .registry import Check

QUICK_TIMEOUT, SLOW_TIMEOUT = 600.0, 1800.0


@dataclass(frozen=True)
class Options:
    require_gpu: bool = False
    builder: bool = False
    io_dir: str | None = None
    timeout: float | None = None
    driver_unseen: bool = False  # --only left the driver check out, so the GPU checks must report its failure


@dataclass(frozen=True)
class _DriverState:
    verdict: str | Failure | Skip
    gpus: list[dict[str, str]]


class Runner:
    def __init__(self, image: dict[str, Any], checks: list[Check], options: Options) -> None:
        self._image = image
        self._checks = checks
        self._options = options
        self._made: Path | None = None

    def results(self) -> Generator[dict[str, Any], None, None]:
        try:
            for check in self._checks:
                started = time.monotonic()
                outcome = self._outcome(check)
                yield {"name": check.name, **outcome, "seconds": round(time.monotonic() - started, 2)}
        finally:
            if self._made:
                shutil.rmtree(self._made, ignore_errors=True)

    def _outcome(self, check: Check) -> dict[str, str]:
        try:
            return {"status": "pass", "detail": self._run(check)}
        except Skip as skip:
            return {"status": "skip", "detail": str(skip)}
        except Failure as failure:
            cause = failure.cause or causes.recognise(failure.detail)
            excuse = self._excuse(check, cause)
            if excuse:
                return {"status": "skip", "detail": f"{excuse} ({failure.detail.splitlines()[0]})"}
            fix = failure.fix or causes.fix_for(cause, self._image)
            return {"status": "fail", "detail": failure.detail, "cause": cause, "fix": fix}

    def _run(self, check: Check) -> str:
        if check.absent:
            raise Skip(check.absent)
        if check.name.startswith("storage") and not self._options.io_dir:
            raise Skip("name a folder with --io-dir")
        rank = launcher.find_rank(os.environ)
        if check.name == "all-reduce" and rank is None:
            raise Skip("not one of several ranks under srun, torchrun or mpirun")
        if check.name == "driver":
            if isinstance(self._driver.verdict, Exception):
                raise self._driver.verdict
            return self._driver.verdict
        if check.needs_device:
            self._require_device()
        gpus, variables = self._driver.gpus if check.needs_device or check.name == "all-reduce" else [], {}
        if check.needs_device and rank and rank.shares_node:
            # Each rank keeps to its own GPU, as one in exclusive mode admits a single process.
            own = rank.local_index % len(gpus)
            visible = os.environ.get("CUDA_VISIBLE_DEVICES", "").split(",")
            variables = {"CUDA_VISIBLE_DEVICES": visible[own] if len(visible) >= len(gpus) and visible[0] else str(own)}
            gpus = [gpus[own]]
        return str(self._in_child(check.function, gpus, SLOW_TIMEOUT if check.slow else QUICK_TIMEOUT, **variables))

    def _require_device(self) -> None:
        verdict = self._driver.verdict
        if isinstance(verdict, Failure) and not self._options.driver_unseen:
            raise Skip(f"no usable GPU: {verdict.detail.splitlines()[0]}")
        if isinstance(verdict, Exception):
            raise verdict

    def _excuse(self, check: Check, cause: str) -> str | None:
        """Why a failure on a working GPU does not count against the image."""
        if not check.needs_device or not self._driver.gpus:
            return None
        for limit in self._image.get("limits") or []:
            met = cause == limit["cause"] or (limit["cause"], cause) == ("ptx-only", "check-timed-out")
            if met and limit.get("framework") in (None, *check.frameworks):
                return f"a limit that the plan warned of: {limit['message']}"
        if self._options.builder and not self._image.get("gpus"):
            return "failed on the builder's GPU, which is not the image's target"
        return None

    @cached_property
    def _driver(self) -> _DriverState:
        node = read_node()
        try:
            probe = self._in_child("probe:probe", [], 120)
            detail = driver.judge(probe, node, self._image, self._options.require_gpu)
        except Skip as skip:
            return _DriverState(skip, [])
        except Failure as failure:
            if self._options.builder and not self._options.require_gpu:
                return _DriverState(Skip(f"not tried on this builder: {failure.detail.splitlines()[0]}"), [])
            return _DriverState(failure, [])
        difference = driver.unlike_target(probe, node, self._image) if self._options.builder else None
        return _DriverState(Skip(difference), []) if difference else _DriverState(detail, probe["gpus"])

    def _in_child(self, function: str, gpus: list[dict[str, str]], timeout: float, **variables: str) -> Any:
        try:
            folder = self._scratch()
            context = Context(self._image, str(folder), gpus, self._options.io_dir, self._options.timeout or timeout)
            child = Child(function, context, env={**scratch.environment(folder), **variables}, leader=True)
        except OSError as error:
            raise Failure(f"could not start the check: {error}") from error
        return child.result()

    def _scratch(self) -> Path:
        if self._made is None:
            self._made = scratch.make_scratch(scratch.candidates(), scratch.ROOM)
        return self._made
