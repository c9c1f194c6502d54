"""Pairs of images that may be copies, from their sketches alone."""

import itertools
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

import numpy as np

from cirec_cli.copies.neighbours import pairs_within
from cirec_cli.images.sketch import KEY_BYTES, KEY_REACH, ORIENTATIONS, THUMBNAIL_SIDE, oriented
from cirec_cli.plugin.regions import Array
from cirec_cli.progress import track
from cirec_cli.threads import in_parallel
from cirec_cli.workers.process import call_in_process

_LEAST_CORRELATION = 0.88
_PAIRS_AT_A_TIME = 500
# Where a crop may lie along one side, as (start, length) in shares of the side.
_SPANS = [(0.0, 1.0), (0.0, 0.9), (0.05, 0.9), (0.1, 0.9), (0.0, 0.8), (0.1, 0.8), (0.2, 0.8)]


class Candidate(NamedTuple):
    """Image `part`, in this orientation, looks like the window (left, top, width, height) of image `whole`."""

    whole: int
    part: int
    orientation: int
    window: tuple[float, float, float, float]


def candidates(sketches: Array) -> list[Candidate]:
    """`sketches` has a row of bytes for each image, and candidates name images by row."""
    pairs = near_pairs(sketches[:, :KEY_BYTES])
    thumbnails = sketches[:, KEY_BYTES:]
    batches = [pairs[start : start + _PAIRS_AT_A_TIME] for start in range(0, len(pairs), _PAIRS_AT_A_TIME)]
    found = in_parallel(lambda batch: list(_aligned(thumbnails, batch)), batches)
    return [candidate for some in track(found, "Comparing thumbnails", len(batches)) for candidate in some]


def best_guess(first: bytes, second: bytes) -> Candidate:
    """How one of two images would lie on the other, from their sketches. The first is image 0."""
    thumbnails = np.array([np.frombuffer(each, np.uint8, offset=KEY_BYTES) for each in (first, second)])
    return next(_aligned(thumbnails, np.array([[0, 1]]), least=-np.inf))


def near_pairs(keys: Array) -> Array:
    """The pairs of rows whose keys are near enough for a copy."""
    return call_in_process(pairs_within, keys, KEY_REACH) if len(keys) > 1 else np.empty((0, 2), np.intp)


def _aligned(thumbnails: Array, pairs: Array, least: float = _LEAST_CORRELATION) -> Iterator[Candidate]:
    """The pairs whose thumbnails match under some orientation and crop, each with the best such."""
    both_ways = np.concatenate([pairs, pairs[:, ::-1]])
    wholes, parts = (thumbnails[rows].astype(np.float32) for rows in both_ways.T)
    windows, orientations = _window_matrix(), _orientation_matrix()
    size = orientations.shape[1] // ORIENTATIONS
    cropped = (wholes @ windows).reshape(len(wholes), -1, size)
    laid = (parts @ orientations).reshape(len(parts), ORIENTATIONS, size)
    norms = [np.sqrt(np.einsum("pij,pij->pi", side, side)) + 1e-3 for side in (cropped, laid)]
    scores = cropped @ laid.transpose(0, 2, 1) / (norms[0][:, :, None] * norms[1][:, None, :])
    scores = np.hstack(list(scores.reshape(2, len(pairs), -1)))
    for pair in np.flatnonzero(scores.max(axis=1) >= least):
        way, down, across, orientation = map(
            int, np.unravel_index(scores[pair].argmax(), (2, len(_SPANS), len(_SPANS), ORIENTATIONS))
        )
        (top, height), (left, width) = _SPANS[down], _SPANS[across]
        yield Candidate(int(pairs[pair, way]), int(pairs[pair, 1 - way]), orientation, (left, top, width, height))


def _frequencies(start: float, length: float) -> Array:
    """The lowest cosine frequencies of a span of one side, as weights on the thumbnail's pixels."""
    places = (np.arange(120) + 0.5) / 120
    pixels = ((start + length * places) * THUMBNAIL_SIDE - 0.5).clip(0, THUMBNAIL_SIDE - 1)
    interpolation = np.maximum(0, 1 - abs(pixels[:, None] - np.arange(THUMBNAIL_SIDE)))
    weights: Array = np.cos(np.pi * np.arange(6)[:, None] * places) @ interpolation / 120
    return weights


def _view(down: tuple[float, float], across: tuple[float, float]) -> Array:
    """From a thumbnail to a window's frequencies. The lowest are damped, since most photos have them alike."""
    emphasis = np.hypot(*np.indices((6, 6))).ravel() ** 0.75
    view: Array = (np.kron(_frequencies(*down), _frequencies(*across)) * emphasis[:, None]).T[:, 1:]
    return view.astype(np.float32)


@cache
def _window_matrix() -> Array:
    return np.hstack([_view(down, across) for down, across in itertools.product(_SPANS, repeat=2)])


@cache
def _orientation_matrix() -> Array:
    pixels = np.arange(THUMBNAIL_SIDE**2).reshape(THUMBNAIL_SIDE, THUMBNAIL_SIDE)
    return np.hstack(
        [
            _view(_SPANS[0], _SPANS[0])[np.argsort(oriented(pixels, orientation).ravel())]
            for orientation in range(ORIENTATIONS)
        ]
    )
