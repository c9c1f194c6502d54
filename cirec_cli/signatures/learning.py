"""Learning a model from a sample of images. No label is ever seen here."""

import importlib
import math
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cirec_cli.errors import ImageError
from cirec_cli.images.loader import Picture
from cirec_cli.images.sources import Source
from cirec_cli.plugin import contract
from cirec_cli.plugin.regions import Array
from cirec_cli.progress import track
from cirec_cli.signatures.codebook import Codebook, learn_codebook
from cirec_cli.signatures.describing import describe
from cirec_cli.signatures.method import Method
from cirec_cli.signatures.model import Model
from cirec_cli.threads import in_parallel
from cirec_cli.workers.jobs import PictureJob, Result
from cirec_cli.workers.pool import Workers

FULL_SAMPLE = 2500
"""The most images that a method learns from."""
_CODEBOOK_IMAGES = 300
_CODEBOOK_REGIONS = 24_000


class Learned(NamedTuple):
    """`model` is None if no image of the sample could be read."""

    model: Model | None
    unreadable: list[ImageError]


def learn(method: Method, sample: Sequence[Source], seed: int, workers: Workers) -> Learned:
    """`sample` comes from `images.sources.sample`, so the result depends on the seed and the images' content alone."""
    unreadable: list[ImageError] = []
    with ThreadPoolExecutor(1) as background:
        background.submit(importlib.import_module, "sklearn.cluster")  # takes a second, while this process only waits
        vectors = region_vectors(method, sample, seed, workers, unreadable)
    if not vectors:
        return Learned(None, unreadable)

    def learn_one(owner: int) -> Codebook:
        return learn_codebook(method.channels[owner], vectors[owner], seed)

    learned = track(in_parallel(learn_one, vectors, "sklearn.cluster"), "Learning codebooks", len(vectors))
    codebooks = dict(zip(vectors, learned, strict=True))
    return Learned(Model(method, [codebooks[owner] for owner in method.owners()]), unreadable)


def region_vectors(
    method: Method, sample: Sequence[Source], seed: int, workers: Workers, unreadable: list[ImageError]
) -> dict[int, Array]:
    """For each channel that owns a codebook, the vectors of a bounded sample of regions."""
    images = min(len(sample), _CODEBOOK_IMAGES)
    job = _Sampling(method, math.ceil(_CODEBOOK_REGIONS / max(images, 1)), seed)
    parts: dict[int, list[Array]] = {}
    for drawn in track(_readable(job, sample, images, workers, unreadable), "Sampling regions", images):
        for owner, vectors in drawn.items():
            parts.setdefault(owner, []).append(vectors)
            contract.check_length(method.channels[owner].descriptor, vectors, parts[owner][0].shape[1])
    return {owner: np.concatenate(parts.pop(owner)) for owner in list(parts)}


def _readable(
    job: PictureJob[Result], sample: Sequence[Source], wanted: int, workers: Workers, unreadable: list[ImageError]
) -> Iterator[Result]:
    """The results for the first `wanted` images of the sample that can be read."""
    while wanted and sample:
        taken, sample = sample[:wanted], sample[wanted:]
        for _, result in workers.map(job, taken, len(taken)):
            if isinstance(result, ImageError):
                unreadable.append(result)
            else:
                wanted -= 1
                yield result


@dataclass
class _Sampling(PictureJob[dict[int, Array]]):
    method: Method
    regions: int
    seed: int

    def process(self, pictures: Sequence[Picture], sources: Sequence[Source]) -> list[dict[int, Array]]:
        owners = sorted(set(self.method.owners()))
        results = []
        for source, seen in zip(sources, describe(self.method, [p.pixels for p in pictures]), strict=True):
            random = source.random(self.seed)
            vectors = {owner: seen[owner].vectors for owner in owners}
            results.append({owner: v[random.permutation(len(v))[: self.regions]] for owner, v in vectors.items()})
        return results
