"""New and changed files that wait to be indexed. A temporary table holds them, so that memory stays bounded."""

import json
import os
import zlib
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from cirec_cli.images.finding import Stamp
from cirec_cli.images.labels import Labelling
from cirec_cli.images.sources import Source
from cirec_cli.store.database import Database
from cirec_cli.store.folders import Folders


class File(NamedTuple):
    """`source.digest` is empty until the file has been hashed."""

    id: int
    folder: int
    name: str
    source: Source
    labelling: Labelling | None


class Pending:
    """A file is `changed` if an image is indexed at its place, and otherwise new."""

    def __init__(self, db: Database, folders: Folders) -> None:
        self._db, self._folders = db, folders
        db.run("DROP TABLE IF EXISTS temp.pending")
        db.run(
            "CREATE TEMP TABLE pending (id INTEGER PRIMARY KEY, folder, name, size, modified, labelling, changed, "
            "spread, digest NOT NULL DEFAULT x'', UNIQUE (folder, name))"
        )
        db.run("CREATE INDEX temp.pending_by_state ON pending (changed, digest != x'')")

    def add(self, folder: int, name: str, stamp: Stamp, labelling: Labelling | None, changed: bool) -> None:
        encoded = os.fsencode(name)
        self._db.run(
            "INSERT OR IGNORE INTO pending (folder, name, size, modified, labelling, changed, spread) "
            "VALUES (?, ?, ?, ?, ?, ?, ?)",
            *(folder, encoded, *stamp, labelling and json.dumps(labelling), changed, zlib.crc32(encoded, stamp[0])),
        )

    def count(self) -> int:
        return int(self._db.value("SELECT count(*) FROM pending"))

    def take(self, limit: int, *, changed: bool, hashed: bool, spread: bool = False) -> list[File]:
        """The first files in this state, or with `spread`, ones from all over; either way in the order found."""
        rows = self._db.all(
            "SELECT id, folder, name, digest, size, modified, labelling FROM pending "
            f"WHERE changed = ? AND (digest != x'') = ? ORDER BY {'spread' if spread else 'id'} LIMIT ?",
            *(changed, hashed, limit),
        )
        return [
            File(number, folder, os.fsdecode(name), Source(self._folders.file(folder, name), *rest), _labelling(labels))
            for number, folder, name, *rest, labels in sorted(rows)
        ]

    def hashed(self) -> Iterator[Source]:
        for folder, name, *rest in self._db.all(
            "SELECT folder, name, digest, size, modified FROM pending WHERE digest != x''"
        ):
            yield Source(self._folders.file(folder, name), *rest)

    def set_digest(self, file: File) -> None:
        self._db.run("UPDATE pending SET digest = ? WHERE id = ?", file.source.digest, file.id)

    def finish(self, files: Iterable[File]) -> None:
        self._db.run_many("DELETE FROM pending WHERE id = ?", ((file.id,) for file in files))


def _labelling(text: str | None) -> Labelling | None:
    if text is None:
        return None
    labels, source, difficult, split = json.loads(text)
    return Labelling(tuple(labels), source, tuple(difficult), split)
