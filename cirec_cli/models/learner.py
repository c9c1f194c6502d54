"""Learning a model from a sample of images. No label is ever seen here."""

import importlib
import itertools
import math
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from cirec_cli.errors import ImageError
from cirec_cli.images.loader import Picture
from cirec_cli.images.sources import Source
from cirec_cli.models.signatures import Signed, most_workers
from cirec_cli.plugin import contract
from cirec_cli.plugin.kinds import Random
from cirec_cli.plugin.regions import Array, Pixels
from cirec_cli.progress import task, track
from cirec_cli.signatures.augmentation import edited, synthetic
from cirec_cli.signatures.codebook import Codebook, learn_codebook
from cirec_cli.signatures.features import Described, describe
from cirec_cli.signatures.method import Edit, Method, Projection
from cirec_cli.signatures.model import Model
from cirec_cli.signatures.projection import learn_projection
from cirec_cli.threads import in_parallel, one_blas_thread
from cirec_cli.workers.jobs import PictureJob, Result
from cirec_cli.workers.pool import Workers

_CODEBOOK_IMAGES = 300
_CODEBOOK_REGIONS = 24_000
_JOINED_AT_ONCE = 32  # images; joining copies them
_EDITED_COPIES, _MOST_COPIES = 1000, 2  # a small sample gets more than one copy of each image


class RegionSample(NamedTuple):
    vectors: Array
    heights: Array


class _Encoded(NamedTuple):
    """`rows` has one for an image and then one for each edited copy: the channels' blocks, which meet at `splits`."""

    rows: Array
    splits: Array
    unsigned: Signed


@dataclass
class Learner:
    """`sample` comes from `images.sources.sample`, so the result depends on the seed and the images' content alone.

    Afterwards, `unreadable` has the files that were passed over, and `signed` any images that learning signed, by
    content hash. They are exactly what `Signing` would give, which spares decoding those images again.
    """

    method: Method
    sample: Sequence[Source]
    seed: int
    workers: Workers
    unreadable: list[ImageError] = field(default_factory=list)
    signed: dict[bytes, Signed] = field(default_factory=dict)

    def learn(self) -> Model | None:
        """None if no image of the sample can be read."""
        method = self.method
        with ThreadPoolExecutor(1) as background:
            if self._projection():
                background.submit(importlib.import_module, "scipy.linalg")  # for later, while this process waits
            regions = self.regions()
        if not regions:
            return None

        def learn_one(number: int) -> Codebook:
            return learn_codebook(method.channels[number], *regions.pop(number), self.seed)

        numbers = list(regions)
        learned = track(in_parallel(learn_one, numbers), "Learning codebooks", len(numbers))
        codebooks = dict(zip(numbers, learned, strict=True))
        model = Model(method, [codebooks[number] for number in method.codebook_numbers], {})
        return self._complete(model) if method.projection or any(c.normalise for c in method.channels) else model

    def regions(self) -> dict[int, RegionSample]:
        """For each channel that is the first with its codebook, a bounded sample of regions."""
        method = self.method
        images = min(len(self.sample), _CODEBOOK_IMAGES if method.learns else 1)
        job = _Sampling(method, math.ceil(_CODEBOOK_REGIONS / max(images, method.padding, 1)), self.seed)
        drawn = list(track(self._readable(job, images), "Sampling regions", images))
        if not drawn:
            return {}
        drawn += [
            job.draw(seen, np.random.default_rng(self.seed)) for seen in describe(method, self._padding(len(drawn)))
        ]
        for each in drawn:
            for number, (vectors, _) in each.items():
                contract.check_length(method.channels[number].descriptor, vectors, drawn[0][number].vectors.shape[1])
        return {
            number: RegionSample(*map(np.concatenate, zip(*(each.pop(number) for each in drawn), strict=True)))
            for number in list(drawn[0])
        }

    def _padding(self, real: int) -> list[Pixels]:
        """Made-up images to fill a small sample. Without them, one image's words would be all the world there is."""
        return [synthetic(np.random.default_rng([self.seed, n])) for n in range(real, self.method.padding)]

    def _projection(self) -> Projection | None:
        """The method's projection, if there are images enough to learn it."""
        settings = self.method.projection
        return settings if settings and len(self.sample) > settings.dimensions else None

    def _complete(self, model: Model) -> Model | None:
        """Learn the channels' means, and then any projection."""
        settings = self._projection()
        images = len(self.sample) if settings else min(len(self.sample), _CODEBOOK_IMAGES)
        edits = settings.edits if settings else ()
        job = _Encoding(model, edits, min(_MOST_COPIES, math.ceil(_EDITED_COPIES / images)) if edits else 0, self.seed)
        table: Array = np.empty(0)
        unsigned: list[Signed] = []
        for encoded in track(self._readable(job, images), "Encoding the sample", images):
            if not unsigned:  # one array for all: originals, and then copies
                table, splits = np.empty((len(encoded.rows), images, encoded.rows.shape[1]), np.float32), encoded.splits
            table[:, len(unsigned)] = encoded.rows
            unsigned.append(encoded.unsigned)
        if not (count := len(unsigned)):
            return None
        table = table[:, :count]

        padding = [np.concatenate(blocks) for blocks in job.encode(self._padding(count))]
        # Counting one more, empty block keeps a sample of one image from becoming all zeros.
        mean = sum(padding, table[0].sum(axis=0)) / (count + len(padding) + 1)
        means = enumerate(np.split(mean, splits))
        model = replace(model, means={n: part for n, part in means if self.method.channels[n].normalise})
        if not settings:
            return model
        # On one thread, as in a worker, so that these are the very signatures that signing would give.
        with task("Learning the projection"), one_blas_thread():
            for version, start in itertools.product(table, range(0, count, _JOINED_AT_ONCE)):
                rows = version[start : start + _JOINED_AT_ONCE]
                rows[:] = model.join(np.split(rows, splits, axis=1))
            table[1:] -= table[0]
            changes = table[1:].reshape(-1, table.shape[2])
            model = replace(model, projection=learn_projection(settings, table[0], changes, self.seed))
            if model.projection is not None:
                for source, each, joined in zip(self._usable(), unsigned, table[0], strict=True):
                    self.signed[source.digest] = each._replace(signatures=[model.finish(joined)])
        return model

    def _usable(self) -> list[Source]:
        failed = {error.path for error in self.unreadable}
        return [source for source in self.sample if source.path not in failed]

    def _readable(self, job: PictureJob[Result], wanted: int) -> Iterator[Result]:
        """The results for the first `wanted` images of the sample that can be read."""
        sample = self._usable()
        while wanted and sample:
            taken, sample = sample[:wanted], sample[wanted:]
            for _, result in self.workers.map(job, taken, len(taken)):
                if isinstance(result, ImageError):
                    self.unreadable.append(result)
                else:
                    wanted -= 1
                    yield result


