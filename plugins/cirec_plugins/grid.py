"""Fixed partitioning (Abdullah and Wiering 2007, section III-B): a grid of equal cells, to within a pixel."""

from functools import lru_cache
from typing import Annotated, Literal

import numpy as np

from cirec_cli.plugin import Array, Partitioner, Pixels, Range, Regions, hookimpl

Direction = Literal[0, 45, 90, 135]
DIRECTIONS: tuple[Direction, ...] = (0, 45, 90, 135)
_STEPS = {0: (0, 1), 45: (-1, 1), 90: (-1, 0), 135: (-1, -1)}  # (down, across)


class Grid(Partitioner):
    """`cells` by `cells` regions. Neighbours lie `distance` cells apart, either way along each of `directions`."""

    name = "grid"
    version = "1"

    cells: Annotated[int, Range(1, 64)] = 16
    distance: Annotated[int, Range(1, 63)] = 1
    directions: tuple[Direction, ...] = DIRECTIONS

    def __post_init__(self) -> None:
        if not self.directions:
            raise ValueError("directions needs at least one of 0, 45, 90 and 135.")
        if self.distance >= self.cells > 1:
            raise ValueError(f"distance must be less than cells ({self.cells}), or no cell has a neighbour.")

    def partition(self, image: Pixels) -> Regions:
        return _regions(self, image.shape[0], image.shape[1])


@lru_cache(maxsize=64)
def _regions(grid: Grid, height: int, width: int) -> Regions:
    rows, columns = min(grid.cells, height), min(grid.cells, width)
    tops, lefts = np.arange(rows + 1) * height // rows, np.arange(columns + 1) * width // columns
    boxes = np.stack(np.broadcast_arrays(lefts[:-1], tops[:-1, None], np.diff(lefts), np.diff(tops)[:, None]), axis=-1)
    return Regions(boxes.reshape(-1, 4), lattice_neighbours(rows, columns, grid.distance, grid.directions))


@lru_cache(maxsize=16)
def lattice_neighbours(rows: int, columns: int, distance: int, directions: tuple[Direction, ...]) -> Array:
    """The neighbours among regions that are numbered row by row."""
    row, column = np.divmod(np.arange(rows * columns), columns)
    pairs = []
    for direction in sorted(set(directions)):
        down, across = (distance * step for step in _STEPS[direction])
        (first,) = np.nonzero((row + down >= 0) & (column + across >= 0) & (column + across < columns))
        pairs.append(np.stack([first, first + down * columns + across], axis=1))
    one_way = np.concatenate(pairs)
    both_ways = np.concatenate([one_way, one_way[:, ::-1]])
    both_ways.flags.writeable = False  # images of every size share it
    return both_ways


@hookimpl
def cirec_partitioners() -> list[type[Partitioner]]:
    return [Grid]
