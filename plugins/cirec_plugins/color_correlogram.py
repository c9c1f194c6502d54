"""The colour correlogram (Huang et al., 1997): how often each pair of colours lies on neighbouring pixels.

It is the papers' baseline (2007, section II-C). In a region of any shape, a pair counts if both pixels are its own.
"""

import math
from typing import Annotated, Literal

import numpy as np

from cirec_cli.plugin import Array, Descriptor, Pixels, Range, Regions, hookimpl
from cirec_plugins import planes

# Of R, G and B, for the numbers of colours that the 2010 paper tried. The eye tells greens apart best, and blues worst.
_STEPS = {8: (2, 2, 2), 16: (2, 4, 2), 24: (3, 4, 2), 32: (4, 4, 2), 64: (4, 4, 4), 128: (4, 8, 4)}


class ColorCorrelogram(Descriptor):
    """The matrix covers all 8 directions, is symmetric and sums to 1.

    R, G and B get `levels` equal steps each; or, if `colours` is given, steps that make that many colours.
    """

    name = "color-correlogram"
    version = "1"
    handles_masks = True

    levels: Annotated[int, Range(2, 6)] = 4
    distance: Annotated[int, Range(1, 32)] = 1
    colours: Literal[0, 8, 16, 24, 32, 64, 128] = 0

    def describe(self, image: Pixels, regions: Regions) -> Array:
        steps = _STEPS.get(self.colours, (self.levels,) * 3)
        red, green, blue = (p.astype(np.uint16) * n >> 8 for p, n in zip(planes.channels(image), steps, strict=True))
        return regions.apply(self._matrices, (red * steps[1] + green) * steps[2] + blue, outside=math.prod(steps))

    def _matrices(self, stack: Array) -> Array:
        colours, step = (self.colours or self.levels**3) + 1, self.distance  # the last is for pixels outside a region
        pairs = [
            (stack[:, :, :-step], stack[:, :, step:]),
            (stack[:, :-step], stack[:, step:]),
            (stack[:, :-step, :-step], stack[:, step:, step:]),
            (stack[:, :-step, step:], stack[:, step:, :-step]),
        ]
        cells = np.hstack([(first * colours + second).reshape(len(stack), -1) for first, second in pairs])
        counts = planes.histograms(cells, colours * colours).reshape(-1, colours, colours)[:, :-1, :-1].astype(float)
        shares: Array = (counts + counts.swapaxes(1, 2)) / np.maximum(1, 2 * counts.sum(axis=(1, 2), keepdims=True))
        return shares.reshape(len(stack), -1)


@hookimpl
def cirec_descriptors() -> list[type[Descriptor]]:
    return [ColorCorrelogram]
