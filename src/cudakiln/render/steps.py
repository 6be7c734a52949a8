"""The order of the layers. A step is the layers that are run, and cached, together."""

from dataclasses import dataclass

from cudakiln.model.plan import Plan


@dataclass(frozen=True)
class Step:
    name: str
    layers: tuple[str, ...]
    # The folders under inputs/ that its layers read.
    inputs: tuple[str, ...] = ()
    # Whether it writes to /NAME and nowhere else.
    owns: bool = False


def needs_separate_headers(plan: Plan) -> bool:
    return plan.toolkit_source == "nvidia" and plan.release.major == 11 and plan.libraries is not None


def steps_of(plan: Plan) -> list[Step]:
    spec = plan.spec

    def present(**parts: object) -> tuple[str, ...]:
        return tuple(name for name, wanted in parts.items() if wanted)

    toolkit_inputs = present(
        unpacker=plan.toolkit_source != "conda-forge", headers=needs_separate_headers(plan), compat=plan.compat
    )
    steps = [
        Step("system", ("base", "libaio", *present(infiniband=spec.infiniband), "tidy")),
        Step("packages", ("packages", "tidy"), ("packages",)),
        Step(
            "toolkit",
            ("toolkit", "gds", *present(compat=plan.compat)),
            ("tools", "toolkit", "gds", *toolkit_inputs),
            True,
        ),
        Step(
            "stack",
            ("stack", "cuda-home"),
            ("tools", "conda", "stack", "stack-build", *present(nvrtc=plan.held_nvrtc)),
            True,
        ),
        Step("extras", ("extras",), ("tools", "extras", "extras-build"), True),
        Step("compiled", ("compiled",), ("tools", "compiled", "compiled-build"), True),
        Step("user", ("user",), ("user",)),
        Step("smoke", ("smoke",), ("smoke",)),
    ]
    optional = {
        "packages": spec.system_packages or spec.repositories,
        "extras": spec.pip or spec.compiled or spec.deepspeed_ops,
        "compiled": spec.compiled or spec.deepspeed_ops,
        "user": spec.files or spec.commands,
    }
    return [step for step in steps if optional.get(step.name, True)]
