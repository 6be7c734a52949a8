"""The lines that ask a scheduler for a job's resources, in its site's own way."""

import re
from collections.abc import Sequence

from cudakiln.render.job_options import JobOptions, seconds_of
from cudakiln.render.mounts import bad_value


def slurm_header(name: str, options: JobOptions, excluded: Sequence[str] = ()) -> list[str]:
    raw = [*options.site.directives, *options.raw_directives]
    asked: dict[str, object] = {
        "job-name": name,
        "nodes": options.nodes,
        "ntasks-per-node": options.ranks,
        "cpus-per-task": options.cpus,
        **options.site.gpu_option(options.gpu_type, options.gpus),
        "mem": options.megabytes and memory_text(options.megabytes),
        "exclude": ",".join(excluded),
        **options.directives,
        "output": f'"{options.log}"' if " " in (options.log or "") else options.log,
    }
    if options.warning_seconds:
        # B: warns the batch script alone.
        asked |= {"signal": f"B:USR1@{options.warning_seconds}", "open-mode": "append"}
        raw.insert(0, "--requeue")
    if any(line.startswith("--mem-per-") for line in raw):
        # Slurm refuses the two together.
        del asked["mem"]
    for line in list(raw):
        # A second line would take the place of ours, and with it the GPUs.
        if (listed := re.fullmatch(r"--(gres|exclude)[= ](?!gpu[:,]|gpu$)(\S+)", line)) and asked.get(listed[1]):
            asked[listed[1]] = f"{asked[listed[1]]},{listed[2]}"
            raw.remove(line)
    return [f"#SBATCH {line}" for line in (*(f"--{key}={value}" for key, value in asked.items() if value), *raw)]


def pbs_header(name: str, options: JobOptions) -> list[str]:
    site, given = options.site, options.directives
    lines = [f"-N {name}", *(f"-l {resource}" for resource in _pbs_resources(options))]
    if "time" in given:
        minutes, seconds = divmod(seconds_of(given["time"]), 60)
        lines.append(f"-l walltime={minutes // 60:02}:{minutes % 60:02}:{seconds:02}")
    lines += [
        f"{flag} {given[key]}" for key, flag in (("partition", "-q"), ("account", site.account_flag)) if key in given
    ]
    if "array" in given:
        span = re.fullmatch(r"(\d+)-(\d+)(:\d+)?(%\d+)?", given["array"])
        if span is None or int(span[1]) >= int(span[2]):
            raise bad_value("array", given["array"], "PBS takes one range of two tasks or more, such as 0-99%10.")
        lines += [f"-J {given['array']}", "-r y"]
    lines += ["-j oe", *([f'-o "{options.log}"' if " " in options.log else f"-o {options.log}"] if options.log else [])]
    return [f"#PBS {line}" for line in (*lines, *site.directives, *options.raw_directives)]


def _pbs_resources(options: JobOptions) -> list[str]:
    each = {"cpus": options.cpus * options.ranks, "gpus": options.gpus, "memory": options.megabytes or 0}
    counts = each | {f"total_{key}": value * options.nodes for key, value in each.items()}
    counts |= {"nodes": options.nodes, "ranks": options.ranks}
    values = {key: f"{memory_text(value)}b".lower() if "memory" in key else value for key, value in counts.items()}

    def is_asked(part: str) -> bool:
        return all(counts[key] for key in re.findall(r"\{(\w+)\}", part))

    lines = (":".join(filter(is_asked, resource.split(":"))) for resource in options.site.resources)
    return [line.format(**values) for line in lines if line]


def memory_text(megabytes: int) -> str:
    return f"{megabytes}M" if megabytes % 1024 else f"{megabytes // 1024}G"
