"""MPEG-7 Color Structure (ISO/IEC 15938-3), as the XM reference software computes it.

An 8 x 8 element slides over the region, and each of 256 HMMD colours counts the places where the element holds it.
The counts are merged into fewer bins and quantised to 8-bit codes. The XM has no result for a region with a side
under 8; here the element shrinks to fit.

Over a region of any shape, the element slides within the box and sees only the region's own pixels. Places where it
sees none do not count.
"""

import math
from functools import cache, lru_cache
from typing import Literal

import numpy as np

from cirec_cli.plugin import Array, Descriptor, Pixels, Regions, hookimpl, once_per_image
from cirec_plugins import planes

_ELEMENT = 8
_OUTSIDE = 256  # a colour for pixels that are not the region's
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
        return regions.apply(self._codes, _colours(image), _OUTSIDE)

    def _codes(self, stack: Array) -> Array:
        count, height, width = stack.shape
        step = 2 ** max(0, math.floor(math.log2(height * width) / 2 - 7.5))
        samples = stack[:, : max(1, height // step) * step : step, : max(1, width // step) * step : step]
        _, height, width = samples.shape
        tall, wide = min(_ELEMENT, height), min(_ELEMENT, width)
        unified = np.zeros((count, self.bins + 1), np.int32)  # the last column is the number of places
        for left in range(0, width - wide + 1, _MASK_BITS - wide + 1):
            regions, colours, held = _count_places(samples[:, :, left : left + _MASK_BITS], tall, wide)
            np.add.at(unified.ravel(), regions * (self.bins + 1) + _unification(self.bins).take(colours), held)
        codes, places = np.empty(unified.shape, np.uint8), unified[:, -1]
        for total in set(places.tolist()):  # only segments differ in it
            (alike,) = (places == total).nonzero()
            codes[alike] = _code_of_count(total).take(unified.take(alike, axis=0), mode="clip")
        return codes[:, :-1].astype(np.float32)


@once_per_image
def _colours(image: Pixels) -> Array:
    """Each pixel's bin among the 256."""
    degrees = (planes.hue(image).view(np.uint16) + planes.HUE_STEPS // 2) // planes.HUE_STEPS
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


def _count_places(stack: Array, tall: int, wide: int) -> tuple[Array, Array, Array]:
    """The regions and colours that occur together, and how many places of the element hold each pair.

    Where a colour lies in one row of a region is a bit mask. Spreading the bits left and the rows up by the size of
    the element leaves one bit for each place that holds the colour. Every region is also paired with `_OUTSIDE`,
    whose masks are inverted, so that it counts the places that hold any of the region's own pixels.
    """
    count, height, width = stack.shape
    colours = stack.ravel()
    changes = np.empty(len(colours), bool)
    np.not_equal(colours[1:], colours[:-1], out=changes[1:])
    changes[::width] = True
    (starts,) = changes.nonzero()  # of runs of one colour in a row, which are a third as many as pixels
    positions = starts.astype(np.uint32)
    lines = positions // width
    regions = lines // height

    cells = (colours.take(starts, mode="wrap") * np.uint32(count) + regions).astype(np.intp)
    occurs = np.zeros((_OUTSIDE + 1) * count, bool)
    occurs[cells] = occurs[-count:] = True
    (pairs,) = occurs.nonzero()
    numbers = np.empty(len(occurs), np.uint32)
    numbers[pairs] = np.arange(len(pairs), dtype=np.uint32)
    slots = (lines - regions * height) * len(pairs) + numbers.take(cells, mode="wrap")

    # A run's bits are the next run's first bit less its own. A row's last run takes all the bits that are left.
    first = 1 << (positions - lines * width).astype(np.min_scalar_type((1 << width) - 1))
    bits = -first
    bits[:-1] += first[1:] >> 1 << 1
    rows = np.zeros((height, len(pairs)), bits.dtype)
    np.add.at(rows.reshape(-1), slots.astype(np.intp), bits)  # runs do not overlap, so this is OR, but 4 times faster
    rows[:, -count:] = ~rows[:, -count:]

    for shift in _shifts(tall):
        rows = rows[:-shift] | rows[shift:]
    for shift in _shifts(wide):
        rows |= rows >> shift
    rows &= (1 << (width - wide + 1)) - 1
    colours = pairs // count
    return pairs - colours * count, colours, np.bitwise_count(rows).sum(0, dtype=np.int32)


@cache
def _shifts(size: int) -> list[int]:
    """The shifts that widen one sample to `size`: 1, 2 and 4 for 8."""
    return [min(reach, size - reach) for reach in (1, 2, 4) if reach < size]


@cache
def _unification(bins: int) -> Array:
    """The bin that each of the 256 colours joins. The outside has one more bin to itself."""
    target = np.full(_OUTSIDE + 1, bins)
    for (hues, sums, first), (new_hues, new_sums, new_first) in zip(_LAYOUTS[256], _LAYOUTS[bins], strict=True):
        hue, level = np.divmod(np.arange(hues * sums), sums)
        target[first : first + hues * sums] = new_first + hue * new_hues // hues * new_sums + level * new_sums // sums
    return target


@lru_cache(maxsize=512)
def _code_of_count(places: int) -> Array:
    """A bin's code, for every count that it can have among so many places."""
    share = np.arange(places + 1) / max(places, 1)
    piece = np.searchsorted(_PIECE_EDGES[1:-1], share, side="right")
    slope = _PIECE_LEVELS / np.diff(_PIECE_EDGES)
    codes = np.minimum(255, np.floor(_PIECE_BASES[piece] + (share - _PIECE_EDGES[piece]) * slope[piece]))
    return np.where(share > 0, codes, 0).astype(np.uint8)


@hookimpl
def cirec_descriptors() -> list[type[Descriptor]]:
    return [ColorStructure]
