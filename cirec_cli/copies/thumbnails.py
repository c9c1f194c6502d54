"""How one thumbnail lies on another, for many pairs at once. A window is (left, top, width, height), in shares."""

from functools import cache

import numpy as np

from cirec_cli.images.sketch import ORIENTATIONS, THUMBNAIL_SIDE, oriented
from cirec_cli.vectors import Array, unit

# Where a crop may lie along one side, as (start, length) in shares of the side.
_SPANS = [(0.0, 1.0), (0.0, 0.9), (0.05, 0.9), (0.1, 0.9), (0.0, 0.8), (0.1, 0.8), (0.2, 0.8)]
WINDOWS = np.array([(left, top, width, height) for top, height in _SPANS for left, width in _SPANS], np.float32)
"""The windows that `correlations` tries. The first is the whole frame."""

_CENTRES = np.arange(THUMBNAIL_SIDE, dtype=np.float32) + 0.5
_BLUR = 0.8  # in pixels. Finer detail depends on where the pixels' edges happened to fall
_PIXEL_VARIANCE = 1 / 12  # each pixel is the mean of a square, which is a blur already
_STEPS, _LONGEST_STEP, _DAMPING = 5, 0.08, 100


def correlations(wholes: Array, parts: Array) -> Array:
    """Of each part, in each orientation, with each of `WINDOWS` of its whole.

    The shapes are (wholes, pixels) and (wholes, parts, pixels). It returns (wholes, parts, orientations, windows).
    """
    frame, windows, orientations = _matrices()
    cropped = unit((wholes.astype(np.float32) @ windows).reshape(len(wholes), len(WINDOWS), -1))
    laid = unit(parts.reshape(-1, len(frame)).astype(np.float32) @ frame) @ orientations
    scores: Array = laid.reshape(len(wholes), -1, frame.shape[1]) @ cropped.mT.copy()
    return scores.reshape(len(wholes), -1, ORIENTATIONS, len(WINDOWS))


def fitted(wholes: Array, parts: Array, orientations: Array, windows: Array) -> Array:
    """For each pair, the window near the given one that the part shows, by Lucas and Kanade's method (1981).

    It may reach beyond the whole. Brightness and contrast are fitted too, since a colour profile changes them.
    """
    square = len(wholes), THUMBNAIL_SIDE, THUMBNAIL_SIDE
    wholes = wholes.reshape(square).astype(np.float32)
    blur, places = _sampling(_CENTRES, np.float32(_BLUR**2))[0], _CENTRES / THUMBNAIL_SIDE
    targets = blur @ np.take_along_axis(parts, layings(THUMBNAIL_SIDE)[orientations], axis=1).reshape(square) @ blur.T
    for _ in range(_STEPS):
        starts, lengths = windows[:, :2, None], windows[:, 2:, None]
        positions = (starts + lengths * places) * THUMBNAIL_SIDE
        variances = (_BLUR**2 + _PIXEL_VARIANCE) * lengths.clip(0.6, 1.4) ** 2 - _PIXEL_VARIANCE
        (across, down), (d_across, d_down) = (
            each.swapaxes(0, 1) for each in _sampling(positions, variances[..., None])
        )
        rows = down @ wholes
        seen, dx, dy = rows @ across.mT, rows @ d_across.mT, d_down @ wholes @ across.mT
        trust = _inland(positions) * _inland(_CENTRES)
        terms = np.stack([dx, dy, dx * places, dy * places[:, None], seen, np.full_like(seen, 255), targets - seen], 1)
        terms = (terms * trust[:, None, 1, :, None] * trust[:, None, 0, None, :]).reshape(*terms.shape[:2], -1)
        products = terms @ terms.mT
        steps = np.linalg.solve(products[:, :-1, :-1] + _DAMPING * np.eye(6), products[:, :-1, -1:])
        windows = windows + steps[:, :4, 0].clip(-_LONGEST_STEP, _LONGEST_STEP).astype(np.float32)
    return windows


def _sampling(positions: Array, variances: Array | np.float32) -> tuple[Array, Array]:
    """Weights on a row of pixels that give its blurred value at each position, and their derivatives by its share."""
    offsets = _CENTRES - positions.clip(0, THUMBNAIL_SIDE)[..., None]
    weights = np.exp(-np.minimum(offsets**2 / (2 * variances), 20))  # arithmetic on tinier numbers is very slow
    weights /= weights.sum(axis=-1, keepdims=True)
    return weights, weights * (offsets - np.vecdot(weights, offsets)[..., None]) * (THUMBNAIL_SIDE / variances)


def _inland(positions: Array) -> Array:
    """From 0 at the border, where a blur lacks what lies beyond, to 1."""
    shares: Array = (np.minimum(positions, THUMBNAIL_SIDE - positions) - 0.4).clip(0, 1)
    return shares


def _frequencies(start: float, length: float) -> Array:
    """The lowest cosine frequencies of a span of one side, as weights on the thumbnail's pixels."""
    places = (np.arange(120) + 0.5) / 120
    pixels = ((start + length * places) * THUMBNAIL_SIDE - 0.5).clip(0, THUMBNAIL_SIDE - 1)
    interpolation = np.maximum(0, 1 - abs(pixels[:, None] - np.arange(THUMBNAIL_SIDE)))
    weights: Array = np.cos(np.pi * np.arange(6)[:, None] * places) @ interpolation / 120
    return weights


def _view(left: float, top: float, width: float, height: float) -> Array:
    """From a thumbnail to a window's frequencies. The lowest are damped, since most photos have them alike."""
    emphasis = np.hypot(*np.indices((6, 6))).ravel() ** 0.75
    view: Array = (np.kron(_frequencies(top, height), _frequencies(left, width)) * emphasis[:, None]).T[:, 1:]
    return view.astype(np.float32)


@cache
def layings(side: int) -> Array:
    """For each orientation, the order in which it takes the pixels of a square."""
    pixels = np.arange(side**2).reshape(side, side)
    return np.array([oriented(pixels, orientation).ravel() for orientation in range(ORIENTATIONS)])


@cache
def _matrices() -> tuple[Array, Array, Array]:
    """From pixels to the frequencies of the frame and of every window, and from the frame's to every orientation's."""
    views = [_view(*window) for window in WINDOWS]
    turned = np.hstack([views[0][np.argsort(laying)] for laying in layings(THUMBNAIL_SIDE)])
    return views[0], np.hstack(views), np.rint(np.linalg.pinv(views[0]) @ turned)  # it only swaps and negates them
