"""The check on the pixels: lay one image on the other, and require that they agree everywhere."""

import math
from collections.abc import Iterator
from contextlib import closing
from itertools import zip_longest
from typing import NamedTuple

import cv2
import numpy as np

from cirec_cli.copies.alignment import LEAST_CORRELATION, Alignment, Overlay, alignments, overlaid, polished
from cirec_cli.copies.candidates import Candidate, best_guess
from cirec_cli.copies.decoded import USUAL_AREA, Decoded, File, decoded
from cirec_cli.images import colour
from cirec_cli.images.loader import WORKING_AREA, View, every_frame
from cirec_cli.images.sketch import ORIENTATIONS, oriented, sketch
from cirec_cli.images.sources import Source
from cirec_cli.plugin.regions import Array

FINEST_AREA = 2560 * 1600
"""Pages, screenshots, and any two images of nearly one size are also compared at up to this many pixels."""
DIFFERENT = math.inf
"""The result for two images that only a closer look tells apart, so that a third may match both."""
_LEAST_DETAIL = 0.4
_LEAST_AREA = 48 * 48 + 1  # different photos of one subject look alike below this, so only the same pixels count
_NEARLY_ONE_SIZE = 1.1  # as a ratio of areas
# Resampling and compression err most where contrast is strong, so a difference is measured against a slack.
_SLACK, _EDGE_SLACK = (5, 12, 12), 0.2
# A copy's errors lie all over it. A changed word or a moved hand stands out among the errors elsewhere.
_LEAST_LIMIT, _TIMES_TYPICAL, _GREATEST_LIMIT = 0.75, 3, 1.3
_FAINT_PRINT, _TIMES_OTHER_PRINT = 15, 4  # grey levels, and a factor


class Pair(NamedTuple):
    whole: File
    part: File
    candidate: Candidate


class Likeness(NamedTuple):
    """`distance` is the root mean square difference of the aligned pixels from 0 to 1, or else `DIFFERENT`."""

    distance: float
    alignment: Alignment


def is_copy(first: Source, second: Source) -> bool:
    """Whether `duplicates` would call two files copies. It decodes them, so it belongs in a worker."""
    if first.digest and first.digest == second.digest:
        return True
    pictures = [decoded(source, WORKING_AREA).view.picture for source in (first, second)]
    files = [File(source, each.width * each.height) for source, each in zip((first, second), pictures, strict=True)]
    guess = best_guess(*(sketch(picture.pixels) for picture in pictures))
    found = compare(Pair(files[guess.whole], files[guess.part], guess))
    return found is not None and found.distance != DIFFERENT


def compare(pair: Pair) -> Likeness | None:
    """None if even a glance tells the two apart."""
    area = min(pair.whole.area, pair.part.area, USUAL_AREA)
    images = decoded(pair.whole.source, area), decoded(pair.part.source, area)
    for whole, part in _readings(*images):
        if found := _same_pixels(whole, part, pair) if area < _LEAST_AREA else _same_picture(whole, part, pair):
            return found if _agree_closely(pair, *images, found.alignment) else found._replace(distance=DIFFERENT)
    return None


def _readings(whole: Decoded, part: Decoded) -> Iterator[tuple[Decoded, Decoded]]:
    """Both images as they display; and then, if only one has a colour profile, as if the other had not lost it."""
    yield whole, part
    if whole.view.profile and not part.view.profile:
        yield whole, _with_profile(part.view, whole.view.profile)
    elif part.view.profile and not whole.view.profile:
        yield _with_profile(whole.view, part.view.profile), part


def _with_profile(view: View, profile: colour.Profile) -> Decoded:
    pixels = colour.to_srgb(view.picture.pixels, "RGB", profile)
    return Decoded(view._replace(picture=view.picture._replace(pixels=pixels)))


def _same_pixels(whole: Decoded, part: Decoded, pair: Pair) -> Likeness | None:
    one, other = whole.view.picture.pixels, part.view.picture.pixels
    if pair.whole.area == pair.part.area and np.ptp(one, axis=(0, 1)).any():
        for orientation in range(ORIENTATIONS):
            if np.array_equal(one, oriented(other, orientation)):
                return Likeness(0, Alignment(orientation, np.eye(3)))
    return None


def _same_picture(whole: Decoded, part: Decoded, pair: Pair) -> Likeness | None:
    for alignment in alignments(whole.luma, part.luma, pair.candidate):
        overlay = overlaid(whole.planes, part.planes, alignment)
        if _share_detail(overlay) and _agree(overlay):
            planes = zip(overlay.whole, overlay.part, strict=True)
            squares = sum(cv2.norm(one, other, cv2.NORM_L2SQR, overlay.inside) for one, other in planes)
            return Likeness(math.sqrt(squares / (3 * cv2.countNonZero(overlay.inside))) / 255, alignment)
    return None


