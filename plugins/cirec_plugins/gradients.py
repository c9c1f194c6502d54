"""Gradient orientations in 4 x 4 cells of 8 bins: dense RootSIFT (Arandjelovic and Zisserman, 2012).

Each region is flipped, if need be, so that its left half has the stronger gradients. A mirrored photo thus gets the
same values.
"""

from typing import Annotated

import cv2
import numpy as np

from cirec_cli.plugin import Array, Descriptor, Pixels, Range, Regions, hookimpl, once_per_image
from cirec_plugins import planes, pooling

_SIDE, _BINS = 4, 8
_MIRRORED_BINS = (_BINS // 2 - np.arange(_BINS)) % _BINS
_MIRRORED_CELLS = np.arange(_SIDE * _SIDE).reshape(_SIDE, _SIDE)[:, ::-1].ravel()
_LEFTNESS = np.tile(np.array([3, 1, -1, -3], np.float32), _SIDE)


class Gradients(Descriptor):
    """`floor` is a gradient strength that counts as flat: weaker regions fade to zero instead of showing noise."""

    name = "gradients"
    version = "1"

    floor: Annotated[float, Range(0.01, 255)] = 1.0

    def describe(self, image: Pixels, regions: Regions) -> Array:
        grid = pooling.lattice(regions, image.shape[:2], _SIDE)
        histograms = pooling.histograms(grid, _BINS, *_votes(image)) * grid.areas
        strengths = (histograms @ np.ones(_BINS, np.float32)).take(grid.cells)
        flipped = (strengths @ _LEFTNESS < 0)[:, None]
        roots = np.sqrt(histograms)
        cells = np.where(flipped, grid.cells[:, _MIRRORED_CELLS] + len(roots), grid.cells)
        vectors: Array = np.vstack([roots, roots[:, _MIRRORED_BINS]]).take(cells, axis=0).reshape(len(regions), -1)
        totals = strengths.sum(axis=1) + self.floor * regions.boxes[:, 2] * regions.boxes[:, 3]
        vectors *= (totals**-0.5).astype(np.float32)[:, None]
        return vectors


@once_per_image
def _votes(image: Pixels) -> list[tuple[Array, Array]]:
    """Each pixel's strength, shared between the two nearest orientations."""
    grey = planes.grey(image)
    across, down = (cv2.Sobel(grey, cv2.CV_32F, dx, 1 - dx, scale=1 / 8) for dx in (1, 0))
    strength, angle = cv2.cartToPolar(across, down, angleInDegrees=True)
    angle *= _BINS / 360
    whole = np.floor(angle)
    lower, upper_part = whole.astype(np.uint8), (angle - whole) * strength
    return [(lower & (_BINS - 1), strength - upper_part), ((lower + 1) & (_BINS - 1), upper_part)]


@hookimpl
def cirec_descriptors() -> list[type[Descriptor]]:
    return [Gradients]
