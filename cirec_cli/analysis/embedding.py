"""A collection as points in Euclidean space, which is what scikit-learn works on, whatever the method's distance."""

import hashlib
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from cirec_cli.errors import CirecError
from cirec_cli.iterables import batched
from cirec_cli.plugin.distance import Distance, Scanner
from cirec_cli.progress import counted, log
from cirec_cli.search.snapshot import Snapshot
from cirec_cli.signatures.distances import distance_named
from cirec_cli.store import Store
from cirec_cli.threads import in_parallel
from cirec_cli.vectors import Array, unit

_LONGEST = 512  # longer signatures are shortened, even if they could be used as they are
_LANDMARKS, _DIMENSIONS = 300, 128
_BATCH = 2000


class Embedding(NamedTuple):
    """`points` has a row for each different signature, so that identical copies count once.

    Their squared distances approximate the method's distance. Their order is that of the signatures' hashes: it does
    not depend on the index's history, and the first rows are a random sample. `rows` has the point of each of `ids`.
    """

    ids: Array
    rows: Array
    points: Array


class File(NamedTuple):
    id: int
    path: Path
    labels: tuple[str, ...]


def embed(store: Store, snapshot: Snapshot, among: Array | None) -> Embedding:
    """The images that are not away. `among` has the ids of those to take; None means all."""
    gallery = snapshot.gallery
    wanted = gallery.ids if among is None else np.intersect1d(gallery.ids, among)
    ids = np.setdiff1d(wanted, np.array([image.id for image in store.images.away()], np.int64))
    if not len(ids):
        raise CirecError("None of these images is available. If their files are back, run: cirec sync")
    if len(ids) < len(wanted):
        log.warning("Left out as away: %s.", counted(len(wanted) - len(ids), "image"))
    places = gallery.positions(ids)
    hashes = np.array([hashlib.sha256(gallery.vectors[place].tobytes()).digest() for place in places])
    _, firsts, rows = np.unique(hashes, return_index=True, return_inverse=True)
    distance = distance_named(snapshot.model.method.distance)
    if distance.angular and gallery.vectors.shape[1] <= _LONGEST:
        points = unit(gallery.vectors[places[firsts]])
        points *= 0.5**0.5  # the squared distance of two unit vectors is twice their cosine distance
    else:
        points = _landmark_scaling(distance, gallery.vectors, places[firsts])
    return Embedding(ids, rows, points)


def _landmark_scaling(distance: Distance, signatures: Array, places: Array) -> Array:
    """Landmark multidimensional scaling (de Silva and Tenenbaum, 2004), which needs only distances to a few rows.

    The distances are taken as already squared: the square roots of L1, chi-squared and cosine distances are Euclidean.
    """
    landmarks = signatures[places[:_LANDMARKS]]
    scan = Scanner(distance, landmarks)
    apart = scan(landmarks).astype(float)
    means = apart.mean(axis=0)
    ((variances, axes),) = in_parallel(np.linalg.eigh, [(means + means[:, None] - apart - means.mean()) / 2])
    kept = np.flatnonzero(variances > 1e-6 * variances[-1])[-_DIMENSIONS:]
    if not len(kept):
        return np.zeros((len(places), 1), np.float32)
    projection = axes[:, kept] / (2 * np.sqrt(variances[kept]))

    def place(batch: slice) -> Array:
        return np.asarray((means - scan(signatures[places[batch]])) @ projection, np.float32)

    return np.vstack(list(in_parallel(place, batches(len(places)), most=4)))


def batches(count: int, size: int = _BATCH) -> list[slice]:
    return [slice(start, start + size) for start in range(0, count, size)]


def files(store: Store, ids: Array) -> Iterator[tuple[int, File]]:
    """Each image with its place in `ids`. One that another process has just removed is passed over."""
    for page in batched(enumerate(ids.tolist()), _BATCH):
        numbers = [number for _, number in page]
        with store.db.reading():
            images, labels = store.images.get(numbers), store.labels.of(numbers)
        for place, number in page:
            if number in images:
                yield place, File(number, Path(images[number].path), labels[number].labels)
