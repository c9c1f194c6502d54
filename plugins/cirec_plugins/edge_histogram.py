"""MPEG-7 Edge Histogram (ISO/IEC 15938-3), as the XM reference software computes it.

Small blocks each take their strongest edge type. The output is, for each of 4 x 4 sub-images, the shares of the five
types as 3-bit codes: 80 values. The XM enlarges a region with a side under 70 pixels. The papers' extractors did not,
and nor does this: such a region has blocks of 2 pixels, and a sub-image without a block gives zeros.
"""

import math
from functools import lru_cache, reduce

import cv2
import numpy as np

from cirec_cli.plugin import Array, Descriptor, Pixels, Regions, hookimpl, once_per_image
from cirec_plugins import planes

_BLOCKS_WANTED = 1100
_THRESHOLD = 11
_RANKS = [5, 4, 7, 6, 3]  # of the five types: of two equal strengths, the higher rank wins. No edge has rank 2.
_COUNTED = (8 * np.arange(16)[:, None] + _RANKS).ravel()
_REPRESENTATIVES = np.array(
    [
        [0.010867, 0.057915, 0.099526, 0.144849, 0.195573, 0.260504, 0.358031, 0.530128],  # vertical
        [0.012266, 0.069934, 0.125879, 0.182307, 0.243396, 0.314563, 0.411728, 0.564319],  # horizontal
        [0.004193, 0.025852, 0.046860, 0.068519, 0.093286, 0.123490, 0.161505, 0.228960],  # 45 degrees
        [0.004174, 0.025924, 0.046232, 0.067163, 0.089655, 0.115391, 0.151904, 0.217745],  # 135 degrees
        [0.006778, 0.051667, 0.108650, 0.166257, 0.224226, 0.285691, 0.356375, 0.450972],  # non-directional
    ]
)


class EdgeHistogram(Descriptor):
    name = "edge-histogram"
    version = "1"

    def describe(self, image: Pixels, regions: Regions) -> Array:
        return regions.apply(_codes, _grey(image))


@once_per_image
def _grey(image: Pixels) -> Array:
    total, green, blue = (plane.astype(np.uint16) for plane in planes.channels(image))
    total += green
    total += blue
    total //= 3
    return total.astype(np.uint8)


def _codes(stack: Array) -> Array:
    count, height, width = stack.shape
    half = max(1, math.isqrt(height * width // _BLOCKS_WANTED) // 2)
    if min(height, width) < 2 * half:
        return np.zeros((count, 80), np.float32)
    sub_images, codes, starts = _layout(height, width, 2 * half)
    counts = planes.histograms(8 * sub_images + cv2.transpose(_edge_ranks(stack, half)), 16 * 8)
    by_type = counts.take(_COUNTED, axis=1).astype(np.intp)
    return codes.take(by_type + starts, mode="wrap")


def _edge_ranks(stack: Array, half: int) -> Array:
    """The rank of each block's edge type, as (blocks, regions). A block's quarters are `half` pixels a side."""
    count, height, width = stack.shape
    rows, columns = height // (2 * half), width // (2 * half)
    # With the regions as the last axis, NumPy's inner loops are long even if each region is small.
    pixels = cv2.transpose(stack.reshape(count, -1)).reshape(height, width, count)
    blocks = pixels[: rows * 2 * half, : columns * 2 * half].reshape(rows, 2, half, columns, 2, half, count)
    # Sums stand for means, so that whole numbers decide ties exactly.
    whole = np.min_scalar_type(-8 * 1021 * half * half)
    quarters = blocks.transpose(2, 5, 1, 4, 0, 3, 6).astype(whole, order="C").reshape(half * half, 4, -1)
    top_left, top_right, bottom_left, bottom_right = reduce(np.add, quarters)
    falling, rising = top_left - bottom_right, top_right - bottom_left
    # sqrt(2) times a whole number is never whole, so its floor beats an equal strength: diagonals win those ties.
    root_2 = np.promote_types(whole, np.float32).type(math.sqrt(2))
    diagonals = [(abs(change).astype(type(root_2)) * root_2).astype(whole) for change in (falling, rising)]
    undirected = 2 * abs(top_left - top_right - bottom_left + bottom_right)
    strengths = [abs(falling - rising), abs(falling + rising), *diagonals, undirected]
    best = np.full(len(falling), 8 * _THRESHOLD * half * half + 2, whole)
    for strength, rank in zip(strengths, _RANKS, strict=True):
        np.maximum(best, 8 * strength + rank, out=best)
    return (best.astype(np.uint8) & 7).reshape(rows * columns, count)


@lru_cache(maxsize=64)
def _layout(height: int, width: int, side: int) -> tuple[Array, Array, Array]:
    """Each block's sub-image; the code of every count that each bin can have; and where each bin's codes start."""
    down = 4 * np.arange(0, height - side + 1, side) // height
    across = 4 * np.arange(0, width - side + 1, side) // width
    sub_images = (4 * down[:, None] + across).ravel()
    blocks = np.bincount(sub_images, minlength=16)
    shares = np.arange(blocks.max() + 1) / np.maximum(blocks, 1)[:, None]
    midpoints = (_REPRESENTATIVES[:, :-1] + _REPRESENTATIVES[:, 1:]) / 2
    codes = np.stack([np.searchsorted(edges, shares) for edges in midpoints], axis=1)
    return sub_images.astype(np.uint8), codes.astype(np.float32).ravel(), np.arange(80) * shares.shape[1]


@hookimpl
def cirec_descriptors() -> list[type[Descriptor]]:
    return [EdgeHistogram]
