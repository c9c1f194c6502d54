"""Applying what a user has marked as "not duplicates"."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations

from cirec_cli.collection.review import distinctions
from cirec_cli.copies.groups import Link
from cirec_cli.copies.verification import DIFFERENT
from cirec_cli.store import Store
from cirec_cli.store.images import Image


class Distinctions:
    """Two images are distinct if one decision put them on different sides."""

    def __init__(self, store: Store) -> None:
        self._decisions = distinctions(store)
        self._images = store.images.get(sorted(set[int]().union(*self._decisions)))
        self._involving: dict[int, list[Mapping[int, str]]] = {}
        for sides in self._decisions:
            for image in sides:
                self._involving.setdefault(image, []).append(sides)

    def between(self, one: Image, other: Image) -> bool:
        return any(sides.get(other.id, sides[one.id]) != sides[one.id] for sides in self._involving.get(one.id, ()))

    def links(self, files: Mapping[bytes, Sequence[Image]]) -> Iterator[Link]:
        """The pairs of these contents that are to stay apart, whichever files hold them now."""
        for sides in self._decisions:
            of_content: dict[bytes, set[str]] = {}
            for image, side in sides.items():
                of_content.setdefault(self._images[image].source.digest, set()).add(side)
            for one, other in combinations(sorted(of_content.keys() & files.keys()), 2):
                if of_content[one].isdisjoint(of_content[other]):
                    yield Link(files[one][0], files[other][0], DIFFERENT)
