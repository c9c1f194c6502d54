"""New and changed files that wait to be indexed. A temporary table holds them, so that memory stays bounded."""

import json
import os
import zlib
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from cirec_cli.images.labels import Labelling
from cirec_cli.images.sources import Source
from cirec_cli.images.walk import Stamp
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

    def count_hashed(self) -> int:
        return int(self._db.value("SELECT count(*) FROM pending WHERE changed = 0 AND (digest != x'') = 1"))

    def take(self, limit: int, *, changed: bool, hashed: bool, spread: bool = False) -> list[File]:
        """The first files in this state, or with `spread`, ones from all over; either way in the order found."""
        order = "spread" if spread else "id"
        return self._select(f"changed = ? AND (digest != x'') = ? ORDER BY {order} LIMIT ?", changed, hashed, limit)

    def sized_like_the_replaced(self) -> list[File]:
        """The new files that have the size of an image whose own file has changed."""
        sizes = "SELECT images.size FROM pending CROSS JOIN images USING (folder, name) WHERE changed = 1"
        return self._select(f"changed = 0 AND size IN ({sizes})") if self.take(1, changed=True, hashed=True) else []

    def _select(self, where: str, *values: object) -> list[File]:
        columns = "id, folder, name, digest, size, modified, labelling"
        rows = self._db.all(f"SELECT {columns} FROM pending WHERE {where}", *values)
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
        """The digest is also kept in the index, so that a command that is stopped need not read the file again."""
        self._db.run("UPDATE pending SET digest = ? WHERE id = ?", file.source.digest, file.id)
        self._db.run(
            "REPLACE INTO hashed SELECT folder, name, size, modified, digest FROM pending WHERE id = ?", file.id
        )

    def earlier_digests(self, files: Iterable[File]) -> dict[int, bytes]:
        """By id, for those of these files that a stopped command has hashed as they are now."""
        rows = self._db.all(
            "SELECT id, hashed.digest FROM pending JOIN hashed USING (folder, name, size, modified) "
            "WHERE id IN (SELECT value FROM json_each(?))",
            json.dumps([file.id for file in files]),
        )
        return dict(rows)

    def finish(self, files: Iterable[File]) -> None:
        places = [(file.folder, os.fsencode(file.name)) for file in files]
        for table in ("pending", "hashed"):
            self._db.run_many(f"DELETE FROM {table} WHERE folder = ? AND name = ?", places)


def _labelling(text: str | None) -> Labelling | None:
    if text is None:
        return None
    labels, source, difficult, split = json.loads(text)
    return Labelling(tuple(labels), source, tuple(difficult), split)
