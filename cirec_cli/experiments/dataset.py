"""The labelled images of an index, in an order that depends on their content and not on the index's history."""

import hashlib
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cirec_cli.errors import CirecError
from cirec_cli.images.labels import COREL_CLASSES, HOW_TO_LABEL
from cirec_cli.images.sources import Source
from cirec_cli.plugin.regions import Array
from cirec_cli.plugin.training_set import folds, is_exclusive
from cirec_cli.progress import counted
from cirec_cli.store import Store
from cirec_cli.store.images import Image

_COREL_FINGERPRINT = "f1c87cca4a30604d"
_VOC_SIZES = {(5304, 10, 2686): "voc2006", (9963, 20, 4952): "voc2007"}  # images, classes, test images


@dataclass(frozen=True, eq=False)
class Dataset:
    """`labels` is as in `Training`. `official` has the rows of the training and test splits, if the data has them."""

    images: list[Image]
    categories: list[str]
    labels: Array
    unlabelled: list[Source]
    official: tuple[Array, Array] | None
    notes: list[str]

    def __len__(self) -> int:
        return len(self.images)

    def sources(self, rows: Array | None = None) -> list[Source]:
        return [self.images[row].source for row in (range(len(self)) if rows is None else rows)]

    @cached_property
    def fingerprint(self) -> str:
        """Of the images' content, their classes and their splits, whatever their names."""
        hasher = hashlib.sha256(b"".join(image.source.digest + (image.split or "").encode() for image in self.images))
        hasher.update(np.ascontiguousarray(self.labels).data)
        return hasher.hexdigest()[:16]

    @cached_property
    def name(self) -> str | None:
        """Which of the papers' data sets this is, if any."""
        if self.unlabelled:
            return None
        if self.fingerprint == _COREL_FINGERPRINT and len(self.categories) == len(COREL_CLASSES):
            return "corel"
        tests = sum(image.split == "test" for image in self.images)
        return _VOC_SIZES.get((len(self), len(self.categories), tests))

    @cached_property
    def is_exclusive(self) -> bool:
        return is_exclusive(self.labels)

    def require_exclusive(self) -> None:
        if not self.is_exclusive:
            raise CirecError("Some images have several labels, so accuracy is not defined. Use: cirec experiment roc")

    def targets(self) -> Array:
        """Each image's one class."""
        self.require_exclusive()
        classes: Array = self.labels.argmax(axis=1)
        return classes

    def splits(self, count: int, seed: int) -> list[tuple[Array, Array]]:
        """Pairs of training and test rows: the official one, or `count` folds."""
        if self.official:
            return [self.official]
        return [(np.setdiff1d(np.arange(len(self)), test), test) for test in folds(self.labels, count, seed)]

    def small_classes(self, below: int) -> list[str]:
        return [name for name, size in zip(self.categories, (self.labels > 0).sum(axis=0), strict=True) if size < below]


def load(store: Store) -> Dataset:
    with store.db.reading():
        ids, categories, labels = store.labels.matrix()
        everything = list(store.images.each())
    row_of = {image: row for row, image in enumerate(ids.tolist())}
    present, notes = [image for image in everything if image.source.is_intact()], []
    if everything and not present:
        raise CirecError(
            f"No indexed file can be read, such as {everything[0].path}. Reconnect the disk, or run cirec sync."
        )
    if missing := len(everything) - len(present):
        notes.append(f"Left out: {counted(missing, 'image')} whose file is missing or changed.")
    images = [image for image in present if image.id in row_of]
    images.sort(key=lambda image: (image.source.digest, labels[row_of[image.id]].tobytes()))
    unlabelled = [image.source for image in present if image.id not in row_of]
    if unlabelled:
        notes.append(f"Neither queried nor scored: {counted(len(unlabelled), 'image')} without a label.")

    labels = labels[[row_of[image.id] for image in images]]
    used = (labels > 0).sum(axis=0) > 0
    categories = [name for name, is_used in zip(categories, used, strict=True) if is_used]
    if len(categories) < 2:
        have = f"only the class {categories[0]!r}" if categories else "no labelled images"
        raise CirecError(f"An experiment needs two or more classes, and the index has {have}. {HOW_TO_LABEL}")
    return Dataset(images, categories, labels[:, used], unlabelled, _official(images, labels, notes), notes)


def _official(images: list[Image], labels: Array, notes: list[str]) -> tuple[Array, Array] | None:
    splits = np.array([image.split or "" for image in images])
    # VOC's test lists were first published with every mark 0.
    has_test = (labels[splits == "test"] > 0).any()
    training, test = (["train", "val"], "test") if has_test else (["train"], "val")
    rows = np.flatnonzero(np.isin(splits, training)), np.flatnonzero(splits == test)
    if not (len(rows[0]) and len(rows[1])):
        return None
    notes.append(f"The data's own splits: {' + '.join(training)} ({len(rows[0]):,}) against {test} ({len(rows[1]):,}).")
    return rows
