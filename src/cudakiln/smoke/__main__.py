"""Start test_cuda, or one of its child processes, from wherever this folder was copied."""

import importlib
import importlib.util
import os
import sys

PACKAGE = "cudakiln_smoke"


def _start() -> int:
    folder = os.path.dirname(os.path.realpath(__file__))
    # Our modules must not hide a framework's, so the folder is loaded as a package and kept off the path.
    sys.path[:] = [entry for entry in sys.path if os.path.realpath(entry) != folder]
    spec = importlib.util.spec_from_file_location(PACKAGE, os.path.join(folder, "__init__.py"))
    assert spec is not None
    sys.modules[PACKAGE] = importlib.util.module_from_spec(spec)
    if sys.argv[1:2] == ["--child"]:
        return int(importlib.import_module(f"{PACKAGE}.child").main(sys.argv[2]))
    return int(importlib.import_module(f"{PACKAGE}.cli").main(sys.argv[1:]))


if __name__ == "__main__":
    sys.exit(_start())
