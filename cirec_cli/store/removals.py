"""The files and folders that `remove` took out."""

import os
from typing import NamedTuple

from cirec_cli.files import Stamp
from cirec_cli.images.sources import Source
from cirec_cli.store.database import Database
from cirec_cli.store.folders import Folders


class Removal(NamedTuple):
    """A removed file. With `follows`, it stays out when it moves."""

    id: int
    source: Source
    sketch: bytes
    follows: bool

    @property
    def path(self) -> str:
        return self.source.path


class Removals:
    def __init__(self, db: Database, folders: Folders) -> None:
        self._db, self._folders = db, folders

    def folders(self) -> set[str]:
        return {self._folders.path(folder) for (folder,) in self._db.all("SELECT id FROM folders WHERE removed")}

    def set_folder(self, folder: int | None, removed: bool) -> None:
        self._db.run("UPDATE folders SET removed = ?1 WHERE id = ?2 AND removed != ?1", removed, folder)

    def stamps(self, folder: int | None) -> list[tuple[str, Stamp]]:
        """The name and stamp of each file that was removed from a folder."""
        rows = self._db.all("SELECT name, size, modified FROM removed WHERE folder = ?", folder)
        return [(os.fsdecode(name), (size, modified)) for name, size, modified in rows]

    def at(self, path: str) -> list[Removal]:
        folder, name = os.path.split(path)
        return self._select("folder = ? AND name = ?", self._folders.find(folder), os.fsencode(name))

    def with_digest(self, digest: bytes) -> list[Removal]:
        return self._select("digest = ?", digest)

    def _select(self, where: str, *values: object) -> list[Removal]:
        return [
            Removal(number, Source(self._folders.file(folder, name), *file), sketch, bool(follows))
            for number, folder, name, *file, sketch, follows in self._db.rows("removed", where, *values)
        ]

    def add(self, source: Source, sketch: bytes, follows: bool) -> None:
        self._db.run(
            "INSERT INTO removed (folder, name, digest, size, modified, sketch, follows) VALUES (?, ?, ?, ?, ?, ?, ?)",
            *(*self._folders.place(source.path), *source[1:], sketch, follows),
        )

    def drop(self, removal: Removal) -> None:
        self._db.run("DELETE FROM removed WHERE id = ?", removal.id)
