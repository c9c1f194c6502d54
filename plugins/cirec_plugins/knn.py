"""k-nearest neighbours (Cover and Hart, 1967) by the method's own distance (2010 paper, section 3.3.1)."""

from collections.abc import Mapping
from typing import Annotated

import numpy as np

from cirec_cli.plugin import Array, Classifier, DistanceFunction, Range, Training, hookimpl

_CELLS = 1 << 22  # distances held at a time


class Knn(Classifier):
    """A class's score is its share of the k votes, so a tie goes to the lowest category, as in the papers.

    With k = 0, k is the papers' best, 7, or fewer where classes are too small to win such a vote.
    """

    name = "knn"
    version = "1"
    worth_storing = False

    k: Annotated[int, Range(0, 1000)] = 0

    def fit(self, training: Training) -> dict[str, Array]:
        return {"signatures": training.signatures, "votes": training.labels > 0}

    def scores(self, model: Mapping[str, Array], signatures: Array, distance: DistanceFunction) -> Array:
        return self._shares(model, signatures, distance, None)

    def held_out_scores(self, training: Training, rows: Array) -> Array:
        return self._shares(self.fit(training), training.signatures[rows], training.distance, rows)

    def _shares(
        self, model: Mapping[str, Array], queries: Array, distance: DistanceFunction, own_rows: Array | None
    ) -> Array:
        voters, votes = model["signatures"], model["votes"]
        k = self.k or min(7, int(np.median(votes.sum(axis=0))) // 2 | 1)
        k = max(1, min(k, len(voters) - (own_rows is not None)))
        step, shares = max(1, _CELLS // len(voters)), []
        for start in range(0, len(queries), step):
            apart = np.array(distance(queries[start : start + step], voters), order="C")
            if own_rows is not None:
                apart[np.arange(len(apart)), own_rows[start : start + step]] = np.inf
            shares.append(votes[np.argpartition(apart, k - 1, axis=1)[:, :k]].mean(axis=1))
        return np.concatenate(shares)


@hookimpl
def cirec_classifiers() -> list[type[Classifier]]:
    return [Knn]
