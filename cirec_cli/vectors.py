"""Scaling signatures and their parts."""

from typing import Any

import numpy as np

Array = np.ndarray[tuple[Any, ...], np.dtype[Any]]


def unit(vectors: Array) -> Array:
    """A vector, or each row of a matrix, as float32 of length 1. Zeros stay zeros."""
    vectors = vectors.astype(np.float32, copy=False)
    scaled: Array = vectors / np.maximum(np.sqrt(np.vecdot(vectors, vectors)), 1e-12)[..., None]
    return scaled


def quantised(vectors: Array) -> Array:
    """The direction of a vector, or of each row of a matrix, in int8, using its whole range."""
    scales = 127 / np.maximum(abs(vectors).max(axis=-1, keepdims=True), 1e-30, dtype=float)
    whole: Array = np.rint(vectors * scales.astype(vectors.dtype)).astype(np.int8)
    return whole
