"""Means over the cells of many overlapping regions, touching each pixel once.

The cells' edges cut the image into a lattice, and pixels are summed into that. A cell covers a span of the lattice's
rows and a span of its columns, so one matrix product down and one across give the means of all cells.
"""

from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from cirec_cli.plugin import Array, Regions


class Axis(NamedTuple):
    """The lattice's `lines` in pixels. Each distinct span has a length, and `weights` that average its bands."""

    lines: Array
    weights: Array
    lengths: Array


@dataclass(frozen=True, eq=False)
class Lattice:
    """A cell is any span down with any span across, and has an area. `cells` lists each region's own."""

    down: Axis
    across: Axis
    cells: Array
    areas: Array


@lru_cache(maxsize=16)
def lattice(regions: Regions, shape: tuple[int, ...], side: int) -> Lattice:
    """For `side` x `side` cells in each region of an image of this height and width."""
    left, top, width, height = regions.boxes.T
    (down, rows), (across, columns) = _axis(top, height, side, shape[0]), _axis(left, width, side, shape[1])
    cells = rows[:, :, None] * len(across.lengths) + columns[:, None, :]
    return Lattice(down, across, cells.reshape(len(regions), -1), np.outer(down.lengths, across.lengths).reshape(-1, 1))


def _axis(starts: Array, extents: Array, side: int, end: int) -> tuple[Axis, Array]:
    """The axis, and for each region the numbers of its spans."""
    edges = starts[:, None].astype(np.int64) + extents[:, None].astype(np.int64) * np.arange(side + 1) // side
    spans, numbers = np.unique((edges[:, :-1] << 32 | edges[:, 1:]).ravel(), return_inverse=True)
    first, last = spans[:, None] >> 32, spans[:, None] & 0xFFFFFFFF
    lines = np.array(sorted({0, *edges.ravel().tolist(), end}))
    lengths = np.maximum(1, last - first)
    weights = ((first <= lines[:-1]) & (lines[1:] <= last)) / lengths
    return Axis(lines, weights, lengths.astype(np.float32)), numbers.reshape(-1, side)


def histograms(grid: Lattice, bins: int, *votes: tuple[Array, Array | float]) -> Array:
    """A histogram for each cell, divided by its area. Each vote is a plane of bin numbers, and their weights."""
    rows, columns = len(grid.down.lines) - 1, len(grid.across.lines) - 1
    sums, offsets = np.zeros(rows * columns * bins, np.float32), _offsets(grid, bins)
    for plane, weights in votes:
        np.add.at(sums, (offsets + plane).ravel().astype(np.intp), np.asarray(weights, np.float32).ravel())
    return _averaged(grid, sums.reshape(rows, columns, bins))


@lru_cache(maxsize=16)
def _offsets(grid: Lattice, bins: int) -> Array:
    """For each pixel, where the histogram of its part of the lattice starts."""
    row, column = (np.arange(len(axis.lines) - 1).repeat(np.diff(axis.lines)) for axis in (grid.down, grid.across))
    offsets: Array = (row[:, None] * (column[-1] + 1) + column) * bins
    return offsets.astype(np.min_scalar_type(offsets[-1, -1] + bins))


def means(grid: Lattice, integral: Array) -> Array:
    """Each cell's mean, from an integral image (Crow, 1984) with a channel axis."""
    corners = integral.take(grid.down.lines, axis=0).take(grid.across.lines, axis=1)
    bands = corners[1:] - corners[:-1]
    return _averaged(grid, bands[:, 1:] - bands[:, :-1])


def _averaged(grid: Lattice, sums: Array) -> Array:
    """From the lattice's sums, of shape (rows, columns, length), to a row of means for each cell."""
    rows, columns, length = sums.shape
    down, across = (axis.weights.astype(sums.dtype, copy=False) for axis in (grid.down, grid.across))
    averages: Array = across @ (down @ sums.reshape(rows, -1)).reshape(-1, columns, length)
    return averages.reshape(-1, length)
