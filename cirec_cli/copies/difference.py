"""A picture of where two versions of an image differ."""

import cv2
import numpy as np

from cirec_cli.copies.alignment import Alignment, Pyramid, best_alignment, frame_on_frame, overlaid
from cirec_cli.images.loader import WORKING_AREA, ImageLike, load
from cirec_cli.images.sketch import oriented
from cirec_cli.plugin.regions import Pixels

_AREA = 4 * WORKING_AREA
_UNSEEN, _GLARING = 2, 24  # differences, in levels out of 255
_RED, _BLUE = (255, 45, 85), (40, 130, 255)


def difference(first: ImageLike, second: ImageLike) -> Pixels:
    """The first image in dim grey: red where the second differs from it, and blue where the second does not reach.

    The second is first turned, scaled and shifted to lie on it.
    """
    area = min(_AREA, *(max(picture.width * picture.height, WORKING_AREA) for picture in map(load, (first, second))))
    one, other = (load(image, area).pixels for image in (first, second))
    greys = [Pyramid(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)) for pixels in (one, other)]
    orientation, mapping = best_alignment(*greys) or frame_on_frame(*greys)[1]
    turned = np.ascontiguousarray(oriented(other, orientation))
    (laid,), (own,), inside = overlaid([turned], [one], Alignment(0, np.linalg.inv(mapping)))
    strength = ((abs(laid - own).max(axis=2) - _UNSEEN) / (_GLARING - _UNSEEN)).clip(0, 1) * inside
    is_beyond = cv2.dilate(inside, np.ones((15, 15), np.uint8)) == 0
    weight = np.where(is_beyond, 0.6, strength)[..., None]
    colour = np.where(is_beyond[..., None], _BLUE, _RED)
    drawn: Pixels = ((1 - weight) * greys[0].grey[..., None] * 0.5 + weight * colour).astype(np.uint8)
    return drawn
