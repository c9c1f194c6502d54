"""Salient points, each with a 64-bit code that stays much the same when the image is turned, filtered or compressed.

Corners (Shi and Tomasi, 1994) are found at several scales. The patch around each is expanded in Gauss-Laguerre circular
harmonics (Sorgi, Cimminiello and Neri, 2006), in which turning the patch only shifts phases, and mirroring it only
negates them. The code is the signs of the coefficients, once the first harmonic's phase has been turned to zero.
"""

import math
from collections.abc import Iterable
from functools import cache
from typing import NamedTuple, Self

import cv2
import numpy as np

from cirec_cli.images.loader import WORKING_AREA, resized
from cirec_cli.vectors import Array

VERSION = "1"
"""Stored points of another version are computed again."""
STORED = 320
"""The most points that are kept of an indexed image."""
QUERY_SCALE = 2 ** (2 / 3)
"""A query is needed at this many times the sides of the working scale."""
BITS = 64

# An indexed image has points at three scales, an octave apart. A query has them at every third of an octave, so that
# one of its scales is near one of those whether it is a part of the image or holds it as a part.
_STORED_LEVELS = {0: 2, 3: 4, 6: 5}  # thirds of an octave below the working scale, and the points in each cell
_QUERY_LEVELS = dict.fromkeys(range(-2, 7), 5)
_CELL, _MARGIN = 32, 7
_FAINTEST_CORNER = 2.0
_RADIUS, _STEP, _WIDTH = 14, 2, 3.6  # of a patch, in pixels: its reach, its sampling, and its Gaussian
_HIGHEST_ORDER = 8
_BLUR, _POWER = 0.15, 0.15  # of the model of photos in `_basis`


class Points(NamedTuple):
    """`places` are (x, y) as shares of the width and height. `angles` are in turns. `levels` give the scale."""

    codes: Array
    places: Array
    angles: Array
    levels: Array

    def packed(self) -> Array:
        """As the index keeps them: `STORED` codes, and then as many words of geometry, of which unused ones are 0."""
        x, y = np.rint(self.places * 1023).astype(np.uint32).T
        angles = np.rint(self.angles * 256).astype(np.int64) % 256
        codes, geometry = np.zeros(STORED, "<u8"), np.zeros(STORED, "<u4")
        codes[: len(x)], geometry[: len(x)] = self.codes, x << 22 | y << 12 | angles << 4 | self.levels + 1
        return np.concatenate([codes.view(np.int8), geometry.view(np.int8)])

    @classmethod
    def of(cls, packed: Array) -> Self:
        codes, geometry = codes_and_geometry(packed)
        return cls.unpacked(codes[geometry > 0], geometry[geometry > 0])

    @classmethod
    def unpacked(cls, codes: Array, geometry: Array) -> Self:
        places = np.stack([geometry >> 22, geometry >> 12 & 1023], axis=1) / 1023
        return cls(codes, places, (geometry >> 4 & 255) / 256, (geometry & 15).astype(np.int64) - 1)


def codes_and_geometry(packed: Array) -> tuple[Array, Array]:
    """The two parts of one image's packed points, or of a row for each of many."""
    return packed[..., : 8 * STORED].view("<u8"), packed[..., 8 * STORED :].view("<u4")


def scale_of(levels: Array | int) -> Array:
    """How much larger than at the working scale an image is at these levels."""
    return np.exp2(np.divide(levels, -3))


def stored_points(grey: Array) -> Points:
    """Of an image at the working scale."""
    points, _ = _points(grey, _STORED_LEVELS.items())
    return Points(*(part[-STORED:] for part in points))


class Query(NamedTuple):
    """A query's points, followed by the same points in its mirror image. Those keep their places.

    `coefficients` has the values whose signs are the codes, since a value near zero may have the wrong sign.
    """

    points: Points
    coefficients: Array

    @property
    def is_mirrored(self) -> Array:
        return np.arange(len(self.coefficients)) >= len(self.coefficients) // 2


def query_points(grey: Array) -> Query:
    (_, places, angles, levels), harmonics = _points(grey, _QUERY_LEVELS.items())
    values = np.concatenate([_values(harmonics), _values(harmonics.conj())])
    return Query(Points(_codes(values), *(np.concatenate([part] * 2) for part in (places, angles, levels))), values)


