"""Calls into plugins, checking what comes back, so that a fault is pinned on the plugin that made it."""

from collections.abc import Mapping, Sequence
from functools import lru_cache

import numpy as np

from cirec_cli.errors import CirecError, PluginError, summary_within
from cirec_cli.plugin.kinds import Classifier, Descriptor, Distortion, Partitioner, Plugin, Random
from cirec_cli.plugin.regions import Array, Pixels, Regions, frozen
from cirec_cli.plugin.training_set import Training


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
            raise fault(self._plugin, f"failed with {summary_within(type(self._plugin).__module__, error)}") from error


def partition(partitioner: Partitioner, image: Pixels) -> Regions:
    with blaming(partitioner):
        found = partitioner.partition(image)
        regions = Regions.from_labels(found) if isinstance(found, np.ndarray) else found
        problem = _problem(regions, image.shape[1], image.shape[0])
    if problem:
        raise fault(partitioner, f"returned {problem}")
    return regions


@lru_cache(maxsize=64)  # a grid is the same object for every image of one size
def _problem(regions: Regions, width: int, height: int) -> str | None:
    boxes, pairs = regions.boxes, regions.neighbours
    if regions.labels is not None and regions.labels.shape != (height, width):
        return f"a label map of shape {regions.labels.shape}, where {(height, width)} was due"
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
    if not descriptor.handles_masks and any(each.labels is not None for each in regions):
        raise fault(descriptor, "handles only boxes, and the partitioner returned a label map")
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


def embed_text(descriptor: Descriptor, texts: Sequence[str]) -> Array:
    with blaming(descriptor):
        vectors = np.asarray(descriptor.embed_text(texts), np.float32)
    if vectors.ndim != 2 or len(vectors) != len(texts) or not np.isfinite(vectors).all():
        raise fault(descriptor, f"returned shape {vectors.shape} for {len(texts)} texts, or NaN or infinity")
    return vectors


def check_length(descriptor: Descriptor, vectors: Array, length: int) -> None:
    if vectors.shape[1] != length:
        raise fault(descriptor, f"returned vectors of length {vectors.shape[1]} after ones of length {length}")


def check_level(distortion: Distortion, level: float) -> None:
    low, high = distortion.levels
    if not low <= level <= high:
        raise CirecError(f"The level of {distortion.name} must be from {low:g} to {high:g}, not {level:g}.")


def distort(distortion: Distortion, image: Pixels, level: float, random: Random) -> Pixels:
    with blaming(distortion):
        result = np.asarray(distortion.distort(image, level, random))
        if result.shape[2:] != (3,) or not result.size:
            raise fault(distortion, f"returned shape {result.shape}, where (height, width, 3) was due")
        if result.dtype != np.uint8:
            if np.isnan(result.min()):
                raise fault(distortion, "returned NaN")
            result = np.rint(result.clip(0, 255)).astype(np.uint8)
    return frozen(result)


def fit(classifier: Classifier, training: Training) -> dict[str, Array]:
    with blaming(classifier):
        model = {str(key): np.asarray(value) for key, value in classifier.fit(training).items()}
    if any(array.dtype.kind not in "biuf" for array in model.values()):
        raise fault(classifier, "returned a model that is not arrays of numbers")
    return model


def scores(classifier: Classifier, model: Mapping[str, Array], signatures: Array, training: Training) -> Array:
    with blaming(classifier):
        found = classifier.scores(model, signatures.astype(np.float32, copy=False), training.distance)
        return _checked_scores(classifier, found, (len(signatures), training.labels.shape[1]))


def held_out_scores(classifier: Classifier, training: Training, rows: Array) -> Array:
    with blaming(classifier):
        found = classifier.held_out_scores(training, rows)
        return _checked_scores(classifier, found, (len(rows), training.labels.shape[1]))


def _checked_scores(classifier: Classifier, found: Array, shape: tuple[int, int]) -> Array:
    found = np.asarray(found, float)
    if found.shape != shape:
        raise fault(classifier, f"returned scores of shape {found.shape}, where {shape} was due")
    if not np.isfinite(found).all():
        raise fault(classifier, "returned NaN or infinity")
    return found
