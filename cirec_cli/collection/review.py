"""Remembering what users decide when they review duplicates and suggestions, and undoing their changes."""

import os
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from cirec_cli.errors import CirecError
from cirec_cli.images.labels import Labelling, clean
from cirec_cli.store import Store
from cirec_cli.store.decisions import Decision


class Annotation(NamedTuple):
    """All that a user can change about one image."""

    labelling: Labelling
    decisions: frozenset[Decision]


def set_keeper(store: Store, ids: Sequence[int], instead_of: Sequence[int]) -> None:
    with store.db.transaction():
        store.decisions.forget(instead_of, "keep")
        store.decisions.add(Decision(image, "keep") for image in ids)


def mark_distinct(store: Store, ids: Sequence[int], others: Sequence[int]) -> None:
    """Each of `ids` is a side of its own, and the `others`, which may still be copies of one another, share one."""
    sides = dict.fromkeys(others, 0) | {image: side for side, image in enumerate(ids, 1)}
    if len(set(sides.values())) < 2:
        raise CirecError("Name two or more images that are not duplicates of one another.")
    name = os.urandom(8).hex()
    with store.db.transaction():
        store.decisions.add(Decision(image, "distinct", f"{name}:{side}") for image, side in sides.items())


def distinctions(store: Store) -> list[dict[int, str]]:
    """For each time that images were marked as distinct: each image's side."""
    found: dict[str, dict[int, str]] = {}
    for image, _, value in store.decisions.of_kind("distinct"):
        name, _, side = value.partition(":")
        found.setdefault(name, {})[image] = side
    return list(found.values())


def reject(store: Store, ids: Sequence[int], label: str | None) -> None:
    with store.db.transaction():
        store.decisions.add(Decision(image, "reject", clean(label or "")) for image in ids)


def rejections(store: Store) -> set[tuple[int, str | None]]:
    """Pairs of an image and a label that it is not to be offered. None stands for being called an outlier."""
    return {(image, label or None) for image, _, label in store.decisions.of_kind("reject")}


def forget(store: Store, ids: Sequence[int]) -> None:
    with store.db.transaction():
        store.decisions.forget(ids)


def adopt(store: Store, other: Store) -> int:
    """Make another index's decisions this one's, for the files that both hold. Returns the number of those images."""
    theirs, ours = other.decisions.all(), dict[int, int]()
    for image in other.images.each(sorted({decision.image for decision in theirs})):
        for each in store.images.at(image.path):
            if each.source.digest == image.source.digest:
                ours[image.id] = each.id
    with store.db.transaction():
        store.decisions.forget([decision.image for decision in store.decisions.all()])
        store.decisions.add(each._replace(image=ours[each.image]) for each in theirs if each.image in ours)
    return len(ours)


def annotations(store: Store, ids: Sequence[int]) -> dict[int, Annotation]:
    decisions: dict[int, set[Decision]] = {}
    with store.db.reading():
        for decision in store.decisions.about(ids):
            decisions.setdefault(decision.image, set()).add(decision)
        labels = store.labels.of(ids)
    return {image: Annotation(each, frozenset(decisions.get(image, ()))) for image, each in labels.items()}


def restore(store: Store, earlier: Mapping[int, Annotation]) -> int:
    """Images that have been removed since are passed over."""
    with store.db.transaction():
        ids = store.images.existing(list(earlier))
        store.decisions.forget(ids)
        for image in ids:
            store.labels.release(image)
            store.labels.set(image, earlier[image].labelling)
            store.decisions.add(earlier[image].decisions)
    return len(ids)
