import tomllib
from pathlib import Path

import numpy as np
import pytest
from helpers import everything, method_file, picture, validate
from hypothesis import given
from hypothesis import strategies as st

import cirec_cli
from cirec_cli import CirecError, Index
from cirec_cli.signatures import method_files
from cirec_cli.signatures.method import Method
from cirec_plugins import encodings
from cirec_plugins.grid import Grid

CHANNEL = '[[channels]]\npartitioner = "grid"\ndescriptor = "color-layout"\nwords = 4\n'


def test_correlogram_of_a_two_by_two_grid_by_hand():
    regions = Grid(cells=2).partition(np.zeros((8, 8, 3), np.uint8))
    # Of the 12 ordered pairs, 6 are among the three cells with word 0, and 3 go each way to the other cell.
    np.testing.assert_allclose(encodings.correlogram(np.array([0, 0, 0, 1]), regions, 2) * 12, [6, 3, 3, 0])


def test_grid_distance_and_directions():
    image = np.zeros((9, 9, 3), np.uint8)
    assert sorted(Grid(cells=3, distance=2, directions=(45,)).partition(image).neighbours.tolist()) == [[2, 6], [6, 2]]
    assert len(Grid(cells=3, directions=(0,)).partition(image).neighbours) == 12


@given(cells=st.integers(1, 32), height=st.integers(1, 90), width=st.integers(1, 90), seed=st.integers(0, 99))
def test_a_grid_tiles_the_image_and_its_correlogram_is_symmetric_and_sums_to_one(cells, height, width, seed):
    regions = Grid(cells=cells).partition(np.zeros((height, width, 3), np.uint8))
    covered = np.zeros((height, width))
    for x, y, w, h in regions.boxes:
        covered[y : y + h, x : x + w] += 1
    assert (covered == 1).all()
    matrix = encodings.correlogram(np.random.default_rng(seed).integers(5, size=len(regions)), regions, 5).reshape(5, 5)
    np.testing.assert_allclose(matrix, matrix.T)
    assert matrix.sum() == pytest.approx(1)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (CHANNEL + "clusters = 3", ["channel 1", "'clusters'", "words", "encoding"]),
        (CHANNEL + 'encoding = "bag"', ["encoding", "'bag'", "correlogram, histogram"]),
        ('distance = "l3"\n' + CHANNEL, ["distance", "chi-squared, cosine, l1, l2"]),
        ('distance = "l2"\nsignature = "int8"\n' + CHANNEL, ["int8", "cosine"]),
        (CHANNEL + 'encoding = "histogram"\nfolded = true', ["'histogram'", "folded"]),
        (CHANNEL + 'encoding = "raw"', ["'raw'", "leave out the key 'words'"]),
        (CHANNEL.replace("color-layout", "colour"), ["descriptor", "'colour'", "edge-histogram"]),
        (CHANNEL.replace('"grid"', '{ name = "grid", cells = 0 }'), ["cells", "from 1 to 64"]),
        (CHANNEL.replace('"grid"', '{ name = "grid", size = 4 }'), ["'size'", "cells, distance, directions"]),
        (CHANNEL.replace('"grid"', "{ cells = 4 }"), ["needs the name", "grid"]),
        (CHANNEL.replace("4", '"many"'), ["words", "a whole number"]),
        (CHANNEL.replace("4", "true"), ["words", "a whole number"]),
        (CHANNEL.replace("4", "4000"), ["words", "256"]),
        (CHANNEL.replace("words = 4", ""), ["'words'"]),
        (CHANNEL + "weight = nan", ["weight"]),
        (CHANNEL.replace("[[channels]]", "[channels]"), ["[[channels]]"]),
        ("", ["needs the key 'channels'"]),
        ("words = = 3", ["not valid TOML", "line 1"]),
    ],
)
def test_a_wrong_method_file_names_the_key_and_the_choices(text, words):
    Path("bad.toml").write_text(text)
    with pytest.raises(CirecError) as caught:
        Index.create("db.sqlite", method="bad.toml")
    assert all(word in str(caught.value) for word in ["bad.toml", *words]), caught.value
    assert not Path("db.sqlite").exists()


def test_a_method_file_saved_on_windows_reads_the_same():
    Path("a.toml").write_text(CHANNEL)
    Path("b.toml").write_text(CHANNEL + 'encoding = "Correlogram"\n', encoding="utf-8-sig", newline="\r\n")
    assert method_files.read(Path("a.toml")) == method_files.read(Path("b.toml"))


@pytest.mark.parametrize("entry", cirec_cli.methods(), ids=lambda entry: entry.name)
def test_installed_methods_match_the_schema_and_survive_storage(entry):
    method = method_files.read(entry.path)
    validate(tomllib.loads(entry.path.read_text()), "method")
    validate(method.table(), "method")
    assert Method.parse(method.table(), "stored") == method


def test_a_printed_method_is_a_working_start_for_ones_own(cirec, index, photos):
    Path("copy.toml").write_text(cirec("methods", "grid").out)
    assert index.search(photos / "red/0.jpg", method="copy.toml") == index.search(photos / "red/0.jpg")


def test_other_methods_are_computed_on_demand_and_kept_up_to_date(index, photos):
    assert len(everything(index, photos / "red/0.jpg", method="cirec-2007")) == 11
    picture(77).save(photos / "red/1.jpg")
    picture(77).save(photos / "late.jpg")
    index.add(photos)
    hits = index.search(photos / "late.jpg", method="cirec-2007")
    assert (hits[0].path, hits[0].distance) == (photos / "red/1.jpg", 0)
    assert {method.name: method.signatures for method in index.info().methods} == {"grid": 13, "cirec-2007": 13}


def test_an_edited_method_file_asks_for_train(cirec, index, photos):
    query = photos / "red/0.jpg"
    before = cirec.rows("search", query, "--method", method_file(descriptor="color-layout"))
    edited = method_file(descriptor="edge-histogram")
    assert "cirec train --method mine.toml" in cirec.error("search", query, "--method", edited)
    assert cirec.rows("search", query, "--method", "mine") == before
    cirec("train", "--method", edited, "--default")
    edited.unlink()
    assert cirec.rows("search", query) != before
    assert index.info().method == "mine"