def _points(grey: Array, levels: Iterable[tuple[int, int]]) -> tuple[Points, Array]:
    found, to_working_scale = [], math.sqrt(WORKING_AREA / grey.size)
    for level, in_each_cell in levels:
        size = np.maximum(np.rint(np.array(grey.shape[::-1]) * to_working_scale * scale_of(level)), 1).astype(int)
        smooth = cv2.GaussianBlur(resized(grey, tuple(size)).astype(np.float32), (0, 0), 1.1)
        corners = _corners(smooth, in_each_cell)
        padded = cv2.copyMakeBorder(smooth, _RADIUS, _RADIUS, _RADIUS, _RADIUS, cv2.BORDER_REPLICATE)
        windows = np.lib.stride_tricks.sliding_window_view(padded, (2 * _RADIUS + 1,) * 2)[..., ::_STEP, ::_STEP]
        patches = windows[corners[:, 1], corners[:, 0]].reshape(len(corners), len(_basis()))
        found.append((patches, (corners + 0.5) / size, np.full(len(corners), level)))
    patches, places, numbers = map(np.concatenate, zip(*found, strict=True))
    harmonics = (patches @ _basis()).view(np.complex64)
    phases = np.angle(harmonics[:, :1])
    angles = phases * _orders()[1:, 1].astype(np.float32)
    harmonics = harmonics[:, 1:] * np.stack([np.cos(angles), -np.sin(angles)], axis=2).view(np.complex64)[..., 0]
    return Points(_codes(_values(harmonics)), places, phases[:, 0] / (2 * np.pi), numbers), harmonics


def _corners(smooth: Array, in_each_cell: int) -> Array:
    """(x, y) of the strongest in each cell, so that every part of the image has some."""
    strength = cv2.cornerMinEigenVal(smooth, 5)
    is_peak = (strength == cv2.dilate(strength, np.ones((5, 5), np.uint8))) & (strength > _FAINTEST_CORNER / 16)
    is_peak[:_MARGIN] = is_peak[-_MARGIN:] = is_peak[:, :_MARGIN] = is_peak[:, -_MARGIN:] = False
    y, x = np.divmod(np.flatnonzero(is_peak), smooth.shape[1])
    cells = y // _CELL * smooth.shape[1] + x // _CELL
    order = np.lexsort([-strength[y, x], cells])
    order = order[np.arange(len(order)) - np.searchsorted(cells[order], cells[order]) < in_each_cell]
    return np.stack([x[order], y[order]], axis=1)


@cache
def _orders() -> Array:
    """The radial and the angular order of each harmonic, coarsest first."""
    return np.array([((t - m) // 2, m) for t in range(1, _HIGHEST_ORDER + 1) for m in range(t % 2, t + 1, 2)])


@cache
def _basis() -> Array:
    """A row for each sample of a patch, and the real and imaginary part of each harmonic as columns."""
    down, across = np.mgrid[-_RADIUS : _RADIUS + 1 : _STEP, -_RADIUS : _RADIUS + 1 : _STEP].reshape(2, -1) / _WIDTH
    places, columns = across + 1j * down, []
    squares = abs(places) ** 2
    window = np.exp(-squares / 2)
    for n, m in _orders().tolist():
        laguerre = sum(math.comb(n + m, n - k) * (-squares) ** k / math.factorial(k) for k in range(n + 1))
        column = places**m * laguerre * window
        column -= window * column.sum() / window.sum()  # so that brightness does not count
        columns.append(column)
    # In photos, two pixels differ by about a power of their distance. Coefficients that are uncorrelated under that
    # model give independent bits, and so lists of even length.
    basis, covariance = np.stack(columns, axis=1), -((abs(places[:, None] - places) ** 2 + _BLUR) ** _POWER)
    whitened = basis @ np.linalg.inv(np.linalg.cholesky(basis.conj().T @ covariance @ basis)).conj().T
    return np.ascontiguousarray(whitened, np.complex64).view(np.float32)


def _values(harmonics: Array) -> Array:
    """Each harmonic's real and imaginary part, and then those of the coarsest ones after an eighth of a turn."""
    is_complex = _orders()[1:, 1] > 0
    parts = np.ascontiguousarray(harmonics).view(np.float32)[:, np.stack([is_complex | True, is_complex], 1).ravel()]
    turned = np.ascontiguousarray(harmonics[:, is_complex] * np.complex64(1j**0.5)).view(np.float32)
    return np.hstack([parts, turned[:, : BITS - parts.shape[1]]])


def _codes(values: Array) -> Array:
    """The coarsest harmonics get the highest bits."""
    return np.asarray(np.packbits(values > 0, axis=1).view(">u8")[:, 0], np.uint64)
