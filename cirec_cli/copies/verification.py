"""The check on the pixels: lay one image on the other, and require that they agree everywhere."""

import math
from collections.abc import Iterator, Sequence
from contextlib import closing
from functools import lru_cache
from itertools import zip_longest
from typing import NamedTuple

import cv2
import numpy as np

from cirec_cli.copies.alignment import LEAST_CORRELATION, Alignment, alignments, overlaid, polished
from cirec_cli.copies.candidates import Candidate, best_guess
from cirec_cli.errors import ImageError
from cirec_cli.images import colour
from cirec_cli.images.loader import WORKING_AREA, View, every_frame
from cirec_cli.images.sketch import ORIENTATIONS, oriented, sketch
from cirec_cli.images.sources import Source
from cirec_cli.plugin.regions import Array
from cirec_cli.workers.jobs import Job, attempted

_USUAL_AREA = 4 * WORKING_AREA
FINEST_AREA = 2560 * 1600
"""Pages, screenshots, and any two images of nearly one size are also compared at up to this many pixels."""
DIFFERENT = math.inf
"""The result for two images that only a closer look tells apart, so that a third may match both."""
_LEAST_DETAIL = 0.4
_LEAST_AREA = 48 * 48 + 1  # different photos of one subject look alike below this, so only the same pixels count
_NEARLY_ONE_SIZE = 1.1  # as a ratio of areas
# Resampling and compression err most where contrast is strong, so a difference is measured against a slack.
_SLACK, _EDGE_SLACK = np.array([5, 12, 12], np.float32), 0.2
# A copy's errors lie all over it. A changed word or a moved hand stands out among the errors elsewhere.
_LEAST_LIMIT, _TIMES_TYPICAL, _GREATEST_LIMIT = 0.75, 3, 1.3


class Pair(NamedTuple):
    """`areas` has the number of pixels in each image."""

    whole: Source
    part: Source
    areas: tuple[int, int]
    candidate: Candidate


class Confirming(Job[Pair, float | None]):
    """For each pair, the root mean square difference of its aligned pixels from 0 to 1; None if they are no copies."""

    def run(self, items: Sequence[Pair]) -> list[float | ImageError | None]:
        return attempted(_compare, items)

    def path(self, item: Pair) -> str:
        return item.whole.path


def is_copy(first: Source, second: Source) -> bool:
    """Whether `duplicates` would call two files copies. It decodes them, so it belongs in a worker."""
    if first.digest and first.digest == second.digest:
        return True
    sources, pictures = (first, second), [_view(source, WORKING_AREA).picture for source in (first, second)]
    guess = best_guess(*(sketch(picture.pixels) for picture in pictures))
    whole, part = (pictures[each].width * pictures[each].height for each in guess[:2])
    return _compare(Pair(sources[guess.whole], sources[guess.part], (whole, part), guess)) not in (None, DIFFERENT)


def _compare(pair: Pair) -> float | None:
    area = min(*pair.areas, _USUAL_AREA)
    views = _view(pair.whole, area), _view(pair.part, area)
    for whole, part in _readings(*views):
        if found := _same_pixels(whole, part, pair) if area < _LEAST_AREA else _same_picture(whole, part, pair):
            distance, alignment = found
            return distance if _agree_closely(pair, *views, alignment) else DIFFERENT
    return None


@lru_cache(maxsize=16)
def _view(source: Source, area: int) -> View:
    return source.view(area)


def _readings(whole: View, part: View) -> Iterator[tuple[Array, Array]]:
    """Both images as they display; and then, if only one has a colour profile, as if the other had not lost it."""
    yield whole.picture.pixels, part.picture.pixels
    if whole.profile and not part.profile:
        yield whole.picture.pixels, colour.to_srgb(part.picture.pixels, "RGB", whole.profile)
    elif part.profile and not whole.profile:
        yield colour.to_srgb(whole.picture.pixels, "RGB", part.profile), part.picture.pixels


