import argparse
import time
from collections.abc import Callable
from typing import TYPE_CHECKING

from cudakiln.commands.build_command import print_build
from cudakiln.commands.request import VERBOSE_OPTION
from cudakiln.commands.table import Command, Option, catalog_of, tell
from cudakiln.model.errors import Refusal

if TYPE_CHECKING:
    from cudakiln.workflows.draft import Draft

EDIT_OPTIONS = (
    Option("conda", "in the spec's `conda` list", "switch"),
    Option("compiled", "in its `compiled` list, which is built against the image's torch", "switch"),
    Option("system", "in its `system_packages` list, for dnf or apt", "switch"),
    Option("spec", "default: this folder's", metavar="FILE"),
    Option("offline", "use the lock and the cache alone", "switch"),
    Option("no-smoke", "publish without running test_cuda, marked as untested", "switch"),
    VERBOSE_OPTION,
)


def run(args: argparse.Namespace) -> int:
    from cudakiln.workflows.draft import Draft

    return edit(args, Draft.add)


def edit(args: argparse.Namespace, change: "Callable[[Draft, str, str | None], None]") -> int:
    started = time.time()

    from cudakiln.build.pipeline import BuildOptions
    from cudakiln.workflows.editing import edit_and_build

    flags = {"conda": args.conda, "compiled": args.compiled, "system_packages": args.system}
    chosen = [key for key, given in flags.items() if given]
    if len(chosen) > 1:
        raise Refusal("invalid-input", "A package goes in one list.", "Give one of --conda, --compiled and --system.")
    for package in args.packages:
        if not package.strip() or not package.isprintable():
            raise Refusal("invalid-input", f"{package[:80]!r} is not a package.", "Give a name, such as `tqdm>=4`.")

    def change_all(draft: "Draft") -> None:
        for package in args.packages:
            change(draft, package.strip(), chosen[0] if chosen else None)

    options = BuildOptions(offline=args.offline, smoke=not args.no_smoke, verbose=args.verbose)
    edited = edit_and_build(args.spec, change_all, catalog_of(args), options, tell)
    tell(f"{edited.spec_file} and {edited.lock_file} are up to date.")
    print_build(edited.built, args, started, {"spec": str(edited.spec_file), "lock": str(edited.lock_file)})
    return 0


COMMAND = Command(
    "add",
    "Add packages to the spec, then lock and build. A failure changes nothing.",
    run,
    (Option("packages", "such as tqdm or 'datasets>=3'; from pip by default", "arguments", "PACKAGE"), *EDIT_OPTIONS),
)
