"""What a classifier learns from."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from cirec_cli.plugin.regions import Array
from cirec_cli.threads import ignoring_warnings

DistanceFunction = Callable[[Array, Array], Array]
"""The method's distance between each row of one array of signatures and each row of another."""


class Training(NamedTuple):
    """`labels` has a row for each signature and a column for each class: 1 present, -1 absent, 0 to be ignored.

    Signatures are float32. `metric` names the method's `distance`: with "cosine", only their directions count.
    """

    signatures: Array
    labels: Array
    distance: DistanceFunction
    metric: str
    seed: int

    def only(self, rows: Array) -> "Training":
        return self._replace(signatures=self.signatures[rows], labels=self.labels[rows])

    def without(self, rows: Array) -> "Training":
        return self.only(np.setdiff1d(np.arange(len(self.labels)), rows))


def is_exclusive(labels: Array) -> bool:
    """Whether every row has exactly one class."""
    return bool(((labels > 0).sum(axis=1) == 1).all())


def folds(labels: Array, count: int, seed: int) -> list[Array]:
    """The rows of `labels`, shuffled into up to `count` parts, with each class spread as evenly as its size allows."""
    from sklearn.model_selection import KFold, StratifiedKFold

    count = min(count, len(labels))
    if count < 2:
        return [np.arange(len(labels))]
    sizes = (labels > 0).sum(axis=0)
    rarest = np.where(labels > 0, sizes.astype(np.int32), np.int32(len(labels) + 1)).argmin(axis=1)
    if np.bincount(rarest).max() < count:  # scikit-learn will not stratify that, so deal the classes out in turn
        order = np.concatenate([test for _, test in KFold(count, shuffle=True, random_state=seed).split(rarest)])
        order = order[np.argsort(rarest[order], kind="stable")]
        return [np.sort(order[start::count]) for start in range(count)]
    with ignoring_warnings():  # about classes smaller than the folds
        return [test for _, test in StratifiedKFold(count, shuffle=True, random_state=seed).split(rarest, rarest)]
