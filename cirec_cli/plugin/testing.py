"""Contract checks for plugin authors to call from their own tests. Each raises `PluginError` at the first breach."""

from collections.abc import Iterator

import numpy as np

from cirec_cli.plugin import contract
from cirec_cli.plugin.kinds import Descriptor, Partitioner, Plugin
from cirec_cli.plugin.regions import Pixels, Regions, frozen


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
            raise contract.fault(descriptor, "gave two different answers for the same input")
        (fewer,) = contract.describe(descriptor, [image], [Regions(boxes[:0:-1])])
        contract.check_length(descriptor, fewer, length)
        if not np.allclose(fewer, vectors[:0:-1], rtol=1e-3, atol=1e-3):
            raise contract.fault(descriptor, "gave a region another vector when the other regions changed")
    if type(descriptor).embed_text is not Descriptor.embed_text:
        contract.check_length(descriptor, contract.embed_text(descriptor, ["a dog", "two cats"]), length or 0)


def check_partitioner(partitioner: Partitioner) -> None:
    """Check that there are always regions, that they lie inside the image, and that they are repeatable."""
    _check_identity(partitioner)
    for image in _images():
        first, second = (contract.partition(partitioner, frozen(image.copy())) for _ in range(2))
        if not (np.array_equal(first.boxes, second.boxes) and np.array_equal(first.neighbours, second.neighbours)):
            raise contract.fault(partitioner, "gave two different answers for the same input")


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
