"""The models: each method's settings, its plugins' versions, what it has learned, and how it has fared since."""

import json
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from cirec_cli.deferred import Array, np
from cirec_cli.store.database import Database

POINTS = "salient/points"
"""The model, never active, whose signatures are the images' salient points. No method can have this name."""


class ModelRecord(NamedTuple):
    """`sample` is the fingerprint of the images learned from, and `learned_from` their number: 0 until it learns."""

    id: int
    name: str
    settings: dict[str, Any]
    versions: dict[str, str]
    seed: int
    sample: str
    learned_from: int


class ModelState(NamedTuple):
    """The columns of the table `model_states`, which its migration explains."""

    model: int
    revision: int
    signatures: int
    learned_to: int
    checked_to: int
    misfits: int
    baseline: float | None


class Models:
    def __init__(self, db: Database) -> None:
        self._db = db

    def default_name(self) -> str:
        return str(dict(self._db.rows("settings")).get("method"))

    def set_default(self, name: str) -> None:
        self._db.run("REPLACE INTO settings VALUES ('method', ?, NULL)", name)

    def _select(self, where: str, *values: object) -> list[ModelRecord]:
        """The rest of a row is megabytes, so its checksum is left to `arrays`, without which no model is used."""
        rows = self._db.all(
            f"SELECT id, name, settings, versions, seed, sample, learned_from FROM models WHERE {where}", *values
        )
        return [ModelRecord._make([*row[:2], *map(self._db.parsed, row[2:4]), *row[4:]]) for row in rows]

    def all(self) -> list[ModelRecord]:
        return self._select("active ORDER BY name")

    def active(self, name: str) -> ModelRecord | None:
        return next(iter(self._select("name = ? AND active", name)), None)

    def default(self) -> ModelRecord:
        with self._db.reading():
            record = self.active(self.default_name())
        if record is None:
            raise self._db.damaged("it has no default method")
        return record

    def staged(self, name: str) -> ModelRecord | None:
        return next(iter(self._select("name = ? AND NOT active", name)), None)

    def stage(self, record: ModelRecord, arrays: Mapping[str, Array] | None, learned_to: int = 0) -> ModelRecord:
        """Keep a model that no reader sees until `activate`. It gets a new id."""
        with self._db.transaction():
            self._db.run("DELETE FROM models WHERE name = ? AND NOT active", record.name)
            number = self._db.run(
                "INSERT INTO models (active, name, settings, versions, seed, sample, learned_from, arrays) "
                "VALUES (0, ?, ?, ?, ?, ?, ?, ?)",
                *(record.name, json.dumps(record.settings), json.dumps(record.versions)),
                *(record.seed, record.sample, record.learned_from, arrays and _packed(arrays)),
            )
            state = "INSERT INTO model_states (model, learned_to, checked_to) VALUES (?1, ?2, ?2)"
            self._db.run(state, number, learned_to)
        return record._replace(id=number)

    def activate(self, record: ModelRecord, as_default: bool) -> None:
        """Replace the name's model, and all its signatures, in one step."""
        with self._db.transaction():
            self._db.run("DELETE FROM models WHERE name = ? AND id != ?", record.name, record.id)
            self._db.run("UPDATE models SET active = 1 WHERE id = ?", record.id)
            if as_default:
                self.set_default(record.name)

    def arrays(self, model: int) -> dict[str, Array]:
        ((*_, arrays),) = self._db.rows("models", "id = ?", model)
        return self._unpacked(arrays)

    def state(self, model: int) -> ModelState:
        rows = list(self._db.rows("model_states", "model = ?", model))
        if not rows:
            raise self._db.damaged("a method's state is missing")
        return ModelState(*rows[0])

    def revisions(self) -> tuple[tuple[int, int], ...]:
        """Each active model's id, with a number that rises whenever its signatures change."""
        return tuple(self._db.all("SELECT id, revision FROM models JOIN model_states ON model = id WHERE active"))

    def note_fit(self, model: int, checked_to: int, misfits: int, baseline: float | None) -> None:
        with self._db.transaction():
            self._db.run(
                "UPDATE model_states SET (checked_to, misfits, baseline) = (?, ?, ?) WHERE model = ?",
                checked_to,
                misfits,
                baseline,
                model,
            )

    def forget_expected_images(self, last_id: int) -> None:
        """States count on the ids of files that are about to be added. A stopped command leaves some unused."""
        with self._db.transaction():
            self._db.run(
                "UPDATE model_states SET learned_to = min(learned_to, ?1), checked_to = ?1 WHERE checked_to > ?1",
                last_id,
            )

    def failures(self, model: int) -> set[bytes]:
        return {digest for _, digest in self._db.rows("failures", "model = ?", model)}

    def note_failures(self, model: int, digests: Iterable[bytes]) -> None:
        self._db.run_many("REPLACE INTO failures VALUES (?, ?, NULL)", ((model, digest) for digest in digests))

    def classifier(self, model: int, key: str) -> dict[str, Array] | None:
        rows = list(self._db.rows("classifiers", "model = ? AND key = ?", model, key))
        return self._unpacked(rows[0][-1]) if rows else None

    def keep_classifier(self, model: int, name: str, key: str, arrays: Mapping[str, Array]) -> None:
        """Replaces the last one of this name. Does nothing if the model has been replaced meanwhile."""
        with self._db.transaction():
            replace = "REPLACE INTO classifiers SELECT id, ?, ?, ?, NULL FROM models WHERE id = ?"
            self._db.run(replace, name, key, _packed(arrays), model)

    def _unpacked(self, data: bytes) -> dict[str, Array]:
        import safetensors.numpy

        try:
            return safetensors.numpy.load(data)
        except (safetensors.SafetensorError, KeyError, TypeError) as error:
            raise self._db.damaged("learned arrays cannot be read") from error


def _packed(arrays: Mapping[str, Array]) -> bytes:
    import safetensors.numpy

    return safetensors.numpy.save({name: np.asarray(array, order="C") for name, array in arrays.items()})
