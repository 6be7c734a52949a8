"""Which of the project's own files an import leads to."""

import posixpath
from collections.abc import Collection


class OwnModules:
    def __init__(self, paths: Collection[str], well_known: Collection[str]) -> None:
        self.paths = dict.fromkeys(path for path in paths if path.endswith(".py"))
        self._well_known = well_known
        self._members: dict[str, list[str]] = {}
        self._by_name: dict[str, list[str]] = {}
        for path in self.paths:
            self._by_name.setdefault(posixpath.basename(path), []).append(path)
            self._members.setdefault(posixpath.dirname(path.removesuffix("/__init__.py")), []).append(path)
        self._folders: set[str] = set()
        # By a module's name, the first folder that holds one. Scripts often add such a folder to sys.path.
        self._elsewhere: dict[str, str] = {}
        for path in paths:
            parts = path.split("/")
            parts[-1] = parts[-1].partition(".")[0]
            for count, name in enumerate(parts):
                self._folders.add("/".join(parts[:count]))
                self._elsewhere.setdefault(name, "/".join(parts[:count]) or ".")

    def find(self, module: str, start: str) -> list[str] | None:
        """The files that importing it runs, its packages' first. None if it is not the project's.

        As much of it is followed as there are files for, so it may end in a name or in a compiled module.
        """
        top = module.partition(".")[0]
        for root in (start, ".", "src"):
            place = posixpath.normpath(f"{root}/{top}")
            is_regular = f"{place}.py" in self.paths or f"{place}/__init__.py" in self.paths
            # An installed package wins over a bare folder, such as the one that wandb logs to.
            if is_regular or (place in self._folders and (top not in self._well_known or self.lies_in(module, root))):
                return self._files(module, root)
        if top in self._elsewhere and top not in self._well_known:
            return self._files(module, self._elsewhere[top])
        return None

    def find_relative(self, module: str, importer: str) -> list[str]:
        name, folder = module.lstrip("."), importer
        for _ in range(len(module) - len(name)):
            folder = posixpath.dirname(folder)
        package = posixpath.join(folder, "__init__.py")
        return [*([package] if package in self.paths else []), *self._files(name, folder or ".")]

    def members(self, package: str, importer: str, start: str) -> list[str]:
        """The modules and packages that lie directly in one of the project's packages."""
        if package.endswith(".py"):
            return list(filter(None, [self.only_file(package)]))
        if package == ".":
            return self._members.get(posixpath.dirname(importer), []) if importer.endswith("/__init__.py") else []
        folders = (posixpath.normpath(f"{root}/{package.replace('.', '/')}") for root in (start, ".", "src"))
        return next((self._members[folder] for folder in folders if folder in self._members), [])

    def only_file(self, ending: str) -> str | None:
        """The one whose path ends so. A name that many files have tells nothing."""
        ending = posixpath.normpath(ending)
        found = [
            path for path in self._by_name.get(posixpath.basename(ending), ()) if f"/{path}".endswith(f"/{ending}")
        ]
        return found[0] if len(found) == 1 and ending != "setup.py" else None

    def packages_of(self, path: str, start: str) -> list[str]:
        """What runs before a module that is imported by its name."""
        return self._files(posixpath.relpath(posixpath.dirname(path) or ".", start).replace("/", "."), start)

    def lies_in(self, module: str, root: str) -> bool:
        return bool(self._files(module, root))

    def _files(self, module: str, root: str) -> list[str]:
        found, place = [], "" if root == "." else f"{root}/"
        for name in filter(None, module.split(".")):
            place += name
            if f"{place}/__init__.py" in self.paths:
                found.append(f"{place}/__init__.py")
            elif f"{place}.py" in self.paths:
                return [*found, f"{place}.py"]
            place += "/"
        return found
