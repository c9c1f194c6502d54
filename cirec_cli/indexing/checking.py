"""Whether an index is sound. It reads everything in the file, and no image."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from cirec_cli.errors import StoreError
from cirec_cli.progress import counted, track
from cirec_cli.store import Store


class Finding(NamedTuple):
    """`detail` says what is wrong, and is empty if nothing is."""

    check: str
    ok: bool
    detail: str


def check(store: Store) -> list[Finding]:
    checks: dict[str, Callable[[Store], list[str]]] = {
        "database": lambda store: store.db.problems(),
        "models": _models,
        "signatures": _signatures,
        "sketches": _sketches,
        "runs": _runs,
    }
    findings = []
    for name, test in track(checks.items(), "Checking", len(checks)):
        try:
            with store.db.snapshot():
                problems = test(store)
        except StoreError as error:
            problems = [str(error)]
        findings.append(Finding(name, not problems, "; ".join(problems[:5])))
    return findings


def _models(store: Store) -> list[str]:
    store.models.default()
    return [
        f"{record.name} has learned values that are not finite"
        for record in store.models.all()
        if record.learned_from
        and not all(np.isfinite(array).all() for array in store.models.arrays(record.id).values())
    ]


def _signatures(store: Store) -> list[str]:
    problems, images = [], store.images.ids()
    for record in store.models.all():
        ids, vectors = store.signatures.gallery(record.id)
        if (np.diff(ids) <= 0).any():
            problems.append(f"the signatures of {record.name} are out of order")
        if vectors.dtype.kind == "f" and not np.isfinite(vectors).all():
            problems.append(f"{record.name} has signatures that are not finite")
        if stray := np.count_nonzero(~np.isin(ids, images)):
            problems.append(f"{record.name} has {counted(int(stray), 'signature')} of no image")
        if record.name == store.models.default_name() and (missing := np.count_nonzero(~np.isin(images, ids))):
            problems.append(f"{counted(int(missing), 'image')} without a signature; cirec train rebuilds them")
    return problems


def _sketches(store: Store) -> list[str]:
    missing = store.sketches.count_missing()
    return [f"{counted(missing, 'image')} without a sketch"] if missing else []


def _runs(store: Store) -> list[str]:
    return [f"run {number} has no rows" for number in store.runs.numbers() if "rows" not in store.runs.get(number)]
