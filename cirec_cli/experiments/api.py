"""The experiments and their stored runs, as `Index.experiments` offers them."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict
from typing import NamedTuple

from cirec_cli.errors import CirecError
from cirec_cli.experiments import classification, dataset, papers, precision, published, robustness, roc, sweep
from cirec_cli.experiments.lab import Lab
from cirec_cli.experiments.published import LEAVE_ONE_OUT
from cirec_cli.experiments.results import Measure, Result
from cirec_cli.images.sources import check_seed
from cirec_cli.iterables import listed
from cirec_cli.progress import log
from cirec_cli.signatures.method_files import MethodLike
from cirec_cli.store import Store
from cirec_cli.workers.pool import Workers

Methods = MethodLike | Sequence[MethodLike]
Classifiers = str | Sequence[str]


class Difference(NamedTuple):
    """The same measurement in two runs."""

    first: Measure
    second: Measure


class Experiments:
    """Each experiment returns a `Result`, and keeps it in the index as a run.

    `methods` are names or files; none means the index's default unless said otherwise. `classifiers` are names, each
    with optional parameters: "knn", "knn:k=3", "svm:kernel=linear". Results depend on the data and the seed alone.
    """

    def __init__(self, store: Store, seed: int, jobs: int | None) -> None:
        check_seed(seed)
        self._store, self._seed, self._jobs = store, seed, jobs

    def _run(self, experiment: Callable[[Lab], Result]) -> Result:
        start = time.monotonic()
        with Workers(self._jobs) as workers:
            lab = Lab(self._store, dataset.load(self._store), self._seed, workers)
            result = experiment(lab)
        result.settings = {"experiment": result.experiment, **result.settings, **lab.provenance()}
        result.notes = lab.data.notes + result.notes
        result.seconds = time.monotonic() - start
        try:
            result.run, result.created = self._store.runs.save(asdict(result))
            log.info("Saved as run %d in %s", result.run, self._store.db.path)
        except CirecError as error:  # the result is still worth showing
            log.warning("The run was not saved. %s", error)
        return result

    def precision(self, methods: Methods = (), *, top: int | Sequence[int] = (), include_query: bool = False) -> Result:
        """Precision at each `top`, by default 10 to 50, and mean average precision. Ranks exactly as `search` does."""
        tops = listed(top) or published.TOPS
        return self._run(lambda lab: precision.precision(lab, lab.methods(listed(methods)), tops, include_query))

    def classify(self, methods: Methods = (), classifiers: Classifiers = (), *, folds: int = 5) -> Result:
        """Accuracy, by default of k-NN at the papers' six k and of the SVM. `folds=0` is leave-one-out."""
        specs = listed(classifiers) or (["knn"] if folds == LEAVE_ONE_OUT else ["knn", "svm"])
        chosen = classification.classifiers(specs, published.KS)
        return self._run(lambda lab: classification.classify(lab, lab.methods(listed(methods)), chosen, folds))

    def confusion(self, methods: Methods = (), classifiers: Classifiers = (), *, folds: int = 5) -> Result:
        """The confusion matrix, by default of the SVM. k-NN defaults to k = 7. `folds=0` is leave-one-out."""
        specs = listed(classifiers) or (["knn"] if folds == LEAVE_ONE_OUT else ["svm"])
        chosen = classification.classifiers(specs, [7])
        return self._run(lambda lab: classification.confusion(lab, lab.methods(listed(methods)), chosen, folds))

    def roc(self, methods: Methods = (), classifiers: Classifiers = (), *, folds: int = 5) -> Result:
        """AUC and 11-point average precision by class. On data with splits, the default is Table 7's methods."""

        def run(lab: Lab) -> Result:
            specs = listed(methods) or (list(published.PASCAL_METHODS) if lab.data.official else [])
            return roc.roc(lab, lab.methods(specs), listed(classifiers) or ["knn", "svm"], folds)

        return self._run(run)

    def robustness(
        self,
        methods: Methods = (),
        classifiers: Classifiers = "svm",
        *,
        distortions: Mapping[str, float | Sequence[float]] | None = None,
    ) -> Result:
        """Accuracy when test images are distorted: `distortions={"noise": [25]}`, by default the paper's 24 settings.

        The default methods are the index's own, `grid` and `color-correlogram`.
        """
        settings = [(name, level) for name, levels in (distortions or {}).items() for level in listed(levels)]
        chosen = classification.classifiers(listed(classifiers) or ["svm"], [7])

        def run(lab: Lab) -> Result:
            own = self._store.models.default_name()
            usual: list[MethodLike | None] = [None, *(name for name in ("grid", "color-correlogram") if name != own)]
            specs = listed(methods) or usual
            return robustness.robustness(lab, lab.methods(specs), chosen, settings or published.SETTINGS)

        return self._run(run)

    def sweep(
        self,
        parameter: str = "grid",
        methods: Methods = (),
        classifiers: Classifiers = "knn",
        *,
        values: Sequence[int] = (),
    ) -> Result:
        """Vary "grid", "clusters", "neighbours" or "distance", or apply the 2007 "doubling" rule.

        The default method and values are those that the papers tried.
        """
        if parameter not in sweep.PARAMETERS:
            raise CirecError(f"Cannot sweep {parameter!r}. Valid choices: {', '.join(sweep.PARAMETERS)}.")
        usual = sweep.PARAMETERS[parameter]
        chosen = classification.classifiers(listed(classifiers) or ["knn"], published.KS)
        specs = listed(methods) or [usual.method]
        return self._run(lambda lab: sweep.sweep(lab, lab.methods(specs), parameter, values or usual.values, chosen))

    def papers(self, methods: Methods = ()) -> Result:
        """Every table of both papers that the data allows, and their claims. `methods` join the papers' own."""
        return self._run(lambda lab: papers.papers(lab, listed(methods)))


def stored_run(store: Store, number: int) -> Result:
    if number not in store.runs.numbers():
        raise CirecError(f"There is no run {number} in {store.db.path}. To see those there are: cirec runs list")
    return Result.from_stored(store.runs.get(number))


def compare(first: Result, second: Result) -> list[Difference]:
    """Rows of the same conditions and method; or of any methods, if the runs have none in common."""
    names = [{row.method for part in result.walk() for row in part.rows} for result in (first, second)]
    by_method = bool(names[0] & names[1])
    others: dict[object, list[Measure]] = {}
    for part in second.walk():
        for row in part.rows:
            others.setdefault((part.settings.get("table"), by_method and row.method, row.conditions()), []).append(row)
    pairs = [
        Difference(row, other)
        for part in first.walk()
        for row in part.rows
        for other in others.get((part.settings.get("table"), by_method and row.method, row.conditions()), [])
    ]
    if not pairs:
        raise CirecError(
            f"Runs {first.run} ({first.experiment}) and {second.run} ({second.experiment}) measured nothing in common."
        )
    return pairs
