"""Learning a projection that keeps what tells images apart, and shrinks what editing an image changes.

This is the learned whitening of Mikolajczyk and Matas ("Improving descriptors for fast tree matching by optimal linear
projection", 2007), with edited copies as the matching pairs, and damped. The spare dimensions are a random projection
(Johnson and Lindenstrauss, 1984) of what the sample does not span.
"""

import numpy as np

from cirec_cli.plugin.regions import Array
from cirec_cli.signatures.method import Projection

_RANDOM_WEIGHT, _AMPLE = 0.4, 500
_MOST_CHANGES = 1000
_NEGLIGIBLE = 1e-5  # of the largest variance. Duplicates and flat images leave directions with none at all.


def learn_projection(settings: Projection, originals: Array, changes: Array, seed: int) -> Array | None:
    """A matrix of `dimensions` rows; None if the images span too few directions to fill them.

    `changes` has a row for each edited copy: its vector less its original's.
    """
    axes = _principal_axes(originals, settings.components)
    learned = settings.dimensions - settings.spare
    if len(axes) < min(learned, originals.shape[1]):
        return None
    if changes.any():
        # Noise and blur push images in directions of their own. Only a direction that is seen can be cancelled.
        beyond = changes[:_MOST_CHANGES] - changes[:_MOST_CHANGES] @ axes.T @ axes
        if np.square(beyond).sum() > _NEGLIGIBLE * np.square(changes[:_MOST_CHANGES]).sum():
            axes = np.vstack([axes, _principal_axes(beyond, max(1, settings.components // 4))])
    spread, drift = ((vectors @ axes.T).astype(float) for vectors in (originals, changes))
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
    variances, mixtures = scipy.linalg.eigh(vectors @ vectors.T, subset_by_index=[max(0, size - count), size - 1])
    real = variances > _NEGLIGIBLE * variances[-1]
    axes: Array = (mixtures[:, real] / np.sqrt(variances[real])).T @ vectors
    return axes
