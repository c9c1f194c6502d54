"""Distortions of colour and detail. The 2010 paper (section 4.4) gives levels but no formulas; these are CIREC's."""

import io
from functools import cache
from statistics import NormalDist

import cv2
import numpy as np
from PIL import Image

from cirec_cli.plugin import Array, Distortion, Pixels, Random, Range, hookimpl


class Noise(Distortion):
    """Independent Gaussian noise on R, G and B; the level is its deviation."""

    name = "noise"
    version = "1"
    levels = Range(0, 255)

    def distort(self, image: Pixels, level: float, random: Random) -> Array:
        # Inverse transform sampling from a table, which is several times faster than NumPy's normal numbers.
        steps = np.rint(level * _normal_quantiles()).astype(np.int16)
        noise = steps.take(random.integers(len(steps), size=image.shape, dtype=np.uint16))
        return cv2.add(image, noise, dtype=cv2.CV_8U)


@cache
def _normal_quantiles() -> Array:
    """Equally likely values of the standard normal distribution, which reach 4.3 deviations."""
    count = 2**16
    return np.array(list(map(NormalDist().inv_cdf, ((np.arange(count) + 0.5) / count).tolist())), np.float32)


class Brighten(Distortion):
    """R, G and B times the level."""

    name = "brighten"
    version = "1"
    levels = Range(1, 255)

    def distort(self, image: Pixels, level: float, random: Random) -> Array:
        return cv2.convertScaleAbs(image, alpha=level)


class Darken(Brighten):
    name = "darken"
    levels = Range(0, 1)


class Saturate(Distortion):
    """HSV saturation times the level."""

    name = "saturate"
    version = "1"
    levels = Range(0, 255)

    def distort(self, image: Pixels, level: float, random: Random) -> Array:
        hsv = cv2.cvtColor(image.astype(np.float32), cv2.COLOR_RGB2HSV)
        hsv[..., 1] = np.minimum(hsv[..., 1] * level, 1)
        return cv2.cvtColor(hsv, cv2.COLOR_HSV2RGB)


class Blur(Distortion):
    """Gaussian blur; the level is its deviation in pixels."""

    name = "blur"
    version = "1"
    levels = Range(0, 100)

    def distort(self, image: Pixels, level: float, random: Random) -> Array:
        return cv2.GaussianBlur(image, (0, 0), level, borderType=cv2.BORDER_REPLICATE) if level else image


class Sharpen(Blur):
    """Unsharp masking: the image plus 1.5 times what a blur at this level takes from it."""

    name = "sharpen"

    def distort(self, image: Pixels, level: float, random: Random) -> Array:
        return cv2.addWeighted(image, 2.5, super().distort(image, level, random), -1.5, 0)


class Jpeg(Distortion):
    """Saved as JPEG; the level is the quality."""

    name = "jpeg"
    version = "1"
    levels = Range(1, 100)

    def distort(self, image: Pixels, level: float, random: Random) -> Array:
        saved = io.BytesIO()
        Image.fromarray(image).save(saved, "JPEG", quality=round(level))
        return np.asarray(Image.open(saved))


@hookimpl
def cirec_distortions() -> list[type[Distortion]]:
    return [Noise, Brighten, Darken, Saturate, Blur, Sharpen, Jpeg]
