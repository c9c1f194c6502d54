"""An example plugin: the first colour moments of each region (Stricker and Orengo, 1995)."""

from typing import Literal

import numpy as np

from cirec_cli.plugin import Array, Descriptor, Pixels, Regions, hookimpl


class ColorMoments(Descriptor):
    name = "color-moments"
    version = "1"  # change this whenever the output changes

    moments: Literal[1, 2] = 2  # a parameter: the means alone, or the deviations too

    def describe(self, image: Pixels, regions: Regions) -> Array:
        return regions.apply(self._moments, image)

    def _moments(self, stack: Array) -> Array:
        # `stack` holds regions of one size: (regions, height, width, 3).
        colours = stack.reshape(len(stack), -1, 3).astype(np.float32)
        return np.hstack([colours.mean(axis=1), colours.std(axis=1)][: self.moments])


@hookimpl
def cirec_descriptors() -> list[type[Descriptor]]:
    return [ColorMoments]
