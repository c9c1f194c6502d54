"""Accuracy on real photos."""

import shutil

from helpers import corel_precision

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


def add_in_batches(index, corel):
    index.add([corel / f"{number}.jpg" for number in range(400, 405)])
    for first in range(0, 1000, 100):
        index.add([corel / f"{number}.jpg" for number in range(first, first + 100)])
    assert len(index) == 1000


def test_grid_precision_at_once_and_in_batches(corel_grid, data):
    with Index.open(corel_grid) as index:
        at_once = corel_precision(index, data / "corel")
    with Index.create("db.sqlite", method="grid") as index:
        add_in_batches(index, data / "corel")
        in_batches = corel_precision(index, data / "corel")
    print(f"grid: {at_once:.4f} at once, {in_batches:.4f} in batches")
    assert at_once >= 0.775
    assert abs(in_batches - at_once) <= 0.015
