"""Distortions of shape. The 2010 paper (section 4.4) gives levels for twirl and ripple; the formulas are CIREC's."""

import cv2
import numpy as np

from cirec_cli.plugin import Array, Distortion, Pixels, Random, Range, hookimpl


def _resampled(image: Pixels, x: Array, y: Array) -> Array:
    return cv2.remap(image, x.astype(np.float32), y.astype(np.float32), cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)


class Twirl(Distortion):
    """Rotation about the centre by level * (1 - r / R) radians where r < R, R being half the shorter side."""

    name = "twirl"
    version = "1"
    levels = Range(-100, 100)

    def distort(self, image: Pixels, level: float, random: Random) -> Array:
        height, width = image.shape[:2]
        centre_x, centre_y = (width - 1) / 2, (height - 1) / 2
        x, y = np.arange(width, dtype=np.float32) - centre_x, np.arange(height, dtype=np.float32)[:, None] - centre_y
        angle = level * np.maximum(0, 1 - np.sqrt(x * x + y * y) / (min(height, width) / 2))
        cos, sin = np.cos(angle), np.sin(angle)
        return _resampled(image, centre_x + x * cos - y * sin, centre_y + x * sin + y * cos)


class Ripple(Distortion):
    """Row y is shifted by 5 sin(y / level) pixels, with the edges repeated."""

    name = "ripple"
    version = "1"
    levels = Range(0.01, 1000)

    def distort(self, image: Pixels, level: float, random: Random) -> Array:
        x, y = np.meshgrid(range(image.shape[1]), range(image.shape[0]))
        return _resampled(image, x - 5 * np.sin(y[:, :1] / level), y)


class Crop(Distortion):
    """A window at a random place; the level is the share of each side that it keeps."""

    name = "crop"
    version = "1"
    levels = Range(0.05, 1)

    def distort(self, image: Pixels, level: float, random: Random) -> Array:
        height, width = (max(1, round(side * level)) for side in image.shape[:2])
        top, left = random.integers(image.shape[0] - height + 1), random.integers(image.shape[1] - width + 1)
        return image[top : top + height, left : left + width]


class Scale(Distortion):
    """Each side times the level."""

    name = "scale"
    version = "1"
    levels = Range(0.02, 8)

    def distort(self, image: Pixels, level: float, random: Random) -> Array:
        height, width = (max(1, round(side * level)) for side in image.shape[:2])
        return cv2.resize(image, (width, height), interpolation=cv2.INTER_AREA if level < 1 else cv2.INTER_LINEAR)


class Rotate(Distortion):
    """Anticlockwise by the level in degrees. Whole quarter turns lose nothing; the rest mirrors in at the corners."""

    name = "rotate"
    version = "1"
    levels = Range(-360, 360)

    def distort(self, image: Pixels, level: float, random: Random) -> Array:
        quarters = round(level / 90)
        turned = np.ascontiguousarray(np.rot90(image, quarters))
        height, width = turned.shape[:2]
        rest = cv2.getRotationMatrix2D(((width - 1) / 2, (height - 1) / 2), level - 90 * quarters, 1)
        return cv2.warpAffine(turned, rest, (width, height), borderMode=cv2.BORDER_REFLECT)


class Flip(Distortion):
    """Level 1 swaps left and right, 2 swaps top and bottom, and 3 does both."""

    name = "flip"
    version = "1"
    levels = Range(1, 3)

    def distort(self, image: Pixels, level: float, random: Random) -> Array:
        return np.flip(image, {1: (1,), 2: (0,), 3: (0, 1)}[round(level)])


@hookimpl
def cirec_distortions() -> list[type[Distortion]]:
    return [Twirl, Ripple, Crop, Scale, Rotate, Flip]
