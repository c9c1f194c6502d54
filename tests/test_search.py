import csv
import io
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from helpers import CIREC, TINTS, picture, validate
from PIL import Image

from cirec_cli import CirecError, ImageError, Index, __version__


def test_the_query_is_left_out_but_its_copy_is_not(index, photos):
    query = photos / "red/0.jpg"
    shutil.copy(query, photos / "copy.jpg")
    index.add(photos)
    hits = index.search(query, top=100)
    assert (hits[0].path, hits[0].distance) == (photos / "copy.jpg", 0)
    assert len(hits) == 12 and query not in [hit.path for hit in hits]
    assert [hit.distance for hit in hits] == sorted(hit.distance for hit in hits)


def test_a_path_a_pil_image_and_an_array_are_the_same_query(index):
    picture(99, TINTS["blue"]).save("query.png")
    hits = index.search("query.png", top=3)
    assert [hit.label for hit in hits] == ["blue"] * 3
    assert index.search(Image.open("query.png"), top=3) == hits
    assert index.search(np.asarray(Image.open("query.png")), top=3) == hits
    assert index.search(np.asarray(Image.open("query.png")) / 255, top=3) == hits


@pytest.mark.parametrize("query", ["missing.jpg", ".", np.zeros((4, 4, 5)), np.zeros((0, 4, 3)), 7])
def test_a_bad_query_is_a_clear_error(index, query):
    with pytest.raises(ImageError, match="Cannot read"):
        index.search(query)


def test_every_format_shows_the_same_results(cirec, index, photos):
    arguments = ["search", photos / "red/0.jpg", "--top", "3"]
    document = cirec.json(*arguments)
    validate(document, "output", "search")
    paths = [str(hit.path) for hit in index.search(photos / "red/0.jpg", 3)]
    assert [(row["rank"], row["path"]) for row in document["rows"]] == list(enumerate(paths, 1))
    assert [row["path"] for row in csv.DictReader(io.StringIO(cirec(*arguments, "--format", "csv").out))] == paths
    assert cirec(*arguments, "--format", "paths").out.splitlines() == paths
    assert [line.split()[1] for line in cirec(*arguments).out.splitlines()[2:]] == [
        p[p.rindex("photos/") :] for p in paths
    ]


def test_an_open_index_sees_what_another_process_adds(cirec, index):
    picture(70).save("new.png")
    assert index.search(picture(70))[0].distance > 0
    cirec.process("add", "new.png")
    assert index.search(picture(70))[0].path.name == "new.png"


def test_the_index_is_found_by_option_then_environment_then_nearest_pointer(cirec, photos, monkeypatch, tmp_path):
    assert "cirec init" in cirec.error("info")
    for name in ("a", "b", "c"):
        cirec("init", f"{name}.sqlite", "--method", "color-correlogram")
    monkeypatch.chdir(photos / "red")
    assert cirec.rows("info")[0]["path"] == str(tmp_path / "c.sqlite")
    monkeypatch.setenv("CIREC_DB", str(tmp_path / "b.sqlite"))
    assert f"Index: {tmp_path / 'b.sqlite'}" in cirec("add", ".").err
    assert cirec.rows("info", "--db", "../../a.sqlite")[0]["path"] == str(tmp_path / "a.sqlite")
    assert cirec.rows("--db", "../../a.sqlite", "info")[0]["path"] == str(tmp_path / "a.sqlite")
    assert (tmp_path / ".cirec").read_text() == "c.sqlite\n"


def test_init_can_switch_to_an_existing_index(cirec):
    Index.create("old.sqlite").close()
    cirec("init", "old.sqlite", "--existing")
    assert Path(".cirec").read_text() == "old.sqlite\n"


def test_exit_statuses_version_and_completion(cirec, monkeypatch):
    cirec = cirec.process
    assert "cirec init" in cirec.error("info")
    cirec("search", status=2)
    cirec("search", "a.jpg", "--top", "0", status=2)
    assert cirec("--version").out == f"cirec {__version__}\n"
    for name, value in {"_CIREC_COMPLETE": "complete_bash", "COMP_WORDS": "cirec sea", "COMP_CWORD": "1"}.items():
        monkeypatch.setenv(name, value)
    assert cirec().out.split() == ["search"]


