"""What an image's pixels tell of the JPEG compression that they went through, whatever file holds them now.

JPEG rounds each frequency of each 8 x 8 block to a multiple of that frequency's step. The steps can be recovered from
the pixels (Fan and de Queiroz, 2003), and they bound how far an image can be from the one that it was made from.
"""

from functools import cache

import cv2
import numpy as np

from cirec_cli.plugin.regions import Array

BLOCK = 8
_LARGEST = 1024  # no coefficient of 8-bit samples is larger
_STEPS = np.arange(3, 256)  # finer ones are lost in the rounding of pixels
_NOISE = 2  # that rounding moves few coefficients further than this
_LEAST_FIT, _LEAST_BLOCKS = 0.6, 200
_WIDE_STEP = 6
_STRAYS = 0.02  # the share of blocks in which a frequency may show and still count as rounded away


def _blocks(plane: Array) -> Array:
    down, across = plane.shape[0] // BLOCK, plane.shape[1] // BLOCK
    whole = plane[: down * BLOCK, : across * BLOCK]
    return whole.reshape(down, BLOCK, across, BLOCK).swapaxes(1, 2).reshape(-1, BLOCK**2)


def coefficients(luma: Array) -> Array:
    """The DCT of each whole block, as an array of (blocks, 64)."""
    basis = cv2.dct(np.eye(BLOCK, dtype=np.float32), flags=cv2.DCT_ROWS)
    transformed: Array = (_blocks(luma).astype(np.float32) - 128) @ np.kron(basis, basis)
    return transformed


def unclipped(rgb: Array) -> Array:
    """Which blocks to trust: clipping a channel at black or white hides the steps. All of them, if few escaped it."""
    clean: Array = _blocks(cv2.inRange(rgb, np.ones(3), np.full(3, 254.0))).min(axis=1) > 0
    return clean if clean.sum() >= _LEAST_BLOCKS else np.ones_like(clean)


def steps(blocks: Array) -> Array:
    """Each frequency's step: 1 if it shows none, and infinite if it was rounded away altogether."""
    sizes = np.rint(abs(blocks)).astype(int).clip(max=_LARGEST)
    histograms = np.stack([np.bincount(column, minlength=_LARGEST + 1) for column in sizes.T]).astype(np.float32)
    histograms[:, : _NOISE + 1] = 0  # zero is a multiple of every step
    counts = histograms.sum(axis=1)
    fits = histograms @ _combs() / np.maximum(counts, 1)[:, None]
    # Halves of the true step fit as well, or would but for noise; so the largest of the best is taken.
    best = (fits + _STEPS * 1e-4).argmax(axis=1)
    found = np.where(fits.max(axis=1) >= _LEAST_FIT, _STEPS[best], 1)
    return np.where(counts <= _STRAYS * len(blocks), np.inf, found)


@cache
def _combs() -> Array:
    """For each size and step: 1 at the step's multiples, and -1 halfway between them or short of the first."""
    multiples = np.arange(_LARGEST + 1)[:, None] / _STEPS
    combs: Array = np.cos(2 * np.pi * np.maximum(multiples, 0.5))
    return combs.astype(np.float32)


def unexplained(blocks: Array, table: Array, source: Array, gain: float) -> float:
    """The share of the coefficients in use that rounding those of `source` by these steps cannot have given.

    `gain` is the share by which a coefficient may have changed before that.
    """
    in_use = np.maximum(abs(blocks), abs(source)) > np.maximum(table / 2, _NOISE)
    wrong = abs(blocks - source) > table / 2 + 1 + gain * abs(blocks)
    return float(wrong[in_use].mean()) if in_use.any() else 0.0


def shows_steps(blocks: Array, table: Array, source: Array) -> bool:
    """Whether `source` has these steps already. Rounding it would otherwise move it a quarter of a step on average."""
    in_use = (abs(blocks) > table / 2) & (table >= _WIDE_STEP)
    return bool(in_use.any() and (abs(blocks - source) / table)[in_use].mean() < 0.2)
