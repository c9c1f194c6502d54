"""Labelling files from the labelled images of an index."""

import contextlib
import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from cirec_cli.analysis.query_files import sign_queries
from cirec_cli.errors import CirecError, NotWritableError
from cirec_cli.images.labels import HOW_TO_LABEL, clean
from cirec_cli.iterables import batched
from cirec_cli.plugin import contract
from cirec_cli.plugin.kinds import Classifier
from cirec_cli.plugin.regions import Array
from cirec_cli.plugin.training_set import Training, is_exclusive
from cirec_cli.plugin.versions import versions_of
from cirec_cli.progress import log, task
from cirec_cli.search.snapshot import Snapshot
from cirec_cli.signatures.distances import distances
from cirec_cli.signatures.method import Method
from cirec_cli.store import Store
from cirec_cli.store.ids import positions
from cirec_cli.workers.pool import Workers

_BATCH = 2000
_SHARPNESS = 100  # the scale that CLIP and SigLIP learn for their cosines, roughly


@dataclass(frozen=True)
class Prediction:
    """`label` has the highest score. Where images have several labels, `labels` has all that score above 0.5."""

    path: Path
    label: str
    score: float
    labels: tuple[str, ...]


def classify(
    store: Store, snapshot: Snapshot, paths: Sequence[str], classifier: Classifier, workers: Workers
) -> list[Prediction]:
    ids, categories, training = _training(store, snapshot)
    queries = _queries(store, snapshot, paths, workers)
    found = list(queries.values())

    # A labelled file is scored by a model that has not seen it.
    own = [positions(ids, itself) for _, itself in found]
    seen = [number for number, rows in enumerate(own) if len(rows)]
    unseen = [number for number, rows in enumerate(own) if not len(rows)]
    best: dict[int, Prediction] = {}
    names, several = list(queries), not is_exclusive(training.labels)

    def keep(numbers: Sequence[int], scores: Array) -> None:
        for number, row in zip(numbers, scores, strict=True):
            order = np.argsort(-row, kind="stable")
            count = max(1, np.count_nonzero(row > 0.5)) if several else 1
            labels = [categories[n] for n in order[:count]]
            best[number] = Prediction(Path(names[number]), labels[0], float(row[order[0]]), tuple(labels))

    with task("Classifying"):
        if seen:
            rows, back = np.unique([own[number][0] for number in seen], return_inverse=True)
            links = np.setdiff1d(np.concatenate([own[number] for number in seen]), rows)
            others = training.without(links) if len(links) else training
            keep(seen, contract.held_out_scores(classifier, others, rows - np.searchsorted(links, rows))[back])
        model = _model(store, snapshot, classifier, training) if unseen else {}
        for batch in batched(unseen, _BATCH):
            keep(batch, contract.scores(classifier, model, np.stack([found[n][0] for n in batch]), training))
    return [best[number] for number in range(len(found))]


def classify_by_words(
    store: Store, snapshot: Snapshot, paths: Sequence[str], categories: Sequence[str], workers: Workers
) -> list[Prediction]:
    """Zero-shot classification (Radford et al., 2021): a score is the softmax of the cosines with the categories."""
    names = list(dict.fromkeys(map(clean, categories)))
    if len(names) < 2:
        raise CirecError("Sorting by words needs two or more different labels, such as: --as cat --as dog")
    texts, queries = snapshot.model.sign_text(names), _queries(store, snapshot, paths, workers)
    predictions = []
    for batch in batched(queries, _BATCH):
        apart = distances("cosine", np.stack([queries[path][0] for path in batch]), texts)
        scores = 1 / np.exp(_SHARPNESS * (apart.min(axis=1, keepdims=True) - apart)).sum(axis=1)
        for path, best, score in zip(batch, apart.argmin(axis=1), scores, strict=True):
            predictions.append(Prediction(Path(path), names[best], float(score), (names[best],)))
    return predictions


def training_set(method: Method, signatures: Array, labels: Array, seed: int) -> Training:
    # Arithmetic on int8 signatures would overflow, unnoticed, in a plugin.
    floats = signatures.astype(np.float32, copy=False)
    return Training(floats, labels, partial(distances, method.distance), method.distance, seed)


def _training(store: Store, snapshot: Snapshot) -> tuple[Array, list[str], Training]:
    ids, categories, labels = store.labels.matrix()
    signed = np.isin(ids, snapshot.gallery.ids)
    ids, labels = ids[signed], labels[signed]
    if len(usable := np.flatnonzero((labels > 0).any(axis=0))) < 2:
        have = f"only the label {categories[usable[0]]!r}" if len(usable) else "no labels"
        raise CirecError(f"Classifying needs examples of two or more labels, and the index has {have}. {HOW_TO_LABEL}")
    signatures = snapshot.gallery.vectors[snapshot.gallery.positions(ids)]
    return ids, categories, training_set(snapshot.model.method, signatures, labels, 0)


def _queries(
    store: Store, snapshot: Snapshot, paths: Sequence[str], workers: Workers
) -> dict[str, tuple[Array, list[int]]]:
    """Each readable file's signature, and its own ids."""
    found = sign_queries(store, snapshot, paths, workers)
    return {path: (signatures[0], itself) for path, (signatures, itself) in found.items()}


def _model(store: Store, snapshot: Snapshot, classifier: Classifier, training: Training) -> dict[str, Array]:
    """The stored model if it was trained on exactly these signatures and labels, and otherwise a new one."""
    if not classifier.worth_storing:
        return contract.fit(classifier, training)
    identity = [classifier.table(), *versions_of(classifier).values(), training.labels.shape]
    hasher = hashlib.sha256(json.dumps(identity).encode())
    for array in (training.signatures, training.labels):
        hasher.update(np.ascontiguousarray(array).data)
    models, key = store.models, hasher.hexdigest()
    model = models.classifier(snapshot.record.id, key)
    if model is None:
        model = contract.fit(classifier, training)
        with contextlib.suppress(NotWritableError):
            models.keep_classifier(snapshot.record.id, classifier.name, key, model)
            log.info("Trained the classifier %s, and kept it in %s", classifier.name, store.db.path)
    return model
