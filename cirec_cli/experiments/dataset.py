"""The labelled images of an index, in an order that depends on their content and not on the index's history."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from cirec_cli.errors import CirecError
from cirec_cli.experiments import layouts
from cirec_cli.images.labels import COREL_CLASSES, HOW_TO_LABEL
from cirec_cli.images.sources import Source
from cirec_cli.plugin.regions import Array
from cirec_cli.plugin.training_set import is_exclusive
from cirec_cli.progress import counted
from cirec_cli.store import Store
from cirec_cli.store.images import Image

_COREL_FINGERPRINT = "f1c87cca4a30604d"
_VOC_SIZES = {(5304, 10, 2686): "voc2006", (9963, 20, 4952): "voc2007"}  # images, classes, test images


class Split(NamedTuple):
    """Rows of the data, and what captions call them."""

    training: Array
    test: Array
    training_name: str
    test_name: str


@dataclass(frozen=True, eq=False)
class Dataset:
    """`labels` is as in `Training`."""

    images: list[Image]
    categories: list[str]
    labels: Array
    unlabelled: list[Source]
    benchmark: layouts.Benchmark | None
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
            raise CirecError(
                "Some images have several labels or none, so accuracy is not defined. Use: cirec experiment roc"
            )

    def targets(self) -> Array:
        """Each image's one class."""
        self.require_exclusive()
        classes: Array = self.labels.argmax(axis=1)
        return classes

    def split(self, training: Sequence[str], test: Sequence[str]) -> Split | None:
        """These of the data's own splits, if it has both. VOC's test lists were first published with every mark 0."""
        names = np.array([image.split or "" for image in self.images])
        rows = [np.flatnonzero(np.isin(names, wanted)) for wanted in (training, test)]
        if not (len(rows[0]) and (self.labels[rows[1]] > 0).any()):
            return None
        first, second = (f"{' + '.join(sorted(set(names[each])))} ({len(each):,})" for each in rows)
        return Split(rows[0], rows[1], first, second)

    @cached_property
    def official(self) -> Split | None:
        """What to learn from and what to test on, if the data says so."""
        return (
            self.split(["train", "val"], ["test"])
            or self.split(["train", "val"], ["query"])
            or self.split(["train"], ["val"])
            or self.split(["database"], ["query"])
            or self.split(["database"], ["test"])
        )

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
    present = _with_folder_splits(store, present)
    if junk := sum(image.split == "junk" for image in present):
        present = [image for image in present if image.split != "junk"]
        notes.append(f"Left out as junk: {counted(junk, 'image')}.")
    known = None if any(image.split for image in present) else layouts.benchmark([image.path for image in present])
    if known and _allows(labels[[row_of[image.id] for image in present if image.id in row_of]], known[1]):
        names, classes = np.unique(known[1], return_inverse=True)
        categories, row_of = names.tolist(), {image.id: row for row, image in enumerate(present)}
        labels = np.where(classes[:, None] == np.arange(len(names)), np.int8(1), np.int8(-1))
    else:
        known = None
    images = [image for image in present if image.id in row_of]
    images.sort(key=lambda image: (image.source.digest, labels[row_of[image.id]].tobytes(), image.split or ""))
    unlabelled = [image.source for image in present if image.id not in row_of]
    if unlabelled:
        notes.append(f"Neither queried nor scored: {counted(len(unlabelled), 'image')} without a label.")

    labels = labels[[row_of[image.id] for image in images]]
    used = (labels > 0).sum(axis=0) > 0
    categories = [name for name, is_used in zip(categories, used, strict=True) if is_used]
    if len(categories) < 2:
        have = f"only the class {categories[0]!r}" if categories else "no labelled images"
        raise CirecError(f"An experiment needs two or more classes, and the index has {have}. {HOW_TO_LABEL}")
    data = Dataset(images, categories, labels[:, used], unlabelled, known[0] if known else None, notes)
    without = sum(image.split is None for image in images)
    if data.official and without:
        notes.append(f"Left out, being in no split: {counted(without, 'image')}.")
    elif not data.official and without < len(images):
        notes.append("The data's splits are not used, since they lack a part to learn from or one to test on.")
    return data


def _with_folder_splits(store: Store, images: list[Image]) -> list[Image]:
    """Folders count only if labels gave no splits, and if they name more than one."""
    if any(image.split for image in images) or not any(layouts.folder_split(image.path, ()) for image in images):
        return images
    labels = store.labels.of([image.id for image in images])
    splits = [layouts.folder_split(image.path, labels[image.id].labels) for image in images]
    if len(set(splits) - {None}) < 2:
        return images
    return [image._replace(split=split) for image, split in zip(images, splits, strict=True)]


def _allows(labels: Array, groups: Sequence[str]) -> bool:
    """Whether a benchmark's groups may serve as the labels: the user's own say nothing, or the same."""
    present = labels > 0
    if np.count_nonzero(present.any(axis=0)) < 2:
        return True
    if len(labels) < len(groups) or not is_exclusive(labels):
        return False
    classes = present.argmax(axis=1).tolist()
    return len(set(zip(classes, groups, strict=True))) == len(set(classes)) == len(set(groups))
