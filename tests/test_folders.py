"""Folders change, and the index keeps up without losing anything."""

import csv
import io
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from helpers import (
    TINTS,
    descriptor_plugin,
    make_collection,
    method_file,
    picture,
    state,
    validate,
    without_root_powers,
)
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from cirec_cli import Index
from cirec_cli.reports.text import for_spreadsheet, printable


def test_odd_names_are_stored_exactly_and_printed_safely(cirec):
    names = [
        "[red]x.jpg",
        "<b>.jpg",
        "=1+1.jpg",
        "a b (1).jpg",
        "写真.jpg",
        "new\nline\x1b[2J.jpg",
        os.fsdecode(b"caf\xe9.jpg"),
    ]
    folder = Path(os.fsdecode(b"photos/=cmd|\xff"))
    folder.mkdir(parents=True)
    for number, name in enumerate(names):
        picture(number).save(folder / name)
    picture(9).save("query.jpg")
    cirec("init", "--method", "grid")
    cirec("add", "photos")
    paths = {str((folder / name).resolve()) for name in names}
    assert {row["path"] for row in cirec.rows("search", "query.jpg")} == paths
    assert set(cirec("search", "query.jpg", "--print0").stdout.split(b"\0")) == {*map(os.fsencode, paths), b""}
    for form in ("table", "csv", "paths"):
        done = cirec("search", "query.jpg", "--format", form)
        assert b"\x1b" not in done.stdout and len(done.out.splitlines()) == 7 + {"table": 2, "csv": 1, "paths": 0}[form]
        assert all(name in done.out for name in names[:5])
    assert {
        row["label"] for row in csv.DictReader(io.StringIO(cirec("search", "query.jpg", "--format", "csv").out))
    } == {r"'=cmd|\xff"}


@given(st.binary().map(os.fsdecode) | st.text())
def test_any_text_becomes_harmless(text):
    assert not any(byte < 32 or byte == 127 for byte in printable(text).encode())
    assert not for_spreadsheet(text).lstrip().startswith(tuple("=+-@"))


def test_what_cannot_be_read_is_skipped_counted_and_listed(cirec, photos):
    (photos / "dead.jpg").symlink_to("nowhere.jpg")
    (photos / "self.jpg").symlink_to("self.jpg")
    (photos / "red/loop").symlink_to("..")
    os.mkfifo(photos / "pipe.jpg")
    for hidden in (".thumbs/a.jpg", "@eaDir/a.jpg", "$RECYCLE.BIN/a.jpg", "red/._0.jpg", "locked/a.jpg", "secret.jpg"):
        (photos / hidden).parent.mkdir(exist_ok=True)
        picture(40).save(photos / hidden)
    for locked in ("locked", "secret.jpg"):
        (photos / locked).chmod(0)
    cirec("init", "--method", "grid")
    assert cirec("add", photos, preexec_fn=without_root_powers).out.startswith("12 added, 6 skipped")
    document = cirec.json("info", "--skipped")
    validate(document, "output", "skipped")
    reasons = {Path(row["path"]).name: row["reason"] for row in document["rows"]}
    assert reasons.keys() == {"dead.jpg", "self.jpg", "loop", "pipe.jpg", "locked", "secret.jpg"}
    assert reasons["locked"] == reasons["secret.jpg"] == "Permission denied"
    for locked in ("locked", "secret.jpg"):
        (photos / locked).chmod(0o700)
    assert cirec("sync").out.startswith("2 added, 12 unchanged, 4 skipped")
    assert "not a regular file" in cirec.error("search", photos / "pipe.jpg")


def test_sync_picks_up_every_kind_of_change(cirec, index, photos):
    index.label(["photos/red/0.jpg", "photos/red/1.jpg", "photos/red/2.jpg"], "mine")
    (photos / "red/0.jpg").rename(photos / "blue/moved.jpg")
    (photos / "red/3.jpg").rename(photos / "green/moved.jpg")
    picture(70).save(photos / "red/1.jpg")
    (photos / "red/2.jpg").unlink()
    picture(71).save(photos / "blue/new.jpg")
    os.utime(photos / "blue/0.jpg", (0, 0))
    document = cirec.json("sync")
    validate(document, "output", "add")
    assert [document["rows"][0][key] for key in ("added", "updated", "moved", "away", "unchanged")] == [1, 1, 2, 1, 8]
    expected = {
        "blue/moved.jpg": "mine",
        "green/moved.jpg": "green",
        "red/1.jpg": "mine",
        "red/2.jpg*": "mine",
        "blue/new.jpg": "blue",
    }
    assert {f"photos/{path}": (label,) for path, label in expected.items()}.items() <= state(index).items()
    assert index.search(picture(70))[0].path == photos / "red/1.jpg"
    assert "red/2.jpg (away)" in cirec("search", photos / "red/1.jpg", "--top", "99").out
    assert ", 1 pruned" in cirec("sync", "--prune").out
    assert len(index) == 12 and all(finding.ok for finding in index.check())


