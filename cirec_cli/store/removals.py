"""The files and folders that `remove` took out."""

import os
from typing import NamedTuple

from cirec_cli.files import Stamp
from cirec_cli.images.sources import Source
from cirec_cli.store.database import Database
from cirec_cli.store.folders import Folders
from cirec_cli.store.ids import in_parts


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

    def at(self, *paths: str) -> list[Removal]:
        return [each for where, values in self._folders.grouped(paths) for each in self._select(where, *values)]

    def with_digest(self, *digests: bytes) -> list[Removal]:
        return [each for among, some in in_parts(digests) for each in self._select(f"digest {among}", *some)]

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
