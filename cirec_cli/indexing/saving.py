"""Committing results every few seconds, and on the way out."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

from cirec_cli.store import Store
from cirec_cli.store.database import COMMIT_SECONDS

T = TypeVar("T")


@contextmanager
def saving(store: Store, save: Callable[[Sequence[T]], None]) -> Iterator[Callable[[T], None]]:
    """Yields a function that keeps a result. `save` gets what was kept, in one transaction, even after Ctrl-C."""
    kept: list[T] = []
    last = time.monotonic()

    def flush() -> None:
        nonlocal kept, last
        batch, kept = kept, []
        if batch:
            with store.db.transaction():
                save(batch)
        last = time.monotonic()

    def keep(result: T) -> None:
        kept.append(result)
        if time.monotonic() - last > COMMIT_SECONDS:
            flush()

    try:
        yield keep
    finally:
        flush()
