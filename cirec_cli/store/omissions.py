"""What is not in the index although its folder is: removed on request, or skipped as unreadable."""

import os
from collections.abc import Iterable

from cirec_cli.errors import ImageError
from cirec_cli.store.database import Database
from cirec_cli.store.folders import Folders


class Omissions:
    """A place is a folder's id and a name in it; the empty name means the folder itself."""

    def __init__(self, db: Database, folders: Folders) -> None:
        self._db, self._folders = db, folders

    def removed(self) -> dict[str, tuple[int, bytes]]:
        """The place of each removed path."""
        rows = self._db.all("SELECT folder, name FROM removed")
        return {self._folders.file(folder, name): (folder, name) for folder, name in rows}

    def removed_with(self, digest: bytes) -> dict[str, tuple[int, bytes]]:
        rows = self._db.all("SELECT folder, name FROM removed WHERE digest = ?", digest)
        return {self._folders.file(folder, name): (folder, name) for folder, name in rows}

    def remove(self, folder: int, name: str, digest: bytes | None) -> None:
        self._db.run("REPLACE INTO removed VALUES (?, ?, ?)", folder, os.fsencode(name), digest)

    def allow(self, place: tuple[int, bytes]) -> None:
        self._db.run("DELETE FROM removed WHERE folder = ? AND name = ?", *place)

    def skipped(self) -> list[ImageError]:
        rows = self._db.all("SELECT folder, name, reason FROM skipped")
        errors = [ImageError(self._folders.file(folder, name), os.fsdecode(why)) for folder, name, why in rows]
        return sorted(errors, key=lambda error: error.path)

    def count_skipped(self) -> int:
        return int(self._db.value("SELECT count(*) FROM skipped"))

    def skip(self, folder: int, name: str, reason: str) -> None:
        self._db.run("REPLACE INTO skipped VALUES (?, ?, ?)", folder, os.fsencode(name), os.fsencode(reason))

    def unskip(self, folder: int, names: Iterable[str] | None = None) -> None:
        """Forget why these files, or all in the folder, were skipped."""
        if names is None:
            self._db.run("DELETE FROM skipped WHERE folder = ?", folder)
        else:
            places = [(folder, os.fsencode(name)) for name in names]
            self._db.run_many("DELETE FROM skipped WHERE folder = ? AND name = ?", places)
