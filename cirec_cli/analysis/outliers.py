"""How unlike the rest of a collection each image is. Labels play no part."""

import numpy as np

from cirec_cli.analysis.embedding import batches
from cirec_cli.threads import in_parallel
from cirec_cli.vectors import Array

_FEWEST = 5  # images; among fewer, nothing is usual
_CLUMP, _NEIGHBOURS = 15, 40  # the nearest few are passed over, or a clump of strangers would vouch for one another
_REFERENCES = 10_000


def outlier_scores(points: Array, keys: Array) -> Array:
    """0 for the median image, 1 where the oddest twentieth begins, and more beyond. Rows must be in random order.

    An image can be odd in two ways, and the higher score counts. Its signature may be far from its neighbours'
    (Ramaswamy, Rastogi and Shim, 2000). But a method that learned from photos has no words for a blank page, and puts
    it among them. So the colours and contrasts in the sketches' `keys` are compared too. Some kinds of photo vary far
    more in those than others, so there the neighbours' own distances are taken off, much as in the local outlier
    factor (Breunig et al., 2000).
    """
    if len(points) < _FEWEST:
        return np.zeros(len(points))
    by_signature, _ = _neighbours(points)
    by_key, nearest = _neighbours(keys)
    return np.asarray(np.maximum(_scaled(by_signature), _scaled(by_key - by_key[nearest].mean(axis=1))))


def _neighbours(points: Array) -> tuple[Array, Array]:
    """Each row's mean distance to its neighbours, and their rows.

    In a large collection they are sought in a sample, which finds outliers as well (Sugiyama and Borgwardt, 2013).
    """
    from sklearn.neighbors import NearestNeighbors

    passed = 1 + min(_CLUMP, len(points) // 4)
    finder = NearestNeighbors(n_neighbors=min(_NEIGHBOURS, len(points) // 2 + 1), algorithm="brute")
    finder.fit(points[:_REFERENCES])
    found = list(in_parallel(lambda batch: finder.kneighbors(points[batch]), batches(len(points))))
    distances, rows = (np.vstack(parts)[:, passed:] for parts in zip(*found, strict=True))
    return distances.mean(axis=1), rows


def _scaled(values: Array) -> Array:
    # A value that occurs, and not one between two: in a small collection the outlier would otherwise set the scale.
    median, high = np.percentile(values, [50, 95], method="lower")
    return np.asarray((values - median) / ((high - median) or np.ptp(values) or 1))
