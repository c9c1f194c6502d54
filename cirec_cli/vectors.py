"""Scaling signatures and their parts."""

from typing import Any

import numpy as np

Array = np.ndarray[tuple[Any, ...], np.dtype[Any]]


def unit(vectors: Array) -> Array:
    """A vector, or each row of a matrix, as float32 of length 1. Zeros stay zeros."""
    vectors = vectors.astype(np.float32, copy=False)
    scaled: Array = vectors / np.maximum(np.sqrt(np.vecdot(vectors, vectors)), 1e-12)[..., None]
    return scaled


def quantised(vector: Array) -> Array:
    """The same direction in int8, using its whole range."""
    whole: Array = np.rint(vector * (127 / max(float(abs(vector).max()), 1e-30))).astype(np.int8)
    return whole
