"""A colour histogram (Swain and Ballard, 1991) of 12 x 3 x 3 HSV bins.

It is square-rooted, so that the Euclidean distance between two is their Hellinger distance.
"""

import cv2
import numpy as np

from cirec_cli.plugin import Array, Descriptor, Pixels, Regions, hookimpl
from cirec_plugins import pooling


class HsvHistogram(Descriptor):
    name = "hsv-histogram"
    version = "1"

    def describe(self, image: Pixels, regions: Regions) -> Array:
        hue, saturation, value = cv2.split(cv2.cvtColor(image, cv2.COLOR_RGB2HSV))  # hue from 0 to 179
        bins = hue // 15 * 9 + saturation // 86 * 3 + value // 86
        grid = pooling.lattice(regions, bins.shape, 1)
        shares: Array = pooling.histograms(grid, 108, (bins, 1)).take(grid.cells[:, 0], axis=0)
        return np.sqrt(shares, out=shares)


@hookimpl
def cirec_descriptors() -> list[type[Descriptor]]:
    return [HsvHistogram]
