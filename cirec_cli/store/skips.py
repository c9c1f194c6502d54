"""The files and folders that could not be read when they were last tried."""

import os

from cirec_cli.errors import ImageError
from cirec_cli.store.database import Database
from cirec_cli.store.folders import Folders


class Skips:
    def __init__(self, db: Database, folders: Folders) -> None:
        self._db, self._folders = db, folders

    def all(self) -> list[ImageError]:
        with self._db.reading():
            rows = self._db.rows("skipped")
            errors = [ImageError(self._folders.file(folder, name), os.fsdecode(why)) for folder, name, why in rows]
        return sorted(errors, key=lambda error: error.path)

    def count(self) -> int:
        return int(self._db.value("SELECT count(*) FROM skipped"))

    def add(self, error: ImageError) -> None:
        """An added folder is kept under the empty name in itself, since the index need not know the one around it."""
        is_root = any(root.path == error.path for root in self._folders.roots_around(error.path))
        place = (self._folders.ensure(error.path), b"") if is_root else self._folders.place(error.path)
        self._db.run("REPLACE INTO skipped VALUES (?, ?, ?, NULL)", *place, os.fsencode(error.reason))

    def forget(self, path: str) -> None:
        folder, name = os.path.split(path)
        for place in [(self._folders.find(folder), os.fsencode(name)), (self._folders.find(path), b"")]:
            self._db.run("DELETE FROM skipped WHERE folder = ? AND name = ?", *place)
