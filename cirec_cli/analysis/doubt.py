"""How much a classifier doubts that an image is in each category, which sharpens the refusal of strange images.

An image may lie near a category and still lack what sets it apart from the others. Kernel ridge regression sees that,
and its scores with one example left out have a closed form (Rifkin and Lippert, "Notes on regularized least squares",
2007).
"""

from collections.abc import Sequence

import numpy as np

from cirec_cli.plugin.regions import Array
from cirec_cli.plugin.training_set import Training
from cirec_cli.search.feedback import likeness

_FEWEST, _MOST_IN_ALL = 10, 1000
_RIDGE = 0.5
_CEILING, _LEAST = 1.3, 0.2  # a score is about 1 in the heart of a category, and doubt must stay positive there


class Doubt:
    """`categories` has the training rows of each one's different examples. One with few of them is never doubted."""

    def __init__(self, training: Training, categories: Sequence[Array]) -> None:
        self._distance, self._count = training.distance, len(categories)
        self._judged = [n for n, rows in enumerate(categories) if len(rows) >= _FEWEST]
        if not 2 <= len(self._judged) <= _MOST_IN_ALL // _FEWEST:
            self._judged = []
            return
        share = _MOST_IN_ALL // len(self._judged)
        self._rows = np.array(list(dict.fromkeys(row for n in self._judged for row in categories[n][:share].tolist())))
        self._examples = training.signatures[self._rows]
        apart = self._distance(self._examples, self._examples)
        self._typical = max(float(apart.mean()), 1e-12)
        self._inverse = np.linalg.inv(likeness(apart, self._typical) + _RIDGE * np.eye(len(apart)))
        is_in = np.stack([np.isin(self._rows, categories[n]) for n in self._judged], axis=1)
        self._weights = self._inverse @ is_in
        left_out = _doubt(is_in - self._weights / self._inverse.diagonal()[:, None])
        # A loose category is doubted more than the others, and must not lose all of its images for that.
        overall, each = np.median(left_out[is_in]), np.nanmedian(np.where(is_in, left_out, np.nan), axis=0)
        self._usual = np.maximum(overall, each)

    def __call__(self, signatures: Array, own_rows: Array) -> Array:
        """A row for each image and a column for each category, in which a typical example has 1.

        `own_rows` has each image's own row in the training set, which does not count, or else -1.
        """
        doubts = np.ones((len(signatures), self._count))
        if self._judged:
            likenesses = likeness(self._distance(signatures, self._examples), self._typical)
            scores = likenesses @ self._weights
            images, own = np.nonzero(own_rows[:, None] == self._rows)
            shares = np.vecdot(likenesses[images], self._inverse[own]) / self._inverse[own, own]
            scores[images] -= shares[:, None] * self._weights[own]
            doubts[:, self._judged] = _doubt(scores) / self._usual
        return doubts


def _doubt(scores: Array) -> Array:
    doubt: Array = np.maximum(_CEILING - scores, _LEAST)
    return doubt
