"""The labels table."""

import json
from collections.abc import Sequence
from typing import NamedTuple

from cirec_cli.deferred import Array, np
from cirec_cli.errors import CirecError
from cirec_cli.images.labels import Labelling, ordered
from cirec_cli.store.database import Database
from cirec_cli.store.ids import AMONG, from_text, positions

BY_HAND = "hand"
_MOST_CELLS = 500_000_000


class LabelMatrix(NamedTuple):
    """`values` has a row for each of the rising `ids` and a column for each category: 1, -1, or 0 for difficult."""

    ids: Array
    categories: list[str]
    values: Array


class FolderLabel(NamedTuple):
    """The images of one folder that have its name as their label."""

    folder: int
    label: str
    ids: Array


class Labels:
    def __init__(self, db: Database) -> None:
        self._db = db

    def of(self, ids: Sequence[int]) -> dict[int, Labelling]:
        """For each of these images that exists."""
        with self._db.reading():
            images = self._db.all(f"SELECT id, by_hand, split FROM images WHERE id {AMONG}", json.dumps(ids))
            rows = list(self._db.rows("labels", f"image {AMONG} ORDER BY image, position", json.dumps(ids)))
        found = {image: Labelling((), BY_HAND if by_hand else "none", (), split) for image, by_hand, split in images}
        for image, _, label, source, difficult in rows:
            labels, _, hard, split = found.get(image) or Labelling()
            labels, hard = (labels, (*hard, label)) if difficult else ((*labels, label), hard)
            found[image] = Labelling(labels, source, hard, split)
        return found

    def set(self, image: int, labelling: Labelling) -> None:
        """Replace an image's labels, unless they were set by hand and these are not."""
        if labelling.source == BY_HAND:
            self._db.run("UPDATE images SET by_hand = 1 WHERE id = ?", image)
        else:
            self._db.run("UPDATE images SET split = ?1 WHERE id = ?2 AND split IS NOT ?1", labelling.split, image)
            if self._db.value("SELECT by_hand FROM images WHERE id = ?", image):
                return
        self._db.run("DELETE FROM labels WHERE image = ?", image)
        for position, label in enumerate((*labelling.labels, *labelling.difficult)):
            difficult = position >= len(labelling.labels)
            self._db.run(
                "INSERT INTO labels VALUES (?, ?, ?, ?, ?, NULL)", image, position, label, labelling.source, difficult
            )

    def release(self, image: int) -> None:
        """Forget labels that were set by hand, so that `add` may label the image again."""
        self._db.run("DELETE FROM labels WHERE image = ? AND source = ?", image, BY_HAND)
        self._db.run("UPDATE images SET by_hand = 0 WHERE id = ?", image)

    def drop_folder_label(self, image: int) -> None:
        self._db.run("DELETE FROM labels WHERE image = ? AND source = 'folder'", image)

    def counts(self) -> dict[str, int]:
        counts = dict(self._db.all("SELECT label, count(*) FROM labels WHERE NOT difficult GROUP BY label"))
        if not all(isinstance(label, str) for label in counts):
            raise self._db.damaged("a label is not text")
        return counts

    def images_with(self, labels: Sequence[str] | None = None) -> Array:
        """The ids of the images that have one of these labels, or any at all; rising."""
        where = "" if labels is None else f"AND label {AMONG}"
        values = [] if labels is None else [json.dumps(labels)]
        text = self._db.value(f"SELECT group_concat(image) FROM labels WHERE NOT difficult {where}", *values)
        return np.unique(from_text(text))

    def from_folders(self) -> list[FolderLabel]:
        rows = self._db.all(
            "SELECT folder, label, group_concat(image) FROM labels JOIN images ON id = image "
            "WHERE source = 'folder' GROUP BY folder, label"
        )
        return [FolderLabel(folder, label, from_text(ids)) for folder, label, ids in rows]

    def matrix(self) -> LabelMatrix:
        """Every image that has a label or a split. One with only a split is an example of absence."""
        with self._db.reading():
            categories = ordered(self.counts())
            with_split = self._db.value("SELECT group_concat(id) FROM images WHERE split IS NOT NULL AND NOT by_hand")
            ids = np.union1d(self.images_with(), from_text(with_split))
            if len(ids) * len(categories) > _MOST_CELLS:
                raise CirecError(
                    f"{len(ids):,} labelled images in {len(categories):,} categories are too many to learn from: "
                    f"the limit for their product is {_MOST_CELLS:,}. Label a part of them."
                )
            values = np.full((len(ids), len(categories)), -1, np.int8)
            columns = {label: column for column, label in enumerate(categories)}
            for label, difficult, images in self._db.all(
                "SELECT label, difficult, group_concat(image) FROM labels GROUP BY label, difficult"
            ):
                if label in columns:
                    values[positions(ids, from_text(images)), columns[label]] = not difficult
        return LabelMatrix(ids, categories, values)
