"""The check on the pixels: align two images, and require that they agree everywhere."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np

from cirec_cli.duplicates.candidates import Candidate, turned
from cirec_cli.errors import ImageError
from cirec_cli.images.loader import WORKING_AREA, resized, scaled_size
from cirec_cli.images.sources import Source
from cirec_cli.plugin.regions import Array
from cirec_cli.workers.jobs import Job

_FINEST_AREA = 4 * WORKING_AREA
_ALIGNMENT_AREAS = (1500, 8000, 40_000)
_LEAST_ALIGNED = 0.93  # correlation after alignment
_MOST_SHEAR = 0.004  # a camera turns a little between two shots, and a copy does not
_LEAST_OVERLAP, _LEAST_KEPT = 0.97, 0.5
_LEAST_DETAIL = 0.4
_LUMA_SLACK, _CHROMA_SLACK, _EDGE_SLACK = 5.0, 12.0, 0.2


class Pair(NamedTuple):
    """`area` is the number of pixels in the smaller image."""

    whole: Source
    part: Source
    area: int
    candidate: Candidate


class Confirming(Job[Pair, float | None]):
    """For each pair, the root mean square difference of its aligned pixels from 0 to 1; None if they are no copies."""

    def run(self, items: Sequence[Pair]) -> list[float | ImageError | None]:
        results: list[float | ImageError | None] = []
        for pair in items:
            try:
                area = min(pair.area, _FINEST_AREA)
                part = np.ascontiguousarray(turned(_pixels(pair.part, area), pair.candidate.turn))
                results.append(difference(_pixels(pair.whole, area), part, pair.candidate.window))
            except ImageError as error:
                results.append(error)
        return results

    def path(self, item: Pair) -> str:
        return item.whole.path


@lru_cache(maxsize=16)
def _pixels(source: Source, area: int) -> Array:
    return cv2.cvtColor(source.load(area).pixels, cv2.COLOR_RGB2YCrCb)


def difference(whole: Array, part: Array, window: tuple[float, float, float, float]) -> float | None:
    """Both images are YCrCb. `window` is a first guess at where `part` lies in `whole`."""
    mapping = _align(whole[..., 0], part[..., 0], window)
    if mapping is None or max(abs(mapping[0, 1]), abs(mapping[1, 0])) > _MOST_SHEAR:
        return None
    starts, lengths = mapping[:2, 2], mapping.diagonal()[:2]
    shared = np.prod(np.minimum(1, starts + lengths) - np.maximum(0, starts))
    # One must lie inside the other, whichever that is, and keep a good part of it.
    areas = 1.0, float(np.prod(lengths))
    if lengths.min() <= 0 or shared < _LEAST_OVERLAP * min(areas) or shared < _LEAST_KEPT * max(areas):
        return None

    size, flags = part.shape[1::-1], cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
    warp = _in_pixels(mapping, whole, part)
    laid = cv2.warpAffine(whole, warp, size, flags=flags, borderMode=cv2.BORDER_REPLICATE)
    covered = cv2.warpAffine(np.ones(whole.shape[:2], np.uint8), warp, size, flags=cv2.WARP_INVERSE_MAP)
    inside = cv2.erode(covered, np.ones((7, 7), np.uint8), borderValue=0) > 0
    if not inside.any():
        return None
    first, second = (cv2.GaussianBlur(image.astype(np.float32), (0, 0), 1.3) for image in (laid, part))
    errors = cv2.blur(cv2.absdiff(first, second), (7, 7))[inside]
    # Resampling and compression err most where contrast is strong.
    contrast = cv2.morphologyEx(second, cv2.MORPH_GRADIENT, np.ones((9, 9), np.uint8))[inside]
    slack = np.array([_LUMA_SLACK, _CHROMA_SLACK, _CHROMA_SLACK], np.float32) + _EDGE_SLACK * contrast
    if (errors > slack).any():
        return None
    # Two skies agree within the slack, so their fine detail must be the same too.
    details = [(image[..., 0] - cv2.GaussianBlur(image[..., 0], (0, 0), 4))[inside] for image in (first, second)]
    spread = [float(np.sqrt(np.mean(detail**2))) for detail in details]
    if min(spread) < _LEAST_DETAIL or np.mean(details[0] * details[1]) < _LEAST_ALIGNED * spread[0] * spread[1]:
        return None
    return float(np.sqrt(np.mean((first - second)[inside] ** 2)) / 255)


def _align(whole: Array, part: Array, window: tuple[float, float, float, float]) -> Array | None:
    """The affine map from `part` to `whole`, each taken as a unit square, refined from coarse to fine."""
    left, top, width, height = window
    mapping = np.array([[width, 0, left], [0, height, top], [0, 0, 1]])
    for area in _ALIGNMENT_AREAS:
        area = min(area, part.size)
        small = [resized(image, scaled_size(image.shape[1], image.shape[0], area)) for image in (whole, part)]
        criteria = cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 30 if area == _ALIGNMENT_AREAS[0] else 8, 1e-4
        try:
            correlation, warp = cv2.findTransformECC(
                small[1], small[0], _in_pixels(mapping, *small), cv2.MOTION_AFFINE, criteria
            )
        except cv2.error:  # it did not converge
            return None
        if correlation < _LEAST_ALIGNED:
            return None
        mapping = np.linalg.inv(_from_unit(small[0])) @ np.vstack([warp, [0, 0, 1]]) @ _from_unit(small[1])
    return mapping


def _from_unit(image: Array) -> Array:
    return np.array([[image.shape[1], 0, -0.5], [0, image.shape[0], -0.5], [0, 0, 1]])


def _in_pixels(mapping: Array, whole: Array, part: Array) -> Array:
    warp: Array = (_from_unit(whole) @ mapping @ np.linalg.inv(_from_unit(part)))[:2]
    return warp.astype(np.float32)