def _same_pixels(whole: Array, part: Array, pair: Pair) -> tuple[float, Alignment] | None:
    if pair.areas[0] == pair.areas[1] and np.ptp(whole, axis=(0, 1)).any():
        for orientation in range(ORIENTATIONS):
            if np.array_equal(whole, oriented(part, orientation)):
                return 0, Alignment(orientation, np.eye(3))
    return None


def _same_picture(whole: Array, part: Array, pair: Pair) -> tuple[float, Alignment] | None:
    whole, part = (cv2.cvtColor(pixels, cv2.COLOR_RGB2YCrCb) for pixels in (whole, part))
    for alignment in alignments(cv2.extractChannel(whole, 0), cv2.extractChannel(part, 0), pair.candidate):
        first, second, inside = overlaid(whole, part, alignment)
        if inside.any() and _agree(first, second, inside) and _share_detail(first, second, inside):
            return float(np.sqrt(np.mean(np.square(first - second)[inside])) / 255), alignment
    return None


def _agree_closely(pair: Pair, whole: View, part: View, alignment: Alignment) -> bool:
    """Whether two like images also agree in what a glance misses: transparency, later frames, small print."""
    if whole.has_more != part.has_more or not _agree_in_alpha(whole, part, alignment):
        return False
    smaller, larger = sorted(pair.areas)
    grey = _grey(whole), _grey(part)
    needs_detail = smaller > _USUAL_AREA and (larger < _NEARLY_ONE_SIZE * smaller or _is_drawn(grey[0]))
    if not (needs_detail or whole.has_more):
        return True
    if smaller != larger:  # a page that lost a row lies half a pixel off, which would hide a changed digit
        alignment = polished(*grey, alignment)[1]
    area = min(smaller, FINEST_AREA)
    if whole.has_more:
        return _agree_in_every_frame(pair, area, alignment)
    return _agree(*overlaid(_grey(pair.whole.view(area)), _grey(pair.part.view(area)), alignment))


def _grey(view: View) -> Array:
    return cv2.cvtColor(view.picture.pixels, cv2.COLOR_RGB2GRAY)


def _is_drawn(grey: Array) -> bool:
    """Most of a page or a screenshot is its background, also when scanned. A photo has no such level."""
    return bool(np.convolve(np.bincount(grey[::4, ::4].ravel()), np.ones(9)).max() > 0.4 * grey[::4, ::4].size)


def _agree_in_alpha(whole: View, part: View, alignment: Alignment) -> bool:
    """An image that was flattened has none, and is a copy all the same."""
    return whole.alpha is None or part.alpha is None or _agree(*overlaid(whole.alpha, part.alpha, alignment))


def _agree_in_every_frame(pair: Pair, area: int, alignment: Alignment) -> bool:
    with closing(every_frame(pair.whole.path, area)) as wholes, closing(every_frame(pair.part.path, area)) as parts:
        return all(one and other and _frames_agree(one, other, alignment) for one, other in zip_longest(wholes, parts))


def _frames_agree(whole: View, part: View, alignment: Alignment) -> bool:
    one, other = whole.picture.pixels, part.picture.pixels
    if not _agree_in_alpha(whole, part, alignment):
        return False
    if np.array_equal(one, oriented(other, alignment.orientation)):
        return True
    colours = (cv2.cvtColor(pixels, cv2.COLOR_RGB2YCrCb) for pixels in (one, other))
    return one.size // 3 >= _LEAST_AREA and _agree(*overlaid(next(colours), next(colours), alignment))


def _agree(first: Array, second: Array, inside: Array) -> bool:
    """For images that are grey, or YCrCb."""
    errors = np.atleast_3d(cv2.blur(cv2.absdiff(first, second), (7, 7)))
    contrast = np.atleast_3d(cv2.morphologyEx(second, cv2.MORPH_GRADIENT, np.ones((9, 9), np.uint8)))
    for channel, slack in zip(range(errors.shape[2]), _SLACK, strict=False):
        edges = contrast[..., channel][inside]
        shares = errors[..., channel][inside] / (slack + _EDGE_SLACK * edges)
        if shares.max(initial=0) > _LEAST_LIMIT:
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
