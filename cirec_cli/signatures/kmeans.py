"""k-means: Lloyd's algorithm (1982), from greedy k-means++ seeds (Arthur and Vassilvitskii, 2007).

It takes the steps of scikit-learn's `KMeans`, which takes longer to import than all of a method's codebooks to learn.
"""

import math

import numpy as np

from cirec_cli.plugin.regions import Array

_ITERATIONS = 40
_TOLERANCE = 1e-4  # the centres have settled once they move by less than this share of a value's variance
_BLOCK = 2048  # points at a time, so that their products with the centres stay in the processor's cache


def kmeans(points: Array, count: int, seed: int) -> Array:
    """`count` centres, as rows. Where there are no more different points than that, each is one, and some repeat."""
    distinct: dict[bytes, Array] = {}
    for point in points:
        distinct[point.tobytes()] = point
        if len(distinct) > count:
            break
    else:
        return np.resize(list(distinct.values()), (count, points.shape[1]))

    mean = points.mean(axis=0)
    points = points - mean  # distances come from products, which lose precision far from the origin
    centres: Array = _lloyd(points, _seeds(points, count, np.random.RandomState(seed))) + mean
    return centres


def nearest(points: Array, transposed: Array, half_norms: Array) -> Array:
    """The number of the nearest centre to each point, given the centres as columns, and half their squared lengths."""
    found = np.empty(len(points), np.intp)
    for start in range(0, len(points), _BLOCK):
        closeness = points[start : start + _BLOCK] @ transposed
        closeness -= half_norms
        closeness.argmax(axis=1, out=found[start : start + _BLOCK])
    return found


def totals(values: Array, clusters: Array, count: int) -> Array:
    """For each of `count` clusters, the sum of its rows of `values`."""
    width = values.shape[1]
    cells = clusters[:, None] * width + np.arange(width)
    return np.bincount(cells.ravel(), values.ravel(), count * width).reshape(count, width)


def _seeds(points: Array, count: int, random: "np.random.RandomState") -> Array:
    """Each next seed is the best of a few points, drawn by their squared distance to the seeds so far."""
    norms, transposed = np.vecdot(points, points), np.ascontiguousarray(points.T)
    closest, candidates, chosen = np.float32(np.inf), np.array([int(random.uniform(0, len(points)))]), []
    for _ in range(count):
        squares = -2 * points[candidates] @ transposed
        squares += norms
        squares += norms[candidates, None]
        best = np.minimum(squares, closest, out=squares).sum(axis=1).argmin()
        chosen.append(candidates[best])
        closest = np.maximum(squares[best], 0)
        draws = random.uniform(0, closest.sum(), 2 + int(math.log(count)))
        candidates = np.searchsorted(np.cumsum(closest)[:-1], draws)
    return points[chosen]


def _lloyd(points: Array, centres: Array) -> Array:
    count, settled = len(centres), _TOLERANCE * points.var(axis=0).mean()
    clusters = np.zeros(len(points), np.intp)
    sums = np.zeros(centres.shape)
    sums[0] = points.sum(axis=0, dtype=float)
    for _ in range(_ITERATIONS):
        before, clusters = clusters, nearest(points, np.ascontiguousarray(centres.T), np.vecdot(centres, centres) / 2)
        moved = np.flatnonzero(clusters != before)  # soon very few, so the sums are corrected and not made anew
        sums += totals(points[moved], clusters[moved], count) - totals(points[moved], before[moved], count)
        sizes = np.bincount(clusters, minlength=count)[:, None]
        # A centre that has lost all its points stays where it is.
        previous, centres = centres, np.where(sizes, sums / np.maximum(sizes, 1), centres).astype(points.dtype)
        if np.square(centres - previous).sum() <= settled:
            break
    return centres
