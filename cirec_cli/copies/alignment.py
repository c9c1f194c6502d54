"""Ways in which one image may lie on another. A mapping is affine, from the part to the whole, both as unit squares."""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from cirec_cli.copies.candidates import Candidate, best_guess
from cirec_cli.images.loader import resized, scaled_size
from cirec_cli.images.sketch import ORIENTATIONS, oriented, sketch
from cirec_cli.vectors import Array, unit

LEAST_CORRELATION = 0.93
_GLANCE = (48, 48)
# Coarse to fine: the pixels looked at, the steps taken, and how far the mapping may still be off after them.
_LEVELS = ((1500, 30, 0.03), (8000, 8, 0.01), (40_000, 8, 0.0))
_POLISHING_STEPS = 6
_SURE_CORRELATION = 0.98
_BORDER = 5  # decoding at a reduced size can leave a last row of padding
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


def alignments(whole: Array, part: Array, guess: Candidate) -> Iterator[Alignment]:
    """Turns of `part` with their mappings, for two grey images: the same frame first, and then a crop."""
    # This needs no search, which would go astray on a plain or symmetrical scene.
    correlation, framed = frame_on_frame(whole, part)
    if correlation >= LEAST_CORRELATION:
        yield framed
    mapping = _refined(whole, np.ascontiguousarray(oriented(part, guess.orientation)), guess.window)
    if mapping is not None:
        yield Alignment(guess.orientation, mapping)


def frame_on_frame(whole: Array, part: Array) -> tuple[float, Alignment]:
    """The turn in which two grey images agree best if neither is cropped, after its correlation."""
    first, second = (_standardised(resized(image, _GLANCE)) for image in (whole, part))
    correlations = [float(np.vdot(first, oriented(second, orientation))) for orientation in range(ORIENTATIONS)]
    return max(correlations), Alignment(int(np.argmax(correlations)), np.eye(3))


def polished(whole: Array, part: Array, alignment: Alignment) -> tuple[float, Alignment]:
    """An alignment made exact to a fraction of these grey images' pixels, after the correlation that it reaches."""
    part = np.ascontiguousarray(oriented(part, alignment.orientation))
    correlation, mapping = _stepped(whole, part, alignment.mapping, min(whole.size, part.size), _POLISHING_STEPS)
    return correlation, alignment._replace(mapping=mapping)


def best_alignment(one: Array, other: Array) -> Alignment | None:
    """How the second of two grey images lies on the first. None if no way is found, as for two different crops."""
    guess = best_guess(*(sketch(np.dstack([grey] * 3)) for grey in (one, other)))
    whole, part = (other, one) if guess.whole else (one, other)
    best, correlation = None, 0.0
    for each in alignments(whole, part, guess):
        reached, each = polished(whole, part, each)
        if reached > correlation:
            best, correlation = each, reached
        if correlation > _SURE_CORRELATION:
            break
    return best.inverse() if best and guess.whole else best


def overlaid(whole: Array, part: Array, alignment: Alignment) -> tuple[Array, Array, Array]:
    """Both images in the part's frame and a little blurred, and where they overlap."""
    part = oriented(part, alignment.orientation)
    size, warp = part.shape[1::-1], in_pixels(alignment.mapping, whole, part)
    flags = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
    laid = cv2.warpAffine(whole, warp, size, flags=flags, borderMode=cv2.BORDER_REPLICATE)
    covered = cv2.warpAffine(np.ones(whole.shape[:2], np.uint8), warp, size, flags=cv2.WARP_INVERSE_MAP)
    inside = cv2.erode(covered, np.ones((2 * _BORDER + 1,) * 2, np.uint8), borderValue=0) > 0
    first, second = (cv2.GaussianBlur(image.astype(np.float32, order="C"), (0, 0), 1.3) for image in (laid, part))
    return first, second, inside


def _standardised(image: Array) -> Array:
    return unit((image - image.mean()).ravel()).reshape(image.shape)


def _refined(whole: Array, part: Array, window: tuple[float, float, float, float]) -> Array | None:
    left, top, width, height = window
    mapping = np.array([[width, 0, left], [0, height, top], [0, 0, 1]])
    for area, steps, doubt in _LEVELS:
        correlation, mapping = _stepped(whole, part, mapping, min(area, part.size), steps)
        if correlation < LEAST_CORRELATION or not _is_crop(mapping, doubt):
            return None
    return mapping


def _stepped(whole: Array, part: Array, mapping: Array, area: int, steps: int) -> tuple[float, Array]:
    """Steps of ECC (Evangelidis and Psarakis, 2008) at this scale. Returns the correlation and the better mapping."""
    small = [resized(image, scaled_size(image.shape[1], image.shape[0], area)) for image in (whole, part)]
    criteria = cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, steps, 1e-4
    try:
        correlation, warp = cv2.findTransformECC(
            small[1], small[0], in_pixels(mapping, *small), cv2.MOTION_AFFINE, criteria
        )
    except cv2.error:  # it did not converge
        return 0, mapping
    return correlation, np.linalg.inv(_from_unit(small[0])) @ np.vstack([warp, [0, 0, 1]]) @ _from_unit(small[1])


def _is_crop(mapping: Array, doubt: float) -> bool:
    """One image must lie square inside the other, whichever that is, and keep a good part of it."""
    starts, lengths = mapping[:2, 2], mapping.diagonal()[:2]
    if lengths.min() <= 0 or max(abs(mapping[0, 1]), abs(mapping[1, 0])) > _MOST_SHEAR + doubt:
        return False
    shared = np.prod(np.minimum(1, starts + lengths) - np.maximum(0, starts)) + doubt
    smaller, larger = sorted([1.0, float(np.prod(lengths))])
    return bool(shared >= _LEAST_OVERLAP * smaller and shared >= _LEAST_KEPT * larger)


def _from_unit(image: Array) -> Array:
    return np.array([[image.shape[1], 0, -0.5], [0, image.shape[0], -0.5], [0, 0, 1]])


def in_pixels(mapping: Array, whole: Array, part: Array) -> Array:
    """The mapping as OpenCV takes it, for these two sizes."""
    warp: Array = (_from_unit(whole) @ mapping @ np.linalg.inv(_from_unit(part)))[:2]
    return warp.astype(np.float32)
