"""Describes a Python environment as JSON. That Python runs this text, so it keeps to 3.6 and imports no framework."""

import json
import os
import re
import site
import sys
import sysconfig

FRAMEWORK_FOLDER = re.compile(
    r"(?i)(torch|jaxlib|jax_plugins|jax_cuda\d+_plugin|tensorflow|deepspeed|nvidia|cusparselt|openmm.*)$"
)
USES_CUDA = re.compile(r"(?im)^(Requires-Dist: (torch|nvidia|cuda|jaxlib)|Name: .*(cuda|cupy|gpu|-cu\d\d))")
SHARED_OBJECT = re.compile(r"\.so(\.\d+)*$")
# The files in which the frameworks record how they were built.
BUILD_RECORDS = {"torch": "torch/version.py", "tensorflow": "tensorflow/python/platform/build_info.py"}


def text_of(path: str) -> str:
    try:
        with open(path, encoding="utf-8", errors="replace") as stream:
            return stream.read()
    except OSError:
        return ""


def describe() -> str:
    folders = [folder for folder in sys.path if os.path.isabs(folder) and os.access(folder, os.R_OK | os.X_OK)]
    folders = list(filter(os.path.isdir, folders))
    packages: dict[str, str] = {}
    records: dict[str, str] = {}
    libraries = []
    seen = set()
    for folder in folders:
        for name, relative in BUILD_RECORDS.items():
            records[name] = records.get(name) or text_of(os.path.join(folder, relative))
        for entry in sorted(os.listdir(folder)):
            path = os.path.join(folder, entry)
            metadata = re.match(r"(.+?)-(\d[^-]*)(-.*)?\.(dist|egg)-info$", entry)
            if metadata:
                package = re.sub(r"[-_.]+", "-", metadata.group(1)).lower()
                if package not in packages and USES_CUDA.search(text_of(os.path.join(path, "METADATA"))):
                    owned = [line.split(",")[0] for line in text_of(os.path.join(path, "RECORD")).splitlines()]
                    libraries += [os.path.join(folder, name) for name in owned if SHARED_OBJECT.search(name)]
                packages.setdefault(package, metadata.group(2))
            # A package hides its namesakes later on the path; a namespace package does not.
            elif FRAMEWORK_FOLDER.match(entry) and (entry not in seen or entry in ("nvidia", "jax_plugins")):
                seen.add(entry)
                for parent, children, names in os.walk(path, followlinks=entry == "nvidia"):
                    children[:] = [child for child in children if child not in ("include", "__pycache__")]
                    libraries += [os.path.join(parent, name) for name in names if SHARED_OBJECT.search(name)]
    return json.dumps(
        {
            "program": sys.executable,
            "version": sys.version.split()[0],
            "prefix": sys.prefix,
            "compiler": sysconfig.get_config_var("CC") or "",
            "user_site": bool(site.ENABLE_USER_SITE),
            "folders": folders,
            "packages": packages,
            "imports": sorted(seen),
            "records": records,
            "libraries": sorted(set(libraries)),
        }
    )


if __name__ == "__main__":
    print("\n" + describe())
