"""The manual's troubleshooting page, from the data that `explain` uses."""

from cudakiln.catalog import Catalog
from cudakiln.diagnose.causes import Cause, causes

REGENERATE = "python scripts/generate.py"

_INTRODUCTION = f"""\
<!-- Generated from definitions/causes.yaml by: {REGENERATE} -->
# Troubleshooting

`cudakiln explain FILE` names the cause in a log, or in the output of `pip list`, `conda list`, `collect_env` or
`ds_report`; `-` reads standard input. It prints the root cause first, with its evidence and a fix that uses the
versions in the text. The exit status is 1 when it finds a cause. A log may be of any size.

It knows the causes below that have a sample message; the others come from `test_cuda` and the other commands. The error
that ended the job counts above the warnings before it. It says nothing of faults in the program itself, such as running
out of GPU memory, or of routine start-up lines, such as JAX's probes for ROCm and DeepSpeed's banner.
A message is dropped if the job then went on to do work, unless the harm lasts, as when it runs on without its GPU.
So are the warnings before an exception that has nothing to do with the set-up, such as a `KeyError`, and a failed
download after which the install or the pull got through.

CUDA's errors are known by text, by name and by number. For a message that it does not know, `explain` looks in the
lines that report a failure for a subject and what is wrong with it, such as "nvcc" near "could not locate". The fix for
such a guess starts with "Likely". Silence is no clean bill, as some wordings are still missed.
`cudakiln doctor` looks for the same causes in a live environment.

To add a cause or a message, give `--overlay` a folder with a `definitions/causes.yaml`. The top of
[ours](../definitions/causes.yaml) describes the format. An overlay's `patterns` replace ours for that cause.
"""


def page(catalog: Catalog) -> str:
    return "\n".join([_INTRODUCTION, *(_section(name, entry) for name, entry in causes(catalog).items())])


def _section(name: str, entry: Cause) -> str:
    paragraphs = [f"## {name}", entry.summary]
    if examples := entry.examples:
        paragraphs.append("\n".join(["```text", *examples, "```"]))
    paragraphs.append(f"**Fix:** {entry.fix}")
    if sources := entry.sources:
        paragraphs.append("Reports: " + ", ".join(f"[{index}]({url})" for index, url in enumerate(sources, 1)))
    return "\n\n".join(paragraphs) + "\n"
