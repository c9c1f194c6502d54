"""MPEG-7 Color Layout (ISO/IEC 15938-3), as the XM reference software computes it.

A region shrinks to an 8 x 8 YCbCr icon, whose lowest DCT frequencies are quantised. The output is 6 Y, 3 Cb and 3 Cr
codes, each channel starting with its 6-bit DC code. YCbCr is computed in single precision, which puts a channel one
away from the XM's for about 1 colour in 60,000.

A region of any shape has the icon of its box, made from its own pixels. A part without any takes their mean colour.
"""

from functools import cache, lru_cache
from typing import NamedTuple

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
        icons = (_box_icons if regions.labels is None else _segment_icons)(_ycbcr(image), regions)
        frequencies = np.floor(_dct() @ np.floor(icons, out=icons).reshape(64, -1) + 0.499999).astype(np.intp)
        by_channel = frequencies.reshape(6, -1, 3).transpose(1, 2, 0).reshape(-1, 18)
        codes: Array = _codes()[np.arange(12), by_channel[:, _KEPT] + _CODE_ZERO]
        return codes


@once_per_image
def _ycbcr(image: Pixels) -> Array:
    return cv2.transform(image.astype(np.float32), _YCBCR).astype(np.uint8)


def _box_icons(plane: Array, regions: Regions) -> Array:
    """The mean of each part, as (64, regions, 3)."""
    parts = _parts_of_boxes(regions, plane.shape[1])
    icons: Array = _sums(plane, parts).astype(float)
    icons /= parts.areas
    return icons


def _segment_icons(plane: Array, regions: Regions) -> Array:
    """As `_box_icons`. Each segment is cut out on zeros, with a fourth channel whose sums count its pixels."""

    def part_sums(stack: Array) -> Array:
        count, height, width, _ = stack.shape
        sums = _sums(stack.reshape(-1, width, 4), _parts_of_stack(count, height, width))
        return sums.swapaxes(0, 1).reshape(count, -1)

    counted = np.dstack([plane, np.ones_like(plane[:, :, 0])])
    sums = regions.apply(part_sums, counted, outside=0).reshape(-1, 64, 4).swapaxes(0, 1)
    sums = np.where(sums[:, :, 3:], sums, sums.sum(axis=0))
    icons: Array = sums[:, :, :3] / sums[:, :, 3:]
    return icons


class _Parts(NamedTuple):
    """How far to stretch an image, down and across; where the parts' corners are in its integral; and their areas."""

    stretch: tuple[int, int]
    corners: Array
    areas: Array


def _sums(plane: Array, parts: _Parts) -> Array:
    """The sum of each of the 8 x 8 parts, as (64, regions, channels)."""
    channels = plane.shape[2]
    for axis, times in enumerate(parts.stretch):
        plane = plane.repeat(times, axis) if times > 1 else plane
    # The integral of a large image wraps around, which leaves its differences right.
    integral = cv2.integral(plane).view(np.uint32).reshape(-1, channels).take(parts.corners, axis=0, mode="wrap")
    bands = integral[1:] - integral[:-1]
    sums: Array = bands[:, 1:] - bands[:, :-1]
    return sums.reshape(64, -1, channels)


@lru_cache(maxsize=32)
def _parts_of_boxes(regions: Regions, width: int) -> _Parts:
    left, top, widths, heights = regions.boxes.T.astype(np.intp)
    (down, rows), (across, columns) = _edges(top, heights), _edges(left, widths)
    areas = (np.diff(rows, axis=0)[:, None] * np.diff(columns, axis=0)).reshape(64, -1, 1).astype(float)
    return _Parts((down, across), rows[:, None] * (width * across + 1) + columns, areas.repeat(3, axis=2))


@lru_cache(maxsize=1024)
def _parts_of_stack(count: int, height: int, width: int) -> _Parts:
    return _parts_of_boxes(Regions(np.array([[0, number * height, width, height] for number in range(count)])), width)


def _edges(starts: Array, sides: Array) -> tuple[int, Array]:
    """The 9 edges of the parts along one axis. A side under 8 is stretched, by repeating each pixel 8 times."""
    stretch = 8 if sides.min() < 8 else 1
    eighths = np.arange(9)[:, None] * sides
    return stretch, starts * stretch + np.where(sides < 8, eighths, (eighths + 7) // 8 * stretch)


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
