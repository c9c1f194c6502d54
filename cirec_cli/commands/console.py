"""The standard streams. Notes, warnings and progress go to standard error."""

import errno
import io
import logging
import os
import shutil
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, TextIO

from cirec_cli import progress
from cirec_cli.reports.text import printable

if TYPE_CHECKING:
    from rich.progress import Progress

_PLAIN_PROGRESS_SECONDS = 10


def prepare_streams() -> None:
    """Redirected output is UTF-8, whatever the system's code page, and may go unread."""
    if not sys.stdout.isatty():
        sys.stdout = _redirected(sys.stdout, "utf-8")
    elif isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    if not sys.stderr.isatty():
        sys.stderr = _redirected(sys.stderr, sys.stderr.encoding)


def _redirected(stream: TextIO, encoding: str) -> TextIO:
    file = io.BufferedWriter(_Redirection(stream.fileno(), "w", closefd=False))
    return io.TextIOWrapper(file, encoding, "backslashreplace", line_buffering=stream is sys.stderr)


class _Redirection(io.FileIO):
    """Drops the output once its reader has left, as `head` does, so that the work ends with its true status."""

    def write(self, data: Any) -> int:
        try:
            return super().write(data)
        except OSError as error:
            if error.errno not in (errno.EPIPE, errno.EINVAL):  # Windows gives EINVAL for a closed pipe
                raise
            return len(data)


def say(message: str) -> None:
    print(printable(message), file=sys.stderr)


def program() -> str:
    """How to start CIREC again, also from an environment that has not been activated."""
    return "cirec" if shutil.which("cirec") or not os.access(sys.argv[0], os.X_OK) else sys.argv[0]


class _Handler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say("Warning: " * (record.levelno >= logging.WARNING) + record.getMessage())


@contextmanager
def reporting() -> Iterator[None]:
    handler, bars = _Handler(), _Bars()
    progress.log.addHandler(handler)
    progress.log.setLevel(logging.INFO)
    try:
        with progress.showing(bars.task if sys.stderr.isatty() else _lines):
            yield
    finally:
        bars.close()
        _report_broken_plugins()
        progress.log.removeHandler(handler)


def _report_broken_plugins() -> None:
    if "cirec_cli.plugin.registry" not in sys.modules:
        return
    from cirec_cli.plugin.registry import registry

    for problem in registry().problems if registry.cache_info().currsize and not registry().reported else ():
        progress.log.warning("%s", problem)


class _Bars:
    """On a terminal: a bar for each job under way."""

    def __init__(self) -> None:
        self._bars: Progress | None = None

    @contextmanager
    def task(self, title: str, total: int | None) -> Iterator[progress.Advance]:
        from rich.console import Console
        from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

        columns = (
            TextColumn("{task.description}", markup=False),
            BarColumn(),
            MofNCompleteColumn(),
            TimeRemainingColumn(),
        )
        bars = self._bars = self._bars or Progress(
            *columns, console=Console(stderr=True), transient=True, refresh_per_second=4, redirect_stdout=False
        )
        number = bars.add_task(printable(title), total=total)
        bars.start()
        try:
            yield lambda steps: bars.advance(number, steps)
        finally:
            bars.remove_task(number)
            if not bars.tasks:
                bars.stop()

    def close(self) -> None:
        """A job that failed inside a generator may not have left its bar yet."""
        if self._bars:
            self._bars.stop()


@contextmanager
def _lines(title: str, total: int | None) -> Iterator[progress.Advance]:
    """In a log: a line now and then."""
    done, last = 0, time.monotonic()

    def advance(steps: int) -> None:
        nonlocal done, last
        done += steps
        if time.monotonic() - last > _PLAIN_PROGRESS_SECONDS:
            say(f"{title}: {done:,}" + (f" of {total:,}" if total else ""))
            last = time.monotonic()

    yield advance
