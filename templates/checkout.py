"""Imports the project's Python from its checkout, and what was built from the image. cudakiln_checkout.pth loads it.

It stands in for Python's own finder in the folders of those packages, on both sides, so sys.path keeps its order.
"""

import json
import os
import sys
from importlib import machinery
from importlib.util import spec_from_file_location

LOADERS = [
    (machinery.ExtensionFileLoader, machinery.EXTENSION_SUFFIXES),
    (machinery.SourceFileLoader, machinery.SOURCE_SUFFIXES),
    (machinery.SourcelessFileLoader, machinery.BYTECODE_SUFFIXES),
]
SITES = ["/{}/lib/python{}.{}/site-packages".format(layer, *sys.version_info) for layer in ("compiled", "extras")]


def under(path, folder):
    """The rest of `path`, or None if it is not in `folder`."""
    if path == folder:
        return ""
    return path[len(folder) + 1 :] if path.startswith(folder + "/") else None


def joined(*parts):
    return "/".join(part for part in parts if part)


class Package:
    """A local package. Its record is written by record_sources.py, and has paths as under site-packages."""

    def __init__(self, site, folder, record):
        self.site, self.folder, self.record = site, folder, record
        self.places = {name: os.path.normpath(joined(folder, place)) for name, place in record["places"].items()}
        self.roots = [os.path.normpath(joined(folder, root)) for root in record["roots"]]
        self.built, self.copied = set(record["built"]), set(record["copied"])
        self.is_linked = False

    def source_of(self, name):
        for installed in sorted(self.places, key=len, reverse=True):
            rest = under(name, installed)
            if rest is not None:
                return joined(self.places[installed], rest)
        return None

    def name_of(self, folder):
        """What a folder of the image or of the checkout is under site-packages."""
        for installed, place in sorted(self.places.items(), key=lambda both: -len(both[1])):
            rest = under(folder, place)
            if rest is not None:
                return joined(installed, rest)
        return "" if folder in self.roots else under(folder, self.site)

    def extension(self, name):
        """One that was compiled from a .py file gives way when that is edited."""
        built = next((name + end for end in machinery.EXTENSION_SUFFIXES if name + end in self.built), None)
        if built and name in self.record["compiled_python"]:
            import hashlib

            source = self.source_of(name + ".py")
            if not (source and os.path.isfile(source)):
                return None
            with open(source, "rb") as stream:
                if hashlib.sha256(stream.read()).hexdigest() != self.record["compiled_python"][name]:
                    return None
        return built and joined(self.site, built)

    def link_built_files(self):
        """Code that looks for a library beside its own file finds a link there, as after `pip install -e`."""
        if self.is_linked:
            return
        self.is_linked = True
        wanted = {self.source_of(name): joined(self.site, name) for name in self.record["beside"]}
        wanted.pop(None, None)
        for folder in filter(os.path.isdir, set(map(os.path.dirname, wanted))):
            try:
                self.link_in(folder, wanted)
            except FileExistsError:
                # Another rank made it.
                pass
            except OSError as error:
                warn(f"can't link the image's compiled files into {folder}: {error.strerror}.")

    def link_in(self, folder, wanted):
        for entry in os.scandir(folder):
            is_ours = entry.is_symlink() and os.readlink(entry.path).startswith(("/compiled/lib/", "/extras/lib/"))
            if is_ours and os.readlink(entry.path) != wanted.get(entry.path):
                os.unlink(entry.path)
            elif entry.path in wanted and not is_ours and ".so" in entry.name:
                warn(f"{entry.path} was not built in the image. Delete it, and the image's is used.")
        for place, built in wanted.items():
            if os.path.dirname(place) == folder and not os.path.lexists(place):
                os.symlink(built, place)
                keep_out_of_git(place)


