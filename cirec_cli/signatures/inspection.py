"""What a method sees in one image, step by step."""

from dataclasses import dataclass

from cirec_cli.plugin.regions import Array, Pixels
from cirec_cli.signatures.encodings import unfold
from cirec_cli.signatures.features import describe
from cirec_cli.signatures.model import Model


@dataclass(frozen=True)
class ChannelView:
    """`boxes` lie in `image`. `words` has one for each box, or is None without a codebook.

    For regions of any shape, `labels` has each pixel's region, or -1 for none.
    """

    descriptor: str
    partitioner: str
    encoding: str
    codebook_size: int
    image: Pixels
    boxes: Array
    words: Array | None
    values: Array
    labels: Array | None = None


def inspect(model: Model, image: Pixels) -> list[ChannelView]:
    (seen,) = describe(model.method, [image])
    views = []
    for channel, codebook, each, values in zip(
        model.method.channels, model.codebooks, seen, model.encode(seen), strict=True
    ):
        words = codebook.words(codebook.points(channel, each.vectors, each.heights())) if channel.words else None
        names = channel.descriptor.name, channel.partitioner.name, channel.encoding.name
        values = unfold(values, channel.words) if channel.folded else values
        boxes, labels = each.regions.boxes, each.regions.labels
        views.append(ChannelView(*names, channel.words, each.image, boxes, words, values, labels))
    return views
