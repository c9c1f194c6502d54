"""Which rows of a gallery hold one picture, so that it is ranked once however many copies it has.

Signatures propose and sketches confirm, because a coarse method gives different pictures one signature. Only a query's
best rows are ever compared, so the cost does not grow with the gallery.
"""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np

from cirec_cli.plugin.regions import Array
from cirec_cli.search.resaves import Resaves
from cirec_cli.signatures.distances import by_content, in_order, nearest, ties

Sketches = Callable[[list[int]], Sequence[bytes]]
"""Gives the sketch of each of these rows, or no bytes for an image that has been removed."""

HEAD = 300
"""Re-saves are looked for among so many of the best contents; beyond them, only equal signatures."""
_TIED = 1e-6  # equal signatures are equally far from a query only to rounding
_PAGE = 500


class Census:
    """What is known of a gallery's rows, and no query changes. It is worked out when first asked for.

    Without `sketches`, only equal signatures are grouped.
    """

    def __init__(self, gallery: Array, sketches: Sketches | None, finds_resaves: bool) -> None:
        self.gallery, self.sketches = gallery, sketches
        self.resaves = Resaves(gallery, sketches) if sketches and finds_resaves else None

    @cached_property
    def order(self) -> Array:
        """All rows, as they follow one another when equally far."""
        return by_content(self.gallery, np.arange(len(self.gallery)))

    @cached_property
    def repeated(self) -> Array:
        """Those of them whose signature another row has too."""
        hashes = [hash(self.gallery[row].tobytes()) for row in self.order]
        _, back, counts = np.unique(hashes, return_inverse=True, return_counts=True)
        return np.asarray(self.order[counts[back] > 1])


class Contents:
    """Groups rows for one query. A group is ranked as its best row, and `copies` has the others under that row.

    The scores of those others, and of the rows in `without`, become infinite in every array that it is given.
    """

    def __init__(self, census: Census, without: Sequence[int] | Array = ()) -> None:
        self.copies: dict[int, list[int]] = {}
        self._census, self._hidden = census, np.asarray(without, np.intp)
        self._is_compared = np.zeros(len(census.gallery), bool)
        self._distinct: Array = np.empty(0, np.intp)

    def hide(self, scores: Array) -> Array:
        """The same array, with infinity for the rows that are not to be ranked."""
        scores[self._hidden] = np.inf
        return scores

    def best(self, scores: Array, count: int, resaves: bool = True) -> Array:
        """The best row of each of the `count` best contents.

        Looking for `resaves` compares every two rows, which is too slow for a long list.
        """
        width = count + 1  # one more, which shows that the last content's equals have all been seen
        while True:
            rows = nearest(self.hide(scores), width, self._census.gallery)
            left = self._join(self._equals(rows, scores[rows]), rows, scores)
            if resaves and self._census.resaves:
                new = left[~self._is_compared[left]]
                for start in range(0, len(new), _PAGE):
                    page, distinct = new[start : start + _PAGE], self._distinct[scores[self._distinct] < np.inf]
                    self._distinct, self._is_compared[page] = np.concatenate([distinct, page]), True
                    left = self._join(self._census.resaves.among(self._distinct, len(distinct)), left, scores)
            if len(left) > count or len(rows) < width:
                return left[:count]
            width = 2 * width if 2 * len(left) < width else width + count // 10 + 1

    def all(self, scores: Array) -> Array:
        """As `best`, for every content, and without looking for more re-saves."""
        if len(self._census.repeated):
            rows = in_order(self.hide(scores), self._census.repeated)
            self._join(self._equals(rows, scores[rows]), rows, scores)
        return in_order(self.hide(scores), self._census.order)

    def _equals(self, rows: Array, scores: Array) -> dict[int, int]:
        """For each row that has the signature and the sketch of an earlier one, the first such."""
        gallery, sketches = self._census.gallery, self._census.sketches
        equals: dict[int, list[int]] = {}
        for row in rows[ties(scores, _TIED)].tolist():
            equals.setdefault(hash(gallery[row].tobytes()), []).append(row)
        repeated = [(key, row) for key, group in equals.items() if len(group) > 1 for row in group]
        found = sketches([row for _, row in repeated]) if sketches and repeated else [b""] * len(repeated)
        firsts, joined = dict[tuple[int, bytes], int](), {}
        for (key, row), sketch in zip(repeated, found, strict=True):
            if (first := firsts.setdefault((key, sketch), row)) != row:
                joined[row] = first
        return joined

    def _join(self, firsts: dict[int, int], rows: Array, scores: Array) -> Array:
        """Puts each key into the group of its value, and returns those of the rows that are left."""
        if not firsts:
            return rows
        for row, first in firsts.items():
            self.copies.setdefault(first, []).extend([row, *self.copies.pop(row, ())])
        self._hidden = np.concatenate([self._hidden, list(firsts)])
        left: Array = rows[self.hide(scores)[rows] < np.inf]
        return left