class Finder(machinery.FileFinder):
    def __init__(self, path, packages):
        super().__init__(path, *LOADERS)
        # Each with this folder's name in it.
        self.packages = packages

    def find_spec(self, fullname, target=None):
        tail = fullname.rpartition(".")[2]
        names = [(package, joined(folder, tail)) for package, folder in self.packages]
        spec = super().find_spec(fullname, target)
        portions = list(spec.submodule_search_locations) if spec and not spec.loader else []
        for package, name in names:
            if name in package.places:
                package.link_built_files()
            file = package.extension(name) or self.in_checkout(package, name)
            if file:
                return spec_from_file_location(fullname, file)
            if os.path.isdir(package.places.get(name, "")):
                portions.insert(0, package.places[name])
        if spec and spec.loader:
            # What only the image's copy has was deleted from the checkout.
            is_deleted = any(under(spec.origin, package.site) in package.copied for package, _ in names)
            if not is_deleted:
                return spec
        return self.generated(fullname, names, portions)

    def in_checkout(self, package, name):
        source = package.source_of(name)
        for file in (source and source + "/__init__.py", package.source_of(name + ".py")):
            if file and os.path.isfile(file):
                return file
        return None

    def generated(self, fullname, names, portions):
        """What the build wrote, such as a _version.py; or else a namespace package."""
        for package, name in names:
            in_image = joined(package.site, name)
            if name + ".py" in package.built:
                return spec_from_file_location(fullname, in_image + ".py")
            if name + "/__init__.py" in package.built:
                places = portions or [in_image]
                return spec_from_file_location(fullname, in_image + "/__init__.py", submodule_search_locations=places)
            if any(each.startswith(name + "/") for each in package.built):
                portions.append(in_image)
            elif name + "/__init__.py" in package.copied and in_image in portions:
                portions.remove(in_image)
        if not portions:
            return None
        spec = machinery.ModuleSpec(fullname, None)
        spec.submodule_search_locations = list(dict.fromkeys(portions))
        return spec


class NewModules:
    """Asked last, for a top-level module that no package installed, or that is newer than the image."""

    def __init__(self, packages, loose):
        self.roots = [(root, root == package.folder) for package in packages for root in package.roots]
        self.loose = {os.path.basename(place): [(os.path.dirname(place), False)] for place in loose}

    def find_spec(self, fullname, path=None, target=None):
        for root, is_flat in self.roots + self.loose.get(fullname, []) if path is None else ():
            spec = machinery.PathFinder.find_spec(fullname, [root])
            # At the top of a project, a folder such as wandb/ is no namespace package.
            if spec and spec.loader:
                return spec
            if spec and not is_flat:
                spec.submodule_search_locations = [joined(root, fullname)]
                return spec
        return None


def warn(message):
    print("cudakiln: " + message, file=sys.stderr)


def keep_out_of_git(path):
    top = os.path.dirname(path)
    while top != "/" and not os.path.lexists(top + "/.git"):
        top = os.path.dirname(top)
    if os.path.isdir(top + "/.git/info"):
        with open(top + "/.git/info/exclude", "a+") as stream:
            stream.seek(0)
            if path[len(top) :] not in stream.read().splitlines():
                stream.write(f"\n{path[len(top) :]}\n")


def read_packages(root, folders):
    for archive, place in folders.items():
        folder = os.path.realpath(os.path.join(root, place))
        # Frozen code also has the packages that lie outside the project.
        frozen = os.path.join(root, ".cudakiln-beside", os.path.basename(place))
        if place.startswith("../") and os.path.isdir(frozen):
            folder = frozen
        for site in SITES:
            file = f"{site}/{archive}.sources.json"
            if os.path.exists(file) and not os.path.isdir(folder):
                warn(f"{folder} is not here, so the image's copy of it runs.")
            elif os.path.exists(file):
                with open(file) as stream:
                    yield Package(site, folder, json.load(stream))


def install(root):
    with open("/cudakiln/checkout.json") as stream:
        record = json.load(stream)
    packages = list(read_packages(root, record["packages"]))

    def finder_for(path):
        real = os.path.realpath(path)
        known = [(package, package.name_of(real)) for package in packages]
        known = [(package, name) for package, name in known if name is not None]
        if not (known and os.path.isdir(real)):
            raise ImportError("not a folder of the project's packages")
        return Finder(path, known)

    # Each is the image's copy of a source folder that is on the path as a whole.
    in_place = {joined(each.site, each.record["in_place"]): each.folder for each in packages if each.record["in_place"]}

    def finder_in_place(path):
        if path not in in_place:
            raise ImportError("not a copy of a source folder")
        return machinery.FileFinder(in_place[path], *LOADERS)

    sys.path_hooks[:0] = [finder_in_place, finder_for]
    sys.path_importer_cache.clear()
    sys.meta_path.append(NewModules(packages, [os.path.join(root, place) for place in record["loose"]]))


# An empty variable asks for the image's copy. A process that was started with no variables still has the mount.
ROOT = os.environ.get("CUDAKILN_CHECKOUT", "/.cudakiln-checkout" if os.path.isdir("/.cudakiln-checkout") else "")
if ROOT:
    install(ROOT)
