"""A tiny record of each image, made when it is indexed, from which copies are found whatever the method.

It has a key, which is the same however the image is turned or mirrored and changes little with a crop, and then a
square grey thumbnail.
"""

import math
from collections.abc import Iterable
from functools import cache

import cv2
import numpy as np

from cirec_cli.plugin.regions import Array, Pixels

KEY_BYTES, THUMBNAIL_SIDE = 64, 12
SKETCH_BYTES = KEY_BYTES + THUMBNAIL_SIDE**2
KEY_REACH = 85
"""The keys of an image and its copy are nearer than this."""
ORIENTATIONS = 8
_SAME_THUMBNAIL = 1.5  # grey levels, as a root mean square
_SIDE = 48
_CHROMA_REACH = 32  # Cr and Cb further than this from grey count as the extreme
_LUMA_BINS, _EDGE_BINS = 6, 10


def sketch(image: Pixels) -> bytes:
    small = cv2.resize(image, (4 * _SIDE, 4 * _SIDE))
    for side in (2 * _SIDE, _SIDE):  # OpenCV halves several times faster than it averages by any other ratio
        small = cv2.resize(small, (side, side), interpolation=cv2.INTER_AREA)
    colours: Array = cv2.cvtColor(small, cv2.COLOR_RGB2YCrCb).reshape(-1, 3)
    luma, red, blue = (table.take(plane, axis=0) for table, plane in zip(_memberships(), colours.T, strict=True))
    weights, grey = _centre_weights(), colours[:, 0].reshape(_SIDE, _SIDE).copy()
    by_colour = (luma * _luma_weights()).T @ (red * blue)
    contrast: Array = cv2.morphologyEx(grey, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    by_contrast = weights @ _contrast_memberships().take(contrast.ravel(), axis=0)
    key: Array = np.rint(255 * np.sqrt(np.append(by_colour, by_contrast))).astype(np.uint8)
    return key.tobytes() + cv2.resize(grey, (THUMBNAIL_SIDE, THUMBNAIL_SIDE), interpolation=cv2.INTER_AREA).tobytes()


def keys_of(sketches: Iterable[bytes]) -> Array:
    """A row for each sketch. That of a removed image, which is empty, gets zeros."""
    joined = b"".join(each[:KEY_BYTES] or bytes(KEY_BYTES) for each in sketches)
    return np.frombuffer(joined, np.uint8).reshape(-1, KEY_BYTES)


def resemble(first: bytes, second: bytes) -> bool:
    """Whether two sketches are of one picture, at most saved again, resized or turned."""
    one, other = (np.frombuffer(each, np.uint8, offset=KEY_BYTES).astype(int) for each in (first, second))
    differences = one - other.take(_oriented_places())
    apart = math.sqrt(np.vecdot(differences, differences).min() / len(one))
    return bool(apart < _SAME_THUMBNAIL) and math.dist(first[:KEY_BYTES], second[:KEY_BYTES]) < KEY_REACH


def oriented(image: Array, orientation: int) -> Array:
    """One of the 8 ways to lay an image down, by quarter turns and mirroring."""
    return np.rot90(image[:, ::-1] if orientation >= 4 else image, orientation % 4)


@cache
def _oriented_places() -> Array:
    """For each orientation, where each pixel of a thumbnail comes from."""
    places = np.arange(THUMBNAIL_SIDE**2).reshape(THUMBNAIL_SIDE, -1)
    return np.array([oriented(places, orientation).ravel() for orientation in range(ORIENTATIONS)])


def _tents(positions: Array, count: int) -> Array:
    """Each position shared between its two nearest bins, so that a small change never makes a jump."""
    shares: Array = np.maximum(0, 1 - abs(positions.clip(0, count - 1)[:, None] - np.arange(count)))
    return shares.astype(np.float32)


@cache
def _memberships() -> tuple[Array, Array, Array]:
    levels = np.arange(256)
    chroma = _tents((levels - 128) / _CHROMA_REACH + 1, 3)
    return (
        _tents(levels / 51, _LUMA_BINS),
        chroma.repeat(3, axis=1),
        np.tile(chroma, 3),
    )  # the last two multiply to 9 pairs


@cache
def _contrast_memberships() -> Array:
    return _tents(np.sqrt(np.arange(256) / 160) * (_EDGE_BINS - 1), _EDGE_BINS)


@cache
def _luma_weights() -> Array:
    """Repeated for each bin, since NumPy broadcasts slowly along a short axis."""
    return _centre_weights()[:, None].repeat(_LUMA_BINS, axis=1)


@cache
def _centre_weights() -> Array:
    """Crops take the border, so the border counts least."""
    window = np.sin(np.pi * (np.arange(_SIDE) + 0.5) / _SIDE)
    weights: Array = np.outer(window, window).ravel() / window.sum() ** 2
    return weights.astype(np.float32)
