"""The decisions table: what users have said about duplicates and suggestions."""

import json
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

from cirec_cli.store.database import Database
from cirec_cli.store.ids import AMONG

Kind = Literal["keep", "distinct", "reject"]


class Decision(NamedTuple):
    """The migration that makes the table says what each kind's `value` is."""

    image: int
    kind: Kind
    value: str = ""


class Decisions:
    def __init__(self, db: Database) -> None:
        self._db = db

    def all(self) -> list[Decision]:
        return [Decision(*row) for row in self._db.rows("decisions")]

    def of_kind(self, kind: Kind) -> list[Decision]:
        return [Decision(*row) for row in self._db.rows("decisions", "kind = ?", kind)]

    def about(self, ids: Sequence[int]) -> list[Decision]:
        return [Decision(*row) for row in self._db.rows("decisions", f"image {AMONG}", json.dumps(ids))]

    def add(self, decisions: Iterable[Decision]) -> None:
        self._db.run_many("INSERT OR IGNORE INTO decisions VALUES (?, ?, ?, NULL)", decisions)

    def forget(self, ids: Sequence[int], kind: Kind | None = None) -> None:
        self._db.run(f"DELETE FROM decisions WHERE image {AMONG} AND kind = coalesce(?, kind)", json.dumps(ids), kind)
