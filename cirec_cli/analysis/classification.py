"""Labelling files from the labelled images of an index."""

import contextlib
import hashlib
import json
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import compress
from pathlib import Path

import numpy as np

from cirec_cli.analysis.query_files import QueryFile, sign_queries
from cirec_cli.analysis.refusal import AsQueries, Images, Refusal, as_if_unseen
from cirec_cli.analysis.unsorted import ids_in, unsorted_folders
from cirec_cli.collection.review import rejections
from cirec_cli.errors import CirecError, NotWritableError
from cirec_cli.images.labels import HOW_TO_LABEL, clean, ordered
from cirec_cli.images.sketch import keys_of
from cirec_cli.images.sources import FULL_SAMPLE
from cirec_cli.iterables import batched
from cirec_cli.plugin import contract
from cirec_cli.plugin.kinds import Classifier
from cirec_cli.plugin.regions import Array
from cirec_cli.plugin.training_set import Training, is_exclusive
from cirec_cli.plugin.versions import versions_of
from cirec_cli.progress import counted, log, task
from cirec_cli.search.snapshot import Snapshot
from cirec_cli.signatures.distances import distances
from cirec_cli.signatures.method import Method
from cirec_cli.store import Store
from cirec_cli.store.ids import positions
from cirec_cli.store.labels import LabelMatrix
from cirec_cli.workers.pool import Workers

_BATCH = 2000
_SHARPNESS = 100  # the scale that CLIP and SigLIP learn for their cosines, roughly


@dataclass(frozen=True)
class Prediction:
    """`likeliest` is the category with the highest `score`. So is `label`, or None for an image like none of them.

    Where images have several labels, `labels` has all that score above 0.5. It is empty if `label` is None. `id` is the
    image's in the index, if that very file is indexed.
    """

    path: Path
    label: str | None
    score: float
    labels: tuple[str, ...]
    likeliest: str
    id: int | None = None


def classify(
    store: Store, snapshot: Snapshot, paths: Sequence[str], classifier: Classifier, workers: Workers, always: bool
) -> list[Prediction]:
    labelled = _labelled(store, snapshot)
    queries = sign_queries(store, snapshot, paths, workers)
    ids, categories, values = _without_unsorted(store, labelled, paths, queries)
    training = training_set(snapshot.model.method, snapshot.gallery.vectors[snapshot.gallery.positions(ids)], values, 0)

    # A labelled file is scored by a model that has not seen it.
    own = [positions(ids, query.itself) for query in queries]
    seen = [number for number, rows in enumerate(own) if len(rows)]
    unseen = [number for number, rows in enumerate(own) if not len(rows)]
    best: dict[int, Prediction] = {}
    likeliest = np.zeros(len(queries), np.intp)
    several = not is_exclusive(training.labels)

    def keep(numbers: Sequence[int], scores: Array) -> None:
        for number, row in zip(numbers, scores, strict=True):
            order, query = np.argsort(-row, kind="stable"), queries[number]
            likeliest[number] = order[0]
            count = max(1, np.count_nonzero(row > 0.5)) if several else 1
            labels = tuple(categories[n] for n in order[:count])
            best[number] = Prediction(query.path, labels[0], float(row[order[0]]), labels, labels[0], query.id)

    with task("Classifying"):
        if seen:
            rows, back = np.unique([own[number][0] for number in seen], return_inverse=True)
            links = np.setdiff1d(np.concatenate([own[number] for number in seen]), rows)
            others = training.without(links) if len(links) else training
            keep(seen, contract.held_out_scores(classifier, others, rows - np.searchsorted(links, rows))[back])
        model = _model(store, snapshot, classifier, training) if unseen else {}
        for batch in batched(unseen, _BATCH):
            keep(batch, contract.scores(classifier, model, np.stack([queries[n].signature for n in batch]), training))
        for number in () if always else _refused(store, snapshot, ids, training, queries, own, likeliest):
            best[number] = replace(best[number], label=None, labels=())
    rejected = set() if always else rejections(store)
    if count := sum((each.id, each.label) in rejected for each in best.values() if each.label):
        log.info("For %s, you have rejected the likeliest label.", counted(count, "image"))
    return [_without(rejected, best[number]) for number in range(len(queries))]


def _without(rejected: Collection[tuple[int, str | None]], found: Prediction) -> Prediction:
    """Takes away the labels that the user has rejected for this image."""
    labels = tuple(label for label in found.labels if (found.id, label) not in rejected)
    return replace(found, label=labels[0] if labels else None, labels=labels)