def _agree_closely(pair: Pair, whole: Decoded, part: Decoded, alignment: Alignment) -> bool:
    """Whether two like images also agree in what a glance misses: transparency, later frames, small print."""
    if whole.view.has_more != part.view.has_more or not _agree_in_alpha(whole.view, part.view, alignment):
        return False
    smaller, larger = sorted([pair.whole.area, pair.part.area])
    is_drawn = _is_drawn(whole.luma.grey)
    needs_detail = smaller > USUAL_AREA and (larger < _NEARLY_ONE_SIZE * smaller or is_drawn)
    if not (needs_detail or whole.view.has_more):
        return not (is_drawn and _has_changed_print(overlaid([whole.luma.grey], [part.luma.grey], alignment)))
    if smaller != larger:  # a page that lost a row lies half a pixel off, which would hide a changed digit
        alignment = polished(whole.luma, part.luma, alignment)[1]
    area = min(smaller, FINEST_AREA)
    if whole.view.has_more:
        return _agree_in_every_frame(pair, area, alignment)
    # Scaling one of them by a hair would blur it, and a changed digit would not stand out among the errors.
    most = FINEST_AREA if larger < _NEARLY_ONE_SIZE * smaller else area
    one, other = (Decoded(file.source.view(min(file.area, most))).luma.grey for file in (pair.whole, pair.part))
    overlay = overlaid([one], [other], alignment)
    return _agree(overlay) and not (is_drawn and _has_changed_print(overlay))


def _has_changed_print(overlay: Overlay) -> bool:
    """In a copy of a page, all letters err alike. A changed digit may be within the slack, yet far beyond them."""
    errors = cv2.blur(cv2.absdiff(overlay.whole[0], overlay.part[0]), (3, 3))
    if (worst := _worst(errors, overlay)) <= _FAINT_PRINT:
        return False
    inside = overlay.inside > 0
    edges = cv2.morphologyEx(overlay.part[0], cv2.MORPH_GRADIENT, np.ones((9, 9), np.uint8))[inside]
    return worst > _FAINT_PRINT + _TIMES_OTHER_PRINT * _quantile(errors[inside][edges >= edges.max() / 4], 0.99)


def _is_drawn(grey: Array) -> bool:
    """Most of a page or a screenshot is its background, also when scanned. A photo has no such level."""
    return bool(np.convolve(np.bincount(grey[::4, ::4].ravel()), np.ones(9)).max() > 0.4 * grey[::4, ::4].size)


def _agree_in_alpha(whole: View, part: View, alignment: Alignment) -> bool:
    """An image that was flattened has none, and is a copy all the same."""
    return whole.alpha is None or part.alpha is None or _agree(overlaid([whole.alpha], [part.alpha], alignment))


def _agree_in_every_frame(pair: Pair, area: int, alignment: Alignment) -> bool:
    with (
        closing(every_frame(pair.whole.source.path, area)) as wholes,
        closing(every_frame(pair.part.source.path, area)) as parts,
    ):
        return all(one and other and _frames_agree(one, other, alignment) for one, other in zip_longest(wholes, parts))


def _frames_agree(whole: View, part: View, alignment: Alignment) -> bool:
    one, other = whole.picture.pixels, part.picture.pixels
    if not _agree_in_alpha(whole, part, alignment):
        return False
    if np.array_equal(one, oriented(other, alignment.orientation)):
        return True
    return one.size // 3 >= _LEAST_AREA and _agree(overlaid(Decoded(whole).planes, Decoded(part).planes, alignment))


def _agree(overlay: Overlay) -> bool:
    """For images that are grey, or YCrCb."""
    for first, second, slack in zip(overlay.whole, overlay.part, _SLACK, strict=False):
        errors, small = cv2.absdiff(first, second), _LEAST_LIMIT * slack  # small, whatever the contrast
        if _worst(errors, overlay) <= small or _worst(errors := cv2.blur(errors, (7, 7)), overlay) <= small:
            continue
        inside = overlay.inside > 0
        edges = cv2.morphologyEx(second, cv2.MORPH_GRADIENT, np.ones((9, 9), np.uint8))[inside]
        shares = errors[inside] / (slack + _EDGE_SLACK * edges)
        if (worst := shares.max()) > _GREATEST_LIMIT:
            return False
        if worst > _LEAST_LIMIT:
            typical = max(_quantile(some, 0.9) for some in (shares[::7], shares[edges >= edges.max() / 4]))
            if worst > _LEAST_LIMIT + _TIMES_TYPICAL * typical:
                return False
    return True


def _worst(errors: Array, overlay: Overlay) -> float:
    return cv2.norm(errors, cv2.NORM_INF, overlay.inside)


def _quantile(values: Array, level: float) -> float:
    rank = int(level * (len(values) - 1))
    return float(np.partition(values, rank)[rank])


def _share_detail(overlay: Overlay) -> bool:
    """Two skies agree within the slack, so their fine detail must be the same too."""
    # The planes are blurred, so every other pixel tells as much as all of them.
    *greys, inside = (plane[::2, ::2].copy() for plane in (overlay.whole[0], overlay.part[0], overlay.inside))
    one, other = (grey - cv2.GaussianBlur(grey, (0, 0), 2) for grey in greys)
    spreads = [math.sqrt(cv2.mean(detail * detail, inside)[0]) for detail in (one, other)]
    return min(spreads) >= _LEAST_DETAIL and cv2.mean(one * other, inside)[0] >= LEAST_CORRELATION * math.prod(spreads)
