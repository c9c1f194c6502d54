"""The files and folders that `remove` took out."""

import os
from typing import NamedTuple

from cirec_cli.images.sources import Source
from cirec_cli.images.walk import Stamp
from cirec_cli.store.database import Database
from cirec_cli.store.folders import Folders


class Removal(NamedTuple):
    """A removed file. With `follows`, it stays out when it moves."""

    id: int
    source: Source
    sketch: bytes
    follows: bool


class Removals:
    def __init__(self, db: Database, folders: Folders) -> None:
        self._db, self._folders = db, folders

    def folders(self) -> set[str]:
        return {self._folders.path(folder) for (folder,) in self._db.all("SELECT id FROM folders WHERE removed")}

    def stamps(self, folder: int) -> list[tuple[str, Stamp]]:
        """The name and stamp of each file that was removed from a folder."""
        rows = self._db.all("SELECT name, size, modified FROM removed WHERE folder = ?", folder)
        return [(os.fsdecode(name), (size, modified)) for name, size, modified in rows]

    def at(self, folder: int, name: str) -> list[Removal]:
        return self._select("folder = ? AND name = ?", folder, os.fsencode(name))

    def with_digest(self, digest: bytes, most: int) -> list[Removal]:
        """Those that have been in their place longest."""
        return self._select("digest = ? ORDER BY id LIMIT ?", digest, most)

    def _select(self, where: str, *values: object) -> list[Removal]:
        return [
            Removal(number, Source(self._folders.file(folder, name), digest, size, modified), sketch, bool(follows))
            for number, folder, name, digest, size, modified, sketch, follows in self._db.all(
                f"SELECT id, folder, name, digest, size, modified, sketch, follows FROM removed WHERE {where}", *values
            )
        ]

    def add(self, source: Source, sketch: bytes, follows: bool) -> None:
        parent, name = os.path.split(source.path)
        self._db.run(
            "INSERT INTO removed (folder, name, digest, size, modified, sketch, follows) VALUES (?, ?, ?, ?, ?, ?, ?)",
            *(self._folders.ensure(parent), os.fsencode(name), source.digest, source.size, source.modified),
            *(sketch, follows),
        )

    def drop(self, removal: Removal) -> None:
        self._db.run("DELETE FROM removed WHERE id = ?", removal.id)

    def set_folder(self, folder: int, removed: bool) -> None:
        self._db.run("UPDATE folders SET removed = ?1 WHERE id = ?2 AND removed != ?1", removed, folder)
