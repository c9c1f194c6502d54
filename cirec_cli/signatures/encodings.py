"""Folding an encoding that is a matrix of words by words."""

import math
from functools import cache

import numpy as np

from cirec_cli.plugin.regions import Array


def fold(matrix: Array) -> Array:
    """Flat square matrices as their upper triangles: words i and j, whichever way round. The sum stays the same."""
    upper, lower, halves = _triangle(math.isqrt(matrix.shape[-1]))
    folded: Array = (matrix.take(upper, axis=-1) + matrix.take(lower, axis=-1)) * halves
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
