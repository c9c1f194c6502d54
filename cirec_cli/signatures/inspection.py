"""What a method sees in one image, step by step."""

from dataclasses import dataclass

from cirec_cli.plugin.regions import Array, Pixels
from cirec_cli.signatures.encodings import unfold
from cirec_cli.signatures.features import describe
from cirec_cli.signatures.model import Model


@dataclass(frozen=True)
class ChannelView:
    """`boxes` lie in `image`. `words` has one for each box, or is None without a codebook."""

    descriptor: str
    partitioner: str
    encoding: str
    codebook_size: int
    image: Pixels
    boxes: Array
    words: Array | None
    values: Array


def inspect(model: Model, image: Pixels) -> list[ChannelView]:
    (seen,) = describe(model.method, [image])
    views = []
    for channel, codebook, each, values in zip(
        model.method.channels, model.codebooks, seen, model.encode(seen), strict=True
    ):
        words = codebook.words(codebook.points(channel, each.vectors, each.heights())) if channel.words else None
        names = channel.descriptor.name, channel.partitioner.name, channel.encoding.name
        values = unfold(values, channel.words) if channel.folded else values
        views.append(ChannelView(*names, channel.words, each.image, each.regions.boxes, words, values))
    return views