def _refused(
    store: Store,
    snapshot: Snapshot,
    ids: Array,
    training: Training,
    queries: Sequence[QueryFile],
    own: Sequence[Array],
    likeliest: Array,
) -> Iterator[int]:
    """The numbers of the queries that are like no category. `own` has each one's rows in the training set."""
    refusal = Refusal(training, lambda rows: store.sketches.of(ids[rows].tolist()))
    if not refusal.is_possible:
        log.warning("Every image gets a label: refusing one takes a category with two or more different examples.")
        return
    last, as_new = _projection_bias(store, snapshot, ids)
    for is_new in (False, True):
        numbers = [n for n, query in enumerate(queries) if (query.first is None or query.first > last) == is_new]
        if numbers:
            limits = refusal.limits(as_new if is_new else None)
            for batch in batched(numbers, _BATCH):
                signatures = np.stack([queries[n].signature for n in batch])
                images = Images(signatures, keys_of([queries[n].sketch for n in batch]))
                yield from compress(batch, ~refusal.accepts(images, [own[n] for n in batch], likeliest[batch], limits))


def _projection_bias(store: Store, snapshot: Snapshot, ids: Array) -> tuple[int, AsQueries | None]:
    """The last id that the method's projection learned from, and how to make the examples up to it like later images.

    A projection that learned from a sample of a large collection has seen too few of the examples to matter.
    """
    settings, gallery = snapshot.model.method.projection, snapshot.gallery
    if settings is None or snapshot.model.projection is None or snapshot.record.learned_from >= FULL_SAMPLE:
        return 0, None
    last = store.models.state(snapshot.record.id).learned_to
    cure = as_if_unseen(np.unique(gallery.vectors[gallery.ids <= last], axis=0), settings)
    return last, lambda rows, signatures: np.where(ids[rows, None] <= last, cure(signatures), signatures)


def classify_by_words(
    store: Store, snapshot: Snapshot, paths: Sequence[str], categories: Sequence[str], workers: Workers
) -> list[Prediction]:
    """Zero-shot classification (Radford et al., 2021): a score is the softmax of the cosines with the categories.

    No image is refused, since there are no labelled images to set a limit on.
    """
    names = list(dict.fromkeys(map(clean, categories)))
    if len(names) < 2:
        raise CirecError("Sorting by words needs two or more different labels, such as: --as cat --as dog")
    texts, queries = snapshot.model.sign_text(names), sign_queries(store, snapshot, paths, workers)
    predictions = []
    for batch in batched(queries, _BATCH):
        apart = distances("cosine", np.stack([query.signature for query in batch]), texts)
        scores = 1 / np.exp(_SHARPNESS * (apart.min(axis=1, keepdims=True) - apart)).sum(axis=1)
        for query, best, score in zip(batch, apart.argmin(axis=1), scores, strict=True):
            predictions.append(Prediction(query.path, names[best], float(score), (names[best],), names[best], query.id))
    return predictions


def training_set(method: Method, signatures: Array, labels: Array, seed: int) -> Training:
    # Arithmetic on int8 signatures would overflow, unnoticed, in a plugin.
    floats = signatures.astype(np.float32, copy=False)
    return Training(floats, labels, partial(distances, method.distance), method.distance, seed)


def _labelled(store: Store, snapshot: Snapshot) -> LabelMatrix:
    labelled = store.labels.matrix()
    return _only(labelled, np.isin(labelled.ids, snapshot.gallery.ids), "the index has")


def _without_unsorted(
    store: Store, labelled: LabelMatrix, paths: Sequence[str], queries: Sequence[QueryFile]
) -> LabelMatrix:
    folders = unsorted_folders(store, labelled, paths, {number for query in queries for number in query.itself})
    if not folders:
        return labelled
    names = ordered(folder.label for folder in folders)
    what = f"the {'folder' if len(names) == 1 else 'folders'} {', '.join(map(repr, names[:5]))}"
    what += f" and {len(names) - 5:,} more" * (len(names) > 5)
    rest = _only(labelled, ~np.isin(labelled.ids, ids_in(folders)), f"without {what}, to be sorted, the index has")
    log.warning(
        "Left out of the examples, as yet to be sorted: %s in %s. Labels given with `cirec label` always count.",
        counted(len(labelled.ids) - len(rest.ids), "image"),
        what,
    )
    return rest


def _only(labelled: LabelMatrix, rows: Array, subject: str) -> LabelMatrix:
    """These rows, and the categories that have an example among them."""
    values = labelled.values[rows]
    usable = np.asarray((values > 0).any(axis=0))
    categories = list(compress(labelled.categories, usable))
    if len(categories) < 2:
        have = f"only the label {categories[0]!r}" if categories else "no labels"
        raise CirecError(f"Classifying needs examples of two or more labels, and {subject} {have}. {HOW_TO_LABEL}")
    return LabelMatrix(labelled.ids[rows], categories, values if usable.all() else values[:, usable])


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
