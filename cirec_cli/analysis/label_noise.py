"""How likely each label is to be wrong, judged by a classifier that has not seen the image.

This is the idea of confident learning (Northcutt, Jiang and Chuang, 2021). The classifier is kernel ridge regression,
because its leave-one-out scores have a closed form (Rifkin and Lippert, 2007): there are no folds for a small class to
be missing from, and a thousand classes cost little more than ten.
"""

from typing import NamedTuple

import numpy as np
from scipy import optimize, sparse, special
from sklearn.kernel_approximation import Nystroem

from cirec_cli.analysis.embedding import batches
from cirec_cli.threads import in_parallel
from cirec_cli.vectors import Array

_LANDMARKS, _RIDGE = 1000, 0.5
_FEWEST_EXAMPLES = 3  # with the image itself. One other picture says too little of what a label means
_MOST_NOISE = 0.2
_CELLS, _CALIBRATION_ROWS = 2_000_000, 5000


class Verdicts(NamedTuple):
    """For each image: the chance that its label is wrong, the classifier's own belief in it, and the best other."""

    wrong: Array
    belief: Array
    suggested: Array


def judge(points: Array, rows: Array, labels: sparse.csr_array) -> Verdicts:
    """`labels` has ones in a row for each image, whose point is in `rows`. Points must be in random order.

    Images that share a point are left out together. One with several labels is wrong only if all of them are.
    """
    regression = _Regression(points)
    owners = sparse.csr_array((1 / np.bincount(rows)[rows], (rows, np.arange(len(rows)))))
    examples = ((owners @ labels) > 0).sum(axis=0)
    has_rare_label = labels @ (examples < _FEWEST_EXAMPLES) > 0
    trust = np.ones(len(rows))
    for _ in range(2):  # the second time, the labels that the first doubted mislead less
        regression.fit(owners @ sparse.diags_array(trust) @ labels)
        verdicts = _verdicts(regression, rows, labels, np.flatnonzero(~has_rare_label))
        trust = 1 - verdicts.wrong
    return verdicts


class _Regression:
    """Ridge regression on a Gaussian kernel, approximated from landmarks (Williams and Seeger, 2001)."""

    def __init__(self, points: Array) -> None:
        landmarks = points[:_LANDMARKS]
        spread = float(landmarks.var(axis=0).sum()) or 1
        kernel = Nystroem(gamma=1 / spread, n_components=len(landmarks), random_state=0).fit(landmarks.astype(float))
        self._features = features = np.empty((len(points), len(landmarks)), np.float16)  # halves the memory

        def fill(batch: slice) -> Array:
            features[batch] = kernel.transform(points[batch])
            some = features[batch].astype(np.float32)
            return some.T @ some

        gram = sum(in_parallel(fill, batches(len(points)), most=4), _RIDGE * np.eye(len(landmarks)))
        # Once whitened, the features need no further solving, and a point's leverage is its squared length.
        whitening = np.linalg.inv(np.linalg.cholesky(gram)).T.astype(np.float32)

        def whiten(batch: slice) -> None:
            features[batch] = features[batch].astype(np.float32) @ whitening

        list(in_parallel(whiten, batches(len(points)), most=4))

    def fit(self, targets: sparse.csr_array) -> None:
        self._targets = targets.astype(np.float32)
        self._weights = np.zeros((targets.shape[1], self._features.shape[1]), np.float32)
        for batch in batches(len(self._features)):
            self._weights += self._targets[batch].T @ self._features[batch].astype(np.float32)

    def held_out(self, rows: Array) -> Array:
        """A score for each class, as if each of these points in turn had not been learned from."""
        features = self._features[rows].astype(np.float32)
        leverage = np.vecdot(features, features)[:, None]
        return np.asarray((features @ self._weights.T - leverage * self._targets[rows].toarray()) / (1 - leverage))


def _verdicts(regression: _Regression, rows: Array, labels: sparse.csr_array, judged: Array) -> Verdicts:
    verdicts = Verdicts(np.zeros(len(rows)), np.ones(len(rows)), np.zeros(len(rows), np.intp))
    if not len(judged):
        return verdicts
    classes = labels.shape[1]
    size = int(np.clip(_CELLS // classes, 1, _CALIBRATION_ROWS))
    sample = judged[np.unique(rows[judged], return_index=True)[1][:size]]
    sharpness, noise = _calibrate(regression.held_out(rows[sample]), labels[sample].toarray())

    def decide(batch: slice) -> None:
        some = judged[batch]
        scores, given = regression.held_out(rows[some]), labels[some].toarray()
        verdicts.belief[some], right, wrong = _likelihoods(scores, given, sharpness, noise)
        verdicts.wrong[some] = wrong / (right + wrong)
        verdicts.suggested[some] = np.where(given, -np.inf, scores).argmax(axis=1)

    list(in_parallel(decide, batches(len(judged), size), most=4))
    return verdicts


def _likelihoods(scores: Array, given: Array, sharpness: float, noise: float) -> tuple[Array, Array, Array]:
    """The classifier's belief in the given labels, and the chances of their being given rightly and wrongly.

    A share `noise` of all labels is taken to have been swapped for another at random (Lawrence and Schölkopf, 2001).
    """
    belief = np.minimum((special.softmax(sharpness * scores.astype(float), axis=1) * given).sum(axis=1), 1)
    return belief, (1 - noise) * belief, noise * (1 - belief) / (given.shape[1] - 1)


def _calibrate(scores: Array, given: Array) -> tuple[float, float]:
    """The softmax's sharpness and the share of wrong labels that best explain the labels.

    Where the classifier is merely unsure, that lowers the sharpness; only confident disagreement raises the noise. So
    the odd hard image of a clean collection is not accused with confidence.
    """

    def cost(logarithms: Array) -> float:
        _, right, wrong = _likelihoods(scores, given, *np.exp(logarithms))
        # As if one more label had been seen, and was wrong: a few dozen right ones do not prove that none is.
        return -float(np.log(right + wrong).sum() + logarithms[1]) / len(scores)

    bounds = np.log([(1, 50), (1e-4, _MOST_NOISE)])
    sharpness, noise = np.exp(optimize.minimize(cost, np.log([8, 0.02]), bounds=bounds, options={"maxfun": 90}).x)
    return float(sharpness), float(noise)
