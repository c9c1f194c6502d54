"""Each class against the rest: the area under the ROC curve, and VOC 2007's average precision (2010 Table 7)."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from cirec_cli.errors import CirecError
from cirec_cli.experiments import classification, published
from cirec_cli.experiments.lab import Lab
from cirec_cli.experiments.results import Measure, Result
from cirec_cli.experiments.statistics import with_values
from cirec_cli.plugin.kinds import Classifier
from cirec_cli.plugin.regions import Array
from cirec_cli.progress import track
from cirec_cli.signatures.method_files import Named

FALSE_POSITIVE_RATES = np.linspace(0, 1, 51)
"""Where curves are sampled for drawing."""


def roc(lab: Lab, methods: Sequence[Named], specs: Sequence[str], folds: int) -> Result:
    """Table 7's methods get the paper's k and linear SVM unless `specs` say otherwise; others get the defaults."""
    pairs = [(named, classifier) for named in methods for classifier in _classifiers(lab, named, specs)]
    chosen = list(dict.fromkeys(classifier for _, classifier in pairs))
    result = classification.protocol(lab, "roc", "ROC and average precision", chosen, folds)
    result.details["curves"] = []
    unscored: set[str] = set()
    for named, classifier in track(pairs, "Methods and classifiers", len(pairs)):
        parts = lab.cross_validate(lab.model(named.method), classifier, folds)
        truth, scores = lab.data.labels[np.concatenate([p[0] for p in parts])], np.concatenate([p[1] for p in parts])
        fields = classification.conditions(classifier)
        rows, curves = [], {}
        for label, marks, values in zip(lab.data.categories, truth.T, scores.T, strict=True):
            if (marks > 0).any() and (marks < 0).any():
                auc, ap, curves[label] = _measure(marks[marks != 0] > 0, values[marks != 0])
                rows += [Measure(named.name, m, v, label=label, **fields) for m, v in (("auc", auc), ("ap", ap))]
            else:
                unscored.add(label)
        if not rows:
            raise CirecError("No class is both present and absent among the test images, so there is no ROC curve.")
        for same in (rows[::2], rows[1::2]):
            each = np.array([row.value for row in same])
            rows.append(with_values(replace(same[0], label=None, value=float(each.mean())), each))
        result.rows += lab.beside_published(named, published.Protocol(folds=folds), rows)
        result.details["curves"].append({"method": named.name, **fields, "classes": curves})
    if not lab.data.labels.all():
        result.notes.append("Images marked difficult for a class are ignored for that class.")
    if unscored:
        result.notes.append(f"Not scored, lacking test images with or without it: {', '.join(sorted(unscored))}.")
    return result


def _classifiers(lab: Lab, named: Named, specs: Sequence[str]) -> list[Classifier]:
    k = published.PASCAL_METHODS.get(lab.paper_method(named) or "")
    if k and lab.data.official:
        return classification.classifiers(specs, [k], kernel="linear")
    half_a_class = len(lab.data) // len(lab.data.categories) // 2
    return classification.classifiers(specs, [min(21, half_a_class | 1)])  # odd, and at most the paper's least


def _measure(present: Array, scores: Array) -> tuple[float, float, list[float]]:
    from sklearn.metrics import auc, roc_curve

    false_positives, true_positives, _ = roc_curve(present, scores)
    # VOC 2007: the mean, at recalls 0, 0.1, ..., 1, of the best precision from there on. Its kit counts image by image,
    # leaving tied scores in the order of its list. Here that is the order of the images' hashes.
    found = np.cumsum(present[np.argsort(-scores, kind="stable")])
    precision, recall = found / np.arange(1, len(found) + 1), found / found[-1]
    ap = np.mean([precision[recall >= step / 10 - 1e-9].max() for step in range(11)])
    curve = np.interp(FALSE_POSITIVE_RATES, false_positives, true_positives).round(3).tolist()
    return float(auc(false_positives, true_positives)), float(ap), curve
