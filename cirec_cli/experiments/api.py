"""The experiments and their stored runs, as `Index.experiments` offers them."""

import os
import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from cirec_cli.collection.walk import image_files
from cirec_cli.errors import CirecError
from cirec_cli.experiments import (
    classification,
    dataset,
    papers,
    precision,
    published,
    robustness,
    roc,
    statistics,
    sweep,
)
from cirec_cli.experiments.lab import Lab, Outside
from cirec_cli.experiments.published import LEAVE_ONE_OUT
from cirec_cli.experiments.results import Result
from cirec_cli.files import PathLike, existing
from cirec_cli.images.sources import Source, check_seed
from cirec_cli.iterables import listed
from cirec_cli.progress import log, track
from cirec_cli.signatures.method_files import MethodLike
from cirec_cli.store import Store
from cirec_cli.workers.jobs import Hashing
from cirec_cli.workers.pool import Workers

Methods = MethodLike | Sequence[MethodLike]
Classifiers = str | Sequence[str]


class Experiments:
    """Each experiment returns a `Result`, and keeps it in the index as a run.

    `methods` are names, method files or .npz files of vectors; none means the index's default unless said otherwise.
    `classifiers` are names, each with optional parameters: "knn", "knn:k=3", "svm:kernel=linear". Results depend on the
    data and the seed alone.
    """

    def __init__(
        self,
        store: Store,
        seeds: range,
        jobs: int | None,
        rerank: bool,
        learn_from: PathLike | None,
        per_class: int | None,
    ) -> None:
        if not seeds or (per_class is not None and per_class < 1):
            raise CirecError("The number of seeds, and of training images for each class, must be 1 or more.")
        check_seed(seeds[0])
        check_seed(seeds[-1])
        self._store, self._seeds, self._jobs, self._rerank, self._per_class = store, seeds, jobs, rerank, per_class
        self._learn_from = None if learn_from is None else existing([learn_from])[0]

    def _run(self, experiment: Callable[[Lab], Result], *, has_draws: bool = False) -> Result:
        if self._per_class and not has_draws:
            raise CirecError("Training images for each class can be set for classify, confusion and roc only.")
        start, data, results, provenance = time.monotonic(), dataset.load(self._store), [], dict[str, Any]()
        with Workers(self._jobs) as workers:
            outside = _outside(self._learn_from, workers) if self._learn_from else None
            for seed in track(self._seeds, "Seeds", len(self._seeds)) if len(self._seeds) > 1 else self._seeds:
                lab = Lab(
                    self._store, data, seed, workers, rerank=self._rerank, outside=outside, per_class=self._per_class
                )
                results.append(experiment(lab))
                provenance = provenance or lab.provenance()
        result = statistics.over_seeds(results)
        result.claims = list(papers.claims(result.parts))
        result.settings = {"experiment": result.experiment, **result.settings, **provenance, "seeds": len(results)}
        result.notes = data.notes + result.notes
        result.seconds = time.monotonic() - start
        try:
            result.run, result.created = self._store.runs.save(result.stored())
            log.info("Saved as run %d in %s", result.run, self._store.db.path)
        except CirecError as error:  # the result is still worth showing
            log.warning("The run was not saved. %s", error)
        return result

    def precision(
        self, methods: Methods = (), *, top: int | Sequence[int] = (), include_query: bool = False, recall: bool = False
    ) -> Result:
        """Precision at each `top`, by default 10 to 50, mAP, and if asked, `recall`. Ranks exactly as `search` does."""
        tops = listed(top)
        return self._run(
            lambda lab: precision.precision(lab, lab.methods(listed(methods)), tops, include_query, recall)
        )

    def classify(self, methods: Methods = (), classifiers: Classifiers = (), *, folds: int = 5) -> Result:
        """Accuracy, by default of k-NN at the papers' six k and of the SVM. `folds=0` is leave-one-out."""
        specs = listed(classifiers) or (["knn"] if folds == LEAVE_ONE_OUT else ["knn", "svm"])
        chosen = classification.classifiers(specs, published.KS)
        return self._run(
            lambda lab: classification.classify(lab, lab.methods(listed(methods)), chosen, folds), has_draws=True
        )

    def confusion(self, methods: Methods = (), classifiers: Classifiers = (), *, folds: int = 5) -> Result:
        """The confusion matrix, by default of the SVM. k-NN defaults to k = 7. `folds=0` is leave-one-out."""
        specs = listed(classifiers) or (["knn"] if folds == LEAVE_ONE_OUT else ["svm"])
        chosen = classification.classifiers(specs, [7])
        return self._run(
            lambda lab: classification.confusion(lab, lab.methods(listed(methods)), chosen, folds), has_draws=True
        )

    def roc(self, methods: Methods = (), classifiers: Classifiers = (), *, folds: int = 5) -> Result:
        """AUC and 11-point average precision by class. On data with splits, the default is Table 7's methods."""

        def run(lab: Lab) -> Result:
            specs = listed(methods) or (list(published.PASCAL_METHODS) if lab.data.official else [])
            return roc.roc(lab, lab.methods(specs), listed(classifiers) or ["knn", "svm"], folds)

        return self._run(run, has_draws=True)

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
            return robustness.robustness(
                lab, lab.methods(specs, needs_pixels=True), chosen, settings or published.SETTINGS
            )

        return self._run(run)

    def sweep(
        self,
        parameter: str = "grid",
        methods: Methods = (),
        classifiers: Classifiers = "knn",
        *,
        values: Sequence[int | float | bool | str] = (),
    ) -> Result:
        """Vary any key of a method, such as "power", "rerank.alpha" or "channels.2.words", over `values`.

        "grid", "clusters", "neighbours", "distance", "colours" and the 2007 "doubling" rule are the papers' sweeps.
        Their default method and values are those that the papers tried.
        """
        chosen = classification.classifiers(listed(classifiers) or ["knn"], published.KS)
        specs: Sequence[MethodLike | None] = listed(methods) or [sweep.meaning(parameter, values).method]
        return self._run(lambda lab: sweep.sweep(lab, lab.methods(specs, needs_pixels=True), parameter, values, chosen))

    def papers(self, methods: Methods = ()) -> Result:
        """Every table of both papers that the data allows, and their claims. `methods` join the papers' own."""
        return self._run(lambda lab: papers.papers(lab, listed(methods)))


def _outside(folder: str, workers: Workers) -> Outside:
    files = image_files([folder])
    hashed = workers.map(Hashing(), files, len(files), "Reading files")
    found = [Source.of(path, each) for path, each in hashed if isinstance(each, bytes)]
    if not found:
        raise CirecError(f"There is no readable image in {folder} to learn from.")
    return Outside(os.path.basename(folder), found)
