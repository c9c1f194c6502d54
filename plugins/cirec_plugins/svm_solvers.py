"""Tuning and training for the `svm` classifier. A separate module, since scikit-learn takes a second to import."""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.optimize import minimize
from sklearn import config_context
from sklearn.kernel_approximation import Nystroem
from sklearn.metrics import average_precision_score
from sklearn.svm import SVC

from cirec_cli.plugin import Array, folds, in_parallel, is_exclusive, one_blas_thread
from cirec_plugins.svm_kernels import kernel, squared_distances

COSTS = 2.0 ** np.arange(-5, 16, 2)
GAMMAS = 2.0 ** np.arange(-15, 4, 2)
EXACT_LIMIT = 5000
"""The most images for which the whole kernel matrix is built. Beyond it, the kernel is approximated."""
_LANDMARKS = 1000
_BLOCK, _MOST_PASSES = 2000, 200
_ACTIVE = 0.05  # roughly the share of the images that lie within a margin; it affects only how fast the solver is
_TUNING_IMAGES, _TUNING_CLASSES, _TUNING_FOLDS = 1000, 30, 3
_F1_WEIGHT = 0.1
_USUAL_COST, _UNDERFITTING = 8, 0.97  # a smaller C that scores under this share of the best ends the search
_MAX_ITERATIONS = 200_000  # a large C on classes that overlap can take libsvm hours


def solve(points: Array, labels: Array, linear: bool, seed: int) -> dict[str, Array]:
    """`known` marks the classes that have examples; the other arrays cover only those."""
    known = (labels > 0).sum(axis=0) > 0
    labels = labels[:, known]
    exclusive = labels.shape[1] > 1 and is_exclusive(labels) and bool(labels.all())
    cost, gamma = _tune(points, labels, exclusive, linear, seed)
    if len(points) > EXACT_LIMIT:
        model = _approximate(points, labels, cost, gamma, seed)
    elif exclusive:
        model = _one_against_one(points, labels.argmax(axis=1), cost, gamma)
    else:
        model = _one_against_rest(points, labels, cost, gamma)
    return model | {"known": known, "cost": np.array(cost), "gamma": np.array(gamma)}


def _fitted(gram: Array, targets: Array, cost: float) -> SVC:
    return SVC(C=cost, kernel="precomputed", max_iter=_MAX_ITERATIONS).fit(gram, targets)


def _is_two_sided(column: Array) -> bool:
    return bool((column > 0).any() and (column < 0).any())


def _one_against_one(points: Array, targets: Array, cost: float, gamma: float) -> dict[str, Array]:
    # Like every other fit, this goes through `in_parallel`, which hides the warning about `_MAX_ITERATIONS`.
    (svc,) = in_parallel(lambda gram: _fitted(gram, targets, cost), [kernel(points, points, gamma)])
    sign = -1 if len(svc.classes_) == 2 else 1  # for two classes, scikit-learn flips libsvm's signs
    return {
        "support": points[svc.support_],
        "counts": svc.n_support_,
        "weights": sign * svc.dual_coef_,
        "intercepts": sign * svc.intercept_,
    }


def _one_against_rest(points: Array, labels: Array, cost: float, gamma: float) -> dict[str, Array]:
    gram = kernel(points, points, gamma)
    weights, intercepts = np.zeros(labels.T.shape), np.ones(labels.shape[1])

    def fit(number: int) -> None:
        (rows,) = labels[:, number].nonzero()
        svc = _fitted(gram if len(rows) == len(gram) else gram[np.ix_(rows, rows)], labels[rows, number], cost)
        weights[number, rows[svc.support_]], intercepts[number] = svc.dual_coef_[0], svc.intercept_[0]

    list(in_parallel(fit, [number for number, column in enumerate(labels.T) if _is_two_sided(column)]))
    used = weights.any(axis=0)
    return {"support": points[used], "weights": weights[:, used], "intercepts": intercepts}


