"""MPEG-7 Color Structure (ISO/IEC 15938-3), as the XM reference software computes it.

An 8 x 8 element slides over the region, and each of 256 HMMD colours counts the places where the element holds it.
The counts are merged into fewer bins and quantised to 8-bit codes. The XM has no result for a region with a side
under 8; here the element shrinks to fit.

Over a region of any shape, the element slides within the box and sees only the region's own pixels. Places where it
sees none do not count.
"""

import math
from functools import cache
from typing import Literal

import numpy as np

from cirec_cli.plugin import Array, Descriptor, Pixels, Regions, hookimpl, once_per_image
from cirec_plugins import planes

_ELEMENT = 8
_OUTSIDE = 256  # a colour for pixels that are not the region's
_COLOURS = 257
_MASK_BITS = 64  # wider regions are counted in strips
_LOWEST_SPREAD = [0, 6, 20, 60, 110]  # where each subspace starts, in Max - Min
# For subspaces 0 to 4: hue levels, sum levels, first bin.
_LAYOUTS = {
    256: [(1, 32, 224), (4, 8, 192), (16, 4, 128), (16, 4, 64), (16, 4, 0)],
    128: [(1, 16, 112), (4, 4, 96), (8, 4, 64), (8, 4, 32), (8, 4, 0)],
    64: [(1, 8, 56), (4, 4, 40), (4, 4, 24), (8, 2, 8), (8, 1, 0)],
    32: [(1, 8, 24), (4, 4, 8), (4, 4, 8), (4, 1, 4), (4, 1, 0)],
}
_PIECE_EDGES = np.array([1e-12, 0.037, 0.08, 0.195, 0.32, 1])
_PIECE_LEVELS = np.array([25, 20, 35, 35, 140])
_PIECE_BASES = np.array([1, 26, 46, 81, 116])


