"""Pairs of images that may be copies, from their sketches alone."""

import itertools
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

import numpy as np

from cirec_cli.images.sketch import KEY_BYTES, KEY_REACH, THUMBNAIL_SIDE, TURNS, turned
from cirec_cli.plugin.regions import Array
from cirec_cli.progress import track
from cirec_cli.threads import in_parallel

_NEIGHBOURS = 8
_CROWDED, _FURTHER_RANKS = KEY_REACH / 3, np.array([12, 18, 27, 40, 60, 90, 135, 200])
_LEAST_CORRELATION = 0.88
_EXACT_SEARCH = 10_000
_PROBES = 8
_BATCH = 20_000
_PAIRS_AT_A_TIME = 500
# Where a crop may lie along one side, as (start, length) in shares of the side.
_SPANS = [(0.0, 1.0), (0.0, 0.9), (0.05, 0.9), (0.1, 0.9), (0.0, 0.8), (0.1, 0.8), (0.2, 0.8)]


class Candidate(NamedTuple):
    """Image `part`, when turned, looks like the window (left, top, width, height) of image `whole`."""

    whole: int
    part: int
    turn: int
    window: tuple[float, float, float, float]


def candidates(sketches: Array) -> list[Candidate]:
    """`sketches` has a row of bytes for each image, and candidates name images by row."""
    pairs = near_pairs(sketches[:, :KEY_BYTES])
    thumbnails = sketches[:, KEY_BYTES:]
    batches = [pairs[start : start + _PAIRS_AT_A_TIME] for start in range(0, len(pairs), _PAIRS_AT_A_TIME)]
    found = in_parallel(lambda batch: list(_aligned(thumbnails, batch)), batches)
    return [candidate for some in track(found, "Comparing thumbnails", len(batches)) for candidate in some]


def near_pairs(keys: Array) -> Array:
    """Each key with those of its nearest that are within reach. Beyond 10,000 keys the search is approximate."""
    import faiss

    count = len(keys)
    if count < 2:
        return np.empty((0, 2), np.intp)
    index: faiss.Index = faiss.IndexFlatL2(KEY_BYTES)
    if count > _EXACT_SEARCH:
        lists = int(2 * count**0.5)
        index = inverted = faiss.IndexIVFFlat(index, KEY_BYTES, lists)
        inverted.nprobe, inverted.cp.niter = _PROBES, 8
        inverted.train(keys[:: max(1, count // (50 * lists))].astype(np.float32))
    starts = range(0, count, _BATCH)
    for start in starts:
        index.add(keys[start : start + _BATCH].astype(np.float32))
    found = []

    def search(rows: Array, ranks: Array) -> Array:
        """Pair the rows with their neighbours of these ranks. Returns the squared distance to the last."""
        squares, others = (each[:, ranks] for each in index.search(keys[rows].astype(np.float32), int(ranks[-1]) + 1))
        near = (squares < KEY_REACH**2) & (others != rows[:, None]) & (others >= 0)
        found.append((np.minimum(rows[:, None], others) * count + np.maximum(rows[:, None], others))[near])
        last: Array = squares[:, -1]
        return last

    for start in track(starts, "Finding similar images", len(starts)):
        rows = np.arange(start, min(start + _BATCH, count))
        farthest = search(rows, np.arange(_NEIGHBOURS + 1))
        # Many close copies are all each other's nearest, and would never meet the other versions of their photo.
        if len(crowded := rows[farthest < _CROWDED**2]):
            search(crowded, _FURTHER_RANKS)
    return np.stack(np.divmod(np.unique(np.concatenate(found)), count), axis=1)


def _aligned(thumbnails: Array, pairs: Array) -> Iterator[Candidate]:
    """The pairs whose thumbnails match under some turn and crop, each with the best such."""
    both_ways = np.concatenate([pairs, pairs[:, ::-1]])
    wholes, parts = (thumbnails[rows].astype(np.float32) for rows in both_ways.T)
    windows, turns = _window_matrix(), _turn_matrix()
    size = turns.shape[1] // TURNS
    cropped, laid = (wholes @ windows).reshape(len(wholes), -1, size), (parts @ turns).reshape(len(parts), TURNS, size)
    norms = [np.sqrt(np.einsum("pij,pij->pi", side, side)) + 1e-3 for side in (cropped, laid)]
    scores = cropped @ laid.transpose(0, 2, 1) / (norms[0][:, :, None] * norms[1][:, None, :])
    scores = np.hstack(list(scores.reshape(2, len(pairs), -1)))
    for pair in np.flatnonzero(scores.max(axis=1) >= _LEAST_CORRELATION):
        way, down, across, turn = map(
            int, np.unravel_index(scores[pair].argmax(), (2, len(_SPANS), len(_SPANS), TURNS))
        )
        (top, height), (left, width) = _SPANS[down], _SPANS[across]
        yield Candidate(int(pairs[pair, way]), int(pairs[pair, 1 - way]), turn, (left, top, width, height))


def _frequencies(start: float, length: float) -> Array:
    """The lowest cosine frequencies of a span of one side, as weights on the thumbnail's pixels."""
    places = (np.arange(120) + 0.5) / 120
    pixels = ((start + length * places) * THUMBNAIL_SIDE - 0.5).clip(0, THUMBNAIL_SIDE - 1)
    interpolation = np.maximum(0, 1 - abs(pixels[:, None] - np.arange(THUMBNAIL_SIDE)))
    weights: Array = np.cos(np.pi * np.arange(6)[:, None] * places) @ interpolation / 120
    return weights


def _view(down: tuple[float, float], across: tuple[float, float]) -> Array:
    """From a thumbnail to a window's frequencies. The lowest are turned down, since most photos have them alike."""
    emphasis = np.hypot(*np.indices((6, 6))).ravel() ** 0.75
    view: Array = (np.kron(_frequencies(*down), _frequencies(*across)) * emphasis[:, None]).T[:, 1:]
    return view.astype(np.float32)


@cache
def _window_matrix() -> Array:
    return np.hstack([_view(down, across) for down, across in itertools.product(_SPANS, repeat=2)])


@cache
def _turn_matrix() -> Array:
    pixels = np.arange(THUMBNAIL_SIDE**2).reshape(THUMBNAIL_SIDE, THUMBNAIL_SIDE)
    return np.hstack([_view(_SPANS[0], _SPANS[0])[np.argsort(turned(pixels, turn).ravel())] for turn in range(TURNS)])
