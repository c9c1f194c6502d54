"""The steps of re-ranking that depend on the distance: among directions, or among points under any other distance."""

import numpy as np

from cirec_cli.plugin.distance import Distance, Scanner
from cirec_cli.plugin.regions import Array
from cirec_cli.search import whitening
from cirec_cli.vectors import quantised, unit


class Points:
    """Assumes nothing of the distance, not even its unit."""

    always_close = 0.0
    """A match within this distance is a close one, however near the others are."""

    def __init__(self, distance: Distance) -> None:
        self._distance = distance

    def scale(self, best: Array) -> float:
        """The unit in which re-ranked distances are given, from those of a query's best results."""
        return float(best.mean()) or 1

    def centre(self, examples: Array) -> Array:
        """One row that stands for all these."""
        mean: Array = examples.mean(axis=0, keepdims=True)
        return mean

    def expanded(self, query: Array, best: Array) -> Array:
        """The query, averaged with its best results."""
        return self.centre(np.vstack([query, best]))

    def similarities(self, query: Array, others: Array) -> Array:
        """Between every two of all these rows, the query first: 1 for equal ones, and falling towards 0."""
        rows = np.vstack([query, others])
        apart = Scanner(self._distance, rows)(rows)
        similar: Array = np.exp(-apart / self.scale(apart))
        return similar

    def source(self, query: Array, best: Array) -> int | None:
        """Which of the best results the query was made from, if that can be told."""
        return None


class Directions(Points):
    """For an angular distance, under which a signature's length means nothing."""

    always_close = 0.05

    def scale(self, best: Array) -> float:
        return 1

    def centre(self, examples: Array) -> Array:
        return unit(unit(examples).mean(axis=0, keepdims=True))

    def expanded(self, query: Array, best: Array) -> Array:
        total: Array = query + unit(best).sum(axis=0)
        return quantised(total) if best.dtype == np.int8 else total

    def similarities(self, query: Array, others: Array) -> Array:
        rows = np.vstack([query, unit(others)])
        cosines: Array = rows @ rows.T
        return cosines

    def source(self, query: Array, best: Array) -> int | None:
        return whitening.outstanding(query, unit(best))
