"""An experiment's HTML report: its tables, curves, misclassified images and sample distortions."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from cirec_cli.errors import CirecError
from cirec_cli.experiments.results import Measure, Result
from cirec_cli.experiments.roc import FALSE_POSITIVE_RATES
from cirec_cli.images.loader import load
from cirec_cli.plugin.kinds import Distortion
from cirec_cli.plugin.registry import registry
from cirec_cli.reports import pages, plots
from cirec_cli.reports.experiment_tables import classifier_name, grouped, setting_name, tables
from cirec_cli.reports.pages import Card, Section
from cirec_cli.reports.report import Table
from cirec_cli.signatures.augmentation import distorted

_MOST_CLASSES_DRAWN = 200


def write(result: Result, path: str | os.PathLike[str], roots: Sequence[Path]) -> None:
    data, sections = result.settings["data"], []
    for part in [*result.parts, result]:
        sections.append(Section(part.title if result.parts else "", tables(part), list(_figures(part))))
        sections += [*_mistakes(part, roots), *_samples(part)]
    versions = [[name, version] for name, version in result.settings["versions"].items()]
    sections.append(Section("Versions", [Table("", ["part", "version"], versions, words=(0, 1))]))
    summary = f"{data['images']:,} images in {data['classes']:,} classes, with the fingerprint {data['fingerprint']}. "
    summary += f"Seed {result.settings['seed']}." + (f" Run {result.run}, {result.created}." if result.run else "")
    pages.write(path, result.title, summary, sections)


def _figures(result: Result) -> Iterator[plots.Drawing]:
    yield from _curves(result)
    if result.experiment == "classify":
        yield _accuracies(result, lambda row: row.method, classifier_name)
    if result.experiment == "robustness":
        yield _accuracies(result, _method_and_classifier, setting_name)
    if result.experiment == "confusion":
        yield from _confusions(result)
    yield from map(_roc, result.details.get("curves", []))


def _method_and_classifier(row: Measure) -> str:
    return f"{row.method}, {classifier_name(row)}"


def _curves(result: Result) -> Iterator[plots.Drawing]:
    if rows := result.where(metric="precision", label=None):
        groups = grouped(rows, lambda row: row.method + (f", {row.setting}" if row.setting else ""))
        curves = {name: ([row.top for row in each], [row.value for row in each]) for name, each in groups.items()}
        yield plots.lines("Precision", "images retrieved", "precision", curves)
    if rows := result.where(metric="error"):
        groups = grouped(rows, lambda row: f"{row.method} {row.descriptor}")
        errors = {name: ([str(r.setting) for r in each], [r.value for r in each]) for name, each in groups.items()}
        yield plots.lines("Error of k-means", "words", "share of the error with one word", errors)


def _accuracies(result: Result, series: Callable[[Measure], str], group: Callable[[Measure], str]) -> plots.Drawing:
    values = {(series(row), group(row)): row.value for row in result.rows}
    groups = list(grouped(result.rows, group))
    heights = {name: [values.get((name, each), 0) for each in groups] for name in grouped(result.rows, series)}
    return plots.bars("Accuracy", groups, heights)


def _confusions(result: Result) -> Iterator[plots.Drawing]:
    for title, rows in grouped(result.where(metric="count"), _method_and_classifier).items():
        labels = list(dict.fromkeys([row.label or "" for row in rows] + [row.predicted or "" for row in rows]))
        if len(labels) <= _MOST_CLASSES_DRAWN:
            counts = np.zeros((len(labels), len(labels)))
            for row in rows:
                counts[labels.index(row.label or ""), labels.index(row.predicted or "")] = row.value
            yield plots.heat_map(title, labels, counts)


def _roc(found: Mapping[str, Any]) -> plots.Drawing:
    title, classes = f"ROC: {found['method']}, {found['classifier']}", list(found["classes"].items())
    curves = {label: ([0, *FALSE_POSITIVE_RATES], [0, *curve]) for label, curve in classes[:_MOST_CLASSES_DRAWN]}
    return plots.lines(title, "false positive rate", "true positive rate", curves, markers=False)


def _mistakes(result: Result, roots: Sequence[Path]) -> Iterator[Section]:
    for found in result.details.get("mistakes", []):
        names = pages.shareable((path for path, _, _ in found["images"]), roots)
        cards = [
            Card(pages.thumbnail(path), f"{true} taken for {guess}", names[path])
            for path, true, guess in found["images"]
        ]
        if cards:
            title = f"Misclassified by {found['method']} with {found['classifier']}"
            yield Section(title, cards=cards, note=f"{len(cards)} images, those of the commonest confusions first.")


def _samples(result: Result) -> Iterator[Section]:
    if "sample" in result.details:
        try:
            image = load(result.details["sample"]).pixels
            cards = [Card(pages.embedded(image), "none")]
            for name, level in result.settings["distortions"]:
                distortion = registry().create(Distortion, name, "The distortion")
                changed = distorted(image, distortion, level, np.random.default_rng(0))
                cards.append(Card(pages.embedded(changed), f"{name} {level:g}"))
        except CirecError:  # an old run's image or plugin may be gone
            return
        yield Section("The distortions, on one test image", cards=cards)
