"""A method's own preprocessing."""

import cv2
import numpy as np

from cirec_cli.images.loader import resized
from cirec_cli.plugin.regions import Pixels, frozen
from cirec_cli.signatures.method import Preparation

_WHITE, _DARKEST_WHITE, _PERCENTILE = 250, 60, 0.99


def prepare(settings: Preparation | None, image: Pixels) -> Pixels:
    if settings is None:
        return image
    if settings.size:  # squeezed to 3:2 or 2:3, so that every image has the same regions
        sides = settings.size, settings.size * 2 // 3
        image = resized(image, sides if image.shape[1] >= image.shape[0] else sides[::-1])
    if settings.brightness:
        red, green, blue = cv2.split(image)
        counts = cv2.calcHist([np.maximum(np.maximum(red, green), blue)], [0], None, [256], [0, 256]).cumsum()
        white = max(_DARKEST_WHITE, int(np.searchsorted(counts, _PERCENTILE * counts[-1])))
        return frozen(cv2.convertScaleAbs(image, alpha=_WHITE / white))
    return frozen(image)
