"""A support vector machine as the 2010 paper sets it up (section 3.3.2), on scikit-learn's solvers.

Values are scaled to [-1, +1], and C and gamma are searched on the training data alone. Classes are set one against one,
or one against the rest where an image has several labels. The model is a set of support vectors and their weights.
The solver and the grid search are those of LIBSVM (Chang and Lin, 2001).
"""

from collections.abc import Mapping
from typing import Literal

import numpy as np

from cirec_cli.plugin import Array, Classifier, DistanceFunction, Training, hookimpl, unit
from cirec_plugins.svm_kernels import kernel

_CELLS = 1 << 22  # kernel values, or pairwise decisions, held at a time


class Svm(Classifier):
    """A score is the logistic of twice the class's narrowest margin: above 0.5, it beat every other class."""

    name = "svm"
    version = "3"

    kernel: Literal["rbf", "linear"] = "rbf"

    def fit(self, training: Training) -> dict[str, Array]:
        from cirec_plugins import svm_solvers

        scaling = {}
        if training.metric != "cosine":
            low, high = training.signatures.min(axis=0), training.signatures.max(axis=0)
            scale = np.divide(2, high - low, out=np.zeros_like(low), where=high - low > 1e-20)
            scaling = {"middle": (low + high) / 2, "scale": scale}
        points = _scaled(scaling, training.signatures)
        return scaling | svm_solvers.solve(points, training.labels, self.kernel == "linear", training.seed)

    def scores(self, model: Mapping[str, Array], signatures: Array, distance: DistanceFunction) -> Array:
        pairwise = "counts" in model
        step = max(1, _CELLS // max(len(model["support"]), len(model["known"]) ** (1 + pairwise)))
        scores = np.zeros((len(signatures), len(model["known"])))
        for start in range(0, len(signatures), step):
            points = _scaled(model, signatures[start : start + step])
            similar = kernel(points, model["support"], float(model["gamma"]))
            margins = _pairwise(model, similar) if pairwise else similar @ model["weights"].T + model["intercepts"]
            # tanh would round to 1 at margins that still differ, which would flatten ROC curves.
            scores[start : start + step, model["known"]] = 1 / (1 + np.exp(-2 * margins.clip(-300, 300)))
        return scores


def _scaled(scaling: Mapping[str, Array], signatures: Array) -> Array:
    """Each value is scaled by its own range; but under the cosine, a signature is scaled as a whole."""
    points: Array = signatures.astype(np.float32)
    if "scale" in scaling:
        points -= scaling["middle"]
        points *= scaling["scale"]
        # Unclipped, one value far outside its training range would make an image unlike every other.
        return points.clip(-1, 1, out=points)
    return unit(points)


def _pairwise(model: Mapping[str, Array], similar: Array) -> Array:
    """Each class's narrowest margin among its one-against-one decisions, from weights in libsvm's layout."""
    ends = np.cumsum(model["counts"])
    classes = len(ends)
    first, second = np.triu_indices(classes, 1)
    # Row r of the weights holds a support vector's weight against the r-th of the classes other than its own.
    parts = np.stack(
        [similar[:, a:b] @ model["weights"][:, a:b].T for a, b in zip(ends - model["counts"], ends, strict=True)]
    )
    decisions = np.full((classes, classes, len(similar)), np.inf)
    decisions[first, second] = parts[first, :, second - 1] + parts[second, :, first] + model["intercepts"][:, None]
    decisions[second, first] = -decisions[first, second]
    margins: Array = decisions.min(axis=1).T
    # The class with the most wins is the answer, even where every class lost to some other.
    rows, winners = np.arange(len(similar)), (decisions > 0).sum(axis=1).argmax(axis=0)
    best = margins[rows, winners]
    np.minimum(margins, best[:, None] - 1e-6, out=margins)
    margins[rows, winners] = best
    return margins


@hookimpl
def cirec_classifiers() -> list[type[Classifier]]:
    return [Svm]