@pytest.mark.parametrize("arguments", [["--help"], ["search", "query.png"]])
def test_heavy_libraries_are_not_imported(index, arguments):
    picture(1).save("query.png")
    command = [sys.executable, "-X", "importtime", "-m", "cirec_cli", *arguments]
    imported = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert " typer" in imported
    assert not [
        name
        for name in ("sklearn", "scipy", "matplotlib", "torch", "onnx", "huggingface_hub", "loky")
        if f" {name}" in imported
    ]


def test_the_demo_finds_the_temple_and_spares_other_folders(cirec, photos):
    assert [row["label"] for row in cirec.rows("demo")[:5]] == ["temple"] * 5
    assert len(cirec.rows("demo")) == 10
    assert "not a demo" in cirec.error("demo", photos)


def test_several_examples_unwanted_ones_and_filters(index, photos):
    red, green, blue = (photos / f"{name}/0.jpg" for name in TINTS)
    both = index.search([red, blue], 99)
    assert {hit.label for hit in both[:6]} == {"red", "blue"} and not {red, blue} & {hit.path for hit in both}
    assert [hit.label for hit in index.search([red, blue], 3, unwanted=photos / "blue/1.jpg")] == ["red"] * 3
    assert [hit.label for hit in index.search(red, 99, labels="GREEN")] == ["green"] * 4
    assert index.search(red, 99, within=green.parent) == index.search(red, 99, labels="green")
    with pytest.raises(CirecError, match="blue, green, red"):
        index.search(red, labels="pink")


def test_a_region_is_in_the_pixels_of_the_image_as_it_displays(cirec, index):
    halves = np.hstack([picture(90, TINTS[name], (1500, 1000)) for name in ("red", "blue")])
    exif = Image.Exif()
    exif[0x0112] = 3
    Image.fromarray(halves[::-1, ::-1]).save("both.jpg", exif=exif)
    for region, label in (("0,0,1500,1000", "red"), ("1600,100,1400,900", "blue")):
        assert {row["label"] for row in cirec.rows("search", "both.jpg", "--region", region, "--top", "3")} == {label}
    assert "3000 x 1000" in cirec.error("search", "both.jpg", "--region", "2000,0,1001,10")
    cirec("search", "both.jpg", "--region", "1,2,3", status=2)


def test_under_l1_the_channels_add_up_to_the_distance(cirec, index, photos):
    (photos / "red/1.jpg").unlink()
    document = cirec.json("search", photos / "red/0.jpg", "--explain")
    validate(document, "output", "search")
    for row in document["rows"]:
        if row["path"].endswith("red/1.jpg"):
            assert row["channels"] is None
        else:
            assert len(row["channels"]) == 4 and sum(row["channels"].values()) == pytest.approx(
                row["distance"], abs=1e-4
            )


def test_searching_a_folder_needs_no_set_up_and_follows_its_changes(cirec, photos, tmp_path):
    before = set(photos.rglob("*"))
    assert cirec.rows("search", "photos/red/0.jpg", "--in", "photos")[0]["label"] == "red"
    assert set(photos.rglob("*")) == before and not Path(".cirec").exists()
    (cached,) = (tmp_path / "cache/cirec").iterdir()
    assert cached.parent.stat().st_mode & 0o077 == 0
    shutil.rmtree(photos / "blue")
    shutil.copy(photos / "red/0.jpg", photos / "copy.jpg")
    paths = [row["path"] for row in cirec.rows("search", "photos/red/0.jpg", "--in", "photos", "--top", "99")]
    assert len(paths) == 8 and paths[0].endswith("copy.jpg")


def test_a_preview_is_drawn_without_spoiling_data(cirec, index, photos, monkeypatch):
    monkeypatch.setenv("COLORTERM", "truecolor")
    monkeypatch.delenv("NO_COLOR", raising=False)
    arguments = ["search", photos / "red/0.jpg", "--top", "2", "--preview"]
    assert cirec(*arguments).out.count("▄") >= 3 * 36 * 12
    done = cirec(*arguments, "--format", "paths")
    assert len(done.out.splitlines()) == 2 and "▄" in done.err


def test_searches_of_one_folder_wait_for_each_other_and_mend_its_cache(cirec, photos, tmp_path):
    words = ["search", photos / "red/0.jpg", "--in", photos, "--format", "paths"]
    together = [subprocess.Popen([CIREC, *words], stdout=subprocess.PIPE) for _ in range(2)]
    first, second = (process.communicate()[0] for process in together)
    assert first == second and first.count(b"\n") == 10
    (cached,) = tmp_path.glob("cache/cirec/*.sqlite")
    os.truncate(cached, cached.stat().st_size // 2)
    assert cirec(*words).stdout == first