class ColorStructure(Descriptor):
    name = "color-structure"
    version = "1"
    handles_masks = True

    bins: Literal[32, 64, 128, 256] = 64

    def describe(self, image: Pixels, regions: Regions) -> Array:
        counts = regions.apply(self._counts, _colours(image), _OUTSIDE)
        return _codes(counts[:, :-1], counts[:, -1])

    def _counts(self, stack: Array) -> Array:
        """For each region: the count of each bin, and then the number of places."""
        count, height, width = stack.shape
        step = 2 ** max(0, math.floor(math.log2(height * width) / 2 - 7.5))
        samples = stack[:, : max(1, height // step) * step : step, : max(1, width // step) * step : step]
        _, height, width = samples.shape
        tall, wide = min(_ELEMENT, height), min(_ELEMENT, width)
        unified, places = np.zeros(count * self.bins, np.intp), np.zeros(count, np.intp)
        for left in range(0, width - wide + 1, _MASK_BITS - wide + 1):
            regions, colours, held = _places(samples[:, :, left : left + _MASK_BITS], tall, wide)
            np.add.at(unified, regions * self.bins + _unification(self.bins).take(colours), _count_bits(held))
            (firsts,) = np.diff(regions, prepend=-1).nonzero()
            places[regions[firsts]] += _count_bits(np.bitwise_or.reduceat(held, firsts, axis=1))
        return np.concatenate([unified.reshape(count, self.bins), places[:, None]], axis=1)


@once_per_image
def _colours(image: Pixels) -> Array:
    """Each pixel's bin among the 256."""
    degrees = (planes.hue(image) + planes.HUE_STEPS // 2) // planes.HUE_STEPS
    sixteenths = (degrees * 16 // 360).astype(np.uint8) & 15
    spread = np.subtract(*planes.extremes(image))
    greyish, colourful = spread >= _LOWEST_SPREAD[1], spread >= _LOWEST_SPREAD[2]
    colours: Array = planes.by_extremes(_first_bin_and_sum(), image)
    colours += sixteenths * 4 * colourful.view(np.uint8)  # 16 hues of 4 sums
    colours += sixteenths // 4 * 8 * (greyish ^ colourful).view(np.uint8)  # 4 hues of 8 sums
    return colours.astype(np.uint16)


@cache
def _first_bin_and_sum() -> Array:
    high, low = planes.extreme_axes()
    subspace = (np.searchsorted(_LOWEST_SPREAD, range(256), side="right") - 1)[high - low]
    _, levels, first, lowest = np.c_[_LAYOUTS[256], _LOWEST_SPREAD].astype(np.int32).T.take(subspace, axis=1)
    level = np.minimum(levels - 1, (2 * ((high + low + 1) // 2) - lowest) * levels // (2 * (255 - lowest)))
    table: Array = (first + level).astype(np.uint8)
    return table


def _places(stack: Array, tall: int, wide: int) -> tuple[Array, Array, Array]:
    """The regions and colours that occur together, and for each pair a column of bit masks: the places that hold it.

    Where a colour lies in one row of a region is a bit mask. Spreading the bits left and the rows up by the size of
    the element leaves one bit for each place that holds the colour.
    """
    count, height, width = stack.shape
    colours = stack.ravel()
    changes = np.empty(len(colours), bool)
    np.not_equal(colours[1:], colours[:-1], out=changes[1:])
    changes[::width] = True
    (starts,) = changes.nonzero()  # of runs of one colour in a row, which are a third as many as pixels
    lines = starts.astype(np.uint32) // width
    regions = lines // height

    cells = (regions * _COLOURS + colours.take(starts, mode="wrap")).astype(np.intp)
    occurs = np.zeros(count * _COLOURS, bool)
    occurs[cells] = True
    (pairs,) = occurs.nonzero()
    numbers = np.empty(count * _COLOURS, np.uint32)
    numbers[pairs] = np.arange(len(pairs))
    slots = (lines - regions * height) * len(pairs) + numbers.take(cells, mode="wrap")

    # A run's bits are the next run's first bit less its own. A row's last run takes all the bits that are left.
    first = _column_bits(width).take(starts - lines * width, mode="wrap")
    bits = -first
    bits[:-1] += first[1:] >> 1 << 1
    rows = np.zeros((height, len(pairs)), bits.dtype)
    np.add.at(rows.reshape(-1), slots.astype(np.intp), bits)  # runs do not overlap, so this is OR, but 4 times faster

    for shift in _shifts(tall):
        rows = rows[:-shift] | rows[shift:]
    for shift in _shifts(wide):
        rows |= rows >> shift
    rows &= (1 << (width - wide + 1)) - 1
    regions, colours = np.divmod(pairs, _COLOURS)
    rows[:, colours == _OUTSIDE] = 0
    return regions, colours, rows


def _count_bits(rows: Array) -> Array:
    counts: Array = np.bitwise_count(rows).sum(0, dtype=np.intp)
    return counts


@cache
def _column_bits(width: int) -> Array:
    return np.array([1 << column for column in range(width)], np.min_scalar_type((1 << width) - 1))


@cache
def _shifts(size: int) -> list[int]:
    """The shifts that widen one sample to `size`: 1, 2 and 4 for 8."""
    return [min(reach, size - reach) for reach in (1, 2, 4) if reach < size]


@cache
def _unification(bins: int) -> Array:
    """The bin that each of the 256 colours joins. The outside holds no places, so its bin does not matter."""
    target = np.zeros(_COLOURS, np.intp)
    for (hues, sums, first), (new_hues, new_sums, new_first) in zip(_LAYOUTS[256], _LAYOUTS[bins], strict=True):
        hue, level = np.divmod(np.arange(hues * sums), sums)
        target[first : first + hues * sums] = new_first + hue * new_hues // hues * new_sums + level * new_sums // sums
    return target


def _codes(counts: Array, places: Array) -> Array:
    """The code of each bin's share of its region's places. Most bins are empty, and have the code 0."""
    filled = counts > 0
    share = counts[filled] / places.repeat(filled.sum(axis=1))
    piece = np.searchsorted(_PIECE_EDGES[1:-1], share, side="right")
    slope = _PIECE_LEVELS / np.diff(_PIECE_EDGES)
    codes = np.zeros(counts.shape, np.float32)
    codes[filled] = np.minimum(255, np.floor(_PIECE_BASES[piece] + (share - _PIECE_EDGES[piece]) * slope[piece]))
    return codes


@hookimpl
def cirec_descriptors() -> list[type[Descriptor]]:
    return [ColorStructure]
