"""Contract checks for plugin authors to call from their own tests. Each raises `PluginError` at the first breach."""

from collections.abc import Iterator
from itertools import product

import numpy as np

from cirec_cli.plugin import contract
from cirec_cli.plugin.distance import Distance, Scanner
from cirec_cli.plugin.encoding import Assignment, Encoding, encode
from cirec_cli.plugin.kinds import Classifier, Descriptor, Partitioner, Plugin
from cirec_cli.plugin.regions import Array, Pixels, Regions, frozen
from cirec_cli.plugin.training_set import Training

_UNREPEATABLE = "gave two different answers for the same input"


def check_descriptor(descriptor: Descriptor) -> None:
    """Check shapes, finite values, repeatability, and that a region's vector does not depend on the other regions."""
    _check_identity(descriptor)
    length = None
    for image in _images():
        height, width = image.shape[:2]
        boxes = np.array(
            [[0, 0, width, height], [0, 0, 16, 16], [width - 24, height - 11, 24, 11], [5, 3, 7, 9], [9, 9, 1, 1]]
        )
        (vectors,) = contract.describe(descriptor, [image], [Regions(boxes)])
        length = length or vectors.shape[1]
        contract.check_length(descriptor, vectors, length)
        if not np.array_equal(vectors, contract.describe(descriptor, [frozen(image.copy())], [Regions(boxes)])[0]):
            raise contract.fault(descriptor, _UNREPEATABLE)
        (fewer,) = contract.describe(descriptor, [image], [Regions(boxes[:0:-1])])
        contract.check_length(descriptor, fewer, length)
        if not np.allclose(fewer, vectors[:0:-1], rtol=1e-3, atol=1e-3):
            raise contract.fault(descriptor, "gave a region another vector when the other regions changed")
    if descriptor.handles_masks:
        _check_masks(descriptor, length or 0)
    if type(descriptor).embed_text is not Descriptor.embed_text:
        contract.check_length(descriptor, contract.embed_text(descriptor, ["a dog", "two cats"]), length or 0)


def check_partitioner(partitioner: Partitioner) -> None:
    """Check that there are always regions, that they lie inside the image, and that they are repeatable."""
    _check_identity(partitioner)
    for image in _images():
        first, second = (contract.partition(partitioner, frozen(image.copy())) for _ in range(2))
        if not all(np.array_equal(getattr(first, k), getattr(second, k)) for k in ("boxes", "neighbours", "labels")):
            raise contract.fault(partitioner, _UNREPEATABLE)
        if first.labels is not None and not partitioner.makes_masks:
            raise contract.fault(partitioner, "returned a label map, but does not set makes_masks = True")


def _check_masks(descriptor: Descriptor, length: int) -> None:
    """Two triangles of noise, one dark and one bright, must not look as their boxes do."""
    labels = np.tri(64, dtype=int)
    image = frozen((np.random.default_rng(0).integers(0, 96, (64, 64, 3)) + 160 * labels[..., None]).astype(np.uint8))
    regions = Regions.from_labels(labels)
    masked, boxed = contract.describe(descriptor, [image, image], [regions, Regions(regions.boxes)])
    contract.check_length(descriptor, masked, length)
    if np.array_equal(masked, boxed):
        raise contract.fault(descriptor, "sets handles_masks, but describes a region as it does that region's box")


def check_encoding(encoding: Encoding) -> None:
    """Check the length, finite values and repeatability, for hard and soft words, and down to a single region."""
    _check_identity(encoding)
    for assignment in _assignments(min(encoding.most_words, 5)):
        if not np.array_equal(encode(encoding, assignment), encode(encoding, assignment)):
            raise contract.fault(encoding, _UNREPEATABLE)


