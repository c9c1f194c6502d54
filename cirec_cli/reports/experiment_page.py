"""An experiment's HTML report: its tables, curves, misclassified images and sample distortions."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from cirec_cli.errors import CirecError
from cirec_cli.experiments.results import Result
from cirec_cli.experiments.roc import FALSE_POSITIVE_RATES
from cirec_cli.images.loader import load
from cirec_cli.plugin.kinds import Distortion
from cirec_cli.plugin.registry import registry
from cirec_cli.reports import pages, plots
from cirec_cli.reports.experiment_tables import classifier_name, grouped, setting_name, tables
from cirec_cli.reports.pages import Card, Section
from cirec_cli.reports.report import Table
from cirec_cli.signatures.editing import distorted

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


def _figures(result: Result) -> Iterator[tuple[str, str]]:
    if rows := result.where(metric="precision", label=None):
        groups = grouped(rows, lambda row: row.method + (f", {row.setting}" if row.setting else ""))
        curves = {name: ([row.top for row in each], [row.value for row in each]) for name, each in groups.items()}
        yield plots.lines("Precision", "images retrieved", "precision", curves)
    if rows := result.where(metric="error"):
        groups = grouped(rows, lambda row: f"{row.method} {row.descriptor}")
        errors = {
            name: ([str(row.setting) for row in each], [row.value for row in each]) for name, each in groups.items()
        }
        yield plots.lines("Error of k-means", "words", "share of the error with one word", errors)
    if result.experiment in ("classify", "robustness"):
        name = classifier_name if result.experiment == "classify" else setting_name
        series = grouped(result.rows, lambda row: row.method + f", {classifier_name(row)}" * (name is setting_name))
        columns = list(grouped(result.rows, name))
        values = {key: {name(row): row.value for row in each} for key, each in series.items()}
        yield plots.bars("Accuracy", columns, {key: [each.get(c, 0) for c in columns] for key, each in values.items()})
    if result.experiment == "confusion":
        for title, each in grouped(
            result.where(metric="count"), lambda row: f"{row.method}, {classifier_name(row)}"
        ).items():
            labels = {
                label: n
                for n, label in enumerate(
                    dict.fromkeys([r.label or "" for r in each] + [r.predicted or "" for r in each])
                )
            }
            if len(labels) <= _MOST_CLASSES_DRAWN:
                counts = np.zeros((len(labels), len(labels)))
                for row in each:
                    counts[labels[row.label or ""], labels[row.predicted or ""]] = row.value
                yield plots.heat_map(title, list(labels), counts)
    for found in result.details.get("curves", []):
        rates = FALSE_POSITIVE_RATES.tolist()
        shown = {
            label: ([0, *rates], [0, *curve]) for label, curve in list(found["classes"].items())[:_MOST_CLASSES_DRAWN]
        }
        yield plots.lines(
            f"ROC: {found['method']}, {found['classifier']}",
            "false positive rate",
            "true positive rate",
            shown,
            markers=False,
        )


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
                cards.append(
                    Card(
                        pages.embedded(distorted(image, distortion, level, np.random.default_rng(0))),
                        f"{name} {level:g}",
                    )
                )
        except CirecError:  # an old run's image or plugin may be gone
            return
        yield Section("The distortions, on one test image", cards=cards)
