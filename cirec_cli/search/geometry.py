"""The steps of re-ranking that depend on the distance: among directions, or among points under any other distance."""

import numpy as np

from cirec_cli.plugin.distance import Distance, Scanner
from cirec_cli.plugin.regions import Array
from cirec_cli.search import whitening
from cirec_cli.vectors import quantised, unit

ROUNDING = 1e-6
"""A copy's cosine is 1 only to this."""


class Points:
    """A gallery under a distance of which nothing is assumed, not even its unit."""

    always_close = 0.0
    """A match within this distance is a close one, however near the others are."""

    def __init__(self, distance: Distance, gallery: Array) -> None:
        self.gallery, self._distance = gallery, distance
        self.scan = Scanner(distance, gallery)

    def between(self, signatures: Array) -> Array:
        """The distance between every two of these."""
        return Scanner(self._distance, signatures)(signatures)

    def scale(self, best: Array) -> float:
        """The unit in which re-ranked distances are given, from those of a query's best results."""
        return float(best.mean()) or 1

    def expanded(self, query: Array, best: Array) -> Array:
        """The query, averaged with these rows of the gallery."""
        mean: Array = self._stacked(query, best).mean(axis=0, keepdims=True)
        return mean

    def similarities(self, examples: Array, rows: Array) -> Array:
        """Between every two of the examples and these rows: 1 for equal ones, and falling with the distance."""
        apart = self.between(self._stacked(examples, rows))
        similar: Array = np.exp(-apart / self.scale(apart), order="C")
        return similar

    def source(self, query: Array, best: Array) -> int | None:
        """The place among these best rows of the one that the query was made from, if that can be told."""
        return None

    def _stacked(self, examples: Array, rows: Array) -> Array:
        return np.concatenate([examples, self.gallery.take(rows, axis=0)])


class Directions(Points):
    """For an angular distance, under which a signature's length means nothing."""

    always_close = 0.05

    def scale(self, best: Array) -> float:
        return 1

    def expanded(self, query: Array, best: Array) -> Array:
        total: Array = unit(self._stacked(query, best)).sum(axis=0, keepdims=True)
        return quantised(total) if self.gallery.dtype == np.int8 else total

    def similarities(self, examples: Array, rows: Array) -> Array:
        vectors = unit(self._stacked(examples, rows))
        cosines: Array = vectors @ vectors.T
        return cosines

    def source(self, query: Array, best: Array) -> int | None:
        return whitening.outstanding(unit(self._stacked(query, best)))
