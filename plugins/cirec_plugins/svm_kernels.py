"""The kernels of the `svm` classifier, which both training and scoring use."""

import numpy as np

from cirec_cli.plugin import Array


def squared_distances(first: Array, second: Array) -> Array:
    first, second = first.astype(float), second.astype(float)
    norms = [np.einsum("ij,ij->i", side, side) for side in (first, second)]
    apart: Array = np.maximum(0, norms[0][:, None] + norms[1] - 2 * first @ second.T)
    return apart


def kernel(first: Array, second: Array, gamma: float) -> Array:
    """The RBF kernel, or for gamma = 0 the linear one."""
    values: Array = np.exp(-gamma * squared_distances(first, second)) if gamma else first.astype(float) @ second.T
    return values
