"""From pixels to regions and their vectors."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from cirec_cli.plugin import contract
from cirec_cli.plugin.kinds import Descriptor, Partitioner
from cirec_cli.plugin.regions import Array, Pixels, Regions
from cirec_cli.signatures.method import Method
from cirec_cli.signatures.preparation import prepare


class Described(NamedTuple):
    """What one channel sees in one image: regions, and a vector for each."""

    image: Pixels
    regions: Regions
    vectors: Array

    def heights(self) -> Array:
        """The regions' vertical positions, from -1 at the top to 1 at the bottom."""
        return _heights(self.regions, self.image.shape[0])


@lru_cache(maxsize=16)
def _heights(regions: Regions, height: int) -> Array:
    heights: Array = (2 * regions.boxes[:, 1] + regions.boxes[:, 3]) / height - 1
    return heights.astype("float32")


def describe(method: Method, images: Sequence[Pixels]) -> Iterator[list[Described]]:
    """For each image, what each channel sees."""
    if not images:
        return
    images = [prepare(method.prepare, image) for image in images]
    sources = list(dict.fromkeys(channel.source for channel in method.channels))
    numbers = [sources.index(channel.source) for channel in method.channels]
    together = {n: _describe(*source, images) for n, source in enumerate(sources) if _takes_many(source[1])}
    # The others take one image at a time, while the planes that they share are still in the processor's cache.
    for position, image in enumerate(images):
        seen = [together[n][position] if n in together else _describe(*s, [image])[0] for n, s in enumerate(sources)]
        yield [seen[number] for number in numbers]


def _takes_many(descriptor: Descriptor) -> bool:
    return type(descriptor).describe_many is not Descriptor.describe_many


def _describe(partitioner: Partitioner, descriptor: Descriptor, images: Sequence[Pixels]) -> list[Described]:
    regions = [contract.partition(partitioner, image) for image in images]
    return list(map(Described, images, regions, contract.describe(descriptor, images, regions)))
