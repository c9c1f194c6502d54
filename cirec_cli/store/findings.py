"""What `duplicates` has worked out. All of it can be worked out again, so it never makes a command wait or fail."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from cirec_cli.errors import UnusableError
from cirec_cli.store.database import Database

_LISTS_KEPT = 4  # candidates and edits, for the whole index and for a folder


class Comparison(NamedTuple):
    """The migration that makes the table says what these are."""

    first: bytes
    second: bytes
    guess: str
    distance: float | None
    winner: bytes | None
    reason: str | None


class Findings:
    """Those of one version of the check. The methods that write need a transaction."""

    def __init__(self, db: Database, version: str) -> None:
        self._db, self._version = db, version
        self._damaged: set[str] = set()

    def comparisons(self) -> list[Comparison]:
        return [Comparison(*row[:-1]) for row in self._rows("comparisons", "1")]

    def add_comparisons(self, comparisons: Iterable[Comparison]) -> None:
        self._drop_damaged()
        rows = ((*each, self._version) for each in comparisons)
        self._db.run_many("REPLACE INTO comparisons VALUES (?, ?, ?, ?, ?, ?, ?, NULL)", rows)

    def pairs(self, key: bytes) -> bytes | None:
        return next((row[2] for row in self._rows("pair_lists", "key = ?", key)), None)

    def add_pairs(self, key: bytes, pairs: bytes) -> None:
        """A new list means that the images or the check have changed, so this also drops what is stale."""
        self._drop_damaged()
        self._db.run("REPLACE INTO pair_lists VALUES (NULL, ?, ?, ?, NULL)", key, pairs, self._version)
        newest = f"SELECT id FROM pair_lists ORDER BY id DESC LIMIT {_LISTS_KEPT}"
        self._db.run(f"DELETE FROM pair_lists WHERE version != ? OR id NOT IN ({newest})", self._version)
        gone = "first NOT IN (SELECT digest FROM images) OR second NOT IN (SELECT digest FROM images)"
        self._db.run(f"DELETE FROM comparisons WHERE version != ? OR {gone}", self._version)

    def _rows(self, table: str, where: str, *values: object) -> list[Any]:
        try:
            return list(self._db.rows(table, f"version = ? AND {where}", self._version, *values))
        except UnusableError:
            self._damaged.add(table)
            return []

    def _drop_damaged(self) -> None:
        while self._damaged:
            self._db.run(f"DELETE FROM {self._damaged.pop()}")
