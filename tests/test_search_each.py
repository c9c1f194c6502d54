"""Many queries in one command."""

import csv
import io
from dataclasses import replace
from pathlib import Path

import pytest
from helpers import TINTS, picture, validate
from PIL import Image, ImageOps

from cirec_cli import ImageError, Index


@pytest.fixture
def queries(photos, tmp_path):
    """A new image, a framed and a turned one of those indexed, and a damaged file."""
    (folder := tmp_path / "queries").mkdir()
    picture(99, TINTS["blue"]).save(folder / "new.png")
    ImageOps.expand(Image.open(photos / "red/1.jpg"), 40, "white").save(folder / "framed.png")
    Image.open(photos / "green/2.jpg").rotate(90, expand=True).save(folder / "turned.png")
    (folder / "damaged.png").write_bytes((folder / "new.png").read_bytes()[:40])
    return folder


def test_each_query_gets_the_results_of_its_own_search(fusion_index, photos, queries, caplog):
    files = [*(queries / f"{name}.png" for name in ("framed", "new", "turned")), *sorted((photos / "red").iterdir())]
    limits = {"labels": ["red", "green"]}
    alone = [replace(hit, query=file) for file in files for hit in fusion_index.search(file, 3, **limits)]
    assert fusion_index.search_each([queries, photos / "red"], 3, **limits) == alone
    assert (alone[0].path, alone[6].path) == (photos / "red/1.jpg", photos / "green/2.jpg")
    assert "damaged.png" in caplog.text
    with pytest.raises(ImageError):
        fusion_index.search_each(queries / "damaged.png")


def test_the_command_names_the_query_in_every_format(cirec, index, photos):
    words = ["search", "--each", photos / "red", "--top", "2", "--label", "blue"]
    document = cirec.json(*words, "--html", "page.html")
    validate(document, "output", "search")
    rows, files = document["rows"], sorted((photos / "red").iterdir())
    assert rows == [{"query": str(file), **row} for file in files for row in cirec.rows("search", file, *words[3:])]
    listed = csv.DictReader(io.StringIO(cirec(*words, "--format", "csv").out))
    assert [row["query"] for row in listed] == [row["query"] for row in rows]
    assert cirec(*words, "--format", "paths").out.splitlines() == [row["path"] for row in rows]
    table = cirec(*words, "--preview").out
    assert table.split()[:2] == ["query", "rank"] and table.count("query 3.jpg") == 1
    assert Path("page.html").read_text().count("<img") == 4 * 3
    inside = cirec.rows(*words[:5], "--db", index.path, "--in", photos / "green")
    assert [row["label"] for row in inside] == ["green"] * 8


def test_a_folder_suggests_each_and_options_for_one_query_are_refused(cirec, index):
    assert "cirec search --each photos/red" in cirec.error("search", "photos/red")
    cirec("search", "--each", status=2)
    cirec("search", "--each", "photos", "--not", "photos/red/0.jpg", status=2)


def test_reranked_results_are_those_of_separate_searches_to_the_last_digit(corel_fusion, data):
    files = [*sorted((data / "corel").iterdir())[::20], *sorted((data / "holidays").rglob("*.jpg"))[::40]]
    with Index.open(corel_fusion) as index:
        assert index.search_each(files) == [replace(hit, query=file) for file in files for hit in index.search(file)]


def test_a_tables_columns_line_up_around_wide_characters(cirec, index, photos):
    (photos / "red/0.jpg").rename(photos / "red/写真.jpg")
    lines = cirec("search", "--each", photos).out.splitlines()
    assert len({len(line) + 2 * line.count("写真") for line in lines}) == 1 and any("写真" in line for line in lines)
