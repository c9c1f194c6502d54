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
_AROUND = [(-1, 0), (-1, 1), (0, 1), (1, 1), (1, 0), (1, -1), (0, -1), (-1, -1)]  # (down, across), clockwise from up


class LocalPatterns(Descriptor):
    """A neighbour sets its bit if it is brighter than the centre by more than `threshold`, which quiets flat areas."""

    name = "local-patterns"
    version = "1"

    threshold: Annotated[int, Range(0, 64)] = 3

    def describe(self, image: Pixels, regions: Regions) -> Array:
        grey, reach = planes.grey(image), max(_RADII)
        height, width = grey.shape
        # On the flattened, padded plane a neighbour is a plain offset, which NumPy compares much faster.
        padded = cv2.copyMakeBorder(grey, reach + 1, reach + 1, reach, reach, cv2.BORDER_REPLICATE).ravel()
        stride = width + 2 * reach
        start, count = (reach + 1) * stride + reach, height * stride
        limit = np.minimum(padded[start : start + count], 255 - self.threshold) + self.threshold
        bins, votes = int(_bins().max()) + 1, []
        for number, radius in enumerate(_RADII):
            codes = np.zeros(count, np.uint8)
            for down, across in reversed(_AROUND):
                codes += codes
                codes += (padded[start + radius * (down * stride + across) :][:count] > limit).view(np.uint8)
            votes.append((cv2.LUT(codes.reshape(height, stride)[:, :width], _bins() + number * bins), None))
        grid = pooling.lattice(regions, grey.shape, 1)
        shares: Array = pooling.histograms(grid, len(_RADII) * bins, *votes)[grid.cells[:, 0]] / grid.areas[:, 0]
        return np.sqrt(shares, out=shares)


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
