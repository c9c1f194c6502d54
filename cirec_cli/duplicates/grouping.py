"""From an index to groups of copies."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from cirec_cli.duplicates.candidates import Candidate, candidates
from cirec_cli.duplicates.confirming import Confirming, Pair
from cirec_cli.errors import ImageError
from cirec_cli.progress import log
from cirec_cli.store import Store
from cirec_cli.store.images import Image
from cirec_cli.workers.pool import Workers

_PAGE = 5000
_LEAST_DISTANCE = 1e-4  # so that 0 always means the same bytes


@dataclass(frozen=True)
class Duplicate:
    """One file of a group. The best copy comes first: the most pixels, then the largest file, then the oldest.

    `distance` is 0 for that one and its exact copies. For the others it is the root mean square difference of pixels,
    from 0 to 1, to the closest match in the group.
    """

    group: int
    path: Path
    distance: float
    width: int
    height: int
    bytes: int


def duplicates(store: Store, workers: Workers, exact: bool) -> list[Duplicate]:
    with store.db.snapshot():
        store.folders.forget()
        contents = set(store.images.repeated_digests())
        ids, sketches = (np.empty(0, np.int64), np.empty((0, 0), np.uint8)) if exact else store.sketches.distinct()
    proposed = candidates(sketches)
    del sketches
    links = list(_confirmed(store, ids.tolist(), proposed, workers))
    closest: dict[bytes, float] = {}
    for first, second, distance in links:
        for digest in (first, second):
            closest[digest] = min(closest.get(digest, 1), max(distance, _LEAST_DISTANCE))

    groups = [_files(store, digests) for digests in _components(contents | closest.keys(), links)]
    groups = sorted((group for group in groups if len(group) > 1), key=lambda group: group[0].path)
    return [
        Duplicate(number, Path(image.path), distance, image.width, image.height, image.source.size)
        for number, group in enumerate(groups, 1)
        for image in group
        for distance in [0.0 if image.source.digest == group[0].source.digest else closest[image.source.digest]]
    ]


def _confirmed(
    store: Store, ids: Sequence[int], proposed: Sequence[Candidate], workers: Workers
) -> Iterator[tuple[bytes, bytes, float]]:
    def pairs() -> Iterator[Pair]:
        for start in range(0, len(proposed), _PAGE):
            page = proposed[start : start + _PAGE]
            images = store.images.get([ids[row] for candidate in page for row in candidate[:2]])
            readable = {number: _readable_twin(store, image) for number, image in images.items()}
            for candidate in page:
                whole, part = readable.get(ids[candidate.whole]), readable.get(ids[candidate.part])
                if whole and part:
                    area = min(image.width * image.height for image in (whole, part))
                    yield Pair(whole.source, part.source, area, candidate)

    for pair, result in workers.map(Confirming(), pairs(), len(proposed), "Checking pixels"):
        if isinstance(result, ImageError):
            log.warning("%s", result)
        elif result is not None:
            yield pair.whole.digest, pair.part.digest, result


def _readable_twin(store: Store, image: Image) -> Image | None:
    if image.source.is_intact():
        return image
    return next((twin for twin in store.images.with_digest(image.source.digest) if twin.source.is_intact()), None)


def _components(digests: Iterable[bytes], links: Iterable[tuple[bytes, bytes, float]]) -> list[list[bytes]]:
    from scipy.cluster.hierarchy import DisjointSet

    sets = DisjointSet(sorted(digests))
    for first, second, _ in links:
        sets.merge(first, second)
    return [sorted(members) for members in sets.subsets()]


def _files(store: Store, digests: Sequence[bytes]) -> list[Image]:
    """The files that hold these contents right now, best first. Of a file and links to it, only the file."""
    images = [image for digest in digests for image in store.images.with_digest(digest) if image.source.is_intact()]
    distinct: dict[tuple[int, int], Image] = {}
    for image in sorted(images, key=lambda image: (os.path.realpath(image.path) != image.path, image.path)):
        status = os.stat(image.path)
        distinct.setdefault((status.st_dev, status.st_ino), image)
    return sorted(
        distinct.values(), key=lambda i: (-i.width * i.height, -i.source.size, i.source.modified, len(i.path), i.path)
    )
