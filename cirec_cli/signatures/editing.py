"""Distorted copies of images."""

from cirec_cli.images.loader import WORKING_AREA, frozen, resized, scaled_size
from cirec_cli.plugin import contract
from cirec_cli.plugin.kinds import Distortion, Random
from cirec_cli.plugin.regions import Pixels


def distorted(image: Pixels, distortion: Distortion, level: float, random: Random) -> Pixels:
    """Back at the working scale, as if the distorted image had been saved and loaded."""
    result = contract.distort(distortion, image, level, random)
    if result.shape == image.shape:
        return result
    return frozen(resized(result, scaled_size(result.shape[1], result.shape[0], WORKING_AREA)))
