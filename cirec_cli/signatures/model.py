"""A method together with what it has learned: all that is needed to sign an image."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from cirec_cli.errors import CirecError, MethodError
from cirec_cli.images.labels import clean
from cirec_cli.plugin import contract
from cirec_cli.plugin.encoding import Assignment, encode
from cirec_cli.plugin.regions import Array, Pixels, Regions
from cirec_cli.signatures.codebook import Codebook
from cirec_cli.signatures.encodings import fold
from cirec_cli.signatures.features import Described, describe
from cirec_cli.signatures.method import Method
from cirec_cli.vectors import quantised, unit

_LONGEST_TEXT = 10_000
_CACHED_VALUES = 80_000  # of a projection: as many as stay in a core's own cache


@dataclass(frozen=True, eq=False)
class Model:
    """An image is `encode`d to a block for each channel, the blocks are `join`ed, and the result is `finish`ed.

    `codebooks` has one for each channel, and `means` the mean block of each channel that is normalised. Without a
    `projection` matrix, the signature is the joined blocks.
    """

    method: Method
    codebooks: Sequence[Codebook]
    means: Mapping[int, Array]
    projection: Array | None = None

    def sign(self, image: Pixels) -> Array:
        return self.signature(next(describe(self.method, [image])))

    @classmethod
    def unlearned(cls, method: Method) -> Self:
        """For a method that has nothing to learn."""
        nothing = Codebook(*[np.zeros(0, np.float32)] * len(fields(Codebook)))
        return cls(method, [nothing] * len(method.channels), {})

    def sign_text(self, texts: Sequence[str]) -> Array:
        """A row for each text. Its vectors take the way of an image's, as those of a single region."""
        for text in texts:
            if not isinstance(text, str) or not text.strip():
                raise CirecError(f"A text must have at least one word, such as 'a dog', and {text!r} has none.")
            if len(text) > _LONGEST_TEXT:
                raise CirecError(f"The text is too long: it has {len(text):,} characters. Use a short phrase.")
        texts, image = list(map(clean, texts)), np.zeros((1, 1, 3), np.uint8)
        vectors = [contract.embed_text(channel.descriptor, texts) for channel in self.method.channels]
        seen = (
            [Described(image, Regions.whole(image), row[None]) for row in rows] for rows in zip(*vectors, strict=True)
        )
        return np.stack(list(map(self.signature, seen)))

    def signature(self, seen: Sequence[Described]) -> Array:
        return self.finish(self.join(self.encode(seen)))

    def signatures(self, raw: Sequence[Sequence[Array]]) -> Array:
        """A row for each image's `raw_blocks`: exactly its `signature`, but with fewer calls into NumPy."""
        return self.finish(self.join(self._scaled([np.array(blocks) for blocks in zip(*raw, strict=True)])))

    def quantisation_error(self, seen: Sequence[Described]) -> float:
        """How far an image's regions lie from their words, where 1 is usual for the sample; 0 without any words."""
        ratios = []
        for number in {*self.method.codebook_numbers}:
            channel, codebook = self.method.channels[number], self.codebooks[number]
            if channel.words:
                points = codebook.points(channel, seen[number].vectors, seen[number].heights())
                squares = np.square(points - codebook.centres[codebook.words(points)]).sum(axis=1)
                ratios.append(squares.mean() / max(float(codebook.error), 1e-12))
        return float(np.mean(ratios or [0]))

    def encode(self, seen: Sequence[Described]) -> list[Array]:
        return self._scaled(self.raw_blocks(seen))

    def raw_blocks(self, seen: Sequence[Described]) -> list[Array]:
        """What each channel's encoding makes of one image."""
        assigned: dict[int, Assignment] = {}
        blocks = []
        for channel, number, described in zip(self.method.channels, self.method.codebook_numbers, seen, strict=True):
            if number not in assigned:
                assigned[number] = self._assign(number, described)
            blocks.append(encode(channel.encoding, assigned[number]))
        return blocks

    def _scaled(self, raw: Sequence[Array]) -> list[Array]:
        blocks = []
        for channel, values in zip(self.method.channels, raw, strict=True):
            block = (fold(values) if channel.folded else values).astype(np.float32, copy=False)
            if channel.power != 1:
                block = np.copysign(abs(block) ** channel.power, block)
            blocks.append(unit(block) if channel.normalise else block)
        return blocks

    def _assign(self, number: int, seen: Described) -> Assignment:
        channel, codebook = self.method.channels[number], self.codebooks[number]
        contract.check_length(channel.descriptor, seen.vectors, len(codebook.mean) or seen.vectors.shape[1])
        points = codebook.points(channel, seen.vectors, seen.heights())
        words = points[:, :0]
        if channel.words:
            words = codebook.memberships(points, channel.softness) if channel.softness else codebook.words(points)
        return Assignment(seen.image, seen.regions, points, words, codebook.centres, codebook.deviations)

    def weigh(self, blocks: Sequence[Array]) -> list[Array]:
        """Each channel's part of the joined vector."""
        return [
            (unit(block - self.means[number]) if number in self.means else block) * channel.weight
            for number, (channel, block) in enumerate(zip(self.method.channels, blocks, strict=True))
        ]

    def join(self, blocks: Sequence[Array]) -> Array:
        """One image's blocks as a vector; or blocks that have a row for each image, as a matrix."""
        return np.hstack(self.weigh(blocks))

    def finish(self, joined: Array) -> Array:
        signature = joined if self.projection is None else _projected(self.projection, joined)
        if not np.isfinite(signature).all():
            raise MethodError("A signature overflowed. Make the method's descriptors return smaller numbers.")
        return quantised(signature) if self.method.signature == "int8" else signature

    def arrays(self) -> dict[str, Array]:
        """What has been learned, as plain arrays."""
        arrays = {
            f"channel{number}.{part.name}": getattr(self.codebooks[number], part.name)
            for number in self.method.codebook_numbers
            for part in fields(Codebook)
        }
        arrays |= {f"channel{number}.block": mean for number, mean in self.means.items()}
        return arrays if self.projection is None else arrays | {"projection": self.projection}

    @classmethod
    def from_arrays(cls, method: Method, arrays: Mapping[str, Array]) -> Self:
        codebooks = {
            number: Codebook(**{part.name: arrays[f"channel{number}.{part.name}"] for part in fields(Codebook)})
            for number in method.codebook_numbers
        }
        means = {n: arrays[f"channel{n}.block"] for n, channel in enumerate(method.channels) if channel.normalise}
        return cls(method, [codebooks[number] for number in method.codebook_numbers], means, arrays.get("projection"))


def _projected(projection: Array, vectors: Array) -> Array:
    """One vector at a time, since a product of matrices would round differently for each size of batch.

    A few rows of the projection meet all the vectors before the next are fetched from memory.
    """
    step = max(1, _CACHED_VALUES // projection.shape[1])
    parts = [projection[start : start + step] @ vectors[..., None] for start in range(0, len(projection), step)]
    return np.concatenate(parts, axis=-2)[..., 0]