def test_moved_copied_and_touched_files_are_not_decoded_again(cirec, install, photos):
    install("custom", descriptor_plugin("assert not os.path.exists('done'); return means"))
    cirec("init", "--method", method_file())
    cirec("add", photos)
    Path("done").touch()
    (photos / "red").rename(photos / "renamed")
    shutil.copy(photos / "blue/0.jpg", photos / "copy.jpg")
    os.utime(photos / "green/0.jpg", (0, 0))
    assert cirec("sync").out.startswith("1 added, 4 moved")


@settings(max_examples=6)
@given(order=st.permutations(range(5)), split=st.booleans())
def test_hand_labels_follow_content_through_any_renaming(tmp_path_factory, order, split):
    folder = tmp_path_factory.mktemp("renamed")
    for number in range(4):
        picture(number).save(folder / f"{number}.jpg")
    with Index.create(tmp_path_factory.mktemp("index") / "db.sqlite", "color-correlogram") as index:
        index.add(folder)
        for number in range(4):
            index.label(folder / f"{number}.jpg", f"picture {number}")
            (folder / f"{number}.jpg").rename(folder / f".{number}")
        if split:
            index.sync()
        for number in range(4):
            (folder / f".{number}").rename(folder / f"{order[number]}.jpg")
        index.sync()
        found = [(entry.path.name, entry.label, entry.away) for entry in index.images()]
    assert found == sorted((f"{order[number]}.jpg", f"picture {number}", False) for number in range(4))


def test_files_that_never_decode_do_not_cause_relearning_again_and_again(cirec, index, photos):
    for number in range(15):
        (photos / f"{number}.jpg").write_text(f"broken {number}")
    cirec("sync")
    assert "learned" not in cirec("sync").err
    assert "learned" in cirec("train").err


def test_labels_set_by_hand_are_never_replaced(cirec, index, photos):
    cirec("label", "photos/red", "--add", "warm")
    cirec("label", "photos/red/0.jpg", "--drop", "red")
    cirec("label", "photos/blue/0.jpg", "--clear")
    cirec("label", "photos/blue/1.jpg", "--set", "sea", "--set", "sky")
    index.add(photos, labels="folders")
    document = cirec.json("label", "photos/red/0.jpg", "photos/red/1.jpg", "photos/blue/0.jpg", "photos/blue/1.jpg")
    validate(document, "output", "label")
    assert [row["labels"] for row in document["rows"]] == [[], ["sea", "sky"], ["warm"], ["red", "warm"]]
    cirec("label", "photos", "--auto")
    index.add(photos)
    assert index.info().labels == {"blue": 4, "green": 4, "red": 4}


def test_export_gives_the_signatures_that_search_uses(cirec, index, photos):
    cirec("export", "all.npz")
    cirec("export", "all.CSV")
    arrays, (header, *rows) = np.load("all.npz"), csv.reader(Path("all.CSV").read_text().splitlines())
    assert header[:4] == ["path", "label", "labels", "v0"] and arrays["signatures"].shape == (12, 2752)
    assert [row[:2] for row in rows] == [list(pair) for pair in zip(arrays["paths"], arrays["labels"], strict=True)]
    np.testing.assert_array_equal(np.float32([row[3:] for row in rows]), arrays["signatures"])
    (hit,) = index.search(arrays["paths"][0], 1)
    apart = abs(arrays["signatures"] - arrays["signatures"][0]).sum(axis=1)
    assert apart[arrays["paths"].tolist().index(str(hit.path))] == pytest.approx(hit.distance, abs=1e-4)
    assert ".npz or .csv" in cirec.error("export", "photos/red/0.jpg")


