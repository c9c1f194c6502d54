"""From an index to groups of copies."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from cirec_cli.copies.candidates import Candidate, candidates
from cirec_cli.copies.verification import DIFFERENT, FINEST_AREA, Confirming, Pair
from cirec_cli.errors import ImageError
from cirec_cli.files import identity
from cirec_cli.iterables import batched
from cirec_cli.progress import counted, log, task
from cirec_cli.store import Store
from cirec_cli.store.images import PAGE, Image
from cirec_cli.workers.pool import Workers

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


class _Link(NamedTuple):
    """Two contents that the pixels confirm as copies, or as `DIFFERENT`."""

    larger: Image
    smaller: Image
    distance: float


def duplicates(store: Store, workers: Workers, exact: bool) -> list[Duplicate]:
    with store.db.reading():
        contents, away = set(store.images.repeated_digests()), store.images.count_away()
        ids, sketches = (np.empty(0, np.int64), np.empty((0, 0), np.uint8)) if exact else store.sketches.distinct()
    if away:
        log.warning("Left out, being away: %s.", counted(away, "image"))
    proposed = candidates(sketches)
    del sketches
    sets, closest = _join(contents, list(_confirmed(store, ids.tolist(), proposed, workers)))
    groups = [_files(store, digests) for digests in sets]
    found = []
    for number, group in enumerate(sorted((g for g in groups if len(g) > 1), key=lambda group: group[0].path), 1):
        for image in group:
            distance = 0.0 if image.source.digest == group[0].source.digest else closest[image.source.digest]
            found.append(Duplicate(number, Path(image.path), distance, image.width, image.height, image.source.size))
    return found


def _area(image: Image) -> int:
    return image.width * image.height


def _confirmed(store: Store, ids: Sequence[int], proposed: Sequence[Candidate], workers: Workers) -> Iterator[_Link]:
    with task("Checking pixels", len(proposed)) as advance:
        for page in batched(proposed, PAGE):
            images = store.images.get([ids[row] for candidate in page for row in candidate[:2]])
            readable = {number: _readable_copy(store, image) for number, image in images.items()}
            pairs: dict[Pair, list[Image]] = {}
            for candidate in page:
                whole, part = readable.get(ids[candidate.whole]), readable.get(ids[candidate.part])
                if whole and part:
                    is_one_size = {whole.width, whole.height} == {part.width, part.height}
                    pair = Pair(whole.source, part.source, min(_area(whole), _area(part)), is_one_size, candidate)
                    pairs[pair] = sorted([whole, part], key=_area, reverse=True)
            for pair, result in workers.map(Confirming(), pairs, len(pairs)):
                if isinstance(result, ImageError):
                    log.warning("%s", result)
                elif result is not None:
                    yield _Link(pairs[pair][0], pairs[pair][1], max(result, _LEAST_DISTANCE))
                advance(1)


def _readable_copy(store: Store, image: Image) -> Image | None:
    if image.source.is_intact():
        return image
    return next((copy for copy in store.images.with_digest(image.source.digest) if copy.source.is_intact()), None)


def _join(contents: set[bytes], links: Sequence[_Link]) -> tuple[list[set[bytes]], dict[bytes, float]]:
    """Sets of contents, and each one's distance to the closest in its set.

    A thumbnail may match two pages that differ in a word. So it joins the closer one, and never makes them one set.
    """
    from scipy.cluster.hierarchy import DisjointSet

    finest = {image.source.digest: min(_area(image), FINEST_AREA) for link in links for image in link[:2]}
    sets, closest = DisjointSet(sorted(contents | finest.keys())), dict[bytes, float]()
    different: dict[bytes, set[bytes]] = {digest: set() for digest in finest}
    for link in sorted(links, key=lambda k: (k.distance != DIFFERENT, -_area(k.smaller), -_area(k.larger), k.distance)):
        first, second = link.larger.source.digest, link.smaller.source.digest
        one, other = sets[first], sets[second]  # each stands for its set in `finest` and `different`
        if link.distance == DIFFERENT:
            different[one].add(other)
            different[other].add(one)
        elif min(finest[one], finest[other]) <= _area(link.smaller) and all(sets[r] != other for r in different[one]):
            sets.merge(one, other)
            finest[sets[one]], different[sets[one]] = max(finest[one], finest[other]), different[one] | different[other]
        for digest in (first, second) if sets.connected(first, second) else ():
            closest[digest] = min(closest.get(digest, 1), link.distance)
    return sets.subsets(), closest


def _files(store: Store, digests: Iterable[bytes]) -> list[Image]:
    """The files that hold these contents right now, best first. Of a file and links to it, only the file."""
    images = [image for digest in digests for image in store.images.with_digest(digest) if image.source.is_intact()]
    distinct: dict[object, Image] = {}
    for image in sorted(images, key=lambda image: (os.path.realpath(image.path) != image.path, image.path)):
        distinct.setdefault(identity(image.path), image)
    return sorted(distinct.values(), key=lambda i: (-_area(i), -i.source.size, i.source.modified, len(i.path), i.path))
