"""Learning a projection that keeps what tells images apart, and shrinks what editing an image changes.

This is the learned whitening of Mikolajczyk and Matas ("Improving descriptors for fast tree matching by optimal linear
projection", 2007), with edited copies as the matching pairs, and damped. The spare dimensions are a random projection
(Johnson and Lindenstrauss, 1984) of what the sample does not span.
"""

from functools import partial, reduce

import numpy as np

from cirec_cli.plugin.regions import Array
from cirec_cli.signatures.method import Projection
from cirec_cli.threads import in_parallel

_RANDOM_WEIGHT, _AMPLE = 0.4, 500
_MOST_CHANGES = 1000
_PARTS = 4  # large products are split here, since BLAS would round differently for each number of cores
_NEGLIGIBLE = 1e-5  # of the largest variance. Duplicates and flat images leave directions with none at all.


def learn_projection(settings: Projection, originals: Array, changes: Array, seed: int) -> Array | None:
    """A matrix of `dimensions` rows; None if the images span too few directions to fill them.

    `changes` has a row for each edited copy: its vector less its original's.
    """
    axes = _principal_axes(originals, settings.components)
    learned = settings.dimensions - settings.spare
    if len(axes) < min(learned, originals.shape[1]):
        return None
    drift = _products(changes, axes)
    if changes.any():
        # Noise and blur push images in directions of their own. Only a direction that is seen can be cancelled.
        some = changes[:_MOST_CHANGES]
        beyond = _mixed(-drift[:_MOST_CHANGES], axes)
        beyond += some
        if np.vdot(beyond, beyond) > _NEGLIGIBLE * np.vdot(some, some):
            more = _principal_axes(beyond, max(1, settings.components // 4))
            axes, drift = np.vstack([axes, more]), np.hstack([drift, _products(changes, more)])
    spread, drift = _products(originals, axes).astype(float), drift.astype(float)
    whitening = np.eye(len(axes))
    if drift.any():
        variances, directions = np.linalg.eigh(drift.T @ drift)
        whitening = directions / np.sqrt(1 + variances / (settings.damping * variances.mean()))
    spread = spread @ whitening
    kept = np.linalg.eigh(spread.T @ spread)[1][:, ::-1][:, :learned]
    # Learned directions span only the sample. Without a random projection of the rest, images of a kind that the sample
    # lacked would keep just the little that they share with it, and so would all look alike.
    random_rows = np.random.default_rng(seed).standard_normal((settings.spare, originals.shape[1]), np.float32)
    random_rows -= random_rows @ axes.T @ axes
    # The smaller the sample, the more is left to those rows, whose noise must not drown what has been learned.
    random_rows *= _RANDOM_WEIGHT * min(1, len(originals) / _AMPLE) / max(settings.spare, 1) ** 0.5
    return np.vstack([(whitening @ kept).T.astype(np.float32) @ axes, random_rows])


def _principal_axes(vectors: Array, count: int) -> Array:
    """Up to `count` unit rows. Images are fewer than values, so the small matrix of their products is decomposed."""
    import scipy.linalg

    size = len(vectors)
    decompose = partial(scipy.linalg.eigh, subset_by_index=[max(0, size - count), size - 1])
    ((variances, mixtures),) = in_parallel(decompose, [_products(vectors, vectors)])  # holds SciPy's BLAS to one thread
    real = variances > _NEGLIGIBLE * variances[-1]
    return _mixed((mixtures[:, real] / np.sqrt(variances[real])).T, vectors)


def _products(first: Array, second: Array) -> Array:
    """`first @ second.T`, on several threads."""
    parts = zip(*(np.array_split(side, _PARTS, axis=1) for side in (first, second)), strict=True)
    products: Array = reduce(np.add, in_parallel(lambda pair: pair[0] @ pair[1].T, parts))
    return products


def _mixed(weights: Array, vectors: Array) -> Array:
    """`weights @ vectors`, on several threads."""
    mixed = np.empty((len(weights), vectors.shape[1]), np.float32)
    parts = zip(*(np.array_split(side, _PARTS, axis=1) for side in (vectors, mixed)), strict=True)
    list(in_parallel(lambda pair: np.matmul(weights, pair[0], out=pair[1]), parts))
    return mixed
