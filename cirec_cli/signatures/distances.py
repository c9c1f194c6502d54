"""Distances between signatures, and the order that they put a gallery in."""

import zlib
from functools import cache

import numpy as np

from cirec_cli.plugin.distance import Distance, Scanner
from cirec_cli.plugin.regions import Array
from cirec_cli.plugin.registry import registry

_LARGEST = np.finfo(np.float32).max


@cache
def distance_named(name: str) -> Distance:
    return registry().create(Distance, name, "The distance")


def distances(name: str, queries: Array, gallery: Array) -> Array:
    """A row for each query, in float32 whatever the arguments are."""
    return Scanner(distance_named(name), np.asarray(gallery, np.float32))(queries)


def by_content(signatures: Array, rows: Array) -> Array:
    """These rising rows in an order that depends on their signatures, and not on when their images were added."""
    ordered: Array = rows[np.argsort([zlib.crc32(signatures[row].tobytes()) for row in rows], kind="stable")]
    return ordered


def in_order(values: Array, rows: Array) -> Array:
    """The rows whose float32 value is finite, smallest first; equal ones in the order given."""
    # Value and place as one whole number, which sorts several times faster than a stable sort of floats.
    values = values.take(rows)
    bits = values.view(np.int32)
    keys = (bits ^ (bits >> 31 & 0x7FFFFFFF)).astype(np.int64)
    keys <<= 32
    keys |= np.arange(len(rows))
    keys.sort()
    keys &= 0xFFFFFFFF
    return rows.take(keys[: np.count_nonzero(values < np.inf)])


def nearest(values: Array, count: int, signatures: Array) -> Array:
    """The positions of the `count` smallest finite values, smallest first, with ties settled by content."""
    limit = _LARGEST
    if count < len(values):
        # The count-th smallest of every so many values bounds the answer, and spares partitioning them all.
        sample = values[:: max(1, int((len(values) / max(count, 1)) ** 0.5) // 4)].copy()
        sample.partition(count - 1)
        limit = min(limit, sample[count - 1])
    (rows,) = (values <= limit).nonzero()
    rows = rows[values[rows].argsort()]
    rising = values[rows]
    if count < len(rows):
        rising = rising[: rising.searchsorted(rising[count - 1], "right")]
    if tied := ties(rising, 0):
        rows[tied] = in_order(values, by_content(signatures, np.sort(rows[tied])))
    return rows[:count]


def ties(rising: Array, tolerance: float) -> list[int]:
    """The places of the values that are this near to the one before or after."""
    before = (rising[1:] - rising[:-1] <= tolerance).nonzero()[0].tolist()
    return sorted({*before, *(place + 1 for place in before)})
