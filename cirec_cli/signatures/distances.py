"""Distances between signatures, and the order that they put a gallery in."""

import zlib
from functools import cache

import numpy as np

from cirec_cli.plugin.distance import Distance, Scanner
from cirec_cli.plugin.regions import Array
from cirec_cli.plugin.registry import registry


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
    rows = rows[np.isfinite(values[rows])]
    bits = values[rows].view(np.int32).astype(np.int64)
    # Value and place as one whole number, which sorts several times faster than a stable sort of floats.
    keys = np.sort((bits ^ (bits >> 31 & 0x7FFFFFFF)) << 32 | np.arange(len(rows)))
    ordered: Array = rows[keys & 0xFFFFFFFF]
    return ordered


def nearest(values: Array, count: int, signatures: Array) -> Array:
    """The positions of the `count` smallest finite values, smallest first, with ties settled by content."""
    if count < len(values):
        # The count-th smallest of every so many values bounds the answer, and spares partitioning them all.
        step = max(1, int((len(values) / max(count, 1)) ** 0.5) // 4)
        (close,) = np.nonzero(values <= np.partition(values[::step], count - 1)[count - 1])
        close = close[values[close] <= np.partition(values[close], count - 1)[count - 1]]
    else:
        close = np.arange(len(values))
    ordered = in_order(values, close)
    has_ties = (np.diff(values[ordered]) == 0).any()
    return (in_order(values, by_content(signatures, close)) if has_ties else ordered)[:count]