def check_distance(distance: Distance) -> None:
    """Check on histograms that it is 0 for equal ones, never negative, symmetric, and blind to the other rows."""
    _check_identity(distance)
    rows = frozen(np.random.default_rng(0).multinomial(16, [1 / 12] * 12, 9).astype(np.float32) / 16)
    apart = Scanner(distance, rows)(rows)
    rounding = 1e-3 * abs(apart).max()
    if apart.min() < -rounding or apart.diagonal().max() > rounding:
        raise contract.fault(distance, "must be 0 for equal signatures, and never negative")
    if not np.allclose(apart, apart.T, atol=rounding):
        raise contract.fault(distance, "gave another answer with the two signatures swapped")
    if not np.allclose(Scanner(distance, rows[2:6])(rows[:1]), apart[:1, 2:6], atol=rounding):
        raise contract.fault(distance, "gave two signatures another distance when the other rows changed")
    if distance.angular and not np.allclose(Scanner(distance, rows)(3 * rows), apart, atol=rounding):
        raise contract.fault(distance, "is marked as angular, but depends on a signature's length")
    Scanner(distance, rows)(np.zeros_like(rows[:1]))


def check_classifier(classifier: Classifier) -> None:
    """Check shapes, finite scores, repeatability, and that it learns three classes which lie far apart.

    It must also cope with a class that has no examples, with several labels for an image, and with ones to ignore.
    """
    _check_identity(classifier)
    random, classes = np.random.default_rng(0), np.arange(60) % 3
    signatures = frozen((np.eye(3).repeat(2, axis=1)[classes] + random.uniform(0, 0.1, (60, 6))).astype(np.float32))
    known, queries = signatures[:48], signatures[48:]
    plain = np.where(classes[:48, None] == np.arange(3), 1, -1).astype(np.int8)
    several = np.column_stack([plain, plain[:, :2].max(axis=1)])
    several[::5, -1] = 0
    for labels in (plain, np.column_stack([plain, -abs(plain[:, 0])]), several):
        training = Training(known, frozen(labels), _l1, "l1", 0)
        model = contract.fit(classifier, training)
        scores = contract.scores(classifier, model, queries, training)
        if not np.allclose(scores, contract.scores(classifier, contract.fit(classifier, training), queries, training)):
            raise contract.fault(classifier, _UNREPEATABLE)
        if not np.allclose(contract.scores(classifier, model, queries[:1], training), scores[:1], 1e-3, 1e-3):
            raise contract.fault(classifier, "gave a signature other scores when the other signatures changed")
        if labels is plain:
            held_out = contract.held_out_scores(classifier, training, np.arange(2))
            if (np.vstack([scores, held_out]).argmax(axis=1) != [*classes[48:], *classes[:2]]).any():
                raise contract.fault(classifier, "confused classes that lie far apart; the highest score must win")


def _l1(first: Array, second: Array) -> Array:
    apart: Array = abs(first[:, None] - second).sum(axis=2, dtype=np.float32)
    return apart


def _assignments(size: int) -> Iterator[Assignment]:
    """Read-only, for a codebook of this size."""
    random, image = np.random.default_rng(0), next(_images())
    boxes = np.array([(96 * x, 128 * y, 96, 128) for x, y in product(range(4), range(2))])
    centres = frozen(random.random((size, 3), np.float32))
    for regions in (Regions(boxes, np.argwhere(~np.eye(8, dtype=bool))), Regions(boxes), Regions.whole(image)):
        points = frozen(random.random((len(regions), 3), np.float32))
        soft = random.dirichlet(np.ones(size), len(regions)).astype(np.float32)
        for words in (soft, soft.argmax(axis=1)) if size else (soft,):
            yield Assignment(image, regions, points, frozen(words), centres, frozen(np.ones_like(centres)))


def _check_identity(plugin: Plugin) -> None:
    assert all(isinstance(getattr(plugin, key, None), str) for key in ("name", "version")), (
        f"{type(plugin).__name__} needs a name and a version, both as text"
    )
    table = plugin.table()
    del table["name"]
    if type(plugin).from_table(table, plugin.name) != plugin:
        raise contract.fault(plugin, "has parameters that do not survive being stored")


def _images() -> Iterator[Pixels]:
    random = np.random.default_rng(0)
    yield frozen(random.integers(0, 256, (256, 384, 3), np.uint8))
    yield frozen(random.integers(0, 256, (12, 8, 3), np.uint8).repeat(32, 0).repeat(32, 1))
    yield frozen(np.zeros((314, 314, 3), np.uint8))
    yield frozen(np.full((64, 1536, 3), 255, np.uint8))
