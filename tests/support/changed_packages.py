"""A spec whose wheels have data files, and whose commands use a secret and change what is installed."""

import json
import zipfile

TOKEN = "k3Jd8Wq1Zr6Ty9Ub2Xe5"
_SECRET = f"export DATA_HOST=files.north-campus.example.org\nexport DATA_TOKEN={TOKEN}\n"
_INSTALL = "pip install --quiet --no-compile --no-index /opt/wheels"
# Prints what a program finds under Python's prefix.
PROBE = """
import json, pathlib, re, subprocess, sys, sysconfig
found = {"ran": subprocess.check_output([sysconfig.get_path("scripts") + "/kept-tool"], text=True)}
for top in ("share", "etc", "include", "bin"):
    for path in pathlib.Path(sys.prefix, top).rglob("*"):
        if not path.is_dir() and re.search("/(kept|gone|moved)[/-]", str(path)):
            found[str(path.relative_to(sys.prefix))] = path.read_text().split()[-1]
print(json.dumps(found))
"""
FOUND = {
    place.format(name): version
    for name, version in (("kept", "1"), ("moved", "2"))
    for place in ("share/{}/a b.txt", "etc/{0}/{0}.json", "include/{0}/{0}.h", "bin/{}-tool")
} | {"ran": "1\n"}


def write_wheel(folder, name, version, with_data=True):
    info, data = f"{name}-{version}.dist-info", f"{name}-{version}.data"
    files = {f"{name}.py": "", f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"}
    files[f"{info}/METADATA"] = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\nLicense: MIT\n"
    if with_data:
        places = (f"share/{name}/a b.txt", f"etc/{name}/{name}.json", f"include/{name}/{name}.h")
        files |= {f"{data}/data/{place}": version for place in places}
        files[f"{data}/scripts/{name}-tool"] = f"#!/bin/sh\necho {version}"
    files[f"{info}/RECORD"] = "".join(f"{file},,\n" for file in (*files, f"{info}/RECORD"))
    folder.mkdir(exist_ok=True)
    with zipfile.ZipFile(path := folder / f"{name}-{version}-py3-none-any.whl", "w") as wheel:
        for file, text in files.items():
            member = zipfile.ZipInfo(file)
            member.external_attr = (0o100755 if "/scripts/" in file else 0o100644) << 16
            wheel.writestr(member, text)
    return str(path)


def spec_keys(folder):
    """Its files go in `folder`."""
    (folder / "data.env").write_text(_SECRET)
    write_wheel(folder / "wheels", "moved", "2")
    write_wheel(folder / "wheels", "added", "3", with_data=False)
    conda = {"name": "made", "version": "4", "license": "MIT"}
    return {
        "pip": [write_wheel(folder, name, "1") for name in ("kept", "gone", "moved")],
        "files": {"/opt/wheels": str(folder / "wheels")},
        "secrets": [str(folder / "data.env")],
        "commands": [
            '. "$CUDAKILN_SECRETS/data.env"; echo "DATA_TOKEN comes from $DATA_HOST" > /opt/source',
            "test -f /stack/share/gone/'a b.txt' && pip uninstall --quiet --yes gone",
            f"{_INSTALL}/moved-*.whl && {_INSTALL}/added-*.whl --target /opt/vendor",
            "dpkg --remove less",
            f"mkdir -p /opt/env/bin /opt/env/conda-meta && cp /bin/true /opt/env/bin"
            f" && echo '{json.dumps(conda)}' > /opt/env/conda-meta/made-4-0.json",
        ],
    }


def changes_in(sbom):
    """The versions of the packages that the commands touch."""
    names = ("kept", "gone", "moved", "added", "made", "less")
    return sorted((each["name"], each["version"]) for each in json.loads(sbom)["components"] if each["name"] in names)


CHANGES = [("added", "3"), ("kept", "1"), ("made", "4"), ("moved", "2")]
