import argparse
from pathlib import Path

from cudakiln.commands.table import Command, Option, catalog_of, print_json, tell
from cudakiln.model.errors import Refusal


def run(args: argparse.Namespace) -> int:
    from cudakiln.build.verify.checking import failures, run_test_cuda
    from cudakiln.engines.preflight import choose_scratch
    from cudakiln.engines.running import open_image, require_ours
    from cudakiln.engines.session import open_scratch
    from cudakiln.smoke.report import format_table

    flags = [word for name in args.only for word in ("--only", name)]
    if args.quick:
        flags.append("--quick")
    if args.require_gpu:
        flags.append("--require-gpu")
    if args.junit:
        flags += ["--junit", "/tmp/junit.xml"]
    binds = {}
    if args.io_dir:
        if not Path(args.io_dir).is_dir():
            raise Refusal(
                "file-missing", f"There is no folder {args.io_dir}.", "Give a folder on the file system to test."
            )
        binds[Path(args.io_dir).absolute()] = "/mnt"
        flags += ["--io-dir", "/mnt"]
    require_ours(args.image)
    with open_image(args.image, catalog_of(args)) as runner, open_scratch(choose_scratch(10**9)) as scratch:
        report = run_test_cuda(runner, flags, scratch / "tmp", tell, binds)
        if args.junit:
            Path(args.junit).write_bytes((scratch / "tmp/junit.xml").read_bytes())
    if report.get("remark"):
        tell(report["remark"])
    if args.json:
        print_json(report)
    else:
        print(format_table(report["checks"]))
    return 1 if failures(report) else 0


COMMAND = Command(
    "smoke",
    "Run test_cuda in an image, with this host's GPUs if it has any.",
    run,
    (
        Option("image", "a SIF, a build's folder or name, or a Docker tag", "argument"),
        Option("only", "run this check alone; repeats", "repeated", "NAME"),
        Option("quick", "leave out the slow checks", "switch"),
        Option("require-gpu", "fail if there is no usable GPU", "switch"),
        Option("io-dir", "also test libaio and GPUDirect Storage on this folder", metavar="DIR"),
        Option("junit", "also write the result as JUnit XML", metavar="FILE"),
    ),
)
