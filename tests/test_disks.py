"""Disks are unplugged, swapped and copied. Only what is really gone is ever pruned."""

import os
import shutil
import tempfile
from pathlib import Path

import pytest
from helpers import make_collection, picture, state

from cirec_cli import Index


@pytest.mark.parametrize(("mount", "leaves_folder"), [("photos", True), ("photos", False), ("photos/red", True)])
def test_an_unplugged_disk_purges_nothing(cirec, index, mount, leaves_folder):
    index.label("photos/red/0.jpg", "mine")
    before = state(index)
    Path(mount).rename("disk")
    if leaves_folder:
        Path(mount).mkdir()
    assert "unplugged" in cirec("sync", "--prune").err
    assert len(index) == 12 and "photos/red/0.jpg*" in state(index)
    Path("disk").rename(mount)
    assert index.sync().returned == (12 if mount == "photos" else 4)
    assert state(index) == before


def test_a_mount_point_with_a_stray_file_purges_nothing(index, photos):
    shutil.rmtree(photos)
    photos.mkdir()
    (photos / "not-mounted.txt").touch()
    assert (index.sync(prune=True).pruned, len(index)) == (0, 12)


def test_a_deleted_folder_is_pruned_but_a_damaged_file_is_kept(index, photos):
    shutil.rmtree(photos / "red")
    (photos / "blue/0.jpg").write_bytes(b"")
    assert index.sync(prune=True).pruned == 4
    assert "photos/blue/0.jpg*" in state(index)


@pytest.mark.parametrize("keep_original", [False, True])
def test_an_index_moves_together_with_its_photos(index, photos, tmp_path_factory, keep_original):
    for _ in range(2):
        home = tmp_path_factory.mktemp("home")
        shutil.copytree(photos, home / "photos", copy_function=shutil.copyfile)
        path = shutil.copy(photos.parent / "db.sqlite", home)
        if not keep_original:
            shutil.rmtree(photos)
        photos = home / "photos"
        with Index.open(path) as moved:
            assert moved.search(photos / "red/0.jpg")[0].path.parent == photos / "red"
            assert moved.sync().unchanged == len(moved) == 12


def test_an_index_that_moves_alone_keeps_its_photos(index, photos, tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    (home / "photos").mkdir()
    with Index.open(shutil.copy(index.path, home)) as moved:
        assert moved.sync().unchanged == 12


def test_two_disks_can_take_turns_at_one_mount_point(index, photos, tmp_path):
    index.label("photos/red/0.jpg", "mine")
    make_collection(tmp_path / "second", 2, start=10)
    for out, into in [("first", "second"), ("second", "first"), ("first", "second")]:
        photos.rename(out)
        Path(into).rename(photos)
        assert (index.sync(prune=True).pruned, len(index)) == (0, 18)
    assert state(index)["photos/red/0.jpg*"] == ("mine",)
    # What was deleted from a disk in the meantime is pruned once that disk is back.
    Path("first/red/1.jpg").unlink()
    photos.rename("second")
    Path("first").rename(photos)
    assert (index.sync(prune=True).pruned, len(index)) == (1, 17)


def test_a_disk_inside_an_added_folder_may_vanish_with_its_mount_point(index, photos):
    if not os.access("/dev/shm", os.W_OK) or os.stat("/dev/shm").st_dev == photos.stat().st_dev:
        pytest.skip("this needs a second file system")
    with tempfile.TemporaryDirectory(dir="/dev/shm") as disk:
        (photos / "usb").symlink_to(make_collection(Path(disk), 1, start=5))
        assert index.sync().added == 3
        (photos / "usb").unlink()
        assert (index.sync(prune=True).pruned, len(index)) == (0, 15)


def test_an_index_does_not_take_a_partial_backup_for_its_photos(index, photos, tmp_path_factory):
    home = tmp_path_factory.mktemp("backup")
    shutil.copytree(photos / "red", home / "photos/red")
    with Index.open(shutil.copy(index.path, home)) as moved:
        assert moved.sync(prune=True).unchanged == len(moved) == 12


def test_a_label_file_moves_with_the_index_and_its_photos(tmp_path):
    photos = make_collection(tmp_path / "before/photos", 1)
    Path("before/labels.csv").write_text("photos/red/0.jpg,warm\nphotos/new.jpg,fresh\n")
    with Index.create("before/db.sqlite", "color-correlogram") as index:
        index.add(photos, labels="before/labels.csv")
    for name in ("between", "after"):
        home = photos.parent.rename(tmp_path / name)
        photos = home / "photos"
        picture(80).save(photos / "new.jpg")
        with Index.open(home / "db.sqlite") as index:
            index.add(photos)
            assert index.info().labels == {"fresh": 1, "warm": 1}


def test_another_disk_with_a_few_of_the_same_photos_purges_nothing(index, photos):
    photos.rename("first")
    shutil.copytree("first/red", photos / "favourites")
    assert (index.sync(prune=True).pruned, len(index)) == (0, 12)
