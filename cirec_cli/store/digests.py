"""The content hashes of files that are not indexed yet, kept so that a stopped command need not read them again."""

import os
from collections.abc import Iterable

from cirec_cli.images.sources import Source
from cirec_cli.store.database import Database


class Digests:
    def __init__(self, db: Database) -> None:
        self._db = db

    def all(self) -> dict[Source, bytes]:
        """By each file as it was listed, with an empty digest."""
        rows = self._db.rows("digests")
        return {Source(os.fsdecode(path), b"", size, modified): digest for path, digest, size, modified in rows}

    def keep(self, sources: Iterable[Source]) -> None:
        rows = ((os.fsencode(path), *rest) for path, *rest in sources)
        self._db.run_many("REPLACE INTO digests VALUES (?, ?, ?, ?, NULL)", rows)

    def forget(self, paths: Iterable[str]) -> None:
        self._db.run_many("DELETE FROM digests WHERE path = ?", ((os.fsencode(path),) for path in paths))
