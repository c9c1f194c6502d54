"""From an image's words to one channel's part of the signature.

`words` is either a word's number for each region, or for soft words a row of memberships for each region.
"""

import math
from functools import cache, lru_cache

import numpy as np

from cirec_cli.plugin.regions import Array, Regions
from cirec_cli.signatures.codebook import Codebook


def histogram(words: Array, size: int) -> Array:
    """Each word's share of the regions."""
    shares: Array = words.mean(axis=0) if words.ndim == 2 else np.bincount(words, minlength=size) / len(words)
    return shares


def correlogram(words: Array, regions: Regions, size: int) -> Array:
    """Equation 2 of both papers: the share of neighbouring pairs of regions that have words i and j."""
    pairs = _pairs(regions)
    if words.ndim == 1:
        first, second = words.take(pairs).T
        return histogram(first * size + second, size * size)
    padded = np.vstack([words, np.zeros_like(words[:1])])
    around = padded.take(_neighbour_table(regions), axis=0, mode="wrap").sum(axis=0)
    shares: Array = (words.T @ around).ravel() / len(pairs)
    return shares


def _pairs(regions: Regions) -> Array:
    """Where no region has a neighbour, each is paired with itself, so that the histogram lies on the diagonal."""
    return regions.neighbours if len(regions.neighbours) else np.arange(len(regions)).repeat(2).reshape(-1, 2)


@lru_cache(maxsize=16)
def _neighbour_table(regions: Regions) -> Array:
    """A column of neighbours for each region, filled up with the number after the last region."""
    pairs = _pairs(regions)
    first, second = pairs[np.argsort(pairs[:, 0], kind="stable")].T
    places = np.arange(len(first)) - np.searchsorted(first, first)
    table = np.full((places.max() + 1, len(regions)), len(regions))
    table[places, first] = second
    return table


def fold(matrix: Array) -> Array:
    """A flat square matrix as its upper triangle: words i and j, whichever way round. The sum stays the same."""
    upper, lower, halves = _triangle(math.isqrt(len(matrix)))
    folded: Array = (matrix.take(upper) + matrix.take(lower)) * halves
    return folded


def unfold(triangle: Array, size: int) -> Array:
    """The symmetric matrix that has these values on and above its diagonal."""
    upper, lower, _ = _triangle(size)
    matrix = np.empty(size * size)
    matrix[upper] = matrix[lower] = triangle
    return matrix


@cache
def _triangle(size: int) -> tuple[Array, Array, Array]:
    rows, columns = np.triu_indices(size)
    return rows * size + columns, columns * size + rows, np.where(rows == columns, 0.5, 1).astype(np.float32)


def residuals(words: Array, points: Array, codebook: Codebook) -> Array:
    """VLAD (Jegou et al., 2010): each word's summed offsets from its centre, in deviations, for each region."""
    memberships = words if words.ndim == 2 else (words[:, None] == np.arange(len(codebook.centres))).astype(np.float32)
    sums = memberships.T @ points - memberships.sum(axis=0)[:, None] * codebook.centres
    scaled: Array = (sums / codebook.deviations).ravel() / len(points)
    return scaled
