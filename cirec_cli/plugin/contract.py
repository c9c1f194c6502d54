"""Calls into plugins, checking what comes back, so that a fault is pinned on the plugin that made it."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from cirec_cli.errors import CirecError, PluginError, summary
from cirec_cli.plugin.kinds import Descriptor, Partitioner, Plugin
from cirec_cli.plugin.regions import Array, Pixels, Regions


def fault(plugin: Plugin, what: str) -> PluginError:
    return PluginError(f"The {plugin.kind} {plugin.name!r} {what}. Fix that plugin, or choose another.")


class blaming:
    """A context in which any unexpected exception becomes the plugin's fault."""

    def __init__(self, plugin: Plugin) -> None:
        self._plugin = plugin

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if isinstance(error, Exception) and not isinstance(error, CirecError):
            raise fault(self._plugin, f"failed with {summary(error)}") from error


def partition(partitioner: Partitioner, image: Pixels) -> Regions:
    with blaming(partitioner):
        regions = partitioner.partition(image)
        problem = _problem(regions, image.shape[1], image.shape[0])
    if problem:
        raise fault(partitioner, f"returned {problem}")
    return regions


@lru_cache(maxsize=16)  # a grid is the same object for every image of one size
def _problem(regions: Regions, width: int, height: int) -> str | None:
    boxes, pairs = regions.boxes, regions.neighbours
    if boxes.ndim != 2 or boxes.shape[1] != 4 or not len(boxes) or boxes.dtype.kind not in "iu":
        return f"boxes of shape {boxes.shape} and type {boxes.dtype}, not one or more rows of 4 whole numbers"
    corners, sizes = boxes[:, :2], boxes[:, 2:]
    if corners.min() < 0 or sizes.min() < 1 or (corners + sizes > (width, height)).any():
        return "a region that is empty or reaches outside the image"
    if pairs.shape[1:] != (2,) or pairs.dtype.kind not in "iu" or ((pairs < 0) | (pairs >= len(boxes))).any():
        return "neighbours that are not pairs of region numbers"
    return None


def describe(descriptor: Descriptor, images: Sequence[Pixels], regions: Sequence[Regions]) -> list[Array]:
    """The vectors of each image, as float32."""
    with blaming(descriptor):
        results = [np.asarray(vectors, np.float32) for vectors in descriptor.describe_many(images, regions)]
    if len(results) != len(images):
        raise fault(descriptor, f"returned {len(results)} results for {len(images)} images")
    for vectors, parts in zip(results, regions, strict=True):
        if vectors.ndim != 2 or len(vectors) != len(parts) or not vectors.size:
            raise fault(descriptor, f"returned shape {vectors.shape}, where ({len(parts)}, length) was due")
        if not np.isfinite(vectors).all():
            raise fault(descriptor, "returned NaN or infinity")
    return results


def check_length(descriptor: Descriptor, vectors: Array, length: int) -> None:
    if vectors.shape[1] != length:
        raise fault(descriptor, f"returned vectors of length {vectors.shape[1]} after ones of length {length}")
