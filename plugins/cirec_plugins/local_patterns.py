"""Uniform local binary patterns (Ojala, Pietikainen and Maenpaa, 2002) at radii 1 and 2, as square-rooted shares.

A pattern and its mirror image share a bin, so that a mirrored photo gets the same values.
"""

from functools import cache
from typing import Annotated

import cv2
import numpy as np

from cirec_cli.plugin import Array, Descriptor, Pixels, Range, Regions, hookimpl
from cirec_plugins import planes, pooling

_RADII = (1, 2)
# The bit of each pixel around the centre: clockwise, from the one above.
_BITS = np.array([[128, 1, 2], [64, 0, 4], [32, 16, 8]], np.uint8).reshape(9, 1)


class LocalPatterns(Descriptor):
    """A neighbour sets its bit if it is brighter than the centre by more than `threshold`, which quiets flat areas."""

    name = "local-patterns"
    version = "1"

    threshold: Annotated[int, Range(0, 64)] = 3

    def describe(self, image: Pixels, regions: Regions) -> Array:
        grey, bins = planes.grey(image), _bins()
        count = int(bins.max()) + 1
        votes = [(cv2.LUT(self._patterns(grey, radius), bins + n * count), 1) for n, radius in enumerate(_RADII)]
        grid = pooling.lattice(regions, grey.shape, 1)
        shares: Array = pooling.histograms(grid, len(_RADII) * count, *votes).take(grid.cells[:, 0], axis=0)
        return np.sqrt(shares, out=shares)

    def _patterns(self, grey: Array, radius: int) -> Array:
        # On the flattened, padded plane a neighbour is a plain offset, which NumPy compares much faster.
        padded = cv2.copyMakeBorder(grey, radius, radius + 1, radius, radius, cv2.BORDER_REPLICATE)
        height, stride = len(grey), padded.shape[1]
        around = np.ndarray((3, 3, height * stride), np.uint8, padded, strides=(radius * stride, radius, 1))
        centres = around[1, 1].reshape(height, stride)
        limit = cv2.add(centres, np.full_like(centres, self.threshold))  # which stops at 255
        bits = (around > limit.ravel()).view(np.uint8).reshape(9, -1)
        bits *= _BITS
        patterns: Array = bits.sum(axis=0, dtype=np.uint8).reshape(height, stride)
        return patterns[:, : grey.shape[1]]


@cache
def _bins() -> Array:
    """Each pattern's bin. All with more than two changes around the circle share one."""
    bits = np.arange(256)[:, None] >> np.arange(8) & 1
    mirrored = bits[:, -np.arange(8)] @ (1 << np.arange(8))
    uniform = (bits != np.roll(bits, 1, axis=1)).sum(axis=1) <= 2
    keys = np.where(uniform, np.minimum(np.arange(256), mirrored), 256)
    bins: Array = (np.cumsum(np.bincount(keys) > 0) - 1)[keys].astype(np.uint8)
    return bins


@hookimpl
def cirec_descriptors() -> list[type[Descriptor]]:
    return [LocalPatterns]