@pytest.mark.parametrize("others", [0, 30])
def test_a_renamed_file_keeps_its_labels_when_a_new_photo_takes_its_name(index, photos, others, monkeypatch):
    monkeypatch.setattr("cirec_cli.collection.update._CANDIDATES", 5)
    index.label("photos/red/0.jpg", "mine")
    (photos / "red/0.jpg").rename(photos / "red/zz.jpg")
    picture(80).save(photos / "red/0.jpg")
    make_collection(photos, others, start=4)
    index.sync()
    assert (state(index)["photos/red/zz.jpg"], state(index)["photos/red/0.jpg"]) == (("mine",), ("red",))


def test_a_missing_files_name_is_taken_by_its_edit_but_not_by_another_photo(index, photos):
    index.label(["photos/red/0.jpg", "photos/red/1.jpg"], "mine")
    (photos / "red").rename("card")
    index.sync()
    (photos / "red").mkdir()
    picture(80, TINTS["blue"]).save(photos / "red/0.jpg")
    Image.open("card/1.jpg").rotate(90, expand=True).save(photos / "red/1.jpg")
    changes = index.sync()
    assert (changes.added, changes.updated) == (1, 1)
    Path("card/0.jpg").rename(photos / "blue/back.jpg")
    index.sync()
    labels = [state(index)[f"photos/{name}.jpg"] for name in ("red/0", "red/1", "blue/back")]
    assert labels == [("red",), ("mine",), ("mine",)]


@pytest.mark.parametrize("sync_between", [False, True])
def test_hand_labels_outlive_copying_and_then_deleting(index, photos, sync_between):
    shutil.copy(photos / "red/0.jpg", photos / "blue/9.jpg")
    index.sync()
    index.label("photos/blue/9.jpg", "mine")
    shutil.copy(photos / "red/0.jpg", photos / "green/kept.jpg")
    if sync_between:
        index.sync()
    for name in ("red/0.jpg", "blue/9.jpg"):
        (photos / name).unlink()
    index.sync(prune=True)
    assert len(index) == 12 and state(index)["photos/green/kept.jpg"] == ("mine",)


def test_a_folder_that_is_reached_through_a_link_and_by_itself_is_indexed_once(index, photos, tmp_path):
    (photos / "link").symlink_to(make_collection(tmp_path / "more", 1, start=5))
    index.sync()
    index.label("photos/link/red/5.jpg", "mine")
    for folder in ("more", "photos"):
        index.add(folder)
        assert len(index) == 15 and state(index)["more/red/5.jpg"] == ("mine",)
    photos.rename("elsewhere")
    photos.symlink_to("elsewhere")
    assert (index.add(photos).added, index.sync().away, len(index)) == (0, 0, 15)


def test_sync_labels_new_images_of_an_added_folder_inside_another(index, photos):
    index.add(photos / "red")
    picture(80).save(photos / "red/new.jpg")
    index.sync()
    assert state(index)["photos/red/new.jpg"] == ("red",)


def test_a_label_is_dropped_in_any_letter_case(index):
    index.label("photos/red/0.jpg", ["Gran", "sea"])
    index.label("photos/red/0.jpg", drop="gran")
    assert state(index)["photos/red/0.jpg"] == ("sea",)


def test_a_hundred_copies_of_one_file_all_move(index, photos):
    for number in range(100):
        shutil.copy(photos / "red/0.jpg", photos / f"red/copy{number}.jpg")
    index.sync()
    index.label("photos/red/copy77.jpg", "mine")
    assert (index.add(photos.rename("renamed")).moved, len(index)) == (112, 112)
    assert state(index)["renamed/red/copy77.jpg"] == ("mine",)


def test_hand_labels_go_to_the_moved_files_and_not_to_copies_in_an_earlier_batch(index, photos, monkeypatch):
    monkeypatch.setattr("cirec_cli.collection.update._CANDIDATES", 0)
    monkeypatch.setattr("cirec_cli.collection.update._FILES_FOR_EACH_WORKER", 2)
    index.label("photos/red", "mine")
    shutil.copytree(photos / "red", photos / "backup")
    os.renames(photos / "red", photos / "year/red")
    index.sync()
    assert {os.path.dirname(path) for path, labels in state(index).items() if labels == ("mine",)} == {
        "photos/year/red"
    }
