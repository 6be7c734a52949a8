"""A Python index, a conda channel and makers' sites on loopback, whose packages are only metadata."""

import hashlib
import io
import json
import tarfile
import zipfile
from collections import defaultdict
from http.server import SimpleHTTPRequestHandler
from importlib import metadata

ON_535 = {"driver": "535.104.05", "gpu": ["A100"]}
ON_580 = {"driver": "580.65.06", "gpu": ["H100"]}
NEEDS_TORCH = "import torch\nfrom setuptools import setup\nsetup()\n"
# As on PyPI: each torch with the CUDA runtime that it pins.
TORCHES = {
    "2.4.1": "nvidia-cuda-runtime-cu12==12.1.105",
    "2.8.0": "nvidia-cuda-runtime-cu12==12.8.90",
    "2.9.1": "nvidia-cuda-runtime-cu12==12.8.90",
    "2.10.0": "nvidia-cuda-runtime-cu12==12.8.90",
    "2.14.0": "nvidia-cuda-runtime==13.0.96",
    "2.14.1": "nvidia-cuda-runtime==13.0.96",
}
_TOOLKIT = "cuda-nvcc-impl cuda-cudart-dev cuda-driver-dev cuda-cccl cuda-profiler-api cuda-cuobjdump libcufile-dev"


class Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


def _metadata(name, version, requirements):
    extras = {line.split("extra == ")[1].strip("'\"") for line in requirements if "extra == " in line}
    lines = ["Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}"]
    lines += [f"Requires-Dist: {line}" for line in requirements] + [f"Provides-Extra: {extra}" for extra in extras]
    return "\n".join(lines) + "\n"


class Sources:
    def __init__(self, root, url):
        self.root, self.url = root, url
        self._records = defaultdict(dict)
        self._days = {}
        for name in ("pip", "setuptools", "wheel", "numpy", "ninja", "packaging", "psutil"):
            self.wheel(name, "1.0")
        for version, runtime in TORCHES.items():
            self.wheel("torch", version, runtime)
            self.wheel(*runtime.split("=="))
        for python in ("3.10", "3.11", "3.12", "3.13"):
            self.conda("python", f"{python}.5", "h0_cpython")
        for release in ("12.1", "12.2", "12.6", "12.8", "12.9", "13.0"):
            self.conda("cuda-version", release, "h0")
        self.wheel("uv", metadata.version("uv"))
        for name in ("libstdcxx", "micromamba", "gds-tools", "cuda-nvrtc", *_TOOLKIT.split()):
            self.conda(name, "12.0", "h0")

    @property
    def mirrors(self):
        return {key: f"{self.url}/{key}" for key in ("pypi", "conda", "pytorch", "github", "pyg")}

    def wheel(self, name, version, *requirements, tag="py3-none-any", folder=None, day=None, files=()):
        stem = f"{name.replace('-', '_')}-{version}"
        path = self._path(folder or f"pypi/{name}", f"{stem}-{tag}.whl")
        with zipfile.ZipFile(path, "w") as wheel:
            wheel.writestr(f"{stem}.dist-info/METADATA", _metadata(name, version, requirements))
            for file, text in dict(files).items():
                wheel.writestr(file, text)
        self._days[path] = day
        return path

    def publish_dates(self):
        """From now on each project's page says when its files were uploaded: long ago, unless a day was given."""
        for folder in (self.root / "pypi").iterdir():
            files = (path for path in sorted(folder.iterdir()) if path.name != "index.html")
            days = {path.name: self._days.get(path) or "2015-01-01" for path in files}
            links = (f'<a href="{name}" data-upload-time="{day}T12:00:00Z">{name}</a>' for name, day in days.items())
            (folder / "index.html").write_text(f"<html><body>{''.join(links)}</body></html>")

    def sdist(self, name, version, *requirements, setup=NEEDS_TORCH, files=(), day=None):
        stem = f"{name.replace('-', '_')}-{version}"
        path = self._path(f"pypi/{name}", f"{stem}.tar.gz")
        self._days[path] = day
        with tarfile.open(path, "w:gz") as tar:
            for file, text in {
                "PKG-INFO": _metadata(name, version, requirements),
                "setup.py": setup,
                **dict(files),
            }.items():
                member = tarfile.TarInfo(f"{stem}/{file}")
                member.size = len(text)
                tar.addfile(member, io.BytesIO(text.encode()))

    def conda(self, name, version, build, *depends, subdir="linux-64", **more):
        file = f"{name}-{version}-{build}.conda"
        self._records[subdir][file] = {
            "name": name,
            "version": version,
            "build": build,
            "build_number": 0,
            "depends": depends,
            "subdir": subdir,
            "size": 1,
            "sha256": hashlib.sha256(file.encode()).hexdigest(),
            **more,
        }
        for each in ("linux-64", "noarch"):
            repodata = {"info": {"subdir": each}, "packages": {}, "packages.conda": self._records[each]}
            self._path(f"conda/conda-forge/{each}", "repodata.json").write_text(json.dumps(repodata))

    def _path(self, folder, name):
        (self.root / folder).mkdir(parents=True, exist_ok=True)
        return self.root / folder / name
