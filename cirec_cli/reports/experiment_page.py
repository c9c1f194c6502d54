"""An experiment's HTML report: its tables, curves, misclassified images and sample distortions."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from cirec_cli.errors import CirecError
from cirec_cli.experiments.results import Result
from cirec_cli.images.loader import load
from cirec_cli.plugin.kinds import Distortion
from cirec_cli.plugin.registry import registry
from cirec_cli.reports import pages, plots
from cirec_cli.reports.experiment_plots import charts
from cirec_cli.reports.experiment_tables import tables
from cirec_cli.reports.pages import Card, Section
from cirec_cli.reports.report import Table
from cirec_cli.signatures.augmentation import distorted


def write(result: Result, path: str | os.PathLike[str], roots: Sequence[Path]) -> None:
    data, sections = result.settings["data"], []
    for part in [*result.parts, result]:
        drawings = list(map(plots.embedded, charts(part)))
        sections.append(Section(part.title if result.parts else "", tables(part), drawings))
        sections += [*_mistakes(part, roots), *_samples(part)]
    versions = [[name, version] for name, version in result.settings["versions"].items()]
    sections.append(Section("Versions", [Table("", ["part", "version"], versions, words=(0, 1))]))
    summary = f"{data['images']:,} images in {data['classes']:,} classes, with the fingerprint {data['fingerprint']}. "
    summary += f"Seed {result.settings['seed']}." + (f" Run {result.run}, {result.created}." if result.run else "")
    pages.write(path, result.title, summary, sections)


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
