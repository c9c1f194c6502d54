"""Folding an encoding that is a matrix of words by words."""

import math
from functools import cache

import numpy as np

from cirec_cli.plugin.regions import Array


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
