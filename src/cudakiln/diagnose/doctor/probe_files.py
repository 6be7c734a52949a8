"""The files of an image, read through its shell. It needs no Python, only sh, readlink, ls, dd and base64."""

import base64
from collections.abc import Callable, Sequence
from typing import TypeVar

from cudakiln.diagnose.binaries.loader_files import Files
from cudakiln.host.process import Result
from cudakiln.model.errors import KilnError

Run = Callable[[Sequence[str]], Result]
Answer = TypeVar("Answer")

_PAGE = 2**14
# Well under the kernel's limit on a command line.
_QUESTIONS_A_RUN = 1000
_MAX_ROUNDS = 200
_SCRIPT = f"""
for tool in readlink ls dd base64; do command -v $tool >/dev/null || {{ echo "it has no $tool" >&2; exit 1; }}; done
printf '\\0'
while [ $# -gt 0 ]; do
    case $1 in
        real) [ -e "$2" ] && readlink -f "$2" ;;
        names) ls -A "$2/" ;;
        read) dd if="$2" bs={_PAGE} skip="$3" count="$4" | base64 ;;
    esac 2>/dev/null
    printf '\\0'
    shift 4
done
"""


class ShellFiles(Files):
    """Starting a container is slow, so questions are put in batches.

    A question that has no answer yet is noted, and answered for now as if nothing were there. `settle` repeats a piece
    of work, asking all that was noted in between, until the work has met no new question.
    """

    def __init__(self, run: Run) -> None:
        self._run = run
        self._answers: dict[tuple[str, str], str] = {}
        self._pages: dict[tuple[str, int], bytes] = {}
        self._open: set[tuple[str, str, int, int]] = set()

    def real(self, path: str) -> str | None:
        return self._answer("real", path).removesuffix("\n") or None if path.startswith("/") else None

    def names(self, folder: str) -> list[str]:
        return sorted(self._answer("names", folder).splitlines()) if folder.startswith("/") else []

    def read(self, path: str, offset: int, size: int) -> bytes:
        numbers = range(offset // _PAGE, (offset + size - 1) // _PAGE + 1)
        if absent := [number for number in numbers if (path, number) not in self._pages]:
            self._open.add(("read", path, absent[0], absent[-1] - absent[0] + 1))
            raise BlockingIOError(path)
        return b"".join(self._pages[path, number] for number in numbers)[offset % _PAGE :][:size]

    def settle(self, work: Callable[[], Answer]) -> Answer:
        for _ in range(_MAX_ROUNDS):
            answer = work()
            if not self._open:
                return answer
            questions, self._open = sorted(self._open), set()
            for start in range(0, len(questions), _QUESTIONS_A_RUN):
                self._ask(questions[start : start + _QUESTIONS_A_RUN])
        raise KilnError("image-unreadable", "The image's libraries lead on without end.", "Check it for corrupt files.")

    def _answer(self, kind: str, path: str) -> str:
        if (kind, path) not in self._answers:
            self._open.add((kind, path, 0, 0))
        return self._answers.get((kind, path), "")

    def _ask(self, questions: Sequence[tuple[str, str, int, int]]) -> None:
        result = self._run(["/bin/sh", "-c", _SCRIPT, "sh", *(str(word) for words in questions for word in words)])
        replies = result.stdout.split("\0")[1:-1]
        if result.code or len(replies) != len(questions):
            raise unreadable(result)
        for (kind, path, first, count), reply in zip(questions, replies, strict=True):
            if kind == "read":
                data = base64.b64decode(reply)
                self._pages |= {(path, first + page): data[page * _PAGE : (page + 1) * _PAGE] for page in range(count)}
            else:
                self._answers[kind, path] = reply


def unreadable(result: Result) -> KilnError:
    reason = result.stderr.strip()[-600:] or f"status {result.code}"
    return KilnError(
        "image-unreadable",
        f"Can't look inside the image: {reason}",
        "doctor needs an image that starts on this host, and has /bin/sh and coreutils or BusyBox.",
    )
