"""Colour moments (Stricker and Orengo, 1995): the means and deviations of Y, Cr and Cb in a region's 2 x 2 cells.

Unlike the paper, it has no third moment, and it is the same for a region and its mirror image.
"""

import cv2
import numpy as np

from cirec_cli.plugin import Array, Descriptor, Pixels, Regions, hookimpl
from cirec_plugins import pooling

# Chroma varies less than luma, and deviations less than means. These bring the six to like scales.
_SCALES = np.array([1, 3, 3, 2, 6, 6], np.float32) / 255


class ColorCells(Descriptor):
    """For the upper and the lower pair of cells: their average, and how far left and right differ. 24 values."""

    name = "color-cells"
    version = "1"

    def describe(self, image: Pixels, regions: Regions) -> Array:
        grid = pooling.lattice(regions, image.shape[:2], 2)
        integrals = cv2.integral2(cv2.cvtColor(image, cv2.COLOR_RGB2YCrCb), sdepth=cv2.CV_64F, sqdepth=cv2.CV_64F)
        means, squares = (pooling.means(grid, each) for each in integrals)
        moments = np.concatenate([means, np.sqrt(abs(squares - means * means))], axis=1, dtype=np.float32)
        moments *= _SCALES / 2
        left, right = (moments.take(grid.cells[:, side::2], axis=0).reshape(len(regions), -1) for side in (0, 1))
        return np.concatenate([left + right, abs(left - right)], axis=1)


@hookimpl
def cirec_descriptors() -> list[type[Descriptor]]:
    return [ColorCells]
