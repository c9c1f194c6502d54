"""Distances along a neighbour graph, on which images of one kind hang together though they may look far apart.

This is manifold ranking (Zhou, Weston, Gretton, Bousquet and Schoelkopf, "Ranking on data manifolds", 2003) on a mostly
mutual nearest-neighbour graph (Iscen et al., "Efficient diffusion on region manifolds", 2017). It departs from them in
comparing the whole diffused rows of two images, and not one entry.

Most of the time goes into inverting a matrix with a row for each image. So every second image beyond the best few is a
satellite, which is linked to no other satellite. As in an independent set ordering (Saad, "Iterative methods for sparse
linear systems", 2003), their block of the matrix is then the identity, and only the rest needs inverting.
"""

import numpy as np

from cirec_cli.plugin.regions import Array

_MUTUAL_SHARE = 0.9
_FULLY_LINKED = 40  # so many of the best images are no satellites
_ENOUGH_NEIGHBOURS = 15  # with fewer, an image cannot spare half of its links
_SMALLEST_BLOCK = 48


def satellites_last(rows: Array, neighbours: int) -> tuple[Array, int]:
    """These rows, which come best first, in the order for the graph; and how many at its end are satellites."""
    if neighbours < _ENOUGH_NEIGHBOURS:
        return rows, 0
    satellites = rows[_FULLY_LINKED::2]
    return np.concatenate([rows[:_FULLY_LINKED], rows[_FULLY_LINKED + 1 :: 2], satellites]), len(satellites)


def diffused_cosines(similarities: Array, sources: int, satellites: int, neighbours: int, alpha: float) -> Array:
    """Between the diffused rows of the first `sources` images and those of all.

    An image's diffused row says how much of what spreads from it reaches each of the others. `similarities` has a value
    from -1 to 1 for every two images, and is overwritten.
    """
    diffused = _laplacian(similarities, satellites, neighbours, alpha)
    _invert(diffused, satellites)
    norms = np.sqrt(np.vecdot(diffused, diffused))
    cosines: Array = diffused[:sources] @ diffused / (norms[:sources, None] * norms)
    return cosines


def _laplacian(similarities: Array, satellites: int, neighbours: int, alpha: float) -> Array:
    """I - alpha S, where S has the weights of the links, each divided by the roots of its two ends' degrees."""
    count = len(similarities)
    rows, (columns, strengths) = np.arange(count)[:, None], _most_similar(similarities, neighbours)
    there, back = (rows * count + columns).ravel(), (columns * count + rows).ravel()  # a link's places among the cells
    strengths = np.square(np.square(np.maximum(strengths, 0.01)))  # so steep that small groups are not swallowed
    strengths /= np.sqrt(np.arange(1, neighbours + 1, dtype=np.float32))
    strengths[count - satellites :] *= columns[count - satellites :] < count - satellites
    cells = similarities.reshape(-1)
    cells.fill(0)
    strengths = strengths.ravel()
    cells[there] = strengths
    returned = cells.take(back)
    weights = _MUTUAL_SHARE * np.sqrt(strengths * returned) + (1 - _MUTUAL_SHARE) / 2 * (strengths + returned)
    cells[there] = cells[back] = weights
    matrix = cells.reshape(count, count)
    scale = 1 / np.sqrt(np.maximum(matrix @ np.ones(count, np.float32), 1e-20))
    cells[there] = cells[back] = weights * (-alpha * scale[:, None] * scale.take(columns)).ravel()
    cells[:: count + 1] = 1
    return matrix


def _most_similar(similarities: Array, neighbours: int) -> tuple[Array, Array]:
    """For each image, the numbers of so many others, the most similar first, and their similarities."""
    # Positive floats sort as their bits do. With the number in the last few of them, a plain sort in place does the
    # work of `argpartition` and `argsort` several times faster.
    count, apart = len(similarities), np.subtract(1, similarities, out=similarities)
    np.fill_diagonal(apart, 3)  # farther than any other, so that no image is its own neighbour
    keys, last_bits = apart.view(np.int32), (1 << count.bit_length()) - 1
    keys &= ~last_bits
    keys |= np.arange(count, dtype=np.int32)
    keys.sort()
    best = keys[:, :neighbours].copy()
    return (best & last_bits).astype(np.intp), 1 - best.view(np.float32)


def _invert(matrix: Array, identity: int = 0) -> None:
    """A positive definite matrix, in place, whose last `identity` rows and columns meet in an identity matrix.

    It goes by Schur complements, since products in float32 are several times quicker than `inv`.
    """
    if len(matrix) <= _SMALLEST_BLOCK:
        matrix[:] = np.linalg.inv(matrix)
        return
    split = len(matrix) - identity if identity else (len(matrix) + 8) // 16 * 8  # BLAS works on eight at a time
    upper, right, lower = matrix[:split, :split], matrix[:split, split:], matrix[split:, split:]
    solved = right
    if not identity:
        _invert(lower)
        solved = right @ lower
    upper -= solved @ right.T
    _invert(upper)
    corner = np.matmul(-solved.T, upper, out=matrix[split:, :split])
    lower -= corner @ solved
    right[:] = corner.T
