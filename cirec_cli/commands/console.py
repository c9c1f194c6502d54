"""Standard error: notes, warnings and progress."""

import logging
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from cirec_cli import progress
from cirec_cli.reports.text import printable

if TYPE_CHECKING:
    from rich.progress import Progress

_PLAIN_PROGRESS_SECONDS = 10


def say(message: str) -> None:
    print(printable(message), file=sys.stderr)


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
    from cirec_cli.plugin.registry import registry

    loaded = registry.cache_info().currsize
    for problem in registry().problems if loaded and not registry().reported else ():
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
