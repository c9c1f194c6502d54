"""Images as the checks on pixels need them. A worker keeps the last few, since a file is often in several pairs."""

from collections.abc import Sequence
from functools import cached_property, lru_cache
from typing import NamedTuple

import cv2

from cirec_cli.copies.alignment import Pyramid
from cirec_cli.images.loader import WORKING_AREA, View
from cirec_cli.images.sources import Source
from cirec_cli.vectors import Array

USUAL_AREA = 4 * WORKING_AREA
"""Images are first compared at up to this many pixels."""


class File(NamedTuple):
    """`area` is the number of pixels in the image."""

    source: Source
    area: int


class Decoded:
    def __init__(self, view: View) -> None:
        self.view = view
        self.luma = Pyramid(cv2.cvtColor(view.picture.pixels, cv2.COLOR_RGB2GRAY))

    @cached_property
    def planes(self) -> Sequence[Array]:
        """Y, Cr and Cb."""
        return cv2.split(cv2.cvtColor(self.view.picture.pixels, cv2.COLOR_RGB2YCrCb))


@lru_cache(maxsize=16)
def decoded(source: Source, area: int) -> Decoded:
    return Decoded(source.view(area))
