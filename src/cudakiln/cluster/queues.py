"""How each scheduler is told to start and to cancel a job, and what its answers mean."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

# Of an array's tasks, the first of these that one has is the array's.
_UNFINISHED = ("running", "completing", "configuring", "suspended", "stopped", "signaling", "stage_out", "resizing")
_WAITING = ("pending", "requeued", "requeue_hold", "requeue_fed", "resv_del_hold", "special_exit")
# For a job that the scheduler has forgotten.
GONE = "ended"
_PBS_STATES = {"R": "running", "B": "running", "E": "completing", "S": "suspended", "U": "suspended"}


def has_ended(state: str) -> bool:
    return state not in (*_UNFINISHED, *_WAITING)


@dataclass(frozen=True)
class Queue:
    submit: str
    cancel: str
    # Shell code that asks about these jobs at once. It fails if the scheduler does not answer.
    ask: Callable[[Sequence[str]], str]
    read: Callable[[str], list[tuple[str, str]]]

    def states(self, answer: str, jobs: Sequence[str]) -> dict[str, str]:
        rows = self.read(answer)
        return {job: _of_all([state for name, state in rows if name == _number(job)]) for job in jobs}


def job_in(printed: str) -> str | None:
    """Its number, from what sbatch --parsable or qsub printed."""
    found = re.findall(r"(?m)^(\d+(?:\[\])?(?:\.[\w.-]+)?)(?:;[\w.-]+)?\s*$", printed)
    return found[-1] if found else None


def _number(job: str) -> str:
    return re.split(r"\D", job)[0]


def _of_all(states: list[str]) -> str:
    for state in (*_UNFINISHED, *_WAITING):
        if state in states:
            return state
    return next((state for state in states if state != "completed"), "completed" if states else GONE)


def _ask_slurm(jobs: Sequence[str]) -> str:
    """squeue remembers an ended job for a few minutes. Only after that is the accounts' database asked."""
    return f"""known=$(squeue --noheader --all --states=all --user="$(id -u)" --format='%F %T') || exit
    echo "$known"
    older=$(for job in {" ".join(jobs)}; do grep -q "^$job " <<< "$known" || printf %s, "$job"; done)
    [ -z "$older" ] || sacct --noheader --allocations --parsable2 --format=JobID,State --jobs="${{older%,}}" || true"""


def _read_slurm(answer: str) -> list[tuple[str, str]]:
    return [(job, state.lower()) for job, state in re.findall(r"(?m)^(\d+)\S*?[ |]([A-Z_]+)", answer)]


def _ask_pbs(jobs: Sequence[str]) -> str:
    """qstat fails for a job that it has forgotten too. Without a history of jobs, it refuses -x."""
    names = " ".join(f"'{job}'" for job in jobs)
    return f"""said=$(qstat -x -f {names} 2>&1) ||
        case $said in *'Job Id:'*) ;; *) said=$(qstat -f {names} 2>&1) ;; esac
    echo "$said"
    grep -Eqi 'Job Id|has finished' <<< "$said\""""


def _read_pbs(answer: str) -> list[tuple[str, str]]:
    rows = []
    for job, text in re.findall(r"(?s)Job Id: (\d+)(.*?)(?=Job Id: |\Z)", answer):
        letter, status = re.search(r"job_state = (\w)", text), re.search(r"(?i)exit_status = (-?\d+)", text)
        if letter and letter[1] in "FXC":
            rows.append((job, "cancelled" if status is None else "completed" if status[1] == "0" else "failed"))
        elif letter:
            rows.append((job, _PBS_STATES.get(letter[1], "pending")))
    return rows


QUEUES = {
    "slurm": Queue("sbatch --parsable", "scancel", _ask_slurm, _read_slurm),
    "pbs": Queue("qsub", "qdel", _ask_pbs, _read_pbs),
}
