"""Patches around the points of OpenCV's SIFT detector (Lowe, 2004)."""

import cv2
import numpy as np

from cirec_cli.plugin import Array, Partitioner, Pixels, hookimpl, once_per_image
from cirec_plugins import planes
from cirec_plugins.patches import SalientPatches


class Sift(SalientPatches):
    name = "sift"
    version = "1"

    def points(self, image: Pixels) -> Array:
        return _detect(image)


@once_per_image
def _detect(image: Pixels) -> Array:
    found = cv2.SIFT.create().detect(planes.grey(image))
    # OpenCV's size is twice the scale, and it repeats a point for each of its orientations.
    return np.unique(np.reshape([(*point.pt, point.size / 2, point.response) for point in found], (-1, 4)), axis=0)


@hookimpl
def cirec_partitioners() -> list[type[Partitioner]]:
    return [Sift]
