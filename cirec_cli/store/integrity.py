"""Whether an index is sound. This reads everything in the file, and no image."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from cirec_cli.errors import UnusableError
from cirec_cli.progress import counted, track
from cirec_cli.store import Store, schema

_PARTS = {"classifiers": "models", "model_states": "models"}
"""The check under which a table is reported, where that is neither its own name nor "database"."""


class Finding(NamedTuple):
    """`detail` says what is wrong, and is empty if nothing is."""

    check: str
    ok: bool
    detail: str


def check(store: Store) -> list[Finding]:
    checks: dict[str, Callable[[Store], Iterator[str]]]
    checks = {"database": _database, "models": _models, "signatures": _signatures, "sketches": _sketches, "runs": _runs}
    findings = []
    for name, find_problems in track(checks.items(), "Checking", len(checks)):
        try:
            with store.db.reading():
                for table in schema.latest_layout():
                    if name == _PARTS.get(table, table if table in checks else "database"):
                        for _ in store.db.rows(table):  # reading a row checks it
                            pass
                problems = list(find_problems(store))
        except UnusableError as error:
            problems = [str(error)]
        findings.append(Finding(name, not problems, "; ".join(problems[:5])))
    return findings


def _database(store: Store) -> Iterator[str]:
    yield from store.db.problems()
    if not store.db.has_all_tables():
        yield "a table or a column is missing"
    store.folders.within(None)  # reads every path


def _models(store: Store) -> Iterator[str]:
    store.models.default()
    for record in store.models.all():
        if record.learned_from and not all(np.isfinite(each).all() for each in store.models.arrays(record.id).values()):
            yield f"{record.name} has learned values that are not finite"


def _signatures(store: Store) -> Iterator[str]:
    images = store.images.ids()
    for record in store.models.all():
        ids, vectors = store.signatures.gallery(record.id)
        if (np.diff(ids) <= 0).any():
            yield f"the signatures of {record.name} are out of order"
        if vectors.dtype.kind == "f" and not np.isfinite(vectors).all():
            yield f"{record.name} has signatures that are not finite"
        if stray := np.count_nonzero(~np.isin(ids, images)):
            yield f"{record.name} has {counted(int(stray), 'signature')} of no image"


def _sketches(store: Store) -> Iterator[str]:
    if missing := store.sketches.count_missing():
        yield f"{counted(missing, 'image')} without a sketch"


def _runs(store: Store) -> Iterator[str]:
    return (f"run {number} has no rows" for number in store.runs.numbers() if "rows" not in store.runs.get(number))
