"""Distances along a neighbour graph, on which images of one kind hang together though they may look far apart.

This is manifold ranking (Zhou, Weston, Gretton, Bousquet and Schoelkopf, "Ranking on data manifolds", 2003) on a mostly
mutual nearest-neighbour graph (Iscen et al., "Efficient diffusion on region manifolds", 2017). It departs from them in
comparing the whole diffused rows of two images, and not one entry.
"""

import numpy as np

from cirec_cli.plugin.regions import Array

_MUTUAL_SHARE = 0.9
_SHARPNESS = 4  # a link's weight falls with this power of its similarity, so small groups are not swallowed


def diffusion_distances(similarities: Array, neighbours: int, alpha: float) -> Array:
    """From the first image to each of the others: 1 minus the cosine of their diffused rows."""
    diffused = diffuse(similarities, neighbours, alpha)
    norms = np.sqrt(np.einsum("ij,ij->i", diffused, diffused))
    apart: Array = 1 - diffused[1:] @ diffused[0] / (norms[1:] * norms[0])
    return apart.clip(0, 1)


def diffuse(similarities: Array, neighbours: int, alpha: float) -> Array:
    """A row for each image: how much of what spreads from it reaches each of the others.

    `similarities` has a value of at most 1 for every two images. Its diagonal is overwritten.
    """
    count = len(similarities)
    np.fill_diagonal(similarities, -2)
    rows = np.arange(count)[:, None]
    closest = np.argpartition(similarities, -neighbours, axis=1)[:, -neighbours:]
    closest = closest[rows, np.argsort(-similarities[rows, closest], axis=1)]
    links = np.zeros((count, count), np.float32)
    strengths = np.maximum(similarities[rows, closest], 0.01) ** _SHARPNESS
    links[rows, closest] = strengths / np.sqrt(np.arange(1, neighbours + 1, dtype=np.float32))
    links = _MUTUAL_SHARE * np.sqrt(links * links.T) + (1 - _MUTUAL_SHARE) / 2 * (links + links.T)
    scale = links.sum(axis=1) ** -0.5
    return _inverse(np.eye(count, dtype=np.float32) - alpha * scale[:, None] * links * scale)


def _inverse(matrix: Array) -> Array:
    """Of a positive definite matrix, block by block. Its products in float32 are several times quicker than `inv`."""
    if (half := len(matrix) // 2) < 16:
        return np.linalg.inv(matrix)
    upper = _inverse(matrix[:half, :half])
    solved = upper @ matrix[:half, half:]
    lower = _inverse(matrix[half:, half:] - matrix[half:, :half] @ solved)
    corner, inverse = -solved @ lower, np.empty_like(matrix)
    inverse[:half, :half], inverse[half:, half:] = upper - corner @ solved.T, lower
    inverse[:half, half:], inverse[half:, :half] = corner, corner.T
    return inverse
