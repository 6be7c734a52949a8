"""What `submit` remembers of each job: one folder for each, under the project's .cudakiln/jobs."""

import contextlib
import dataclasses
import json
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

from cudakiln.host.files import owner_tag, write_text
from cudakiln.host.own_files import FOLDER_IN_PROJECT
from cudakiln.host.project_folder import own_folder

# While a job's folder has this file, the image that it names is kept.
NEEDS_IMAGE = "needs-image"


@dataclass(frozen=True, kw_only=True)
class JobRecord:
    version: int = 1
    # Its folder's name.
    name: str
    # The scheduler's.
    id: str = ""
    scheduler: str
    submitted: str = field(default_factory=lambda: datetime.now(UTC).isoformat(timespec="seconds"))
    command: str
    tasks: int = 1
    # None on this host's own cluster.
    host: str | None = None
    # There, this job's folder and the project's. The second is None where the code is not frozen.
    folder: str
    project: str | None = None
    image: str | None = None
    # SHA-256 digests, of the image's lock and of the frozen code.
    lock: str | None = None
    code: str | None = None
    commit: str | None = None
    # As it was when the scheduler was last asked.
    state: str = "pending"
    asked: float = 0
    status: int | None = None


def jobs_folder(project: Path) -> Path:
    return project / FOLDER_IN_PROJECT / "jobs"


def new_job_folder(project: Path) -> Path:
    own_folder(project)
    folder = jobs_folder(project) / f"{datetime.now(UTC):%Y%m%d-%H%M%S-%f}-{owner_tag()[:4]}"
    folder.mkdir(parents=True)
    return folder


def save_record(project: Path, record: JobRecord) -> None:
    write_text(jobs_folder(project) / record.name / "job.json", json.dumps(dataclasses.asdict(record), indent=1) + "\n")


def read_records(project: Path) -> list[JobRecord]:
    """The oldest first."""
    records = []
    for file in sorted(jobs_folder(project).glob("*/job.json")):
        with contextlib.suppress(OSError, ValueError, TypeError):
            records.append(JobRecord(**json.loads(file.read_bytes())))
    return records
