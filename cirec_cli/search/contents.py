"""Which rows of a gallery hold one picture, so that it is ranked once however many copies it has.

Signatures propose and sketches confirm, because a coarse method gives different pictures one signature. Only a query's
best rows are ever compared, so the cost does not grow with the gallery.
"""

import math
from collections.abc import Callable, Sequence
from functools import cached_property, lru_cache

import numpy as np

from cirec_cli.images.sketch import KEY_BYTES, KEY_REACH, keys_of, resemble
from cirec_cli.iterables import batched
from cirec_cli.plugin.regions import Array
from cirec_cli.signatures.distances import by_content, in_order, nearest
from cirec_cli.vectors import unit

Sketches = Callable[[list[int]], Sequence[bytes]]
"""Gives the sketch of each of these rows, or no bytes for an image that has been removed."""

_TIED = 1e-6  # equal signatures are equally far from a query only to rounding
_RESAVED = 0.35  # the cosine distance that saving again or resizing may move a signature by
_PAGE = 500


class Census:
    """What every ranking of a whole gallery needs, and no query changes. It is worked out when first asked for."""

    def __init__(self, gallery: Array) -> None:
        self._gallery = gallery

    @cached_property
    def order(self) -> Array:
        """All rows, as they follow one another when equally far."""
        return by_content(self._gallery, np.arange(len(self._gallery)))

    @cached_property
    def repeated(self) -> Array:
        """Those of them whose signature another row has too."""
        hashes = [hash(self._gallery[row].tobytes()) for row in self.order]
        _, back, counts = np.unique(hashes, return_inverse=True, return_counts=True)
        return np.asarray(self.order[counts[back] > 1])


class Contents:
    """Groups rows for one query. A group is ranked as its best row, and `copies` has the others under that row.

    Without `sketches`, only equal signatures are grouped.
    """

    def __init__(self, gallery: Array, sketches: Sketches | None, finds_resaves: bool) -> None:
        self.copies: dict[int, list[int]] = {}
        self._gallery, self._sketches, self._finds_resaves = gallery, sketches, finds_resaves
        self._compared: set[int] = set()
        self._distinct: Array = np.empty(0, np.intp)
        self._hidden: list[int] = []

    def best(self, scores: Array, count: int, resaves: bool = True) -> Array:
        """The best row of each of the `count` best contents. The scores of their copies become infinite.

        Looking for `resaves` compares every two rows, which is too slow for a long list.
        """
        width = count + 1  # one more, which shows that the last content's equals have all been seen
        scores[self._hidden] = np.inf
        while True:
            rows = nearest(scores, width, self._gallery)
            self._group_equals(rows, scores[rows])
            scores[self._hidden] = np.inf
            if resaves and self._finds_resaves and self._sketches:
                self._distinct = self._distinct[np.isfinite(scores[self._distinct])]
                new = [row for row in rows[np.isfinite(scores[rows])].tolist() if row not in self._compared]
                for page in batched(new, _PAGE):
                    self._group_resaves(page, self._sketches)
                scores[self._hidden] = np.inf
            left: Array = rows[np.isfinite(scores[rows])]
            if len(left) > count or len(rows) < width:
                return left[:count]
            width = 2 * width if 2 * len(left) < width else width + count // 10 + 1

    def all(self, scores: Array, census: Census) -> Array:
        """As `best`, for every content, and without looking for more re-saves."""
        scores[self._hidden] = np.inf
        repeated = in_order(scores, census.repeated)
        self._group_equals(repeated, scores[repeated])
        scores[self._hidden] = np.inf
        return in_order(scores, census.order)

    def _group_equals(self, rows: Array, scores: Array) -> None:
        (ties,) = np.nonzero(np.diff(scores) < _TIED)
        equals: dict[int, list[int]] = {}
        for row in rows[np.union1d(ties, ties + 1)].tolist():
            equals.setdefault(hash(self._gallery[row].tobytes()), []).append(row)
        repeated = [(key, row) for key, group in equals.items() if len(group) > 1 for row in group]
        if not repeated:
            return
        sketches = self._sketches([row for _, row in repeated]) if self._sketches else [b""] * len(repeated)
        firsts: dict[tuple[int, bytes], int] = {}
        for (key, row), sketch in zip(repeated, sketches, strict=True):
            if (first := firsts.setdefault((key, sketch), row)) != row:
                self._join(row, first)

    def _group_resaves(self, new: list[int], sketches: Sketches) -> None:
        """Each new row may join the group of the nearest row before it."""
        known, rows = len(self._distinct), [*self._distinct.tolist(), *new]
        vectors = unit(self._gallery[rows])
        cosines = vectors[known:] @ vectors.T
        cosines *= np.tri(len(new), len(rows), known - 1, dtype=bool)
        nearest_before = cosines.argmax(axis=1)
        (close,) = np.nonzero(cosines[np.arange(len(new)), nearest_before] > 1 - _RESAVED)
        involved, ends = np.unique(np.array(rows)[[known + close, nearest_before[close]]], return_inverse=True)
        found = sketches(involved.tolist()) if len(close) else []
        # Two re-saves of one picture are within this reach of each other, which rules out most pairs at once.
        ends, keys = ends.reshape(2, -1), keys_of(found).astype(np.float32)
        pairs = involved[ends.T[np.linalg.norm(keys[ends[0]] - keys[ends[1]], axis=1) < KEY_REACH]].tolist()
        sketch, joined = dict(zip(involved.tolist(), found, strict=True)), dict[int, int]()
        for row, neighbour in pairs:
            # It must resemble the group's first row, or the frames of a slow pan would all chain into one group.
            first = joined.get(neighbour, neighbour)
            if _is_resave(sketch[row], sketch[first]):
                joined[row] = first
                self._join(row, first)
        self._compared.update(new)
        self._distinct = np.array([row for row in rows if row not in joined], np.intp)

    def _join(self, row: int, first: int) -> None:
        self.copies.setdefault(first, []).extend([row, *self.copies.pop(row, ())])
        self._hidden.append(row)


@lru_cache(maxsize=2048)  # one search after another meets the same pairs
def _is_resave(one: bytes, other: bytes) -> bool:
    """The keys are compared first, since that is far quicker and rules out most pairs."""
    return (
        bool(one and other) and math.dist(one[:KEY_BYTES], other[:KEY_BYTES]) < KEY_REACH / 2 and resemble(one, other)
    )
