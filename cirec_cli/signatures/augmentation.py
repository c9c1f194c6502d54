"""Images that are made rather than loaded: distorted copies, and synthetic ones."""

from collections.abc import Sequence
from itertools import compress

import cv2
import numpy as np

from cirec_cli.images.loader import WORKING_AREA, resized, scaled_size
from cirec_cli.plugin import contract
from cirec_cli.plugin.kinds import Distortion, Random
from cirec_cli.plugin.regions import Pixels, frozen
from cirec_cli.signatures.method import Edit


def distorted(image: Pixels, distortion: Distortion, level: float, random: Random) -> Pixels:
    """Back at the working scale, as if the distorted image had been saved and loaded."""
    result = contract.distort(distortion, image, level, random)
    if result.shape == image.shape:
        return result
    return frozen(resized(result, scaled_size(result.shape[1], result.shape[0], WORKING_AREA)))


def edited(image: Pixels, edits: Sequence[Edit], random: Random) -> Pixels:
    """Each edit applies by its own chance, given that at least one does."""
    chances = [edit.chance for edit in edits]
    while not (chosen := random.random(len(edits)) < chances).any():
        pass
    for edit in compress(edits, chosen):
        image = distorted(image, edit.distortion, random.uniform(edit.low, edit.high), random)
    return image


def synthetic(random: Random) -> Pixels:
    """A "dead leaves" image: discs of all sizes over one another, whose edges and colours are roughly a photo's."""
    image = np.empty((256, 384, 3), np.uint8)
    tint, variety = random.uniform(20, 235, 3), random.uniform(10, 70)
    image[:] = tint
    for radius in np.sort(random.pareto(1.5, int(random.integers(30, 600))) * 6 + 2)[::-1]:
        colour = np.clip(tint + random.normal(0, variety) + random.normal(0, variety / 2, 3), 0, 255)
        cv2.circle(image, random.integers([384, 256]).tolist(), min(int(radius), 200), colour.tolist(), -1, cv2.LINE_AA)
    return frozen(image)
