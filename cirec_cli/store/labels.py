"""The labels table."""

import json
from collections.abc import Sequence

import numpy as np

from cirec_cli.images.labels import Labelling
from cirec_cli.plugin.regions import Array
from cirec_cli.store.database import Database

BY_HAND = "hand"


class Labels:
    def __init__(self, db: Database) -> None:
        self._db = db

    def of(self, ids: Sequence[int]) -> dict[int, Labelling]:
        """For each of these images that exists."""
        found: dict[int, Labelling] = {}
        for image, by_hand, split, label, source, difficult in self._db.all(
            "SELECT id, by_hand, split, label, source, difficult FROM images LEFT JOIN labels ON image = id "
            "WHERE id IN (SELECT value FROM json_each(?)) ORDER BY id, position",
            json.dumps(ids),
        ):
            labels, _, hard, _ = found.get(image) or Labelling()
            if label is not None:
                labels, hard = (labels, (*hard, label)) if difficult else ((*labels, label), hard)
            found[image] = Labelling(labels, BY_HAND if by_hand else source or "none", hard, split)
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
                "INSERT INTO labels VALUES (?, ?, ?, ?, ?)", image, position, label, labelling.source, difficult
            )

    def drop_folder_label(self, image: int) -> None:
        self._db.run("DELETE FROM labels WHERE image = ? AND source = 'folder'", image)

    def counts(self) -> dict[str, int]:
        return dict(self._db.all("SELECT label, count(*) FROM labels WHERE NOT difficult GROUP BY label"))

    def images_with(self, labels: Sequence[str] | None = None) -> Array:
        """The ids of the images that have one of these labels, or any at all; rising."""
        where = "" if labels is None else "AND label IN (SELECT value FROM json_each(?))"
        values = [] if labels is None else [json.dumps(labels)]
        text = self._db.value(f"SELECT group_concat(image) FROM labels WHERE NOT difficult {where}", *values)
        return np.unique(np.fromstring(text or "", np.int64, sep=","))
