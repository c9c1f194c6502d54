"""SLIC superpixels (Achanta et al., 2012), by OpenCV: k-means on colour and position, from a regular lattice."""

from typing import Annotated

import cv2

from cirec_cli.plugin import Array, Partitioner, Pixels, Range, Regions, hookimpl, once_per_image

_ITERATIONS = 4
_SMALLEST_PERCENT = 25  # of the mean area: smaller fragments join a neighbour


class Superpixels(Partitioner):
    """Segments about `size` pixels across. A higher `compactness` makes them squarer, and less true to edges."""

    name = "superpixels"
    version = "1"
    makes_masks = True

    size: Annotated[int, Range(4, 256)] = 20
    compactness: Annotated[float, Range(1, 1000)] = 30.0

    def partition(self, image: Pixels) -> Regions:
        return _segments(image, self.size, self.compactness)


@once_per_image
def _segments(image: Pixels, size: int, compactness: float) -> Regions:
    colours = cv2.cvtColor(cv2.GaussianBlur(image, (3, 3), 0), cv2.COLOR_RGB2Lab)
    size = min(size, *image.shape[:2])  # OpenCV crashes if its lattice has no row or no column
    slic = cv2.ximgproc.createSuperpixelSLIC(colours, cv2.ximgproc.SLIC, size, compactness)
    slic.iterate(_ITERATIONS)
    slic.enforceLabelConnectivity(_SMALLEST_PERCENT)
    labels: Array = slic.getLabels()
    return Regions.from_labels(labels)


@hookimpl
def cirec_partitioners() -> list[type[Partitioner]]:
    return [Superpixels]
