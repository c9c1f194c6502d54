"""Images and their regions, as plugins see them."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, lru_cache, wraps
from typing import Any, Self, TypeVar

import numpy as np

from cirec_cli.plugin import label_maps
from cirec_cli.vectors import Array as Array

T = TypeVar("T")

Pixels = np.ndarray[tuple[Any, ...], np.dtype[np.uint8]]
"""An image: read-only sRGB values of shape (height, width, 3)."""

_STACK_PIXELS = 1 << 20  # bounds the memory that many overlapping regions take


def frozen(pixels: Array) -> Pixels:
    """Contiguous and read-only, as plugins are promised."""
    pixels = np.ascontiguousarray(pixels)
    pixels.flags.writeable = False
    return pixels


@dataclass(frozen=True, eq=False)
class Regions:
    """Parts of one image, and which of them are neighbours.

    `boxes` has a row of whole numbers (x, y, width, height) for each region. `neighbours` has a row (i, j) for each
    region i and each of its neighbours j; a mutual pair appears both ways round. With `labels`, which only
    `from_labels` should set, region i is the pixels that have the label i, and its box merely bounds them.
    """

    boxes: Array
    neighbours: Array = field(default_factory=lambda: np.empty(0))
    labels: Array | None = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        """Lists will do."""
        pairs = np.asarray(self.neighbours)
        vars(self).update(boxes=np.asarray(self.boxes), neighbours=pairs if pairs.size else np.empty((0, 2), np.intp))

    @classmethod
    def whole(cls, image: Pixels) -> Self:
        """The image as its own single region."""
        return cls(np.array([[0, 0, image.shape[1], image.shape[0]]]))

    @classmethod
    def from_labels(cls, labels: Array) -> Self:
        """Regions of any shape, from a whole number for each pixel. Pixels with a negative one are in no region.

        Regions are numbered in the order of their labels, and those that touch are neighbours.
        """
        labels = np.asarray(labels)
        if labels.ndim != 2 or labels.dtype.kind not in "iu" or not (labels >= 0).any():
            raise ValueError("a label map needs whole numbers of shape (height, width), not all of them negative")
        labels = frozen(label_maps.renumbered(labels))
        return cls(label_maps.bounding_boxes(labels), label_maps.touching(labels), labels=labels)

    def __len__(self) -> int:
        return len(self.boxes)

    def apply(self, function: Callable[[Array], Array], plane: Array, outside: float | None = None) -> Array:
        """One row for each region, without a loop over regions.

        `plane` has the image's height and width, and any further axes. `function` is given the cut-outs of boxes
        of equal size, stacked as (count, height, width, ...), and returns (count, length). Pixels of a box that are
        not in its region have the value `outside`, which regions from a label map require.
        """
        if self.labels is not None and outside is None:
            raise ValueError("regions from a label map need a value for `outside`")
        plane = np.ascontiguousarray(plane)
        parts = []
        for members, width, rows, lefts in self._by_size:
            stack = _cut_out(plane, width, rows, lefts)
            if self.labels is not None:
                stack[_cut_out(self.labels, width, rows, lefts) != members[:, None, None]] = outside
            parts.append(function(stack))
        return parts[0] if len(parts) == 1 else np.concatenate(parts).take(self._order, axis=0)

    def pool(self, feature_map: Array, image: Pixels) -> Array:
        """For each region, the mean of the cells that it covers, each by the area that they share.

        `feature_map` has the shape (rows, columns, length), and its cells tile the image evenly.
        """
        if self.labels is not None:
            raise ValueError("`pool` takes only boxes, and these regions are from a label map")
        shares = _shares(self, image.shape[:2], feature_map.shape[:2])
        means: Array = shares @ feature_map.reshape(-1, feature_map.shape[2])
        return means

    @cached_property
    def _by_size(self) -> list[tuple[Array, int, Array, Array]]:
        """For each stack: its regions' numbers, their width, and where each of their rows starts (y, then x)."""
        sizes = self.boxes[:, 2].astype(np.int64) << 32 | self.boxes[:, 3]
        stacks = []
        for size in sorted(set(sizes.tolist())):
            alike, width, height = np.flatnonzero(sizes == size), size >> 32, size & 0xFFFFFFFF
            step = max(1, _STACK_PIXELS // (width * height))
            for start in range(0, len(alike), step):
                members = alike[start : start + step]
                boxes = self.boxes[members].astype(np.intp)
                stacks.append((members, width, boxes[:, 1:2] + np.arange(height), boxes[:, :1].repeat(height, 1)))
        return stacks

    @cached_property
    def _order(self) -> Array:
        return np.argsort(np.concatenate([members for members, *_ in self._by_size]))


def _cut_out(plane: Array, width: int, rows: Array, lefts: Array) -> Array:
    # NumPy copies a region's row several times faster as one opaque item than as separate pixels.
    pixel = plane[0, :1].nbytes
    runs = np.ndarray(plane.nbytes // pixel - width + 1, f"V{width * pixel}", plane, strides=pixel)
    cut: Array = runs[(rows * plane.shape[1] + lefts).ravel()]
    return cut.view(plane.dtype).reshape(*rows.shape, width, *plane.shape[2:])


@lru_cache(maxsize=16)
def _shares(regions: Regions, pixels: tuple[int, int], cells: tuple[int, int]) -> Array:
    overlaps = []
    for axis in (0, 1):
        edges = np.linspace(0, pixels[axis], cells[axis] + 1)
        start, extent = regions.boxes[:, 1 - axis, None], regions.boxes[:, 3 - axis, None]
        overlaps.append(np.diff(edges.clip(start, start + extent)) / extent)
    shares: Array = (overlaps[0][:, :, None] * overlaps[1][:, None, :]).reshape(len(regions), -1)
    return shares.astype(np.float32)


def once_per_image(function: Callable[..., T]) -> Callable[..., T]:
    """Remember `function(image, *arguments)` for the latest image, so that channels share their per-pixel work."""
    latest: list[tuple[Pixels | None, dict[tuple[object, ...], T]]] = [(None, {})]

    @wraps(function)
    def remembered(image: Pixels, *arguments: object) -> T:
        seen, results = latest[0]
        if seen is not image or image.flags.writeable:
            results = {}
            latest[0] = image, results
        if arguments not in results:
            results[arguments] = function(image, *arguments)
        return results[arguments]

    return remembered
