"""Putting a gallery in order for one query. Searches and experiments both rank here."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cirec_cli.plugin.regions import Array
from cirec_cli.search.distances import distances, nearest
from cirec_cli.signatures.method import Method


class Ranking(NamedTuple):
    """Rows of the gallery, best first, and their rising distances."""

    positions: Array
    distances: Array


class Ranker:
    """Ranks the rows of one gallery. It can be used from several threads."""

    def __init__(self, method: Method, gallery: Array) -> None:
        self._method, self._gallery = method, gallery

    def rank(self, query: Array, top: int, without: Sequence[int] | Array = ()) -> Ranking:
        """The best `top` rows, leaving out those in `without`."""
        scan = distances(self._method.distance, query[None], self._gallery)[0]
        scan[np.asarray(without, np.intp)] = np.inf
        order = nearest(scan, top, self._gallery)
        order = order[np.isfinite(scan[order])]
        return Ranking(order, scan[order])
