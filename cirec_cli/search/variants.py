"""Other ways to look at a query, in case it is an indexed picture that has been framed or turned."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import takewhile

import numpy as np

from cirec_cli.images.loader import load
from cirec_cli.plugin.regions import Array, Pixels, frozen
from cirec_cli.search.geometry import ROUNDING, Points
from cirec_cli.signatures.distances import nearest

_NOISE, _OUTLIERS = 12, 0.02  # JPEG leaves a plain line within so many levels of its colour, but for this share of it
_RIPPLE, _EDGE = 12, 48  # lines, and levels
_THINNEST_BORDER = 0.02  # as a share of the image's area
_SMALLEST_SIDE = 16
_VARIANT_RATIO = 0.5  # a variant replaces the query if its nearest row is that much nearer
# A row is a query's source if it is that much nearer than the tenth. It takes more to say so of the query as it came,
# since two strangers in the same wide frame are near each other too.
_SOURCE_RATIO, _FIRST_SOURCE_RATIO = 0.25, 0.08


def variants(image: Pixels) -> Iterator[Pixels]:
    """The image itself, then without its border if it has one, and then a quarter turn each way."""
    yield image
    inner = [load(picture).pixels for picture in trimmed(image)]  # at the scale of an indexed image
    yield from inner
    for picture in [image, *inner[:1]]:
        yield frozen(np.rot90(picture, 1))
        yield frozen(np.rot90(picture, -1))


def choose(geometry: Points, signatures: Iterable[Array], without: Sequence[int] | Array = ()) -> int:
    """Which of the variants' signatures to search by: the first, unless another fits the gallery much better.

    They are taken one at a time, and no more once one has found its source.
    """
    chosen, found, to_beat = 0, -1, np.inf
    for number, signature in enumerate(signatures):
        scores = geometry.scan(signature[None])[0]
        scores[np.asarray(without, np.intp)] = np.inf
        rows = nearest(scores, 10, geometry.gallery)
        if not len(rows):
            break
        least, ratio = scores[rows[0]], _SOURCE_RATIO if number else _FIRST_SOURCE_RATIO
        has_source = least <= max(ROUNDING, ratio * scores[rows[-1]])
        if least < to_beat or (has_source and rows[0] != found):
            chosen, found, to_beat = number, rows[0], least * (1 if number else _VARIANT_RATIO)
            if has_source:
                break
    return chosen


def trimmed(image: Pixels) -> list[Pixels]:
    """What may lie inside a plain border or bars: none, one or two pictures.

    A border cannot be told from a background of its own colour, such as a night sky between black bars. So the first
    picture has lost equally much on opposite sides, and the second all that is plain.
    """
    height, width = image.shape[:2]
    columns = image.swapaxes(0, 1)
    top, bottom, left, right = map(_plain_lines, (image, image[::-1], columns, columns[::-1]))
    down, across = min(top, bottom), min(left, right)
    found, area = [], height * width
    for inner in (
        image[down : height - down, across : width - across],
        image[top : height - bottom, left : width - right],
    ):
        if min(inner.shape[:2]) >= _SMALLEST_SIDE and inner[..., 0].size < (1 - _THINNEST_BORDER) * area:
            found.append(inner)
            area = inner[..., 0].size
    return found


def _plain_lines(lines: Array) -> int:
    """How many lines, from the first, have the first one's colour; and one more, where border and picture blend."""
    colour = np.median(lines[0], axis=0).astype(np.int16)
    is_plain = (np.count_nonzero(abs(line - colour) > _NOISE) <= _OUTLIERS * line.size for line in lines)
    count = sum(takewhile(bool, is_plain))
    if not 0 < count < len(lines):
        return int(count)
    # JPEG ripples beside a sharp edge, so the border may go on to one that lies a few lines further in.
    is_picture = np.median(abs(lines[count : count + _RIPPLE] - colour).max(axis=2), axis=1) > _EDGE
    return int(count + is_picture.argmax()) + 1
