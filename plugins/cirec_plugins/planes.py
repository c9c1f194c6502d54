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
    # In units of Max - Min, hue runs from 0 to 3 as the sum below does. The other half of the circle is 6 minus it.
    numerator = (high - red).astype(np.int16)
    numerator += (green - low).astype(np.int16)
    numerator += (blue - low).astype(np.int16)
    numerator -= 6 * (spread * (green <= blue).view(np.uint8)).astype(np.int16)
    denominator = (spread | (spread == 0).view(np.uint8)).astype(np.int16)
    return cv2.divide(abs(numerator), denominator, scale=60 * HUE_STEPS, dtype=cv2.CV_32F).astype(np.int16)


def extreme_axes() -> tuple[Array, Array]:
    """Max and Min in every cell of a table for `by_extremes`."""
    values = np.arange(256, dtype=np.int32)
    return np.maximum.outer(values, values), np.minimum.outer(values, values)


def by_extremes(table: Array, image: Pixels) -> Array:
    """Look up each pixel in a 256 x 256 table whose cells are given by `extreme_axes`."""
    return cv2.LUT(_extreme_cells(image), table.ravel())


@once_per_image
def _extreme_cells(image: Pixels) -> Array:
    """The two bytes as one number. The tables are symmetric, so the order of the bytes does not matter."""
    return cv2.merge(extremes(image)).view(np.uint16)[:, :, 0]


def histograms(stack: Array, bins: int) -> Array:
    """For each region in a stack of bin numbers, of 8 or 16 bits, how often each bin occurs."""
    rows = stack.reshape(len(stack), -1)
    if not rows.size:
        return np.zeros((len(rows), bins), np.float32)
    # These are the rows of the joint histogram of region and bin, and 8 bits can number 256 regions.
    parts = [_joint_histogram(rows[start : start + 256], bins) for start in range(0, len(rows), 256)]
    return parts[0] if len(parts) == 1 else np.concatenate(parts)


def _joint_histogram(rows: Array, bins: int) -> Array:
    if len(rows) == 1:  # a whole image needs no axis for the region, which would triple the time
        return cv2.calcHist([rows], [0], None, [bins], [0, bins]).reshape(1, bins)
    count, numbers = len(rows), np.empty_like(rows)
    numbers[:] = np.arange(count, dtype=rows.dtype)[:, None]
    return cv2.calcHist([numbers, rows], [0, 1], None, [count, bins], [0, count, 0, bins]).reshape(count, bins)
