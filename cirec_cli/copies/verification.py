"""The check on the pixels: lay one image on the other, and require that they agree everywhere."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np

from cirec_cli.copies.alignment import LEAST_CORRELATION, alignments, in_pixels
from cirec_cli.copies.candidates import Candidate
from cirec_cli.errors import ImageError
from cirec_cli.images.loader import WORKING_AREA
from cirec_cli.images.sketch import oriented
from cirec_cli.images.sources import Source
from cirec_cli.plugin.regions import Array
from cirec_cli.workers.jobs import Job, attempted

_USUAL_AREA = 4 * WORKING_AREA
FINEST_AREA = 2560 * 1600
"""Images of one size and frame, such as two screenshots, are also compared at up to this many pixels."""
DIFFERENT = math.inf
"""The result for two images that only that comparison tells apart, so that a third may match both."""
_LEAST_DETAIL = 0.4
_BORDER = 5  # decoding at a reduced size can leave a last row of padding
# Resampling and compression err most where contrast is strong, so a difference is measured against a slack.
_SLACK, _EDGE_SLACK = np.array([5, 12, 12], np.float32), 0.2
# A copy's errors lie all over it. A changed word or a moved hand stands out among the errors elsewhere.
_LEAST_LIMIT, _TIMES_TYPICAL, _GREATEST_LIMIT = 0.75, 3, 1.3


class Pair(NamedTuple):
    """`area` is the number of pixels in the smaller image."""

    whole: Source
    part: Source
    area: int
    is_one_size: bool
    candidate: Candidate


class Confirming(Job[Pair, float | None]):
    """For each pair, the root mean square difference of its aligned pixels from 0 to 1; None if they are no copies."""

    def run(self, items: Sequence[Pair]) -> list[float | ImageError | None]:
        return attempted(_compare, items)

    def path(self, item: Pair) -> str:
        return item.whole.path


def _compare(pair: Pair) -> float | None:
    whole, part = (_colours(source, min(pair.area, _USUAL_AREA)) for source in (pair.whole, pair.part))
    for orientation, mapping in alignments(cv2.extractChannel(whole, 0), cv2.extractChannel(part, 0), pair.candidate):
        first, second, inside = _overlaid(whole, oriented(part, orientation), mapping)
        if inside.any() and _agree(first, second, inside) and _share_detail(first, second, inside):
            is_one_frame = pair.is_one_size and np.allclose(mapping, np.eye(3), atol=0.01)
            if is_one_frame and pair.area > _USUAL_AREA and not _agree_in_full(pair, orientation):
                return DIFFERENT
            return float(np.sqrt(np.mean(np.square(first - second)[inside])) / 255)
    return None


@lru_cache(maxsize=16)
def _colours(source: Source, area: int) -> Array:
    return cv2.cvtColor(source.load(area).pixels, cv2.COLOR_RGB2YCrCb)


def _agree_in_full(pair: Pair, orientation: int) -> bool:
    area = min(pair.area, FINEST_AREA)
    whole, part = (cv2.cvtColor(source.load(area).pixels, cv2.COLOR_RGB2GRAY) for source in (pair.whole, pair.part))
    return _agree(*_overlaid(whole, oriented(part, orientation), np.eye(3)))


def _overlaid(whole: Array, part: Array, mapping: Array) -> tuple[Array, Array, Array]:
    """Both images in the part's frame and a little blurred, and where they overlap."""
    size, warp = part.shape[1::-1], in_pixels(mapping, whole, part)
    flags = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
    laid = cv2.warpAffine(whole, warp, size, flags=flags, borderMode=cv2.BORDER_REPLICATE)
    covered = cv2.warpAffine(np.ones(whole.shape[:2], np.uint8), warp, size, flags=cv2.WARP_INVERSE_MAP)
    inside = cv2.erode(covered, np.ones((2 * _BORDER + 1,) * 2, np.uint8), borderValue=0) > 0
    first, second = (cv2.GaussianBlur(image.astype(np.float32, order="C"), (0, 0), 1.3) for image in (laid, part))
    return first, second, inside


def _agree(first: Array, second: Array, inside: Array) -> bool:
    """For images that are grey, or YCrCb."""
    errors = np.atleast_3d(cv2.blur(cv2.absdiff(first, second), (7, 7)))
    contrast = np.atleast_3d(cv2.morphologyEx(second, cv2.MORPH_GRADIENT, np.ones((9, 9), np.uint8)))
    for channel, slack in zip(range(errors.shape[2]), _SLACK, strict=False):
        edges = contrast[..., channel][inside]
        shares = errors[..., channel][inside] / (slack + _EDGE_SLACK * edges)
        if shares.max() > _LEAST_LIMIT:
            typical = max(np.percentile(some, 90) for some in (shares[::7], shares[edges >= edges.max() / 4]))
            if shares.max() > min(_LEAST_LIMIT + _TIMES_TYPICAL * typical, _GREATEST_LIMIT):
                return False
    return True


def _share_detail(first: Array, second: Array, inside: Array) -> bool:
    """Two skies agree within the slack, so their fine detail must be the same too."""
    greys = (cv2.extractChannel(image, 0) for image in (first, second))
    one, other = ((grey - cv2.GaussianBlur(grey, (0, 0), 4))[inside] for grey in greys)
    spreads = [float(np.sqrt(np.mean(np.square(detail)))) for detail in (one, other)]
    return min(spreads) >= _LEAST_DETAIL and float(np.mean(one * other)) >= LEAST_CORRELATION * spreads[0] * spreads[1]
