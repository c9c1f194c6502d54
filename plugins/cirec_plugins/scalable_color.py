"""MPEG-7 Scalable Color (ISO/IEC 15938-3), as the XM reference software computes it.

A 256-cell HSV histogram is quantised to 4 bits and Haar-transformed. The output is signed whole numbers.
"""

from functools import cache
from typing import Literal

import numpy as np

from cirec_cli.plugin import Array, Descriptor, Pixels, Regions, hookimpl, once_per_image
from cirec_plugins import planes

# fmt: off
_OFFSETS = np.array([
    217, -71, -27, -54, -8, -14, -22, -29, -6, -13, -11, -22, -9, -14, -19, -22,
    0, -1, 0, -2, 1, -5, 0, 0, 2, -2, -2, 0, 3, -5, -1, 4,
    0, 0, 0, -1, 0, 0, -1, -2, -1, -1, -1, -3, -1, -2, -4, -5,
    -1, 0, -2, -2, -2, -3, -3, 0, 0, 0, 0, 2, -1, 0, 3, 3,
], np.float32)
_LIMITS = np.array([
    255, 255, 127, 255, 63, 63, 63, 127, 31, 63, 31, 63, 63, 63, 63, 63,
    7, 15, 3, 31, 15, 31, 15, 63, 15, 31, 15, 63, 15, 31, 31, 63,
    3, 3, 3, 15, 3, 3, 15, 15, 15, 7, 15, 15, 15, 15, 15, 15,
    15, 3, 15, 15, 15, 15, 15, 15, 15, 15, 15, 15, 15, 15, 31, 15,
], np.float32)
# fmt: on
_LEVEL_STARTS = [1, 3, 10, 22, 41, 67, 102, 145, 198, 262, 336, 422, 520, 630, 753]  # of the 11-bit shares

_OUTSIDE = 256  # a cell for pixels that are not the region's

_V, _S, _H = range(3)
# Each Haar split in turn: its axis, and the coefficients that its differences become. Those from 64 on are dropped.
_SPLITS = [
    (_H, range(128, 256)),
    (_S, range(64, 128)),
    (_V, range(32, 64)),
    (_H, range(16, 32)),
    (_S, [4, 5, 6, 7, 12, 13, 14, 15]),
    (_V, range(8, 12)),
    (_H, [1, 3]),
    (_H, [2]),
]


class ScalableColor(Descriptor):
    name = "scalable-color"
    version = "1"
    handles_masks = True

    coefficients: Literal[16, 32, 64] = 64

    def describe(self, image: Pixels, regions: Regions) -> Array:
        counts = regions.apply(lambda stack: planes.histograms(stack, _OUTSIDE + 1), _cells(image), _OUTSIDE)
        values = _levels(counts[:, :_OUTSIDE]) @ _haar()
        values -= _OFFSETS
        clamped: Array = np.minimum(np.maximum(values, -_LIMITS), _LIMITS)
        return clamped[:, : self.coefficients]


@once_per_image
def _cells(image: Pixels) -> Array:
    """Each pixel's histogram cell: 64 v + 16 s + h."""
    hue = planes.hue(image) // (16 * 360 * planes.HUE_STEPS // 255)  # sixteenths of a 0..255 scale
    cells: Array = hue.astype(np.uint16) + planes.by_extremes(_value_and_saturation(), image)
    return cells


@cache
def _value_and_saturation() -> Array:
    high, low = planes.extreme_axes()
    saturation = 255 * (high - low) // np.maximum(high, 1) // 64
    table: Array = (64 * (high // 64) + 16 * saturation).astype(np.uint8)
    return table


def _levels(counts: Array) -> Array:
    """Each cell's 4-bit level, from its 11-bit share of the region."""
    shares = 2047.0 * counts
    shares /= counts.sum(axis=1, keepdims=True)
    shares += 0.49999
    return _level_of_share().take(shares.astype(np.intp), mode="wrap")


@cache
def _level_of_share() -> Array:
    return np.searchsorted(_LEVEL_STARTS, np.arange(2048), side="right").astype(np.float32)


@cache
def _haar() -> Array:
    """The whole transform as a matrix, made by putting the 256 one-cell histograms through it."""
    sums = np.eye(256, dtype=np.float32).reshape(256, 4, 4, 16)
    matrix = np.empty((256, 256), np.float32)
    for axis, coefficients in _SPLITS:
        even, odd = (sums.take(range(first, sums.shape[axis + 1], 2), axis + 1) for first in (0, 1))
        matrix[:, list(coefficients)] = (odd - even).reshape(256, -1)
        sums = even + odd
    matrix[:, 0] = sums.ravel()
    return np.ascontiguousarray(matrix[:, :64])


@hookimpl
def cirec_descriptors() -> list[type[Descriptor]]:
    return [ScalableColor]
