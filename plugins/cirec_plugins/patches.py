"""Upright square patches around salient points, each linked to its nearest others (2010 paper, section 2.4)."""

from typing import Annotated

import numpy as np

from cirec_cli.plugin import Array, Partitioner, Pixels, Range, Regions

_FEWEST, _MOST = 36, 1000
# Descriptors work on stacks of equal patches, so sides are rounded to a few sizes about sqrt(2) apart.
_SIDES = np.array([8, 12, 16, 24, 32, 48, 64, 96, 128, 192, 256])


class SalientPatches(Partitioner):
    """A patch's side is `size` times its point's scale, and it is moved in from the border if need be.

    The strongest 1,000 points are kept. An image with fewer than 36, such as a clear sky, also gets a 6 x 6 lattice.
    """

    neighbours: Annotated[int, Range(1, 256)] = 8
    size: Annotated[float, Range(1, 40)] = 4.0

    def points(self, image: Pixels) -> Array:
        """A row (x, y, scale, strength) for each point."""
        raise NotImplementedError

    def partition(self, image: Pixels) -> Regions:
        extent = np.array(image.shape[1::-1])
        points = self.points(image)
        points = points[np.lexsort(points.T)[::-1][:_MOST], :3]
        if len(points) < _FEWEST:
            lattice = (np.indices((6, 6)).reshape(2, -1).T + 0.5) / 6 * extent
            points = np.vstack([points, np.c_[lattice, np.full(36, 3.0)]])
        steps = np.searchsorted(np.sqrt(_SIDES[:-1] * _SIDES[1:]), self.size * points[:, 2])
        sides = np.minimum(_SIDES[steps], extent.min())[:, None]
        corners = np.rint(points[:, :2] - sides / 2).astype(np.intp).clip(0, extent - sides)
        return Regions(np.hstack([corners, sides, sides]), _nearest(points[:, :2], self.neighbours))


def _nearest(places: Array, count: int) -> Array:
    """Each point paired with its `count` nearest, both ways round, so that the correlogram is symmetric."""
    count = min(count, len(places) - 1)
    x, y = places.astype(np.float32).T
    apart = np.square(x[:, None] - x) + np.square(y[:, None] - y)
    np.fill_diagonal(apart, np.inf)
    reach = np.partition(apart, count - 1, axis=1)[:, count - 1 : count]
    pairs = np.stack(np.divmod(np.flatnonzero(apart <= reach), len(places)), axis=1)
    return np.concatenate([pairs, pairs[:, ::-1]])
