"""The colour correlogram (Huang et al., 1997): how often each pair of colours lies on neighbouring pixels.

It is the papers' baseline (2007, section II-C). In a region of any shape, a pair counts if both pixels are its own.
"""

from typing import Annotated

import numpy as np

from cirec_cli.plugin import Array, Descriptor, Pixels, Range, Regions, hookimpl
from cirec_plugins import planes


class ColorCorrelogram(Descriptor):
    """R, G and B get `levels` equal steps each. The matrix covers all 8 directions, is symmetric and sums to 1."""

    name = "color-correlogram"
    version = "1"
    handles_masks = True

    levels: Annotated[int, Range(2, 6)] = 4
    distance: Annotated[int, Range(1, 32)] = 1

    def describe(self, image: Pixels, regions: Regions) -> Array:
        red, green, blue = (plane.astype(np.uint16) * self.levels >> 8 for plane in planes.channels(image))
        return regions.apply(self._matrices, (red * self.levels + green) * self.levels + blue, outside=self.levels**3)

    def _matrices(self, stack: Array) -> Array:
        colours, step = self.levels**3 + 1, self.distance  # the last stands for pixels outside the region
        pairs = [
            (stack[:, :, :-step], stack[:, :, step:]),
            (stack[:, :-step], stack[:, step:]),
            (stack[:, :-step, :-step], stack[:, step:, step:]),
            (stack[:, :-step, step:], stack[:, step:, :-step]),
        ]
        cells = np.hstack([(first * colours + second).reshape(len(stack), -1) for first, second in pairs])
        counts = planes.histograms(cells, colours * colours).reshape(-1, colours, colours)[:, :-1, :-1]
        shares: Array = (counts + counts.swapaxes(1, 2)) / np.maximum(1, 2 * counts.sum(axis=(1, 2), keepdims=True))
        return shares.reshape(len(stack), -1)


@hookimpl
def cirec_descriptors() -> list[type[Descriptor]]:
    return [ColorCorrelogram]
