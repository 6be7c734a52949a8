"""Steps and their times on stderr, a live line for those under way, and everything in the log."""

import contextlib
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from cudakiln.host.process import Output
from cudakiln.model.errors import KilnError

# With no terminal to redraw, a long step says this often that it is still going.
_HEARTBEAT_SECONDS = 30


class Progress:
    """Several threads may have steps under way at once."""

    def __init__(self, log: Path | None = None, redact: Callable[[str], str] = str, *, verbose: bool = False) -> None:
        self._verbose = verbose
        # By step, why it has to run if it does.
        self.reasons: dict[str, str] = {}
        self._log = log.open("a", buffering=1, encoding="utf-8") if log else None
        self._redact_logins = redact
        self._hidden: list[str] = []
        self._lock = threading.RLock()
        self._running: dict[str, tuple[float, str]] = {}
        self._closed = threading.Event()
        self._live: Any = None
        self._ticker = threading.Thread(target=self._tick, daemon=True)

    def __enter__(self) -> "Progress":
        self._ticker.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closed.set()
        self._ticker.join()
        if self._live:
            self._live.stop()
        if self._log:
            with contextlib.suppress(OSError):
                self._log.close()

    def log_size(self) -> int:
        return Path(self._log.name).stat().st_size if self._log else 0

    def logged_since(self, size: int) -> str:
        return Path(self._log.name).read_bytes()[size:].decode() if self._log else ""

    def hide(self, texts: Iterable[str]) -> None:
        """Keep these out of all that is shown or logged from now on. The longest go first, as one may hold another."""
        self._hidden = sorted({*self._hidden, *texts}, key=len, reverse=True)

    def say(self, message: str) -> None:
        message = self._redact(message)
        with self._lock:
            self._record(message)
            if self._live:
                self._live.console.print(message, markup=False, highlight=False, soft_wrap=True)
            else:
                print(message, file=sys.stderr, flush=True)

    def trace(self, message: str) -> None:
        """Why something was tried or run. It is always logged, and shown on request."""
        if self._verbose:
            self.say(message)
        else:
            with self._lock:
                self._record(self._redact(message))

    def done(self, name: str, remark: str) -> None:
        self.say(f"  {name:<12}{remark:>9}")

    @contextlib.contextmanager
    def step(self, name: str) -> Iterator[Output]:
        started = time.monotonic()

        def output(line: str) -> None:
            line = self._redact(line)
            with self._lock:
                self._record(f"[{name}] {line}")
                if name in self._running:
                    self._running[name] = (started, line)

        with self._lock:
            self._running[name] = (started, "")
            self._record(f"[{name}] started")
        if name in self.reasons:
            self.trace(f"  {name} runs, as {self.reasons[name]}.")
        try:
            yield output
        except KilnError as error:
            if error.exit_code == 1 and not error.message.startswith("The step"):
                error.message = f"The step `{name}` failed. {error.message}"
            error.message = self._redact(error.message)
            raise
        finally:
            with self._lock:
                self._running.pop(name, None)
        self.done(name, f"{time.monotonic() - started:.1f} s")

    def _redact(self, text: str) -> str:
        for hidden in self._hidden:
            text = text.replace(hidden, "***")
        # A file's name may hold bytes that are no text.
        return self._redact_logins(text).encode(errors="backslashreplace").decode()

    def _record(self, line: str) -> None:
        if self._log and not self._log.closed:
            self._log.write(line + "\n")

    def _tick(self) -> None:
        terminal = sys.stderr.isatty()
        while not self._closed.wait(0.3 if terminal else _HEARTBEAT_SECONDS):
            with self._lock:
                now = time.monotonic()
                lines = [
                    f"  {name:<12}{now - started:>7.0f} s  ... {''.join(filter(str.isprintable, last))[:100]}"
                    for name, (started, last) in self._running.items()
                ]
                if terminal:
                    self._draw("\n".join(lines))
                elif lines:
                    print("\n".join(lines), file=sys.stderr, flush=True)

    def _draw(self, text: str) -> None:
        from rich.console import Console
        from rich.live import Live
        from rich.text import Text

        if self._live is None:
            self._live = Live(
                console=Console(stderr=True),
                auto_refresh=False,
                transient=True,
                redirect_stdout=False,
                redirect_stderr=False,
            )
            self._live.start()
        self._live.update(Text(text, style="dim", no_wrap=True, overflow="ellipsis"), refresh=True)
