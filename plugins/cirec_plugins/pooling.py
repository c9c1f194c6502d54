"""Sums over the cells of many overlapping regions, touching each pixel once.

The cells' edges cut the image into a lattice. Pixels are summed into the lattice, and each cell is then four look-ups
in its integral image (Crow, 1984; for histograms, Porikli, 2005).
"""

from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np

from cirec_cli.plugin import Array, Regions


class Lattice(NamedTuple):
    """Cells that several regions share are kept once. `cells` and `areas` have a row for each region."""

    shape: tuple[int, int]
    of_pixel: Array
    corners: Array
    pixel_corners: Array
    cells: Array
    areas: Array


@lru_cache(maxsize=16)
def lattice(regions: Regions, shape: tuple[int, ...], side: int) -> Lattice:
    """For `side` x `side` cells in each region of an image of this height and width."""
    left, top, width, height = regions.boxes.T[:, :, None]
    ys, xs = (start + extent * np.arange(side + 1) // side for start, extent in ((top, height), (left, width)))
    rows, columns = (
        np.array(sorted({0, *edges.ravel().tolist(), end})) for edges, end in zip((ys, xs), shape, strict=True)
    )

    def corners(down: Array, across: Array, stride: int) -> Array:
        points = down[:, :, None] * stride + across[:, None, :]
        return np.stack([points[:, 1:, 1:], points[:, :-1, :-1], points[:, 1:, :-1], points[:, :-1, 1:]]).reshape(4, -1)

    in_lattice = corners(np.searchsorted(rows, ys), np.searchsorted(columns, xs), len(columns))
    _, first, cells = np.unique(in_lattice[0] << 32 | in_lattice[1], return_index=True, return_inverse=True)
    row_of, column_of = (np.arange(len(lines) - 1).repeat(np.diff(lines)) for lines in (rows, columns))
    areas = np.maximum(1, np.diff(ys)[:, :, None] * np.diff(xs)[:, None, :])
    return Lattice(
        (len(rows) - 1, len(columns) - 1),
        row_of[:, None] * (len(columns) - 1) + column_of,
        in_lattice[:, first],
        corners(ys, xs, shape[1] + 1)[:, first],
        cells.reshape(len(regions), -1),
        areas.reshape(len(regions), -1, 1).astype(np.float32),
    )


def histograms(grid: Lattice, bins: int, *votes: tuple[Array, Array | None]) -> Array:
    """A histogram for each distinct cell. Each vote is a plane of bin numbers, and a plane of weights or None."""
    size, offsets = grid.shape[0] * grid.shape[1] * bins, grid.of_pixel * bins
    first, *others = (
        np.bincount((offsets + plane).ravel(), None if w is None else w.ravel(), size) for plane, w in votes
    )
    counts = sum(others, first).astype(float, copy=False).reshape(*grid.shape, bins)
    result: Array = np.maximum(boxes(cv2.integral(counts), grid.corners).astype(np.float32), 0)
    return result


def boxes(integral: Array, corners: Array) -> Array:
    """Each distinct cell's sums, from an integral image with a channel axis."""
    values = integral.reshape(-1, integral.shape[2]).take(corners, axis=0, mode="wrap")
    sums: Array = values[0]
    sums += values[1]
    sums -= values[2]
    sums -= values[3]
    return sums