@dataclass
class _Sampling(PictureJob[dict[int, RegionSample]]):
    method: Method
    regions: int
    seed: int

    def process(self, pictures: Sequence[Picture], sources: Sequence[Source]) -> list[dict[int, RegionSample]]:
        described = describe(self.method, [picture.pixels for picture in pictures])
        return [self.draw(seen, source.random(self.seed)) for source, seen in zip(sources, described, strict=True)]

    def most_workers(self) -> int | None:
        return most_workers(self.method)

    def draw(self, seen: Sequence[Described], random: Random) -> dict[int, RegionSample]:
        rows = {
            n: random.permutation(len(seen[n].vectors))[: self.regions]
            for n in sorted(set(self.method.codebook_numbers))
        }
        return {n: RegionSample(seen[n].vectors[some], seen[n].heights()[some]) for n, some in rows.items()}


@dataclass
class _Encoding(PictureJob[_Encoded]):
    model: Model
    edits: Sequence[Edit]
    copies: int
    seed: int

    def process(self, pictures: Sequence[Picture], sources: Sequence[Source]) -> list[_Encoded]:
        versions = [[picture.pixels for picture in pictures]]
        randoms = [source.random(self.seed) for source in sources]
        for _ in range(self.copies):
            versions.append(
                [edited(image, self.edits, random) for image, random in zip(versions[0], randoms, strict=True)]
            )
        results = []
        for picture, *blocks in zip(pictures, *map(self.encode, versions), strict=True):
            splits = np.cumsum([len(block) for block in blocks[0][:-1]], dtype=np.intp)
            results.append(_Encoded(np.stack(list(map(np.concatenate, blocks))), splits, Signed.of(picture)))
        return results

    def most_workers(self) -> int | None:
        return most_workers(self.model.method)

    def encode(self, images: Sequence[Pixels]) -> list[list[Array]]:
        return [self.model.encode(seen) for seen in describe(self.model.method, images)]