def _approximate(points: Array, labels: Array, cost: float, gamma: float, seed: int) -> dict[str, Array]:
    """One linear machine for each class. For the RBF kernel, on Nystroem features (Williams and Seeger, 2001)."""
    starts = range(0, len(points), _BLOCK)
    blocks = [points[start : start + _BLOCK] for start in starts]
    if gamma:
        nystroem = Nystroem(gamma=gamma, n_components=_LANDMARKS, random_state=seed)
        nystroem.fit(np.random.default_rng(seed).choice(points, _LANDMARKS, replace=False).astype(float))
        support, basis = nystroem.components_.astype(np.float32), nystroem.normalization_
        blocks = list(in_parallel(lambda block: (kernel(block, support, gamma) @ basis.T).astype(np.float32), blocks))
    else:
        support = basis = np.eye(points.shape[1], dtype=np.float32)
    weights, intercepts = _linear_machines(blocks, [labels[start : start + _BLOCK] for start in starts], cost)
    return {"support": support, "weights": weights @ basis, "intercepts": intercepts}


def _linear_machines(blocks: list[Array], labels: list[Array], cost: float) -> tuple[Array, Array]:
    """Weights and intercepts that minimise the squared hinge loss, as LIBLINEAR's do (Fan et al., 2008).

    LIBLINEAR would copy the points at four times their size for each class. L-BFGS takes all classes in one pass over
    them. It works in coordinates that whiten the points, in which it needs far fewer steps.
    """
    count, width, classes = sum(map(len, blocks)), blocks[0].shape[1], labels[0].shape[1]
    mean = sum(block.sum(axis=0, dtype=float) for block in blocks) / count
    centre, penalty = np.asarray(mean, np.float32), 1 / (2 * cost * count)
    covariance = sum(in_parallel(lambda block: (centred := block - centre).T @ centred / count, blocks))
    variances, axes = np.linalg.eigh(covariance)
    whitening = axes / np.sqrt(_ACTIVE * variances.clip(0) + penalty)

    def unpacked(flat: Array) -> tuple[Array, Array]:
        table = flat.reshape(width + 1, classes)
        weights = whitening @ table[:-1]
        return weights, table[-1] / _ACTIVE**0.5 - centre @ weights

    def loss(flat: Array) -> tuple[float, Array]:
        weights, intercepts = unpacked(flat)
        single = weights.astype(np.float32)

        def of_block(number: int) -> tuple[float, Array, Array]:
            signs = labels[number]
            errors = -signs * np.maximum(0, 1 - signs * (blocks[number] @ single + intercepts))
            return np.square(errors).sum(), (errors.T.astype(np.float32) @ blocks[number]).T, errors.sum(axis=0)

        value, by_weight, by_intercept = penalty * np.square(weights).sum(), penalty * weights, np.zeros(classes)
        for squares, products, sums in in_parallel(of_block, range(len(blocks))):
            value += squares / count
            by_weight += (products - np.outer(centre, sums)) / count
            by_intercept += sums / count
        return value / 2, np.vstack([whitening.T @ by_weight, by_intercept / _ACTIVE**0.5]).ravel()

    options = {"maxfun": _MOST_PASSES, "ftol": 1e-8}
    with one_blas_thread():  # or its idle threads would spin, on the cores that the passes need
        found = minimize(loss, np.zeros((width + 1) * classes), jac=True, method="L-BFGS-B", options=options)
    weights, intercepts = unpacked(found.x)
    return weights.T, intercepts


