"""The steps of .github/workflows, as `invoke ci.NAME`. Each takes the matrix file in CUDAKILN_MATRIX, or our own."""

import contextlib
import io
import json
import os
import shutil
from pathlib import Path

from invoke import Collection, Exit, task

from cudakiln.cli import main
from cudakiln.model.errors import KilnError

# Toolchains on GitHub's Ubuntu runners that no build uses.
UNUSED = (
    "/usr/local/lib/android",
    "/usr/share/dotnet",
    "/usr/local/.ghcup",
    "/usr/share/swift",
    "/opt/hostedtoolcache/CodeQL",
)
NAMESPACE_RESTRICTION = Path("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")
REPORTS = Path("reports")
REPORTED = ("build.log", "smoke.json", "sbom.json", "spec.yaml", "lock.yaml", "packages.txt")
UPGRADES = {"none": [], "system": ["--upgrade-system"], "all": ["--upgrade"]}
CELL = {"cell": "the cell's name"}
UPGRADE = {"upgrade": ", ".join(UPGRADES)}


def on_throwaway_runner():
    """A self-hosted runner is somebody's machine, and so is any other."""
    hosted = os.environ.get("GITHUB_ACTIONS") == "true" and os.environ.get("RUNNER_ENVIRONMENT") == "github-hosted"
    if not hosted:
        print("This is not one of GitHub's own runners, so it is left as it is.")
    return hosted


def cudakiln(*words):
    if status := main([str(word) for word in words]):
        raise Exit(code=status)


def matrix_words(*flags):
    file = os.environ.get("CUDAKILN_MATRIX")
    return ["matrix", *flags, *(["--", file] if file else [])]


@contextlib.contextmanager
def plain_errors():
    try:
        yield
    except KilnError as error:
        raise Exit(f"error ({error.cause}): {error.message}\nfix: {error.fix}", error.exit_code) from None


def chosen(only):
    """The folder of locks, and the builds that a name or pattern stands for."""
    from cudakiln.catalog import Catalog
    from cudakiln.matrix.groups import select
    from cudakiln.workflows.matrices import load_matrix

    with plain_errors():
        matrix = load_matrix(os.environ.get("CUDAKILN_MATRIX") or None, Catalog())
        groups = select(matrix.planned, [only], None).groups
    if not groups:
        raise Exit(f"No cell that {only} names fits its driver.", 2)
    return matrix.locks, groups


def links_of(group):
    return [Path(cell.spec.output).expanduser() / cell.name for cell in group.cells]


def upgrade_flags(upgrade):
    if upgrade not in UPGRADES:
        raise Exit(f"--upgrade must be one of {', '.join(UPGRADES)}.", 2)
    return UPGRADES[upgrade]


def tell_github(variable, text):
    """Add to the file that the runner names in a variable, such as the job's summary."""
    if name := os.environ.get(variable):
        with open(name, "a", encoding="utf-8") as file:
            file.write(text)


@task
def free_disk(context):
    """On GitHub's own runners, delete toolchains that no build uses."""
    if on_throwaway_runner():
        context.run(f"sudo rm -rf {' '.join(UNUSED)}", echo=True, in_stream=False)
    print(f"{shutil.disk_usage('.').free / 1e9:.1f} GB are free.")


@task
def allow_namespaces(context):
    """On GitHub's own runners, lift Ubuntu's restriction on user namespaces."""
    if on_throwaway_runner() and NAMESPACE_RESTRICTION.exists():
        context.run(f"sudo sysctl -w kernel.{NAMESPACE_RESTRICTION.name}=0", echo=True, in_stream=False)


@task(help={"only": "names or patterns of cells, with commas between (default: all)"})
def cells(_context, only=""):
    """Give the matrix's builds to the next job, as the output `matrix`."""
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        cudakiln(*matrix_words("--format=github", *([f"--only={only}"] if only else [])))
    tell_github("GITHUB_OUTPUT", f"matrix={printed.getvalue()}")
    print("\n".join(job["name"] for job in json.loads(printed.getvalue())["include"]))


