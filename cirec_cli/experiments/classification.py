"""Accuracy and confusion (2007 Tables IV and V, 2010 Tables 4 to 6)."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from cirec_cli.errors import CirecError
from cirec_cli.experiments import published
from cirec_cli.experiments.lab import Lab
from cirec_cli.experiments.published import LEAVE_ONE_OUT
from cirec_cli.experiments.results import Measure, Result
from cirec_cli.experiments.statistics import with_values
from cirec_cli.plugin.kinds import Classifier
from cirec_cli.plugin.regions import Array
from cirec_cli.plugin.registry import as_table, registry
from cirec_cli.progress import counted
from cirec_cli.signatures.method_files import Named
from cirec_cli.signatures.model import Model

_MISTAKES_KEPT = 60
_MOST_CLASSES_IN_FULL = 50


def classifiers(specs: Sequence[str], ks: Sequence[int], **svm: object) -> list[Classifier]:
    """k-NN with no k given becomes one classifier for each of `ks`. `svm` has defaults for the SVM."""
    tables: list[dict[str, Any]] = []
    for table in map(as_table, specs):
        name = str(table["name"]).lower()
        defaults: list[dict[str, Any]]
        defaults = [{"k": k} for k in ks] if name == "knn" else [svm] if name == "svm" else [{}]
        tables += [default | table for default in defaults]
    return list(dict.fromkeys(registry().create(Classifier, table, "The classifier") for table in tables))


def conditions(classifier: Classifier) -> dict[str, Any]:
    """A classifier's fields in a row. Parameters that are not the defaults become part of its name."""
    table, defaults = classifier.table(), {"name": classifier.name, **classifier.defaults()}
    k = table.pop("k") if isinstance(table.get("k"), int) else None
    changed = ",".join(f"{key}={value}" for key, value in table.items() if value != defaults[key])
    return {"classifier": f"{classifier.name}:{changed}" if changed else classifier.name, "k": k or None}


def protocol(lab: Lab, experiment: str, title: str, chosen: Sequence[Classifier], folds: int) -> Result:
    """An empty result that says how the data is split."""
    if folds < 2 and folds != LEAVE_ONE_OUT:
        raise CirecError(f"The number of folds must be 2 or more, not {folds}.")
    if folds == LEAVE_ONE_OUT and any(type(each).held_out_scores is Classifier.held_out_scores for each in chosen):
        raise CirecError("Leave-one-out would train that classifier once for each image. Add --classifier knn.")
    result = Result(experiment, title, settings={"classifiers": [each.table() for each in chosen]})
    result.notes.append(lab.splits(folds).caption)
    if not (lab.data.official or lab.per_class):
        result.settings["folds"] = folds = min(folds, len(lab.data))
        if small := lab.data.small_classes(folds):
            result.notes.append(f"Missing from some folds: {counted(len(small), 'label')} with under {folds} images.")
        if lonely := lab.data.small_classes(2):
            result.notes.append(f"Never in training when tested: {counted(len(lonely), 'label')} with one image.")
    result.notes.append(lab.learning_note())
    return result


def classify(lab: Lab, methods: Sequence[Named], chosen: Sequence[Classifier], folds: int) -> Result:
    lab.data.require_exclusive()
    result = protocol(lab, "classify", "Accuracy", chosen, folds)
    for named in methods:
        rows = [accuracy(lab, named.name, lab.model(named.method), classifier, folds) for classifier in chosen]
        result.rows += lab.beside_published(named, published.Protocol(folds=folds), rows)
    return result


def accuracy(lab: Lab, name: str, model: Model, classifier: Classifier, folds: int) -> Measure:
    """The share of all test images that are right, or its mean over the classes; and its deviation among the folds."""
    truth, count = lab.data.targets(), len(lab.data.categories)
    parts = [
        (truth[rows], scores.argmax(axis=1) == truth[rows])
        for rows, scores in lab.cross_validate(model, classifier, folds)
    ]
    right = np.array([np.bincount(classes, is_right, count) for classes, is_right in parts])
    tested = np.array([np.bincount(classes, minlength=count) for classes, _ in parts])
    right, tested = right[:, tested.any(axis=0)], tested[:, tested.any(axis=0)]
    if lab.splits(folds).by_class:
        right, tested = right / tested, np.ones_like(tested)
    shares, by_class = right.sum(axis=1) / tested.sum(axis=1), right.sum(axis=0) / tested.sum()
    std = float(np.std(shares, ddof=1)) if len(parts) > 1 else None
    row = Measure(name, "accuracy", float(right.sum() / tested.sum()), std, **conditions(classifier))
    return with_values(row, shares if len(parts) > 1 else parts[0][1], by_class)


def confusion(lab: Lab, methods: Sequence[Named], chosen: Sequence[Classifier], folds: int) -> Result:
    from sklearn.metrics import confusion_matrix

    names, truth = lab.data.categories, lab.data.targets()
    result = protocol(lab, "confusion", "Confusion", chosen, folds)
    result.details["mistakes"] = []
    in_full = len(names) <= _MOST_CLASSES_IN_FULL
    if not in_full:
        result.notes.append("With so many classes, counts of zero are not listed.")
    for named in methods:
        model = lab.model(named.method)
        for classifier in chosen:
            parts, fields = lab.cross_validate(model, classifier, folds), conditions(classifier)
            rows, guesses = np.concatenate([p[0] for p in parts]), np.concatenate([p[1].argmax(axis=1) for p in parts])
            matrix = confusion_matrix(truth[rows], guesses, labels=range(len(names)))
            counts = [
                Measure(named.name, "count", int(matrix[n, m]), label=names[n], predicted=names[m], **fields)
                for n, m in np.argwhere(matrix >= (0 if in_full else 1)).tolist()
            ]
            counts.append(accuracy(lab, named.name, model, classifier, folds))
            result.rows += lab.beside_published(named, published.Protocol(folds=folds), counts)
            result.details["mistakes"].append(
                {"method": named.name, **fields, "images": _mistakes(lab, rows, guesses, matrix)}
            )
    return result


def _mistakes(lab: Lab, rows: Array, guesses: Array, matrix: Array) -> list[list[str]]:
    """Path, true label and predicted label of misclassified images, those of the commonest confusions first."""
    data, truth = lab.data, lab.data.targets()
    wrong = [(row, truth[row], guess) for row, guess in zip(rows, guesses, strict=True) if guess != truth[row]]
    wrong.sort(key=lambda each: (-matrix[each[1], each[2]], each[1], each[2], each[0]))
    return [[data.images[row].path, data.categories[a], data.categories[b]] for row, a, b in wrong[:_MISTAKES_KEPT]]