def _tune(points: Array, labels: Array, exclusive: bool, linear: bool, seed: int) -> tuple[float, float]:
    """The paper's grid of C and gamma, by cross-validation on a bounded sample. Distances are computed once.

    The search starts at the usual gamma, and widens until the best has a worse one on each side. Far
    gammas would take most of the time, to give a kernel that is almost linear or almost the identity.
    """
    random = np.random.default_rng(seed)
    largest = np.sort(np.argsort(-(labels > 0).sum(axis=0), kind="stable")[:_TUNING_CLASSES])
    eligible = np.flatnonzero((labels[:, largest] > 0).any(axis=1) | (not exclusive))
    rows = np.sort(random.permutation(eligible)[:_TUNING_IMAGES])
    points, labels = points[rows], labels[np.ix_(rows, largest)]
    tests = folds(labels, _TUNING_FOLDS, seed)
    base = kernel(points, points, 0) if linear else squared_distances(points, points)
    gammas = np.zeros(1) if linear else GAMMAS

    def quality(task: tuple[int, Array]) -> Array:
        gamma, test = gammas[task[0]], task[1]
        train = np.setdiff1d(np.arange(len(points)), test)
        gram = np.exp(-gamma * base[:, train]) if gamma else base[:, train]
        train_gram, test_gram = np.ascontiguousarray(gram[train]), np.ascontiguousarray(gram[test])
        with config_context(assume_finite=True, skip_parameter_validation=True):  # they slow so small a fit
            return _qualities(train_gram, test_gram, labels[train], labels[test], exclusive)

    # Few images give many ties. Those go to the settings nearest the usual rule of thumb.
    unusual_gamma = np.zeros(1) if linear else abs(np.log2(gammas * (base.mean() or 1)))
    unusual = abs(np.log2(COSTS / _USUAL_COST)) + unusual_gamma[:, None]
    table, row = np.full(unusual.shape, -np.inf), unusual_gamma.argmin()
    while untried := [n for n in range(len(gammas)) if abs(n - row) <= 1 and np.isinf(table[n, 0])]:
        found = list(in_parallel(quality, [(n, test) for n in untried for test in tests]))
        table[untried] = np.reshape(found, (len(untried), len(tests), len(COSTS))).sum(axis=1)
        row, column = np.unravel_index(np.argmax(table - 1e-6 * unusual), table.shape)
    return float(COSTS[column]), float(gammas[row])


def _qualities(train_gram: Array, test_gram: Array, train: Array, test: Array, exclusive: bool) -> Array:
    """For each C: the number right, or with several labels the sum of the classes' average precisions."""
    problems = [(train.argmax(axis=1), test.argmax(axis=1))] if exclusive else list(zip(train.T, test.T, strict=True))
    totals = np.zeros(len(COSTS))
    for targets, truth in problems:
        kept = np.arange(len(targets)) if exclusive else np.flatnonzero(targets)
        if len(set(targets[kept].tolist())) < 2 or not (exclusive or _is_two_sided(truth)):
            continue
        whole = len(kept) == len(targets)
        gram, queries = (train_gram, test_gram) if whole else (train_gram[np.ix_(kept, kept)], test_gram[:, kept])
        totals += _along_costs(partial(_trial, gram, targets[kept], queries, truth, exclusive))
    return totals


def _along_costs(trial: Callable[[float], tuple[float, bool]]) -> Array:
    """Each C's quality. From the usual one it goes up until nothing changes, and down until the machine underfits.

    The smallest would be the slowest to try, since nearly every image becomes a support vector.
    """
    values, usual = np.empty(len(COSTS)), int(np.searchsorted(COSTS, _USUAL_COST))
    for number in range(usual, len(COSTS)):
        values[number:], is_settled = trial(COSTS[number])
        if is_settled:
            break
    for number in reversed(range(usual)):
        values[: number + 1] = trial(COSTS[number])[0]
        if values[number] < _UNDERFITTING * values[number:].max():
            break
    return values


def _trial(
    gram: Array, targets: Array, queries: Array, truth: Array, exclusive: bool, cost: float
) -> tuple[float, bool]:
    """A machine's quality, and whether every larger C gives this very machine, since C holds no weight down."""
    svc = _fitted(gram, targets, cost)
    if exclusive:
        value = (svc.predict(queries) == truth).sum()
    else:
        margins, present = svc.decision_function(queries)[truth != 0], truth[truth != 0] > 0
        # Average precision alone may favour margins that are all alike, which make scores meaningless.
        f1 = 2 * (present & (margins > 0)).sum() / (present.sum() + (margins > 0).sum())
        value = average_precision_score(present, margins) + _F1_WEIGHT * f1
    return float(value), bool(abs(svc.dual_coef_).max(initial=0) < cost or svc.fit_status_)
