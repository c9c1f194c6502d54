"""Matching the method that a user names with the one that the index holds."""

import os
import shlex
from pathlib import Path

from cirec_cli.errors import MethodError
from cirec_cli.plugin.versions import changed_versions, unrecorded_code
from cirec_cli.signatures import method_files
from cirec_cli.signatures.method import Method
from cirec_cli.signatures.method_files import MethodLike, Named
from cirec_cli.signatures.model import Model
from cirec_cli.store import Store
from cirec_cli.store.database import Database
from cirec_cli.store.models import ModelRecord


def choose(spec: MethodLike | None) -> Named:
    """The installed method or the method file that the user names, with what it needs downloaded."""
    named = method_files.find(method_files.DEFAULT_METHOD if spec is None else spec)
    if named is None:
        raise method_files.unknown(spec or "", [])
    method_files.fetch(named.method)
    return named


def create(path: Path, named: Named) -> Store:
    """A new index whose default method has yet to learn."""

    def fill(db: Database) -> None:
        models = Store(db).models
        models.activate(models.stage(record_for(named), None), as_default=True)

    return Store(Database.create(path, fill))


def resolve(store: Store, spec: MethodLike | None) -> Named:
    """A method file, an installed method, or one that only the index holds. None means the index's default."""
    if spec is not None and (found := method_files.find(spec)):
        method_files.fetch(found.method)
        return found
    record = store.models.default() if spec is None else store.models.active(os.fspath(spec))
    if record is None:
        raise method_files.unknown(spec or "", [other.name for other in store.models.all()])
    return Named(record.name, method_of(record), record.name)


def method_of(record: ModelRecord) -> Method:
    return Method.parse(record.settings, f"The index's method {record.name!r}")


def record_for(named: Named, seed: int = 0, sample: str = "", learned_from: int = 0) -> ModelRecord:
    """A record that has not been stored yet."""
    return ModelRecord(0, named.name, named.method.table(), named.method.versions(), seed, sample, learned_from)


def difference(record: ModelRecord, method: Method) -> str:
    """Why `method` might not make the signatures under `record` again, so that they cannot spare it the work."""
    return _known_change(record, method) or unrecorded_code(record.versions, method.versions())


def _known_change(record: ModelRecord, method: Method) -> str:
    """Why signatures under `record` cannot be compared with ones that `method` makes now; empty if they can."""
    try:
        same_settings = method_of(record) == method
    except MethodError:
        same_settings = False
    return changed_versions(record.versions, method.versions()) if same_settings else "its settings differ"


def require_same(record: ModelRecord, named: Named) -> None:
    _refuse_changed(record, _known_change(record, named.method), named.spec)


def _refuse_changed(record: ModelRecord, why: str, spec: str) -> None:
    if why and record.learned_from:
        raise MethodError(
            f"The method {record.name!r} has changed since its signatures were made: {why}. "
            f"Rebuild them with: cirec train --method {shlex.quote(spec)}"
        )


def current_method(record: ModelRecord) -> Method:
    """The record's own method, if its plugins are still the ones that made its signatures."""
    method = method_of(record)
    _refuse_changed(record, changed_versions(record.versions, method.versions()), record.name)
    return method


def load_model(store: Store, record: ModelRecord) -> Model:
    arrays = store.models.arrays(record.id)  # first, so that damaged settings are called damaged
    try:
        return Model.from_arrays(current_method(record), arrays)
    except KeyError as error:
        raise store.db.damaged(f"the method {record.name!r} lacks some of what it learned") from error
