"""The charts of each kind of experiment. An error bar reaches one `std` either way."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from cirec_cli.errors import CirecError
from cirec_cli.experiments.method_keys import spelled
from cirec_cli.experiments.results import Measure, Result
from cirec_cli.experiments.roc import FALSE_POSITIVE_RATES
from cirec_cli.reports import plots
from cirec_cli.reports.experiment_tables import classifier_name, grouped, setting_name
from cirec_cli.reports.plots import Chart, Series

_MOST_CLASSES_DRAWN = 200
_METRICS = {"map": "mAP", "auc": "AUC", "ap": "AP"}


def write_plot(result: Result, path: str | os.PathLike[str]) -> None:
    """The result's main figure, as PDF, SVG or PNG by the file's extension. `papers` has panels for every table."""
    panels = [chart for part in result.walk() for chart in _main_charts(part)]
    if not panels:
        raise CirecError(f"There is nothing to plot for this {result.experiment} experiment.")
    plots.write(panels, path)


def charts(result: Result) -> Iterator[Chart]:
    """Those of the main figure, and then the finer ones that a page has room for."""
    yield from _main_charts(result)
    for found in result.details.get("curves", []):
        classes = dict(list(found["classes"].items())[:_MOST_CLASSES_DRAWN])
        yield _roc_curves(f"ROC: {_curve_name(found)}", classes)


def _main_charts(result: Result) -> list[Chart]:
    layouts = {"precision": _precision, "confusion": _confusion, "roc": _roc, "sweep": _sweep}
    layouts |= {"classify": _classify, "robustness": _robustness}
    found = list(layouts[result.experiment](result)) if result.experiment in layouts else []
    if not found and (overall := result.where(label=None)):  # such as a protocol that has one score
        found.append(plots.bars(_title(result, result.title), "", _series(overall, _method, _metric)))
    return found


def _series(
    rows: Iterable[Measure], name: Callable[[Measure], str], place: Callable[[Measure], object]
) -> dict[str, Series]:
    return {
        key: Series(list(map(place, each)), [row.value for row in each], [row.std for row in each])
        for key, each in grouped(rows, name).items()
    }


def _title(result: Result, text: str) -> str:
    return f"{result.settings['table']}: {text}" if "table" in result.settings else text


def _method(row: Measure) -> str:
    return row.method


def _method_and_classifier(row: Measure) -> str:
    return f"{row.method}, {classifier_name(row)}"


def _metric(row: Measure) -> str:
    return _METRICS.get(row.metric, row.metric) + (f" at {row.top}" if row.top else "")


def _setting(row: Measure) -> str:
    return "" if row.setting is None else spelled(row.setting)


def _precision(result: Result) -> Iterator[Chart]:
    for metric in ("precision", "recall"):
        if rows := result.where(metric=metric, label=None):
            curves = _series(rows, _method, lambda row: row.top)
            yield plots.lines(_title(result, metric.capitalize()), "images retrieved", metric, curves)
    if found := result.details.get("precision_recall"):
        curves = {name: Series(np.linspace(0, 1, len(values)).tolist(), values) for name, values in found.items()}
        yield plots.lines(_title(result, "Precision and recall"), "recall", "interpolated precision", curves)


def _classify(result: Result) -> Iterator[Chart]:
    for metric, rows in grouped(result.where(label=None), lambda row: row.metric).items():
        yield plots.bars(_title(result, "Accuracy"), metric, _series(rows, _method, classifier_name))


def _robustness(result: Result) -> Iterator[Chart]:
    series = _series(result.where(metric="accuracy"), _method_and_classifier, setting_name)
    yield plots.bars(_title(result, "Accuracy under distortion"), "accuracy", series)


def _confusion(result: Result) -> Iterator[Chart]:
    for title, rows in grouped(result.where(metric="count"), _method_and_classifier).items():
        labels = list(dict.fromkeys([row.label or "" for row in rows] + [row.predicted or "" for row in rows]))
        if len(labels) <= _MOST_CLASSES_DRAWN:
            counts = np.zeros((len(labels), len(labels)))
            for row in rows:
                counts[labels.index(row.label or ""), labels.index(row.predicted or "")] = row.value
            yield plots.heat_map(_title(result, title), labels, counts)


def _roc(result: Result) -> Iterator[Chart]:
    curves = result.details.get("curves", [])
    if means := {_curve_name(found): np.mean(list(found["classes"].values()), axis=0) for found in curves}:
        yield _roc_curves(_title(result, "ROC, mean over classes"), means)
    series = _series(result.where(label=None), _metric, _method_and_classifier)
    yield plots.bars(_title(result, "Mean over classes"), "", series)


def _curve_name(found: Mapping[str, Any]) -> str:
    return _method_and_classifier(Measure(found["method"], "auc", 0, classifier=found["classifier"], k=found["k"]))


def _roc_curves(title: str, rates: Mapping[str, Iterable[float]]) -> Chart:
    curves = {name: Series([0, *FALSE_POSITIVE_RATES], [0, *curve]) for name, curve in rates.items()}
    return plots.lines(title, "false positive rate", "true positive rate", curves, markers=False)


def _sweep(result: Result) -> Iterator[Chart]:
    parameter = result.settings["parameter"]
    if rows := result.where(metric="error"):
        errors = _series(rows, lambda row: f"{row.method} {row.descriptor}", _setting)
        yield plots.lines("Error of k-means", "words", "share of the error with one word", errors)
    for method, rows in grouped(result.rows, _method).items():
        if some := [row for row in rows if row.metric in ("precision", "map")]:
            title = _title(result, f"Retrieval with {method}")
            yield plots.lines(title, parameter, "precision", _series(some, _metric, _setting))
        if some := [row for row in rows if row.metric == "accuracy"]:
            title = _title(result, f"Accuracy of {method}")
            yield plots.lines(title, parameter, "accuracy", _series(some, classifier_name, _setting))
