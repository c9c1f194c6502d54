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


def rank(method: Method, gallery: Array, query: Array, top: int, without: Sequence[int] | Array = ()) -> Ranking:
    """The best `top` rows of the gallery, leaving out those in `without`."""
    scan = distances(method.distance, query[None], gallery)[0]
    scan[np.asarray(without, np.intp)] = np.inf
    order = (
        nearest(scan, min(top, len(gallery) - len(without))) if len(gallery) > len(without) else np.empty(0, np.intp)
    )
    return Ranking(order, scan[order])
