"""A project's own description of itself: pyproject.toml for pip, uv, Poetry and pixi; setup.cfg, setup.py, Pipfile."""

import contextlib
import dataclasses
import posixpath
import re

from packaging.dependency_groups import resolve_dependency_groups

from cudakiln.model.errors import Refusal
from cudakiln.model.requirement import Requirement, key_of
from cudakiln.project.conda_files import add_conda_spec
from cudakiln.project.contents import Contents
from cudakiln.project.layouts import why_not_installed
from cudakiln.project.markers import may_hold, with_sets
from cudakiln.project.pastes import unframed
from cudakiln.project.pip_files import BUILD_FILES, PipReader, add_requirement, cleaned, relative
from cudakiln.project.setup_files import (
    Metadata,
    Read,
    compiles_against_torch,
    read_setup_cfg,
    read_setup_py,
    required_file,
    requirement_lines,
    stated_name,
)
from cudakiln.project.toml_files import (
    OTHER_GROUP,
    Table,
    add_conda_table,
    add_table,
    items_at,
    load_toml,
    name_in,
    table_at,
)
from cudakiln.project.variables import carry_variable

MAX_LOCAL_PACKAGES = 200


class ProjectReader:
    """Adds what projects require to `contents`. Only the first one takes the user's --extra and --group."""

    def __init__(self, contents: Contents, pip: PipReader) -> None:
        self.contents, self.pip = contents, pip
        # uv's sources by package, each with the folder that its paths start from. A workspace's members inherit them.
        self._sources: dict[str, tuple[str, list[Table]]] = {}
        self._members: dict[str, str] = {}
        self._indexes: dict[str, str] = {}
        self._read: set[tuple[str, tuple[str, ...]]] = set()
        self._installed: dict[str, str] = {}

    def read_named(self, given: dict[str, str]) -> None:
        """The project whose file the user named. `given` has that file's text, by its usual name."""
        self._project(given, extras=(), top=True)

    def install(self, folder: str) -> None:
        self.contents.locals.append(Requirement("pip", "", url=folder))

    def read_locals(self) -> None:
        """Install the packages that were given by path, and take in what they require, which may be more of them."""
        contents = self.contents
        while contents.locals:
            package = contents.locals.pop(0)
            if len(self._read) > MAX_LOCAL_PACKAGES:
                message = f"{contents.source} leads to more than {MAX_LOCAL_PACKAGES} local packages."
                raise Refusal("input-too-large", message, "List the ones that you need under `pip`.")
            if (package.url, package.extras) not in self._read:
                self._read.add((package.url, package.extras))
                self._local(package)
        # Another project's need of one of these is met.
        contents.packages[:] = [each for each in contents.packages if each.key not in self._installed.values()]

    def _local(self, package: Requirement) -> None:
        contents, folder = self.contents, package.url
        names = contents.files.names(folder)
        if not _may_be_linux({"marker": package.marker}):
            contents.leave_out(folder, "it is for another system")
        elif names is None:
            contents.local_pip.append(Requirement("pip", package.name, url=relative(folder)))
        elif not names:
            fix = "Run `git submodule update --init --recursive`."
            raise Refusal("file-missing", f"{contents.source} installs the folder {folder}, which is empty.", fix)
        elif not BUILD_FILES & set(names):
            contents.note(f"Left out the folder {folder}: it has no pyproject.toml, setup.py or setup.cfg.")
        else:
            with contents.within(folder):
                self._add_folder(package, self._project({}, package.extras, top=False))

    def _add_folder(self, package: Requirement, name: str | None) -> None:
        contents, folder = self.contents, package.url
        if folder in self._installed:
            return
        fallback = package.name or re.sub(r"[^A-Za-z0-9]+", "-", posixpath.basename(folder)).strip("-") or "project"
        self._installed[folder] = name = key_of(name or fallback)
        where = "the project's folder" if folder == "." else f"the folder {folder}/"
        project = Requirement("pip", name, url=relative(folder), is_project=True)
        document = self._document(contents.read("pyproject.toml"), contents.path("pyproject.toml"))
        if why := why_not_installed(document, name, contents.read, lambda: contents.files.packed(folder)):
            contents.note(f"Installs only the requirements of {name}, as {why}: run it from {where}.")
        elif compiles_against_torch(contents.read("setup.py") or ""):
            contents.add(Requirement("pip", "torch"))
            contents.local_compiled.append(project)
            contents.note(f"Installs {name} from {where}, compiled against the image's torch.")
        else:
            contents.local_pip.append(project)
            contents.note(f"Installs {name} from {where}.")

    def _document(self, text: str | None, source: str) -> Table:
        return load_toml(unframed(cleaned(text or "", self.contents)), source)

    def _project(self, given: dict[str, str], extras: tuple[str, ...], top: bool) -> str | None:
        """Read the project in the current folder, and give its name."""
        contents = self.contents
        own = [contents.path(name) for name in sorted(BUILD_FILES) if contents.files.exists(contents.path(name))]
        with contents.reading(contents.file if given else " or ".join(own)):
            return self._read_project(given, extras, top)

    def _read_project(self, given: dict[str, str], extras: tuple[str, ...], top: bool) -> str | None:
        contents = self.contents

        def read(name: str) -> str | None:
            return given.get(name) or contents.read(name)

        source = contents.source if "pyproject.toml" in given else contents.path("pyproject.toml")
        document = self._document(read("pyproject.toml"), source)
        tool = table_at(document, "tool")
        self._read_uv(table_at(tool, "uv"), top)
        is_manifest = bool(
            document.keys() & {"dependencies", "packages", "workspace"} or "channels" in table_at(document, "project")
        )
        metadata = Metadata() if is_manifest else self._metadata(document, read, source)
        if metadata.python:
            add_conda_spec(contents, f"python {''.join(metadata.python.split())}")
        wanted = {key_of(name) for name in extras}
        if top:
            wanted |= {key_of(name) for name in metadata.extras if contents.chosen(name, "--extra")}
        groups = self._groups(document) if top else {}
        self._requirements(metadata, wanted, groups)
        self._read_poetry(table_at(tool, "poetry"), wanted, top, only_groups=bool(metadata.requires))
        if top:
            self._read_pixi(table_at(tool, "pixi") or (document if is_manifest else {}), metadata, document)
            self._read_pipfile(document)
        for holder in (table_at(tool, "poetry"), table_at(tool, "pdm"), document):
            indexes = (each for each in items_at(holder, "source", dict) if "url" in each)
            contents.indexes += [str(each["url"]) for each in indexes if not self._serves_other_groups(each, read)]
        return metadata.name or stated_name(read)

    def _serves_other_groups(self, index: Table, read: Read) -> bool:
        """Poetry asks such an index only for some packages, and its lock says which groups those are in."""
        if index.get("priority") not in ("supplemental", "explicit") or not (lock := read("poetry.lock")):
            return False
        taken = {"main", *(name for kind, name in self.contents.sets if kind == "group")}
        locked = items_at(load_toml(lock, self.contents.path("poetry.lock")), "package", dict)
        own = (each for each in locked if table_at(each, "source").get("reference") == index.get("name"))
        return all(taken.isdisjoint(map(key_of, items_at(each, "groups", str) or ["main"])) for each in own)

    def _metadata(self, document: Table, read: Read, source: str) -> Metadata:
        contents, project = self.contents, table_at(document, "project")
        dynamic = {"dependencies", "optional-dependencies"} & set(items_at(project, "dynamic", str))
        if table_at(document, "tool", "poetry", "dependencies"):
            dynamic = set()
        elif not project:
            return self._setuptools(read)
        optional = table_at(project, "optional-dependencies")
        for key in ("name", "requires-python"):
            if not isinstance(project.get(key, ""), str):
                raise Refusal("invalid-input", f"{source}: `{key}` is not one text.", "Write it as one quoted value.")
        metadata = Metadata(
            name=project.get("name"),
            python=project.get("requires-python"),
            requires=items_at(project, "dependencies", str),
            extras={name: items_at(optional, name, str) for name in optional},
        )
        if not dynamic:
            return metadata
        files = table_at(document, "tool", "setuptools", "dynamic")
        if not dynamic <= files.keys():
            computed = self._setuptools(read) if read("setup.py") or read("setup.cfg") else self._backend(metadata)
        else:

            def lines(entry: Table) -> list[str]:
                texts = (required_file(name, source, read) for name in items_at(entry, "file", str))
                return [line for text in texts for line in requirement_lines(cleaned(text, contents))]

            sets = table_at(files, "optional-dependencies")
            computed = Metadata(
                requires=lines(table_at(files, "dependencies")),
                extras={name: lines(table_at(sets, name)) for name in sets},
            )
        return dataclasses.replace(
            metadata, requires=metadata.requires or computed.requires, extras=metadata.extras or computed.extras
        )

    def _setuptools(self, read: Read) -> Metadata:
        script = read_setup_py(read("setup.py") or "")
        settings = read_setup_cfg(
            cleaned(read("setup.cfg") or "", self.contents), self.contents.path("setup.cfg"), read
        )
        stated = Metadata(
            script.name or settings.name,
            script.python or settings.python,
            script.requires or settings.requires,
            script.extras or settings.extras,
        )
        return stated if script.complete else self._backend(stated)

    def _backend(self, stated: Metadata) -> Metadata:
        folder = self.contents.path(".")
        which = "The project" if folder == "." else f"The package in {folder}"
        if answer := self.contents.files.ask_backend(folder):
            return answer
        self.contents.unknown.append(folder)
        self.contents.note(
            f"{which} computes its requirements, so some may be missing here: "
            "only `init`, `lock` and `build` run its code."
        )
        return stated

    def _groups(self, document: Table) -> dict[str, list[str]]:
        """The chosen dependency groups, with those that they include."""
        groups = {key_of(name): entries for name, entries in table_at(document, "dependency-groups").items()}
        uv = table_at(document, "tool", "uv")
        if "dev-dependencies" in uv:
            groups["dev"] = [*items_at(groups, "dev", object), *items_at(uv, "dev-dependencies", str)]
        by_default = [name for name in items_at(uv, "default-groups", str) if not OTHER_GROUP.search(name)]
        pending = [name for name in groups if self.contents.chosen(name, "--group") or name in map(key_of, by_default)]
        try:
            chosen = {name: list(resolve_dependency_groups(groups, name)) for name in pending}
        except (ExceptionGroup, LookupError, TypeError, ValueError) as error:
            reason = error.exceptions[0] if isinstance(error, ExceptionGroup) else error
            message = f"{self.contents.source}: its dependency groups can't be read: {str(reason).splitlines()[0]}."
            raise Refusal("invalid-input", message, "Correct the file.") from None
        self.contents.sets |= {("group", name) for name in chosen}
        return chosen

    def _requirements(self, metadata: Metadata, wanted: set[str], groups: dict[str, list[str]]) -> None:
        """`wanted` grows by the extras that name each other, as all = ["project[train]"] does."""
        extras: dict[str, list[str]] = {}
        lines = [*metadata.requires, *(line for members in groups.values() for line in members)]
        for written, members in metadata.extras.items():
            # setuptools writes a marker after the extra's name, which may be empty.
            name, _, marker = written.partition(":")
            members = [f"{line} ; {marker}" if marker and ";" not in line else line for line in members]
            (extras.setdefault(key_of(name), []) if name else lines).extend(members)
        own, others, done = key_of(metadata.name or ""), [], set[str]()
        while lines or wanted - done:
            for name in sorted(wanted - done):
                done.add(name)
                lines += extras.get(name, [])
            others += [line for line in lines if not own or name_in(line) != own]
            for line in (line for line in lines if own and name_in(line) == own):
                wanted |= _extras_named(line)
            lines = []
        if self.contents.path(".") == ".":
            self.contents.sets |= {("extra", name) for name in wanted}
            self.contents.extras = {name: [each for each in extras[name] if name_in(each) != own] for name in extras}
            for name, members in extras.items():
                everywhere = (line for line in members if name_in(line) == own and ";" not in line)
                self.contents.extras_within[name] = sorted(_extras_named(*everywhere))
        for line in others:
            self._requirement(" ".join(line.split()), wanted, set(groups))

    def _requirement(self, line: str, extras: set[str], groups: set[str]) -> None:
        """One requirement, from where uv's sources say that it comes."""
        contents, name = self.contents, name_in(line)
        head, semicolon, marker = line.partition(";")
        if semicolon and "extra" in marker and "://" not in marker:
            marker = with_sets(marker, extras)
            line = f"{head}; {marker}"
        home, sources = self._sources.get(name, ("", []))
        sources = [
            each
            for each in sources
            if key_of(str(each.get("extra", ""))) in {"", *extras}
            if key_of(str(each.get("group", ""))) in {"", *groups}
        ]
        for source in sources:
            if (index := self._indexes.get(str(source.get("index", "")))) and _may_be_linux(source):
                contents.indexes.append(index)
        placed = [each for each in sources if each.keys() & {"git", "url", "path", "workspace"} and _may_be_linux(each)]
        if not placed or "://" in head:
            self.pip.read_lines([line])
            return
        if placed[0].get("workspace") and name not in self._members:
            contents.leave_out(name, "it is no member of the workspace")
            return
        entries = [each | {"path": self._members[name]} if each.get("workspace") else each for each in placed]
        with contents.within("" if placed[0].get("workspace") else home):
            written = re.sub(r"\s", "", re.match(r"[\w.-]+\s*(\[[^]]*\])?|", line)[0])  # type: ignore[index]
            add_table({written: [each | ({"markers": marker} if marker else {}) for each in entries]}, contents)

    def _read_uv(self, uv: Table, top: bool) -> None:
        contents = self.contents
        for name in table_at(uv, "sources"):
            self._sources.setdefault(key_of(name), (contents.home, items_at(uv["sources"], name, dict)))
        for index in (index for index in items_at(uv, "index", dict) if "url" in index):
            self._indexes.setdefault(str(index.get("name")), str(index["url"]))
            if not index.get("explicit") and top:
                (contents.find_links if index.get("format") == "flat" else contents.indexes).append(str(index["url"]))
        members = items_at(table_at(uv, "workspace"), "members", str)
        for folder in (each for pattern in members for each in contents.files.matching(contents.path("."), pattern)):
            with contents.within(folder):
                if member := stated_name(contents.read):
                    self._members.setdefault(key_of(member), folder)
        if not top:
            return
        for settings in (uv, table_at(uv, "pip")):
            self._read_index_settings(settings)
        for key, to in (
            ("constraint-dependencies", contents.constraints),
            ("override-dependencies", contents.overrides),
        ):
            with contents.diverted(to):
                for line in items_at(uv, key, str):
                    self._requirement(" ".join(line.split()), set(), set())
        with contents.diverted(contents.overrides):
            for name in items_at(uv, "exclude-dependencies", str):
                add_requirement(contents, f"{name} ; sys_platform == 'never'")
        # A span such as "7 days" only keeps out what is too fresh.
        day = re.match(r"\d{4}-\d\d-\d\d", str(uv.get("exclude-newer", "")))
        contents.exclude_newer = day[0] if day else None

    def _read_index_settings(self, settings: Table) -> None:
        for key in ("index-url", "extra-index-url", "extra-index-urls"):
            self.contents.indexes += items_at(settings, key, str)
        tables = items_at(settings, "find-links", dict)
        for link in (*items_at(settings, "find-links", str), *(each.get("url") or each.get("path") for each in tables)):
            self.pip.read_lines([f'--find-links "{link}"'])

    def _read_poetry(self, poetry: Table, wanted: set[str], top: bool, only_groups: bool) -> None:
        contents, extras = self.contents, table_at(poetry, "extras")
        wanted = wanted | {key_of(name) for name in extras if top and contents.chosen(name, "--extra")}
        contents.sets |= {("extra", name) for name in wanted if top}
        asked = {name_in(each) for name in extras if key_of(name) in wanted for each in items_at(extras, name, str)}

        def is_needed(name: str) -> bool:
            entries = items_at(dependencies, name, dict)
            if only_groups and key_of(name) not in {each.key for each in contents.packages}:
                return name.lower() == "python"
            return key_of(name) in asked or not entries or not all(entry.get("optional") for entry in entries)

        dependencies = table_at(poetry, "dependencies")
        add_table({name: entry for name, entry in dependencies.items() if is_needed(name)}, contents)
        for extra in extras if contents.path(".") == "." else ():
            members = {name_in(each) for each in items_at(extras, extra, str)}
            optional = Contents("")
            with contextlib.suppress(Refusal):
                add_table({name: each for name, each in dependencies.items() if key_of(name) in members}, optional)
            contents.extras.setdefault(key_of(extra), [each.in_full for each in optional.packages])
        groups = dict(table_at(poetry, "group"))
        if "dev-dependencies" in poetry:
            groups.setdefault("dev", {"dependencies": poetry["dev-dependencies"]})
        for name in groups if top else ():
            by_default = not (table_at(groups, name).get("optional") or OTHER_GROUP.search(name))
            if contents.chosen(name, "--group") or by_default:
                contents.sets.add(("group", key_of(name)))
                add_table(table_at(groups, name, "dependencies"), contents)

    def _read_pixi(self, pixi: Table, metadata: Metadata, document: Table) -> None:
        """--group chooses one of pixi's environments, and --extra adds a feature."""
        contents, environments = self.contents, table_at(pixi, "environments")
        if not pixi:
            return
        chosen = [name for name in environments if name != "default" and contents.chosen(name, "--group")]
        features = [name for name in table_at(pixi, "feature") if contents.chosen(name, "--extra")]
        for name in chosen or ["default"]:
            features += items_at(environments, name, str) + items_at(table_at(environments, name), "features", str)
        alone = chosen and all(table_at(environments, name).get("no-default-feature") for name in chosen)
        # In a pyproject.toml, each extra and each dependency group is a feature too.
        for name in features:
            for line in (*metadata.extras.get(name, ()), *items_at(table_at(document, "dependency-groups"), name, str)):
                self._requirement(line, set(), set())
        workspace = table_at(pixi, "project") | table_at(pixi, "workspace")
        platform = pixi_platform(items_at(workspace, "platforms", dict), contents.options.arch)
        for part in (*([] if alone else [pixi]), *(table_at(pixi, "feature", name) for name in features)):
            self._read_pixi_feature(part, str(platform.get("name", "")))
        settings = {key: workspace[key] for key in ("channels", "pypi-options") if key in workspace}
        self._read_pixi_feature(settings | {"system-requirements": platform}, "")

    def _read_pixi_feature(self, feature: Table, platform_name: str) -> None:
        contents = self.contents
        contents.channels += items_at(feature, "channels", str)
        contents.channels += [str(each.get("channel")) for each in items_at(feature, "channels", dict)]
        self._read_index_settings(table_at(feature, "pypi-options"))
        with contents.diverted(contents.overrides):
            add_table(table_at(feature, "pypi-options", "dependency-overrides"), contents)
        platforms = ("unix", "linux", conda_platform(contents.options.arch), platform_name)
        for section in (feature, *(table_at(feature, "target", name) for name in platforms)):
            add_conda_table(table_at(section, "dependencies"), contents)
            from_pypi = table_at(section, "pypi-dependencies")
            add_table(from_pypi, contents)
            contents.indexes += [str(url) for name in from_pypi if (url := table_at(from_pypi, name).get("index"))]
            for name, value in table_at(section, "activation", "env").items():
                carry_variable(contents, name, str(value))
            for script in items_at(table_at(section, "activation"), "scripts", str):
                contents.note(f"Could not carry over the activation script {script}: use `variables`.")
        if cuda := re.search(r"[0-9]+", str(table_at(feature, "system-requirements").get("cuda", ""))):
            # This is what the driver must offer, so it tells the major version alone.
            contents.cuda_signs.append((cuda[0], f"pixi's requirement of a driver for CUDA {cuda[0]}"))

    def _read_pipfile(self, document: Table) -> None:
        add_table(table_at(document, "packages"), self.contents)
        if table_at(document, "dev-packages") and self.contents.chosen("dev", "--group"):
            add_table(table_at(document, "dev-packages"), self.contents)
        if python := table_at(document, "requires").get("python_version"):
            add_conda_spec(self.contents, f"python={python}")


def conda_platform(arch: str) -> str:
    return "linux-aarch64" if arch == "aarch64" else "linux-64"


def pixi_platform(platforms: list[Table], arch: str) -> Table:
    """Of the platforms that a manifest describes in full, the one for this CPU; with CUDA if there is such a one."""
    fitting = [each for each in platforms if each.get("platform", each.get("name")) == conda_platform(arch)]
    return max(fitting, key=lambda each: "cuda" in each, default={})


def _may_be_linux(source: Table) -> bool:
    return may_hold(str(source.get("marker", "")))


def _extras_named(*lines: str) -> set[str]:
    in_brackets = (line.partition("[")[2].partition("]")[0] for line in lines)
    return set(map(key_of, re.findall(r"[\w.-]+", " ".join(in_brackets))))
