"""The runs table."""

import json
from datetime import UTC, datetime
from typing import Any

from cirec_cli.store.database import Database


class Runs:
    def __init__(self, db: Database) -> None:
        self._db = db

    def save(self, result: dict[str, Any]) -> tuple[int, str]:
        """Returns the run's number and time."""
        created = datetime.now(UTC).isoformat(timespec="seconds")
        with self._db.transaction():
            number = self._db.run("INSERT INTO runs (created, result) VALUES (?, ?)", created, json.dumps(result))
        return number, created

    def numbers(self) -> list[int]:
        return [number for (number,) in self._db.all("SELECT id FROM runs ORDER BY id")]

    def get(self, number: int) -> dict[str, Any]:
        """What was saved, with its `run` number and `created` time."""
        ((_, created, text),) = self._db.rows("runs", "id = ?", number)
        return {**self._db.parsed(text), "run": number, "created": created}
