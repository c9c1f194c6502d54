"""Ways in which one image may lie on another. A mapping is affine, from the part to the whole, both as unit squares."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np

from cirec_cli.copies.candidates import Candidate, best_guess
from cirec_cli.copies.thumbnails import layings
from cirec_cli.images.loader import WORKING_AREA, resized, scaled_size
from cirec_cli.images.sketch import oriented, sketch
from cirec_cli.vectors import Array, unit

LEAST_CORRELATION = 0.93
_GLANCE_SIDE, _GLANCE_FROM = 48, WORKING_AREA // 16
# Coarse to fine: the pixels looked at, the most steps taken, and how far the mapping may still be off after them.
_LEVELS = ((WORKING_AREA // 64, 30, 0.03), (WORKING_AREA // 16, 8, 0.01), (WORKING_AREA // 4, 1, 0.005))
_LAST_STEPS = 8  # for a mapping that is then nearly a crop, and not quite
_ROUGH, _EXACT = 1e-3, 1e-4  # the steps end at one that gains less correlation than this
_POLISHING_STEPS = 6
_SURE_CORRELATION = 0.98
_BORDER = 5  # decoding at a reduced size can leave a last row of padding
_BLUR = cv2.getGaussianKernel(9, 1.3, cv2.CV_32F)
_MOST_SHEAR = 0.004  # a camera turns a little between two shots, and a copy does not
_LEAST_OVERLAP, _LEAST_KEPT = 0.97, 0.5


class Alignment(NamedTuple):
    """The part, laid down in this orientation, lies on the whole by this mapping."""

    orientation: int
    mapping: Array

    def inverse(self) -> "Alignment":
        """How the whole lies on the part."""
        mirror, quarter = np.array([[-1, 0, 1], [0, 1, 0], [0, 0, 1]]), np.array([[0, 1, 0], [-1, 0, 1], [0, 0, 1]])
        is_mirrored, turns = divmod(self.orientation, 4)
        laying = np.linalg.matrix_power(quarter, turns) @ np.linalg.matrix_power(mirror, is_mirrored)
        back = self.orientation if is_mirrored else -turns % 4
        return Alignment(back, np.linalg.inv(self.mapping @ laying) @ laying)


class Overlay(NamedTuple):
    """Two images' planes, in the part's frame and a little blurred. `inside` is 1 where they overlap, and else 0."""

    whole: list[Array]
    part: list[Array]
    inside: Array


class Pyramid:
    """A grey image, and its smaller versions, each of which is made once."""

    def __init__(self, grey: Array) -> None:
        self.grey = grey
        self._levels: dict[int, Array] = {}

    def at(self, area: int) -> Array:
        """In floats, since a fine texture keeps only a grey level or two of contrast when it is small."""
        if area not in self._levels:
            can_halve = 4 * area <= self.grey.size  # which is quicker than any other ratio
            finer = self.at(4 * area) if can_halve else self.grey.astype(np.float32)
            self._levels[area] = resized(finer, scaled_size(self.grey.shape[1], self.grey.shape[0], area))
        return self._levels[area]

    @cached_property
    def glance(self) -> Array:
        """The pixels of a small square, with mean 0 and length 1."""
        square = resized(self.at(min(self.grey.size, _GLANCE_FROM)), (_GLANCE_SIDE, _GLANCE_SIDE))
        return unit((square - square.mean()).ravel())


def alignments(whole: Pyramid, part: Pyramid, guess: Candidate) -> Iterator[Alignment]:
    """Turns of `part` with their mappings: the same frame first, and then a crop."""
    # This needs no search, which would go astray on a plain or symmetrical scene.
    correlation, framed = frame_on_frame(whole, part)
    if correlation >= LEAST_CORRELATION:
        yield framed
    if refined := _refined(whole, part, guess):
        yield refined


def frame_on_frame(whole: Pyramid, part: Pyramid) -> tuple[float, Alignment]:
    """The turn in which two images agree best if neither is cropped, after its correlation."""
    correlations = part.glance.take(layings(_GLANCE_SIDE)) @ whole.glance
    return float(correlations.max()), Alignment(int(correlations.argmax()), np.eye(3))


def polished(whole: Pyramid, part: Pyramid, alignment: Alignment) -> tuple[float, Alignment]:
    """An alignment made exact to a fraction of these images' pixels, after the correlation that it reaches."""
    return _stepped(whole, part, alignment, min(whole.grey.size, part.grey.size), _POLISHING_STEPS, _EXACT)


