"""Dense sampling (Fei-Fei and Perona, 2005): square windows that slide over the image, and may overlap."""

from functools import lru_cache
from typing import Annotated

import numpy as np

from cirec_cli.plugin import Partitioner, Pixels, Range, Regions, hookimpl
from cirec_plugins.grid import DIRECTIONS, lattice_neighbours


class Windows(Partitioner):
    """Windows of `size` pixels, `stride` apart. Neighbours are the 8 that lie `distance` strides away."""

    name = "windows"
    version = "1"

    size: Annotated[int, Range(2, 512)] = 16
    stride: Annotated[int, Range(2, 512)] = 8
    distance: Annotated[int, Range(1, 16)] = 1

    def partition(self, image: Pixels) -> Regions:
        return _regions(self, image.shape[0], image.shape[1])


@lru_cache(maxsize=64)
def _regions(windows: Windows, height: int, width: int) -> Regions:
    size = min(windows.size, height, width)
    # What is left over is split between both ends, so that a mirrored image has the same windows.
    tops, lefts = (np.arange((n - size) % windows.stride // 2, n - size + 1, windows.stride) for n in (height, width))
    boxes = np.stack(np.broadcast_arrays(lefts, tops[:, None], size, size), axis=-1).reshape(-1, 4)
    return Regions(boxes, lattice_neighbours(len(tops), len(lefts), windows.distance, DIRECTIONS))


@hookimpl
def cirec_partitioners() -> list[type[Partitioner]]:
    return [Windows]
