"""The models table: each method's settings, its plugins' versions, and what it has learned."""

import json
from collections.abc import Mapping
from typing import Any, NamedTuple

from cirec_cli.plugin.regions import Array
from cirec_cli.store.database import Database


class ModelRecord(NamedTuple):
    id: int
    name: str
    settings: dict[str, Any]
    versions: dict[str, str]
    seed: int
    sample: str
    learned_from: int


class Models:
    def __init__(self, db: Database) -> None:
        self._db = db

    def default_name(self) -> str:
        return str(self._db.value("SELECT value FROM settings WHERE key = 'method'"))

    def set_default(self, name: str) -> None:
        self._db.run("REPLACE INTO settings VALUES ('method', ?)", name)

    def _select(self, where: str, *values: object) -> list[ModelRecord]:
        rows = self._db.all(
            f"SELECT id, name, settings, versions, seed, sample, learned_from FROM models WHERE {where}", *values
        )
        try:
            return [ModelRecord._make([*row[:2], *map(json.loads, row[2:4]), *row[4:]]) for row in rows]
        except ValueError as error:
            raise self._db.damaged("a method's settings cannot be read") from error

    def all(self) -> list[ModelRecord]:
        return self._select("active ORDER BY name")

    def active(self, name: str) -> ModelRecord | None:
        return next(iter(self._select("name = ? AND active", name)), None)

    def default(self) -> ModelRecord:
        with self._db.snapshot():
            record = self.active(self.default_name())
        if record is None:
            raise self._db.damaged("it has no default method")
        return record

    def staged(self, name: str) -> ModelRecord | None:
        return next(iter(self._select("name = ? AND NOT active", name)), None)

    def stage(self, record: ModelRecord, arrays: Mapping[str, Array] | None) -> ModelRecord:
        """Keep a model that no reader sees until `activate`. It gets a new id."""
        with self._db.transaction():
            self._db.run("DELETE FROM models WHERE name = ? AND NOT active", record.name)
            number = self._db.run(
                "INSERT INTO models (active, name, settings, versions, seed, sample, learned_from, arrays) "
                "VALUES (0, ?, ?, ?, ?, ?, ?, ?)",
                *(record.name, json.dumps(record.settings), json.dumps(record.versions)),
                *(record.seed, record.sample, record.learned_from, arrays and self._db.pack(arrays)),
            )
        return record._replace(id=number)

    def activate(self, record: ModelRecord) -> None:
        """Replace the name's model, and all its signatures, in one step."""
        with self._db.transaction():
            self._db.run("DELETE FROM models WHERE name = ? AND id != ?", record.name, record.id)
            self._db.run("UPDATE models SET active = 1 WHERE id = ?", record.id)

    def arrays(self, model: int) -> dict[str, Array]:
        return self._db.unpack(self._db.blob("models", "arrays", model))

    def classifier(self, model: int, key: str) -> dict[str, Array] | None:
        data = self._db.value("SELECT arrays FROM classifiers WHERE model = ? AND key = ?", model, key)
        return None if data is None else self._db.unpack(data)

    def keep_classifier(self, model: int, name: str, key: str, arrays: Mapping[str, Array]) -> None:
        """Replaces the last one of this name. Does nothing if the model has been replaced meanwhile."""
        packed = self._db.pack(arrays)
        self._db.run("REPLACE INTO classifiers SELECT id, ?, ?, ? FROM models WHERE id = ?", name, key, packed, model)