def best_alignment(one: Pyramid, other: Pyramid) -> Alignment | None:
    """How the second of two images lies on the first. None if no way is found, as for two different crops."""
    guess = best_guess(*(sketch(np.asarray(cv2.merge([each.grey] * 3))) for each in (one, other)))
    whole, part = (other, one) if guess.whole else (one, other)
    best, correlation = None, 0.0
    for each in alignments(whole, part, guess):
        reached, each = polished(whole, part, each)
        if reached > correlation:
            best, correlation = each, reached
        if correlation > _SURE_CORRELATION:
            break
    return best.inverse() if best and guess.whole else best


def overlaid(whole: Sequence[Array], part: Sequence[Array], alignment: Alignment) -> Overlay:
    """Takes each image as planes. Any after the first are chroma, which is smooth enough for a quicker filter."""
    part = [oriented(plane, alignment.orientation) for plane in part]
    size, warp = part[0].shape[1::-1], _in_pixels(alignment.mapping, whole[0], part[0])

    def warped(plane: Array, interpolation: int) -> Array:
        flags = interpolation | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(plane, warp, size, flags=flags, borderMode=cv2.BORDER_REPLICATE)

    first = warped(whole[0].astype(np.float32), cv2.INTER_CUBIC).clip(0, 255)  # OpenCV's cubic is slower on bytes
    laid = [first, *(warped(plane, cv2.INTER_LINEAR) for plane in whole[1:])]
    covered = cv2.warpAffine(np.ones(whole[0].shape[:2], np.uint8), warp, size, flags=cv2.WARP_INVERSE_MAP)
    inside = cv2.erode(covered, np.ones((2 * _BORDER + 1,) * 2, np.uint8), borderValue=0)
    return Overlay([*map(_blurred, laid)], [*map(_blurred, part)], inside)


def _blurred(plane: Array) -> Array:
    return cv2.sepFilter2D(plane, cv2.CV_32F, _BLUR, _BLUR)


def _refined(whole: Pyramid, part: Pyramid, guess: Candidate) -> Alignment | None:
    left, top, width, height = guess.window
    alignment = Alignment(guess.orientation, np.array([[width, 0, left], [0, height, top], [0, 0, 1]]))
    for area, steps, doubt in _LEVELS:
        correlation, alignment = _stepped(whole, part, alignment, min(area, part.grey.size), steps, _ROUGH)
        if correlation < LEAST_CORRELATION or not _is_crop(alignment.mapping, doubt):
            return None
    if not _is_crop(alignment.mapping, 0):
        alignment = _stepped(whole, part, alignment, min(area, part.grey.size), _LAST_STEPS, _EXACT)[1]
    return alignment if _is_crop(alignment.mapping, 0) else None


def _stepped(
    whole: Pyramid, part: Pyramid, alignment: Alignment, area: int, steps: int, gain: float
) -> tuple[float, Alignment]:
    """Steps of ECC (Evangelidis and Psarakis, 2008) at this scale. Returns the correlation and the better alignment."""
    image, template = whole.at(area), np.ascontiguousarray(oriented(part.at(area), alignment.orientation))
    criteria = cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, steps, gain
    try:
        correlation, warp = cv2.findTransformECC(
            template, image, _in_pixels(alignment.mapping, image, template), cv2.MOTION_AFFINE, criteria
        )
    except cv2.error:  # it did not converge
        return 0, alignment
    mapping = _to_unit(image) @ np.vstack([warp, [0, 0, 1]]) @ _from_unit(template)
    return correlation, alignment._replace(mapping=mapping)


def _is_crop(mapping: Array, doubt: float) -> bool:
    """One image must lie square inside the other, whichever that is, and keep a good part of it."""
    (width, across, left), (down, height, top), _ = mapping.tolist()
    if min(width, height) <= 0 or max(abs(across), abs(down)) > _MOST_SHEAR + doubt:
        return False
    shared = (min(1, left + width) - max(0, left)) * (min(1, top + height) - max(0, top)) + doubt
    smaller, larger = sorted([1, width * height])
    return bool(shared >= _LEAST_OVERLAP * smaller and shared >= _LEAST_KEPT * larger)


def _from_unit(image: Array) -> Array:
    return np.array([[image.shape[1], 0, -0.5], [0, image.shape[0], -0.5], [0, 0, 1]])


def _to_unit(image: Array) -> Array:
    height, width = image.shape[:2]
    return np.array([[1 / width, 0, 0.5 / width], [0, 1 / height, 0.5 / height], [0, 0, 1]])


def _in_pixels(mapping: Array, whole: Array, part: Array) -> Array:
    """The mapping as OpenCV takes it, for these two sizes."""
    warp: Array = (_from_unit(whole) @ mapping @ _to_unit(part))[:2]
    return warp.astype(np.float32)
