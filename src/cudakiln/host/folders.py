"""Where cudakiln keeps things on this host."""

import os
import tempfile
from pathlib import Path


def config_folder() -> Path:
    return _chosen("CUDAKILN_CONFIG_DIR") or _platform_folder("user_config_path")


def cache_folder() -> Path:
    return _chosen("CUDAKILN_CACHE_DIR") or usual_cache_folder()


def usual_cache_folder() -> Path:
    return cache_link().resolve() if cache_link().is_symlink() else _platform_folder("user_cache_path")


def cache_link() -> Path:
    """Leads to the cache, at a site whose homes are too small for it."""
    return config_folder() / "cache"


def scratch_folder() -> Path:
    """Holds unpacked trees during a build."""
    return _chosen("CUDAKILN_TMPDIR", "APPTAINER_TMPDIR", "SINGULARITY_TMPDIR") or Path(tempfile.gettempdir())


def _chosen(*variables: str) -> Path | None:
    return next((Path(os.environ[name]).expanduser().absolute() for name in variables if os.environ.get(name)), None)


def _platform_folder(kind: str) -> Path:
    import platformdirs

    return Path(getattr(platformdirs, kind)("cudakiln"))