@task(help=CELL | UPGRADE)
def fits(_context, cell, upgrade="none"):
    """Lock a cell, and fail before any large download if the disk is too small for it."""
    from cudakiln.build.lock_files import read_lock_file
    from cudakiln.build.room import space_needed
    from cudakiln.matrix.run import lock_path

    report = f"--markdown={REPORTS / 'lock.md'}"
    cudakiln(*matrix_words("--lock", f"--only={cell}", report, *upgrade_flags(upgrade)))
    locks, groups = chosen(cell)
    for group in groups:
        lock = read_lock_file(lock_path(locks, group.name))
        # An estimate, for a runner with one disk: the trees, then the archives, the packed layers and the image.
        needed = space_needed(lock) + 3 * sum(package.size for package in lock.packages)
        free = shutil.disk_usage(".").free
        sizes = f"{group.name} needs about {needed / 1e9:.1f} GB, and {free / 1e9:.1f} GB are free."
        if needed > free:
            raise Exit(f"{sizes} Use a larger runner, or fewer frameworks.")
        print(sizes)


@task(help=CELL)
def build(_context, cell):
    """Build and smoke-test a cell, and leave its summary in reports/."""
    reports = (f"--markdown={REPORTS / 'summary.md'}", f"--junit={REPORTS / 'summary.xml'}")
    cudakiln(*matrix_words("--build", f"--only={cell}", *reports))


@task(help=CELL)
def gpu(_context, cell):
    """Run test_cuda on this runner's GPUs in each of these built cells. Having no GPU is a failure."""
    REPORTS.mkdir(exist_ok=True)
    statuses = [
        main(["smoke", "--require-gpu", f"--junit={REPORTS / group.name}.gpu.xml", "--", str(links_of(group)[0])])
        for group in chosen(cell)[1]
    ]
    if any(statuses):
        raise Exit(code=1)


@task
def reports(_context):
    """Gather each build's logs and records in reports/, and put the summaries on the job's page."""
    from cudakiln.build.publish.history import BUILDS

    for folder in sorted(Path("images", BUILDS).glob("[!.]*")):
        for file in filter(Path.exists, (folder / name for name in REPORTED)):
            (REPORTS / folder.name).mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, REPORTS / folder.name / file.name)
    for summary in sorted(REPORTS.glob("*.md")):
        tell_github("GITHUB_STEP_SUMMARY", summary.read_text(encoding="utf-8") + "\n")


@task(help=CELL | {"repository": "HOST/REPOSITORY; each cell's name is its tag"})
def publish(_context, cell, repository):
    """Push a cell under its own name and those of the cells that share its build. `push` refuses an untested one."""
    for group in chosen(cell)[1]:
        for link in links_of(group):
            # GitHub's names may have capitals, and a registry's may not.
            cudakiln("push", "--", link.absolute(), repository.lower())


@task
def outdated(_context):
    """Compare definitions/ with the newest CUDA on conda-forge and frameworks on PyPI, and fail if they trail."""
    from cudakiln.catalog import Catalog
    from cudakiln.engines.session import open_context
    from cudakiln.model.spec import Spec
    from cudakiln.plan.planner import make_plan
    from cudakiln.sources.outdated import compare

    catalog = Catalog()
    with plain_errors(), open_context(catalog) as context:
        found = compare(make_plan(Spec(), catalog), context)
    rows = [
        f"| {each.name} | {each.defined} | {each.published} | {'trails' if each.trails else 'ok'} |" for each in found
    ]
    table = "\n".join(["| Package | Definitions | Index | State |", "|---|---|---|---|", *rows])
    print(table)
    tell_github("GITHUB_STEP_SUMMARY", table + "\n")
    if trailing := [each.name for each in found if each.trails]:
        raise Exit(f"The definitions trail the indexes for {', '.join(trailing)}.")


ci = Collection("ci", free_disk, allow_namespaces, cells, fits, build, gpu, reports, publish, outdated)
