"""MPEG-7 Color Layout (ISO/IEC 15938-3), as the XM reference software computes it.

A region shrinks to an 8 x 8 YCbCr icon, whose lowest DCT frequencies are quantised. The output is 6 Y, 3 Cb and 3 Cr
codes, each channel starting with its 6-bit DC code. YCbCr is computed in single precision, which puts a channel one
away from the XM's for about 1 colour in 60,000.

A region of any shape has the icon of its box, made from its own pixels. A part without any takes their mean colour.
"""

from functools import cache, lru_cache

import cv2
import numpy as np

from cirec_cli.plugin import Array, Descriptor, Pixels, Regions, hookimpl, once_per_image

_LUMA = np.array([0.299, 0.587, 0.114])
_WEIGHTS = np.array([219 * _LUMA, 224 * 0.564 * ([0, 0, 1] - _LUMA), 224 * 0.713 * ([1, 0, 0] - _LUMA)]) / 256
_YCBCR = np.c_[_WEIGHTS, [16.5, 128.5, 128.5]]
_ZIGZAG = [(0, 0), (0, 1), (1, 0), (2, 0), (1, 1), (0, 2)]  # (vertical, horizontal) frequencies
_KEPT = [0, 1, 2, 3, 4, 5, 6, 7, 8, 12, 13, 14]  # of six frequencies for each of Y, Cb and Cr
_CODE_ZERO = 2048  # no DCT coefficient of an 8-bit icon is larger


class ColorLayout(Descriptor):
    name = "color-layout"
    version = "1"
    handles_masks = True

    def describe(self, image: Pixels, regions: Regions) -> Array:
        frequencies = np.floor(_dct() @ _icons(_ycbcr(image), regions) + 0.499999).astype(np.intp)
        by_channel = frequencies.reshape(6, -1, 3).transpose(1, 2, 0).reshape(-1, 18)
        codes: Array = _codes()[np.arange(12), by_channel[:, _KEPT] + _CODE_ZERO]
        return codes


@once_per_image
def _ycbcr(image: Pixels) -> Array:
    """Y, Cb and Cr, and a 1 whose sums count pixels."""
    colours = cv2.transform(image.astype(np.float32), _YCBCR).astype(np.uint8)
    return cv2.merge([colours, np.ones(image.shape[:2], np.uint8)])


def _icons(plane: Array, regions: Regions) -> Array:
    """The floor of the mean of 8 x 8 parts: a row for each part, and a column for each region and channel."""
    sums = regions.apply(_part_sums, plane, outside=0).reshape(-1, 64, 4)
    empty, part = np.nonzero(sums[:, :, 3] == 0)
    sums[empty, part] = (np.ones(64) @ sums)[empty]
    by_part = sums.swapaxes(0, 1)
    icons: Array = cv2.merge([by_part[:, :, channel] / by_part[:, :, 3] for channel in range(3)]).reshape(64, -1)
    return np.floor(icons, out=icons)


def _part_sums(stack: Array) -> Array:
    count, height, width, _ = stack.shape
    # These sums of whole numbers are exact: single precision is enough for an eighth of a column.
    bands = _weights(height) @ stack.reshape(count, height, -1).astype(np.float32)
    sums: Array = _weights(width).astype(float) @ bands.reshape(count * 8, width, 4).astype(float)
    return sums.reshape(count, -1)


@lru_cache(maxsize=256)
def _weights(side: int) -> Array:
    """How many eighths of each pixel lie in each of the 8 parts of a side. Only a side under 8 splits its pixels."""
    eighths = np.arange(9)[:, None] * side
    edges, starts = eighths if side < 8 else (eighths + 7) // 8 * 8, 8 * np.arange(side)
    return np.diff(edges.clip(starts, starts + 8), axis=0).astype(np.float32)


@cache
def _dct() -> Array:
    """From 64 icon entries to six frequencies. The XM holds cosines to 7 digits, which decides halves."""
    basis = np.cos(np.outer(range(3), range(1, 16, 2)) * np.pi / 16) / 2
    basis[0] = np.sqrt(1 / 8)
    basis = np.array([[float(f"{value:.7g}") for value in row] for row in basis])
    return np.stack([np.outer(basis[down], basis[across]).ravel() for down, across in _ZIGZAG])


@cache
def _codes() -> Array:
    """For each of the 12 outputs, the code of every possible coefficient."""
    coefficient = np.arange(-_CODE_ZERO, _CODE_ZERO + 1)
    mean = coefficient // 8
    luma_dc = np.interp(mean, [0, 64, 96, 160, 192, 256], [0, 16, 32, 96, 112, 128]) // 2
    chroma_dc = np.minimum(np.interp(mean, [64, 96, 112, 144, 160, 192], [0, 8, 16, 48, 56, 64]) // 1, 63)
    luma_ac, chroma_ac = _ac_codes(np.trunc(coefficient / 2)), _ac_codes(coefficient)
    return np.array([luma_dc, *[luma_ac] * 5, *[chroma_dc, chroma_ac, chroma_ac] * 2], np.float32)


def _ac_codes(values: Array) -> Array:
    values = values.clip(-256, 239)
    compressed = np.interp(abs(values), [0, 64, 128, 256], [0, 64, 96, 128]) // 1
    codes: Array = (132 + np.sign(values) * compressed) // 8
    return codes


@hookimpl
def cirec_descriptors() -> list[type[Descriptor]]:
    return [ColorLayout]
