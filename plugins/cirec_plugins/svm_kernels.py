"""The kernels of the `svm` classifier, which both training and scoring use."""

import numpy as np

from cirec_cli.plugin import Array


def squared_distances(first: Array, second: Array) -> Array:
    norms = [np.einsum("ij,ij->i", side, side, dtype=float) for side in (first, second)]
    apart: Array = np.maximum(0, norms[0][:, None] + norms[1] - 2 * _products(first, second))
    return apart


def kernel(first: Array, second: Array, gamma: float) -> Array:
    """The RBF kernel, or for gamma = 0 the linear one."""
    values: Array = np.exp(-gamma * squared_distances(first, second)) if gamma else _products(first, second)
    return values


def _products(first: Array, second: Array) -> Array:
    wide = first.astype(float)
    # NumPy computes only half of the product of an array with its own transpose.
    products: Array = wide @ (wide if second is first else second.astype(float)).T
    return products
