"""How far each project's own command gets at the first try, with no edit: `init`, `build`, then `run`.

    python benchmarks/survey.py PROJECTS COMMANDS [--spec LINE] [--keep] [-- FLAGS]

Each line of the file COMMANDS is the name of a fresh checkout under PROJECTS, a tab, and a command that the project
documents. FLAGS go to `init`, such as `--base debian12 --driver 550.54.15 --gpu A100`. The command has no network. Its
last words are printed, for you to judge whether it stopped only for data, weights or a GPU. Survey only what you trust.
"""

import argparse
import subprocess
import sys
import time
from pathlib import Path

BUILD_SECONDS, COMMAND_SECONDS = 600, 60
# Nothing listens on this port.
NO_NETWORK = "export http_proxy=http://127.0.0.1:9 https_proxy=http://127.0.0.1:9 no_proxy=localhost,127.0.0.1"
# Or boto3 would ask a cloud host for its credentials.
NO_NETWORK += " AWS_EC2_METADATA_DISABLED=true"


def cudakiln(words: list[str], project: Path, log: Path, seconds: int) -> int:
    """`timeout` asks it to end, so that it stops its own containers."""
    command = ["timeout", str(seconds), sys.executable, "-m", "cudakiln", *words]
    with log.open("a") as stream:
        return subprocess.run(command, cwd=project, stdin=subprocess.DEVNULL, stdout=stream, stderr=stream).returncode


def survey(project: Path, command: str, args: argparse.Namespace, flags: list[str]) -> str:
    log = args.output / f"{project.name}.log"
    log.write_text("")
    if cudakiln(["init", *flags], project, log, BUILD_SECONDS):
        return "init failed"
    with (project / "cudakiln.yaml").open("a") as spec:
        spec.writelines(f"{line}\n" for line in args.spec)
    if cudakiln(["build"], project, log, BUILD_SECONDS):
        return "build failed"
    status = cudakiln(["run", "--", "bash", "-c", f"{NO_NETWORK}; {command}"], project, log, COMMAND_SECONDS)
    return {0: "ran to its end", 124: "still ran"}.get(status, "stopped")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("projects", type=Path)
    parser.add_argument("commands", type=Path)
    parser.add_argument("--spec", action="append", default=[], metavar="LINE", help="add this line to each spec")
    parser.add_argument("--keep", action="store_true", help="keep the images, which take some 5 GB each")
    parser.add_argument("--output", type=Path, default=Path("images/survey"), help="where the logs go")
    own = sys.argv[1 : sys.argv.index("--")] if "--" in sys.argv else sys.argv[1:]
    args, flags = parser.parse_args(own), sys.argv[len(own) + 2 :]
    args.output.mkdir(parents=True, exist_ok=True)
    print("| Project | Outcome | Seconds | Last words |\n|---|---|---|---|")
    for name, command in (line.split("\t", 1) for line in args.commands.read_text().splitlines()):
        started = time.monotonic()
        outcome = survey(args.projects / name, command, args, flags)
        last_words = (args.output / f"{name}.log").read_text(errors="replace").strip().rpartition("\n")[2]
        print(f"| {name} | {outcome} | {time.monotonic() - started:.0f} | {last_words[-200:]} |", flush=True)
        if not args.keep:
            for image in (args.projects / name).glob("images/.builds/**/image.sif"):
                image.unlink()


if __name__ == "__main__":
    main()
