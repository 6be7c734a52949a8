# Where in its source folder each installed file came from, for checkout.py. Contents tell, whatever the back end.
import base64
import collections
import csv
import glob
import hashlib
import json
import os
import pathlib
import posixpath
import re
import sys
import sysconfig
import tarfile

archive, prefix = sys.argv[1:]
site = sysconfig.get_path("purelib", vars={"base": prefix})
LOADS_BY_PATH = re.compile(rb"""load_library|LoadLibrary|CDLL|dlopen|ExtensionFileLoader|\.so["'*.]|\(\s*["']so["']""")

sources, same_contents, loaders = {}, collections.defaultdict(list), set()
with tarfile.open(archive) as tar:
    for member in tar:
        top, _, name = member.name.partition("/")
        if top != "source":
            # A release from an index has no checkout.
            sys.exit()
        data = tar.extractfile(member).read() if member.isfile() and name.endswith(".py") else b""
        sources[name] = hashlib.sha256(data)
        digest = base64.urlsafe_b64encode(sources[name].digest()).decode().rstrip("=")
        same_contents[posixpath.basename(name), "sha256=" + digest].append(name)
        if LOADS_BY_PATH.search(data):
            loaders.add(name)

record_file = max(glob.glob(site + "/*.dist-info/RECORD"), key=lambda file: os.stat(file).st_ctime_ns)
with open(record_file) as stream:
    installed = {row[0]: row[1] for row in csv.reader(stream) if not re.match(r"\.\./|[^/]*\.dist-info/", row[0])}

# Each Python file votes, for itself and for each folder above it, for the places where the source has the same file.
votes = collections.defaultdict(collections.Counter)
for name in (name for name in installed if name.endswith(".py")):
    twins = same_contents[posixpath.basename(name), installed[name]]
    # The build may have rewritten it.
    for source in twins or [each for each in (name, "src/" + name, "python/" + name) if each in sources]:
        here = name
        while here:
            votes[here][source] += 1
            if posixpath.basename(here) != posixpath.basename(source):
                break
            here, source = posixpath.dirname(here), posixpath.dirname(source)

places = {}


def source_of(name):
    if name in places or not name:
        return places.get(name)
    parent = source_of(posixpath.dirname(name))
    return None if parent is None else posixpath.join(parent, posixpath.basename(name))


for name in sorted(votes, key=len):
    implied, counts = source_of(name), votes[name]
    if implied not in counts and (implied is None or not name.endswith(".py")):
        alike = posixpath.basename(name)
        places[name] = max(counts, key=lambda each: (counts[each], posixpath.basename(each) == alike, -len(each)))

copied = [name for name in installed if source_of(name) in sources]
built = sorted(set(installed) - set(copied))
extensions = {re.sub(r"(\.[^./]+)?\.so$", "", name): name for name in built if name.endswith(".so")}
loads_by_path = any(source_of(name) in loaders for name in copied)
imported = (".py", ".pyc", ".pyi")
tops = {name: place for name, place in places.items() if "/" not in name}

# Some set-ups work only with `pip install -e`, which puts the source folder itself on the path: they install no code,
# or list a folder as a module. Their code gets a folder on the path too.
top_level = os.path.join(os.path.dirname(record_file), "top_level.txt")
declared = set(pathlib.Path(top_level).read_text().split()) if os.path.exists(top_level) else set()
with_code = {name.partition("/")[0] for name in sources if name.endswith(".py")} - {"setup.py"}
lost = (declared & with_code) - {name.partition("/")[0] for name in installed}
in_place = ""
if with_code and (lost or not any(name.endswith((".py", ".so")) for name in installed)):
    in_place = os.path.basename(archive) + ".in-place"
    with tarfile.open(archive) as tar:
        for member in tar:
            name = member.name.partition("/")[2]
            if member.isfile() and name.partition("/")[0] in with_code and ".." not in name.split("/"):
                copy = pathlib.Path(site, in_place, name)
                copy.parent.mkdir(parents=True, exist_ok=True)
                copy.write_bytes(tar.extractfile(member).read())
    pathlib.Path(site, in_place + ".pth").write_text(in_place + "\n")

record = {
    "in_place": in_place,
    "places": places,
    "roots": sorted({posixpath.dirname(place) for name, place in tops.items() if posixpath.basename(place) == name}),
    "copied": [name for name in copied if name.endswith(".py")],
    "built": built,
    "compiled_python": {
        name: sources[source_of(name + ".py")].hexdigest() for name in extensions if source_of(name + ".py") in sources
    },
    "beside": [name for name in built if not name.endswith(imported if loads_by_path else (*imported, ".so"))],
}
with open(f"{site}/{os.path.basename(archive)}.sources.json", "w") as stream:
    json.dump(record, stream, sort_keys=True)
