"""Accuracy on real photos."""

import shutil

from helpers import method_file

from cirec_cli import Index

CLASSES = ["Africans", "beaches", "buildings", "buses", "dinosaurs"]
CLASSES += ["elephants", "flowers", "horses", "mountains", "foods"]


def test_corel_gets_its_class_names_and_add_says_so(cirec, corel_grid, data):
    copy = shutil.copy(corel_grid, "db.sqlite")
    assert "Corel-1000" in cirec("add", data / "corel", "--db", copy).err
    assert list(cirec.rows("info", "--db", copy)[0]["labels"].items()) == [(name, 100) for name in CLASSES]


def test_a_part_of_corel_is_not_taken_for_it(data, tmp_path):
    for number in range(3):
        shutil.copy(data / f"corel/{number}.jpg", tmp_path)
    with Index.create("db.sqlite", method="grid") as index:
        index.add(tmp_path)
        assert index.info().labels == {}


def test_grid_precision_at_once_and_in_batches(corel_grid, protocols, tmp_path):
    with Index.open(corel_grid) as index:
        at_once = protocols.corel_precision(index)
    in_batches = protocols.in_batches(tmp_path, "grid")
    assert at_once >= 0.775
    assert abs(in_batches - at_once) <= 0.015


def test_the_papers_methods_reach_their_figures(corel_grid):
    with Index.open(shutil.copy(corel_grid, "db.sqlite")) as index:
        index.train("salient")  # so that both experiments find its signatures
        experiments = index.experiments()
        at_10 = experiments.precision(["salient", "color-correlogram", "mpeg7"]).where(label=None, top=10)
        at_10 += experiments.precision("cirec-2007", include_query=True).where(label=None, top=10)
        accuracies = experiments.classify("grid")
        svms = accuracies.where(classifier="svm") + experiments.classify("salient", "svm").rows
    for row, least, paper in zip(
        [*at_10, *svms], [0.74, 0.68, 0.59, 0.775, 0.915, 0.89], [0.78, 0.71, 0.62, 0.82, 0.934, 0.918], strict=True
    ):
        assert row.value >= least and row.paper == paper, row
    assert max(row.value for row in accuracies.where(classifier="knn")) >= 0.86


def test_published_values_go_only_with_the_papers_method_and_protocol(corel_grid):
    with Index.open(shutil.copy(corel_grid, "db.sqlite")) as index:
        method_file("grid", "color-layout")
        for result in (
            index.experiments().precision("grid.toml"),
            index.experiments().precision(include_query=True),
            index.experiments().classify(classifiers="knn", folds=3),
        ):
            assert {row.paper for row in result.rows} == {None}
