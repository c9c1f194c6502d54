"""A method together with what it has learned: all that is needed to sign an image."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import NamedTuple, Self

import numpy as np

from cirec_cli.errors import MethodError
from cirec_cli.images.loader import Picture
from cirec_cli.images.sources import Source
from cirec_cli.plugin.regions import Array, Pixels
from cirec_cli.signatures import encodings
from cirec_cli.signatures.codebook import Codebook
from cirec_cli.signatures.describing import Described, describe
from cirec_cli.signatures.method import Method
from cirec_cli.workers.jobs import PictureJob


@dataclass(frozen=True, eq=False)
class Model:
    """`codebooks` has one for each channel."""

    method: Method
    codebooks: Sequence[Codebook]

    def sign(self, images: Sequence[Pixels]) -> Array:
        """A row for each image."""
        signatures = np.stack([np.concatenate(self.encode(seen)) for seen in describe(self.method, images)])
        if not np.isfinite(signatures).all():
            raise MethodError("A signature overflowed. Make the method's descriptors return smaller numbers.")
        return signatures

    def encode(self, seen: Sequence[Described]) -> list[Array]:
        """Each channel's part of one image's signature."""
        blocks = []
        for channel, codebook, described in zip(self.method.channels, self.codebooks, seen, strict=True):
            points = codebook.points(channel, described)
            if channel.encoding == "raw":
                block = points.mean(axis=0)
            elif channel.encoding == "histogram":
                block = encodings.histogram(codebook.words(points), channel.words)
            else:
                block = encodings.correlogram(codebook.words(points), described.regions, channel.words)
            blocks.append((block * channel.weight).astype(np.float32))
        return blocks

    def arrays(self) -> dict[str, Array]:
        """What has been learned, as plain arrays."""
        return {
            f"channel{owner}.{field.name}": getattr(self.codebooks[owner], field.name)
            for owner in self.method.owners()
            for field in fields(Codebook)
        }

    @classmethod
    def from_arrays(cls, method: Method, arrays: Mapping[str, Array]) -> Self:
        codebooks = {
            owner: Codebook(**{field.name: arrays[f"channel{owner}.{field.name}"] for field in fields(Codebook)})
            for owner in method.owners()
        }
        return cls(method, [codebooks[owner] for owner in method.owners()])


class Signed(NamedTuple):
    """An image's signature, and its full size."""

    signature: Array
    width: int
    height: int


@dataclass
class Signing(PictureJob[Signed]):
    model: Model

    def process(self, pictures: Sequence[Picture], sources: Sequence[Source]) -> list[Signed]:
        signatures = self.model.sign([picture.pixels for picture in pictures])
        return [Signed(row, picture.width, picture.height) for row, picture in zip(signatures, pictures, strict=True)]
