"""Per-pixel work that several descriptors share, in the narrowest whole-number types that hold it exactly."""

import cv2
import numpy as np

from cirec_cli.plugin import Array, Pixels, once_per_image

HUE_STEPS = 34
"""Steps to a degree. Every boundary between hues in Scalable Color and Color Structure falls on a whole step."""


@once_per_image
def channels(image: Pixels) -> tuple[Array, Array, Array]:
    red, green, blue = cv2.split(image)
    return red, green, blue


@once_per_image
def grey(image: Pixels) -> Array:
    return cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)


@once_per_image
def extremes(image: Pixels) -> tuple[Array, Array]:
    """Max and Min: the largest and the smallest of R, G and B."""
    red, green, blue = channels(image)
    return np.maximum(np.maximum(red, green), blue), np.minimum(np.minimum(red, green), blue)


@once_per_image
def hue(image: Pixels) -> Array:
    """The hue in steps, rounded down. Grey has 0, and a red with G = B has 360 degrees, as in the XM."""
    red, green, blue = channels(image)
    high, low = extremes(image)
    spread = high - low
    # In units of Max - Min, hue runs from 0 to 3 as the sum below does, and the other half of the circle mirrors it.
    numerator = (high - red).astype(np.int16)
    numerator += green - low
    numerator += blue - low
    wide = spread.astype(np.int16)
    numerator += (green <= blue).astype(np.int16) * (6 * wide - 2 * numerator)
    steps = numerator.astype(np.float32)
    steps *= 60 * HUE_STEPS
    steps /= (spread | (spread == 0)).astype(np.float32)
    return steps.astype(np.int16)


def extreme_axes() -> tuple[Array, Array]:
    """Max and Min in every cell of a table for `by_extremes`."""
    high = np.arange(256, dtype=np.int32)[:, None]
    return high, np.minimum(high.T, high)


def by_extremes(table: Array, image: Pixels) -> Array:
    """Look up each pixel in a 256 x 256 table whose cells are given by `extreme_axes`."""
    return cv2.LUT(_extreme_cells(image), table.ravel())


@once_per_image
def _extreme_cells(image: Pixels) -> Array:
    high, low = extremes(image)
    cells = high.astype(np.uint16)
    cells *= 256
    cells += low
    return cells


def histograms(stack: Array, bins: int) -> Array:
    """For each region in a stack of bin numbers, how often each bin occurs."""
    count = len(stack)
    cells = stack.reshape(count, -1).astype(np.min_scalar_type(count * bins - 1))
    cells += np.arange(0, count * bins, bins).astype(cells.dtype)[:, None]
    return np.bincount(cells.ravel(), minlength=count * bins).reshape(count, bins)
