from pathlib import Path

import numpy as np
import pytest
from helpers import TINTS, picture, validate

from cirec_cli import CirecError, Index
from cirec_cli.plugin import Regions
from cirec_plugins.color_correlogram import ColorCorrelogram

TEMPLATE = """
distance = "{distance}"
[[channels]]
partitioner = {{ name = "grid", cells = 3 }}
descriptor = "{descriptor}"
encoding = "raw"
normalise = {normalise}
[[channels]]
partitioner = {{ name = "grid", cells = 1 }}
descriptor = {{ name = "color-correlogram", levels = {levels} }}
encoding = "raw"
weight = {weight}
{more}
"""
USUAL = {"distance": "cosine", "descriptor": "hsv-histogram", "normalise": "false", "levels": 3, "weight": 1}


def method(name="mine", **changes):
    Path(f"{name}.toml").write_text(TEMPLATE.format(**USUAL | {"more": ""} | changes))
    return f"{name}.toml"


@pytest.fixture
def alike(tmp_path, prebuilt_index):
    """Classes of one tint, so that any change to a method changes its scores."""
    for number in range(15):
        (folder := tmp_path / "alike" / "abc"[number % 3]).mkdir(parents=True, exist_ok=True)
        picture(number, TINTS["green"], (96, 64)).save(folder / f"{number}.png")
    with prebuilt_index("alike", tmp_path / "alike", "color-correlogram") as index:
        yield index


@pytest.mark.parametrize(
    ("key", "typed", "settings", "field", "written"),
    [
        ("channels.2.weight", "0.25,8", [0.25, 8], "weight", "{}"),
        ("color-correlogram.levels", "2,5", [2, 5], "levels", "{}"),
        ("channels.1.normalise", "false,true", [False, True], "normalise", "{}"),
        ("distance", "l1,cosine", ["l1", "cosine"], "distance", "{}"),
        ("1.descriptor", "color-layout,edge-histogram", ["color-layout", "edge-histogram"], "descriptor", "{}"),
        ("prepare.size", "0,48", [0, 48], "more", "[prepare]\nsize = {}"),
    ],
)
def test_any_key_gives_what_a_method_file_with_each_value_gives(cirec, alike, key, typed, settings, field, written):
    document = cirec.json(
        "experiment", "sweep", key, "--values", typed, "--method", method(), "--classifier", "knn:k=1"
    )
    validate(document, "output", "experiment")
    found = {row["setting"]: row["value"] for row in document["rows"] if row["metric"] == "map"}
    assert list(map(repr, found)) == list(map(repr, settings)) and len(set(found.values())) == 2
    files = [method(f"with-{word}", **{field: written.format(word)}) for word in typed.split(",")]
    expected = alike.experiments().precision(files).where(metric="map", label=None)
    assert list(found.values()) == pytest.approx([row.value for row in expected])
    assert not any("changes nothing" in note for note in document["notes"])
    table = cirec("runs", "show", str(document["run"]), "--format", "markdown").out
    assert all(f"\n| {word} |" in table for word in typed.split(","))


@pytest.mark.slow
def test_the_papers_numbers_of_colours(alike):
    rows = alike.experiments().sweep("colours", classifiers="knn:k=1").where(metric="map")
    assert [row.setting for row in rows] == [8, 16, 24, 32, 64, 128]
    assert rows[4].value == alike.experiments().precision().where(metric="map", label=None)[0].value != rows[5].value


@pytest.mark.parametrize("colours", [8, 16, 24, 32, 64, 128])
def test_each_number_of_colours_divides_the_cube_into_that_many(colours):
    cube = np.stack(np.meshgrid(*[np.arange(8, 256, 16, dtype=np.uint8)] * 3), axis=-1).reshape(64, 64, 3)
    matrix = ColorCorrelogram(colours=colours).describe(cube, Regions.whole(cube)).reshape(colours, colours)
    assert matrix.sum() == pytest.approx(1) and matrix.sum(axis=0).min() > 0.7 / colours


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["wrods", "--values", "1"], "no setting 'wrods' to vary. Choose another method with --method, or one of: "),
        (["channels.3.power", "--values", "1"], "no setting 'power' at channels.3.power"),
        (["prepare.sise", "--values", "64"], "unknown key 'sise'"),
        (["description", "--values", "a,b"], "changes nothing"),
        (["size", "--values", "64", "--method", "fusion"], "could mean prepare.size or partitioner.size"),
        (["power"], "--values"),
        (["power", "--values", "1,9"], "with power = 9, channel 1: power is 9.0, but must be from 0.05 to 2"),
        (["power", "--values", "nan"], "not nan"),
        (["doubling", "--values", "2,many"], "must be a whole number"),
    ],
)
def test_a_wrong_key_or_value_is_named(cirec, alike, arguments, message):
    assert message in cirec.error("experiment", "sweep", *arguments)


@pytest.mark.slow
def test_a_sweep_of_reranking_gives_what_method_files_give(tmp_path):
    for number in range(36):  # fewer are never re-ranked
        (folder := tmp_path / "many" / "abc"[number % 3]).mkdir(parents=True, exist_ok=True)
        picture(number, TINTS["green"], (96, 64)).save(folder / f"{number}.png")
    files = [method(f"with-{alpha}", more=f"[rerank]\nalpha = {alpha}") for alpha in (0, 0.9)]
    with Index.create("db.sqlite", files[0]) as index:
        index.add("many")
        swept = index.experiments().sweep("rerank.alpha", values=[0, 0.9]).where(metric="map")
        expected = index.experiments().precision(files).where(metric="map", label=None)
    assert [row.value for row in swept] == pytest.approx([row.value for row in expected])
    assert swept[0].value != swept[1].value


def test_a_key_without_effect_is_pointed_out(alike):
    # A grid of one cell has no neighbours at any distance.
    result = alike.experiments().sweep("distance", "color-correlogram", "knn:k=1", values=[1, 2])
    assert "distance changes nothing in color-correlogram: every value gives the same signatures." in result.notes
    with pytest.raises(CirecError, match="must be a number"):
        alike.experiments().sweep("power", values=[None])
