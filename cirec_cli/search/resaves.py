"""Which rows of a gallery were saved again or resized from one another, as their sketches tell."""

import math
from collections.abc import Callable, Sequence
from functools import cache, lru_cache

import numpy as np

from cirec_cli.images.sketch import (
    KEY_BYTES,
    KEY_REACH,
    ORIENTATIONS,
    SKETCH_BYTES,
    THUMBNAIL_SIDE,
    oriented,
    resemble,
)
from cirec_cli.plugin.regions import Array
from cirec_cli.vectors import unit

_RESAVED = 0.35  # the cosine distance that saving again or resizing may move a signature by
_REACH = 1.52 * THUMBNAIL_SIDE  # thumbnails that resemble each other are nearer than this, with room for rounding
_PART = THUMBNAIL_SIDE * (THUMBNAIL_SIDE + 2) // 8  # the pixels in an eighth of a thumbnail


class Resaves:
    """Finds re-saves among a few rows at a time. Threads may share it.

    It keeps the symmetric part of each thumbnail that it has met: 21 values that are the same however the picture is
    turned or mirrored. Two of those are never farther apart than their thumbnails, so they rule out almost every pair
    before a sketch is read.
    """

    def __init__(self, gallery: Array, sketches: Callable[[list[int]], Sequence[bytes]]) -> None:
        self._gallery, self._sketches = gallery, sketches
        self._is_known = np.zeros(len(gallery), bool)
        self._parts = np.empty((len(gallery), _PART + 2), np.float32)

    def among(self, rows: Array, known: int) -> dict[int, int]:
        """For each re-save among these rows, the earlier row that it joins. The first `known` rows join none."""
        pairs = self._candidates(rows, known)
        if not pairs:
            return {}
        involved = sorted({row for pair in pairs for row in pair})
        sketch, joined = dict(zip(involved, self._sketches(involved), strict=True)), dict[int, int]()
        for row, neighbour in pairs:
            # It must resemble the group's first row, or the frames of a slow pan would all chain into one group.
            first = joined.get(neighbour, neighbour)
            if _is_resave(sketch[row], sketch[first]):
                joined[row] = first
        return joined

    def _candidates(self, rows: Array, known: int) -> list[tuple[int, int]]:
        """Rows, each with the nearest earlier one that its thumbnail may resemble, if its signature is near enough."""
        parts = self._symmetric_parts(rows)
        others = -2 * parts  # so that one product gives -2 a.b + |a|^2 + |b|^2
        others[:, -2], others[:, -1] = 1, parts[:, -2]
        is_near = parts[known:] @ others.T < _REACH**2
        (later,) = (is_near.argmax(axis=1) < np.arange(known, len(rows))).nonzero()  # every row is near itself
        if not len(later):
            return []
        is_near = is_near[later] & (np.arange(len(rows)) < known + later[:, None])
        (earlier,) = is_near.any(axis=0).nonzero()
        ones, before = rows[known + later], rows[earlier]
        cosines = unit(self._gallery[ones]) @ unit(self._gallery[before]).T * is_near[:, earlier]
        is_close = cosines.max(axis=1) > 1 - _RESAVED
        return list(zip(ones[is_close].tolist(), before[cosines.argmax(axis=1)[is_close]].tolist(), strict=True))

    def _symmetric_parts(self, rows: Array) -> Array:
        """For each row: the symmetric part a of its thumbnail, |a|^2, and 1."""
        if len(new := rows[~self._is_known[rows]]):
            joined = b"".join([each or bytes(SKETCH_BYTES) for each in self._sketches(new.tolist())])
            thumbnails = np.frombuffer(joined, np.uint8).reshape(len(new), -1)[:, KEY_BYTES:]
            # Whole numbers add up exactly, so a part does not depend on which rows were met with it.
            basis = _symmetric_basis()
            parts = (thumbnails - np.float32(128)) @ basis / np.sqrt(basis.sum(axis=0))
            self._parts[new] = np.column_stack([parts, np.vecdot(parts, parts), np.ones(len(new), np.float32)])
            self._is_known[new] = True
        return self._parts.take(rows, axis=0)


@cache
def _symmetric_basis() -> Array:
    """A column for each set of pixels that turning and mirroring exchange, with ones for those pixels."""
    places = np.arange(THUMBNAIL_SIDE**2).reshape(THUMBNAIL_SIDE, -1)
    lowest = np.min([oriented(places, orientation) for orientation in range(ORIENTATIONS)], axis=0).reshape(-1, 1)
    basis: Array = (lowest == places[lowest.reshape(places.shape) == places]).astype(np.float32)
    return basis


@lru_cache(maxsize=2048)  # one search after another meets the same pairs
def _is_resave(one: bytes, other: bytes) -> bool:
    return (
        bool(one and other) and math.dist(one[:KEY_BYTES], other[:KEY_BYTES]) < KEY_REACH / 2 and resemble(one, other)
    )
