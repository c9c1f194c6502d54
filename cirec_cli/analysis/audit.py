"""Finding the images that deserve a second look: those with a doubtful label, and those unlike all the rest."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

from cirec_cli.analysis.embedding import Embedding, File, files
from cirec_cli.analysis.outliers import outlier_scores
from cirec_cli.collection.placeholders import with_placeholder_labels
from cirec_cli.collection.review import rejections
from cirec_cli.images.labels import ordered
from cirec_cli.images.sketch import keys_of
from cirec_cli.progress import log, task
from cirec_cli.store import Store
from cirec_cli.threads import in_parallel
from cirec_cli.vectors import Array

_FEWEST_LISTED, _SHARE_LISTED = 100, 0.1
_BEYOND_DOUBT = 0.9  # a label that the classifier believes in as much as this is not listed


@dataclass(frozen=True)
class Suspect:
    """An image to look at again.

    For the finding "mislabelled", `score` is the chance that the label is wrong, and `suggested` is the likeliest
    other. For "outlier", it is 0 for a typical image and 1 where the oddest twentieth begins; nothing is suggested.
    """

    finding: Literal["mislabelled", "outlier"]
    path: Path
    label: str | None
    suggested: str | None
    score: float
    id: int


def audit(store: Store, embedding: Embedding, top: int | None) -> list[Suspect]:
    top = top or max(_FEWEST_LISTED, int(_SHARE_LISTED * len(embedding.ids)))
    images = [(int(embedding.rows[place]), file) for place, file in files(store, embedding.ids)]
    images.sort(key=lambda image: (image[0], image[1].labels))  # sums must not depend on the order of adding
    unsorted = set(with_placeholder_labels(store).tolist())
    labelled = [(row, file) for row, file in images if file.labels and file.id not in unsorted]
    with task("Checking labels"):
        mislabelled = _mislabelled(embedding.points, labelled)
    with task("Looking for outliers"):
        scores = outlier_scores(embedding.points, _keys(store, embedding)).tolist()
    outliers = [
        Suspect("outlier", file.path, file.labels[0] if file.labels else None, None, scores[row], file.id)
        for row, file in images
        if scores[row] > 0
    ]
    rejected = rejections(store)
    standing = (
        [each for each in found if (each.id, each.suggested) not in rejected] for found in (mislabelled, outliers)
    )
    return [each for found in standing for each in sorted(found, key=lambda s: (-s.score, s.path))[:top]]


def _keys(store: Store, embedding: Embedding) -> Array:
    """The key of a sketch for each point."""
    ids = embedding.ids[np.unique(embedding.rows, return_index=True)[1]]
    return keys_of(store.sketches.of(ids.tolist())).astype(np.float32)


def _mislabelled(points: Array, images: list[tuple[int, File]]) -> list[Suspect]:
    """`images` has each labelled file with the row of its point."""
    names = ordered({label for _, file in images for label in file.labels})
    if len(names) < 2:
        log.info("Only outliers are listed: checking labels takes two or more different ones.")
        return []
    from scipy import sparse

    from cirec_cli.analysis.label_noise import judge

    columns = {name: column for column, name in enumerate(names)}
    cells = np.array([(place, columns[label]) for place, (_, file) in enumerate(images) for label in file.labels])
    labels = sparse.csr_array((np.ones(len(cells), np.float32), tuple(cells.T)))
    used, rows = np.unique([row for row, _ in images], return_inverse=True)
    labelled = points if len(used) == len(points) else points[used]
    (verdicts,) = in_parallel(lambda given: judge(labelled, rows, given), [labels])
    return [
        Suspect("mislabelled", file.path, file.labels[0], names[suggested], float(wrong), file.id)
        for (_, file), wrong, belief, suggested in zip(images, *verdicts, strict=True)
        if belief < _BEYOND_DOUBT
    ]
