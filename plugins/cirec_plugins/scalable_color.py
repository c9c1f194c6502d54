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

_V, _S, _H = range(3)
# Each Haar split in turn: its axis, and the coefficients that its differences become. Two more come first, along H
# and then S, but their differences are the coefficients from 64 on, which are dropped.
_SPLITS = [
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
        counts = regions.apply(lambda stack: planes.histograms(stack, 256), _cells(image), outside=0)
        areas = _areas(regions)
        counts[:, 0] -= regions.boxes[:, 2] * regions.boxes[:, 3] - areas  # what lies outside was counted there
        values = _merged_levels(counts, areas) @ _haar()
        values -= _OFFSETS
        clamped: Array = np.minimum(np.maximum(values, -_LIMITS), _LIMITS)
        return clamped[:, : self.coefficients]


@once_per_image
def _cells(image: Pixels) -> Array:
    """Each pixel's histogram cell: 64 v + 16 s + h."""
    hue = planes.hue(image) // (16 * 360 * planes.HUE_STEPS // 255)  # sixteenths of a 0..255 scale
    cells: Array = hue.astype(np.uint8) + planes.by_extremes(_value_and_saturation(), image)
    return cells


@cache
def _value_and_saturation() -> Array:
    high, low = planes.extreme_axes()
    saturation = 255 * (high - low) // np.maximum(high, 1) // 64
    table: Array = (64 * (high // 64) + 16 * saturation).astype(np.uint8)
    return table


def _areas(regions: Regions) -> Array:
    if regions.labels is None:
        return regions.boxes[:, 2] * regions.boxes[:, 3]
    return np.bincount(regions.labels.ravel() + 1)[1:]


def _merged_levels(counts: Array, areas: Array) -> Array:
    """Each cell's 4-bit level, from its 11-bit share of the region, summed over pairs of hues and of saturations."""
    filled = np.flatnonzero(counts > 0)  # most cells are empty, and have the level 0
    shares = counts.take(filled) * (2047 / areas).take(filled // 256) + 0.49999
    merged = filled // 32 * 8 + (filled & 15) // 2  # 64 region + 16 v + 8 (s // 2) + h // 2
    levels = np.bincount(merged, _level_of_share().take(shares.astype(np.intp)), 64 * len(counts))
    return levels.astype(np.float32).reshape(-1, 64)


@cache
def _level_of_share() -> Array:
    return np.searchsorted(_LEVEL_STARTS, np.arange(2048), side="right").astype(float)


@cache
def _haar() -> Array:
    """The splits as one matrix, made by putting the 64 histograms of one merged cell through them."""
    sums = np.eye(64, dtype=np.float32).reshape(64, 4, 2, 8)
    matrix = np.empty((64, 64), np.float32)
    for axis, coefficients in _SPLITS:
        even, odd = (sums.take(range(first, sums.shape[axis + 1], 2), axis + 1) for first in (0, 1))
        matrix[:, list(coefficients)] = (odd - even).reshape(64, -1)
        sums = even + odd
    matrix[:, 0] = sums.ravel()
    return matrix


@hookimpl
def cirec_descriptors() -> list[type[Descriptor]]:
    return [ScalableColor]
