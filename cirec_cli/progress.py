"""How long jobs tell whoever is watching: notes go to the `cirec` logger, and progress to an optional display."""

import logging
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from typing import TypeVar

T = TypeVar("T")
Advance = Callable[[int], None]
Display = Callable[[str, int | None], AbstractContextManager[Advance]]

log = logging.getLogger("cirec")
_display: ContextVar[Display | None] = ContextVar("display", default=None)


@contextmanager
def showing(display: Display) -> Iterator[None]:
    """Send progress to `display(title, total)`, a context manager that yields a function to count finished steps."""
    token = _display.set(display)
    try:
        yield
    finally:
        _display.reset(token)


def task(title: str, total: int | None = None) -> AbstractContextManager[Advance]:
    display = _display.get()
    return display(title, total) if display else nullcontext(lambda steps: None)


def track(items: Iterable[T], title: str, total: int | None) -> Iterator[T]:
    with task(title, total) as advance:
        for item in items:
            yield item
            advance(1)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
