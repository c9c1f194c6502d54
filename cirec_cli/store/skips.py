"""The files and folders that could not be read when they were last tried."""

import os
from collections.abc import Iterable

from cirec_cli.errors import ImageError
from cirec_cli.store.database import Database
from cirec_cli.store.folders import Folders


class Skips:
    """The empty name means the folder itself."""

    def __init__(self, db: Database, folders: Folders) -> None:
        self._db, self._folders = db, folders

    def all(self) -> list[ImageError]:
        rows = self._db.all("SELECT folder, name, reason FROM skipped")
        errors = [ImageError(self._folders.file(folder, name), os.fsdecode(why)) for folder, name, why in rows]
        return sorted(errors, key=lambda error: error.path)

    def count(self) -> int:
        return int(self._db.value("SELECT count(*) FROM skipped"))

    def add(self, folder: int, name: str, reason: str) -> None:
        self._db.run("REPLACE INTO skipped VALUES (?, ?, ?)", folder, os.fsencode(name), os.fsencode(reason))

    def forget(self, folder: int, names: Iterable[str] | None = None) -> None:
        """Forget why these files, or all in the folder, were skipped."""
        if names is None:
            self._db.run("DELETE FROM skipped WHERE folder = ?", folder)
        else:
            places = [(folder, os.fsencode(name)) for name in names]
            self._db.run_many("DELETE FROM skipped WHERE folder = ? AND name = ?", places)
