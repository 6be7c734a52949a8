"""What each step is made from, as a digest. A step whose digest is in the cache is not run."""

from pathlib import Path

from cudakiln.build.staging import smoke_files
from cudakiln.host.files import tree_digest
from cudakiln.model.lock import Lock, Package, digest_of
from cudakiln.model.plan import Plan
from cudakiln.render.environment import variables
from cudakiln.render.recipes import repositories_of
from cudakiln.render.steps import steps_of

# The steps that each one runs on. The toolkit and the stack are the same files on every base, so they name none.
_RUNS_ON = {
    "packages": ("system",),
    "stack": ("toolkit",),
    "extras": ("stack",),
    "compiled": ("stack",),
    "user": ("system", "packages", "stack", "extras", "compiled"),
}
# Files put here can't change what the toolkit or the frameworks do, unless a variable points at them.
_OUT_OF_THE_WAY = ("/opt/", "/srv/", "/home/", "/data/", "/app/", "/workspace/", "/scratch/")


def step_keys(plan: Plan, lock: Lock, recipes: dict[str, str]) -> dict[str, str]:
    assert lock.base
    keys: dict[str, str] = {}
    for step in steps_of(plan):
        parts: list[object] = [
            plan.target.arch,
            [recipes[f"layers/{layer}.sh"] for layer in step.layers],
            sorted((each.layer, each.file_name, each.sha256) for each in lock.of(*step.inputs)),
            [keys.get(name) for name in _RUNS_ON.get(step.name, ())],
        ]
        if step.name == "system":
            parts.append(lock.base.digest)
        if step.name == "packages":
            local_keys = [each.key for each in repositories_of(plan) if each.key and each.key.startswith("/")]
            parts += [repositories_of(plan), [tree_digest(Path(key)) for key in local_keys]]
        if step.name == "compiled" or (step.name == "extras" and lock.of("extras-build")):
            # What is compiled here may link the base's libraries.
            parts.append(keys.get("packages", keys["system"]))
        if step.name == "user":
            parts.append([(Path(source).name, tree_digest(Path(source))) for source in plan.spec.files.values()])
        if step.name == "smoke":
            parts.append(smoke_files())
        keys[step.name] = digest_of(parts)
    return keys


def wheel_key(package: Package, plan: Plan, keys: dict[str, str], recipes: dict[str, str]) -> str:
    """flash-attn takes hours, so its wheel outlives any change but one of its source, torch, the flags or the base."""
    script = [
        line
        for line in recipes["layers/compiled.sh"].splitlines()
        if package.name == "deepspeed" or "DS_BUILD" not in line
    ]
    return "wheel-" + digest_of(package.sha256, keys["stack"], plan.base.name, script)


def layer_identities(plan: Plan, keys: dict[str, str], system_packages: str) -> dict[str, object]:
    """For the layers that a check of test_cuda can depend on."""
    spec = plan.spec
    harmless = not (spec.commands or spec.variables) and all(path.startswith(_OUT_OF_THE_WAY) for path in spec.files)
    system = (keys["system"], system_packages, variables(plan), None if harmless else keys.get("user"))
    return {"system": system, **{name: keys.get(name) for name in ("toolkit", "stack", "extras", "compiled")}}
