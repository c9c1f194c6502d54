"""The one way to sign many files."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

from cirec_cli.errors import ImageError
from cirec_cli.images.loader import Picture
from cirec_cli.images.sketch import sketch
from cirec_cli.images.sources import Source
from cirec_cli.plugin.contract import blaming
from cirec_cli.plugin.regions import Array, Pixels
from cirec_cli.signatures.features import describe
from cirec_cli.signatures.method import Method
from cirec_cli.signatures.model import Model
from cirec_cli.workers.jobs import PictureJob, Result
from cirec_cli.workers.pool import Workers


class Signed(NamedTuple):
    """All that is made of one image: a signature for each model, and what the index keeps whatever the method.

    `error` is the first model's quantisation error, if the job measures that.
    """

    signatures: Sequence[Array]
    sketch: bytes
    width: int
    height: int
    error: float = 0.0

    @classmethod
    def of(cls, picture: Picture, signatures: Sequence[Array] = (), error: float = 0.0) -> Self:
        return cls(signatures, sketch(picture.pixels), picture.width, picture.height, error)


@dataclass
class Signing(PictureJob[Signed]):
    """`edit` alters each image first."""

    models: Sequence[Model]
    edit: Callable[[Pixels, Source], Pixels] | None = None
    measures_error: bool = False

    def process(self, pictures: Sequence[Picture], sources: Sequence[Source]) -> list[Signed]:
        images = [
            self.edit(picture.pixels, source) if self.edit else picture.pixels
            for picture, source in zip(pictures, sources, strict=True)
        ]
        raw, results = [], []
        for picture, *seen in zip(pictures, *(describe(model.method, images) for model in self.models), strict=True):
            raw.append([model.raw_blocks(each) for model, each in zip(self.models, seen, strict=True)])
            error = self.models[0].quantisation_error(seen[0]) if self.measures_error else 0.0
            results.append(Signed.of(picture, error=error))  # now, while its pixels are in the processor's cache
        signed = map(Model.signatures, self.models, zip(*raw, strict=True))
        return [each._replace(signatures=signatures) for each, *signatures in zip(results, *signed, strict=True)]

    def most_workers(self) -> int | None:
        return most_workers(*(model.method for model in self.models))


def sign_files(
    workers: Workers,
    job: PictureJob[Result],
    sources: Sequence[Source],
    title: str | None = None,
    known: Mapping[bytes, Result] | None = None,
) -> Iterator[tuple[Source, Result | ImageError]]:
    """Each file, in order, with what was made of it or why it cannot be read. With a title, progress is shown.

    Files of one content are decoded once, and share the outcome. Those whose content hash is `known` are not decoded.
    """
    distinct: dict[bytes, Source] = {}
    shared: dict[bytes, Result | ImageError] = dict(known or {})
    for source in sources:
        if source.digest not in shared:
            distinct.setdefault(source.digest, source)
    results = workers.map(job, distinct.values(), len(distinct), title)
    waiting = Counter(source.digest for source in sources)
    for source in sources:
        result = shared.pop(source.digest) if source.digest in shared else next(results)[1]
        waiting[source.digest] -= 1
        if waiting[source.digest]:
            shared[source.digest] = result
        yield source, ImageError(source.path, result.reason) if isinstance(result, ImageError) else result
    next(results, None)  # lets the progress display end


def most_workers(*methods: Method) -> int | None:
    """The lowest limit that one of their descriptors sets on the number of worker processes."""
    limits = []
    for descriptor in (channel.descriptor for method in methods for channel in method.channels):
        with blaming(descriptor):
            limits.append(descriptor.most_workers())
    return min(filter(None, limits), default=None)
