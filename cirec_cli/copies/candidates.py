"""Pairs of images that may be copies, from their sketches alone."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from cirec_cli.copies import thumbnails
from cirec_cli.copies.neighbours import pairs_within
from cirec_cli.images.sketch import KEY_BYTES, KEY_REACH
from cirec_cli.progress import track
from cirec_cli.threads import in_parallel
from cirec_cli.vectors import Array
from cirec_cli.workers.process import call_in_process

_LEAST_CORRELATION = 0.88
_LEAST_INSIDE = 0.93  # less than the pixels will require, since thumbnails place an edge only roughly
_SAME_FRAME = 0.98  # a correlation that needs no crop to explain it
_PAIRS_AT_A_TIME, _FITS_AT_A_TIME = 1000, 250


class Candidate(NamedTuple):
    """Image `part`, in this orientation, looks like the window (left, top, width, height) of image `whole`."""

    whole: int
    part: int
    orientation: int
    window: tuple[float, ...]


def candidates(sketches: Array) -> list[Candidate]:
    """`sketches` has a row of bytes for each image, and candidates name images by row."""
    pixels = sketches[:, KEY_BYTES:]
    pairs = _alike(pixels, near_pairs(sketches[:, :KEY_BYTES]))
    batches = [pairs[start : start + _FITS_AT_A_TIME] for start in range(0, len(pairs), _FITS_AT_A_TIME)]
    found = track(in_parallel(lambda batch: _guesses(pixels, batch), batches), "Aligning thumbnails", len(batches))
    return [guess for some in found for guess, is_likely in some if is_likely]


def best_guess(first: bytes, second: bytes) -> Candidate:
    """How one of two images would lie on the other, from their sketches. The first is image 0."""
    pixels = np.array([np.frombuffer(each, np.uint8, offset=KEY_BYTES) for each in (first, second)])
    return _guesses(pixels, np.array([[0, 1]]))[0][0]


def near_pairs(keys: Array) -> Array:
    """The pairs of rows whose keys are near enough for a copy."""
    return call_in_process(pairs_within, keys, KEY_REACH) if len(keys) > 1 else np.empty((0, 2), np.intp)


def _alike(pixels: Array, pairs: Array) -> Array:
    """The pairs whose thumbnails match under some orientation and crop, whichever is the whole."""
    wholes, parts = pairs.ravel(), pairs[:, ::-1].ravel()

    def matching(rows: Array) -> Array:
        scores = thumbnails.correlations(pixels[wholes[rows[:, 0]]], pixels[parts[rows]])
        matched: Array = rows[scores.max(axis=(2, 3)) >= _LEAST_CORRELATION]
        return matched

    batches, is_alike = list(_by_value(wholes)), np.zeros(len(pairs), bool)
    for rows in track(in_parallel(matching, batches), "Comparing thumbnails", len(batches)):
        is_alike[rows // 2] = True
    return pairs[is_alike]


def _by_value(values: Array) -> Iterator[Array]:
    """Matrices with a row of positions for each value, so that the windows of each whole are worked out only once."""
    order, counts = np.argsort(values), np.bincount(values)
    starts = np.cumsum(counts) - counts
    for count in sorted(set(counts.tolist()) - {0}):
        rows = order[starts[counts == count, None] + np.arange(count)]
        yield from np.array_split(rows, min(len(rows), 1 + rows.size // _PAIRS_AT_A_TIME))


def _guesses(pixels: Array, pairs: Array) -> list[tuple[Candidate, bool]]:
    """For each pair, how its thumbnails match best, and whether that is as an image and its copy would."""
    scores = thumbnails.correlations(pixels[pairs.ravel()], pixels[pairs[:, ::-1].reshape(-1, 1)])
    scores = scores.reshape(len(pairs), 2, *scores.shape[2:])
    ways, orientations, nearest = np.unravel_index(scores.reshape(len(pairs), -1).argmax(axis=1), scores.shape[1:])
    wholes, parts = np.where(ways, pairs.T[::-1], pairs.T)
    windows = thumbnails.fitted(pixels[wholes], pixels[parts], orientations, thumbnails.WINDOWS[nearest])
    starts, lengths = windows[:, :2], windows[:, 2:]
    shared = (np.minimum(1, starts + lengths) - np.maximum(0, starts)).clip(0).prod(axis=1)
    is_nested = shared > _LEAST_INSIDE * np.minimum(1, abs(lengths.prod(axis=1)))
    # The fit may go astray on a plain or symmetrical scene.
    is_likely = is_nested | (scores[..., 0].max(axis=(1, 2)) >= _SAME_FRAME)
    # Rounding hides the last bits, which depend on the pair's place in its batch.
    windows = np.where(is_nested[:, None], windows, thumbnails.WINDOWS[nearest]).astype(float).round(3)
    guesses = map(Candidate, wholes.tolist(), parts.tolist(), orientations.tolist(), map(tuple, windows.tolist()))
    return list(zip(guesses, is_likely.tolist(), strict=True))
