"""One method's model and signatures at one moment, so that a query never meets another codebook's signatures."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from cirec_cli.errors import CirecError
from cirec_cli.models import catalogue
from cirec_cli.search.ranking import Ranker
from cirec_cli.signatures.method_files import Named
from cirec_cli.signatures.model import Model
from cirec_cli.store import Store
from cirec_cli.store.models import ModelRecord
from cirec_cli.store.signatures import Gallery


@dataclass(frozen=True)
class Snapshot:
    """It never changes, so threads may share it. `revision` is that of the model's signatures when they were read."""

    record: ModelRecord
    revision: int
    model: Model
    gallery: Gallery
    ranker: Ranker

    @classmethod
    def empty(cls, named: Named) -> Self:
        """For a method that learns nothing, and that the index need not hold."""
        gallery = Gallery(np.empty(0, np.int64), np.empty((0, 0), np.float32))
        record, model = catalogue.record_for(named), Model.unlearned(named.method)
        return cls(record, 0, model, gallery, Ranker(named.method, gallery.vectors))


def ranker_for(store: Store, model: Model, gallery: Gallery) -> Ranker:
    """One that reads the sketches of the few rows that may be copies, when it meets them."""
    return Ranker(model.method, gallery.vectors, lambda rows: store.sketches.of(gallery.ids[rows].tolist()))


class Snapshots:
    """Keeps each method's snapshot in memory for as long as its signatures stay the same."""

    def __init__(self, store: Store) -> None:
        self._store, self._latest = store, dict[str, Snapshot]()
        # For each name that was asked for: the state of the index then, and the method that it meant.
        self._checked: dict[str | None, tuple[object, str]] = {}

    def get(self, name: str | None) -> Snapshot:
        """For the method of this name, or the default one."""
        db = self._store.db
        moment, (checked, known_as) = (db.changes(), db.generation), self._checked.get(name, (None, ""))
        if moment == checked:
            return self._latest[known_as]
        with db.reading():  # which also makes threads take turns here
            snapshot = self._current(name)
            self._checked[name] = moment, snapshot.record.name
            return snapshot

    def _current(self, name: str | None) -> Snapshot:
        store = self._store
        record = store.models.active(name) if name else store.models.default()
        if not (record and record.learned_from and store.images.any()):
            raise CirecError(f"{store.db.path} holds no images yet. Add some with: cirec add FOLDER")
        revision, old = store.models.state(record.id).revision, self._latest.get(record.name)
        if not (old and (old.record, old.revision) == (record, revision)):
            model = old.model if old and old.record == record else catalogue.load_model(store, record)
            gallery = store.signatures.gallery(record.id)
            gallery.ids.flags.writeable = gallery.vectors.flags.writeable = False
            self._latest[record.name] = Snapshot(record, revision, model, gallery, ranker_for(store, model, gallery))
        return self._latest[record.name]
