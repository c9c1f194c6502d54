"""From confirmed pairs to sets of contents that are copies of one another."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from cirec_cli.copies.verification import DIFFERENT, FINEST_AREA
from cirec_cli.store.images import Image


class Link(NamedTuple):
    """Two contents that the pixels confirm as copies, or as `DIFFERENT`."""

    larger: Image
    smaller: Image
    distance: float


class DisjointSet:
    """Sets of contents that can be merged. SciPy has one, but importing it takes longer than all the grouping."""

    def __init__(self, contents: Iterable[bytes]) -> None:
        self._leaders = {digest: digest for digest in sorted(contents)}
        self._members = {digest: {digest} for digest in self._leaders}

    def __getitem__(self, digest: bytes) -> bytes:
        """The member that stands for this one's set."""
        return self._leaders[digest]

    def merge(self, one: bytes, other: bytes) -> None:
        small, large = sorted([self[one], self[other]], key=lambda leader: len(self._members[leader]))
        if small != large:
            self._leaders.update(dict.fromkeys(self._members[small], large))
            self._members[large] |= self._members.pop(small)

    def subsets(self) -> list[set[bytes]]:
        return list(self._members.values())


def connected(contents: Iterable[bytes], pairs: Iterable[tuple[bytes, bytes]]) -> DisjointSet:
    sets = DisjointSet(contents)
    for one, other in pairs:
        sets.merge(one, other)
    return sets


def area(image: Image) -> int:
    return image.width * image.height


def join(contents: set[bytes], links: Sequence[Link]) -> tuple[list[set[bytes]], dict[bytes, float]]:
    """Sets of contents, and each one's distance to the closest in its set.

    A thumbnail may match two pages that differ in a word. So it joins the closer one, and never makes them one set.
    """
    finest = {image.source.digest: min(area(image), FINEST_AREA) for link in links for image in link[:2]}
    sets, closest = DisjointSet(contents | finest.keys()), dict[bytes, float]()
    different: dict[bytes, set[bytes]] = {digest: set() for digest in finest}
    for link in sorted(links, key=lambda k: (k.distance != DIFFERENT, -area(k.smaller), -area(k.larger), k.distance)):
        first, second = link.larger.source.digest, link.smaller.source.digest
        one, other = sets[first], sets[second]  # each stands for its set in `finest` and `different`
        if link.distance == DIFFERENT:
            different[one].add(other)
            different[other].add(one)
        elif min(finest[one], finest[other]) <= area(link.smaller) and all(sets[r] != other for r in different[one]):
            sets.merge(one, other)
            finest[sets[one]], different[sets[one]] = max(finest[one], finest[other]), different[one] | different[other]
        for digest in (first, second) if sets[first] == sets[second] else ():
            closest[digest] = min(closest.get(digest, 1), link.distance)
    return sets.subsets(), closest
