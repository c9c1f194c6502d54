"""Taking things one, all, or some at a time."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any, TypeVar

from cirec_cli.deferred import np

T = TypeVar("T")


def listed(items: object) -> list[Any]:
    """One thing or many, as a list. Text and arrays can be iterated, but are one thing."""
    return list(items) if isinstance(items, Iterable) and not isinstance(items, str | bytes | np.ndarray) else [items]


def batched(items: Iterable[T], size: int) -> Iterator[list[T]]:
    """As `itertools.batched`, which Python 3.11 lacks."""
    remaining = iter(items)
    while batch := list(islice(remaining, size)):
        yield batch
