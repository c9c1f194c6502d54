"""What was removed or excluded stays out, and nothing else is kept out with it."""

import os
import shutil

import pytest
from helpers import TINTS, make_collection, picture, state
from PIL import Image

from cirec_cli import CirecError, Index


def test_exclusions_and_removals_persist(photos):
    with Index.create("db.sqlite", "grid") as index:
        index.add(photos, exclude=["BLUE/", "green/[01].jpg"])
        assert len(index) == 6
        assert index.remove(["photos/red/0.jpg", photos / "green"]) == 3
        (photos / "red").rename(photos / "crimson")
        index.add(photos)
        index.sync()
        assert list(state(index)) == [f"photos/crimson/{n}.jpg" for n in (1, 2, 3)]
        assert len(list(photos.rglob("*.jpg"))) == 12
        index.add(["photos/crimson/0.jpg", "photos/green"])
        assert len(index) == 6
        index.add(photos, exclude="")
        assert len(index) == 12
        with pytest.raises(CirecError, match="no image at"):
            index.remove(["photos/blue", "photos/typo"])
        assert len(index) == 12
        assert (index.remove(photos), index.sync().added, index.add(photos).added) == (12, 0, 12)


def test_a_removed_file_stays_out_when_touched_edited_or_moved(cirec, index, photos):
    index.remove(["photos/red/0.jpg", "photos/red/1.jpg", "photos/red/2.jpg", "photos/blue"])
    os.utime(photos / "red/0.jpg", (0, 0))
    Image.open(photos / "red/1.jpg").save(photos / "red/1.jpg", quality=70)
    (photos / "red/2.jpg").rename(photos / "green/moved.jpg")
    (photos / "link").symlink_to("blue")
    for _ in range(2):
        assert cirec("sync").out == "0 added, 5 unchanged, 7 left out as removed; 5 in the index.\n"


def test_a_removed_file_that_has_moved_comes_back_when_named(index, photos):
    index.remove("photos/red/0.jpg")
    moved = (photos / "red/0.jpg").rename(photos / "moved.jpg")
    assert (index.add(moved).added, index.sync().away, len(index)) == (1, 0, 12)


def test_a_removed_files_name_is_free_for_other_photos(index, photos):
    index.label("photos/red/1.jpg", "mine")
    index.remove(["photos/red/0.jpg", "photos/blue/0.jpg"])
    (photos / "red/1.jpg").replace(photos / "red/0.jpg")
    picture(80, TINTS["green"]).save(photos / "blue/0.jpg")
    changes = index.sync(prune=True)
    assert (changes.added, changes.moved, changes.pruned) == (1, 1, 0)
    assert state(index)["photos/red/0.jpg"] == ("mine",)


@pytest.mark.parametrize("copy", ["blue/0.jpg", "red/00.jpg"])
@pytest.mark.parametrize("deleted", [False, True])
def test_removing_a_duplicate_does_not_cost_the_copy_that_was_kept(index, photos, copy, deleted):
    shutil.copy(photos / "red/0.jpg", photos / copy)
    index.sync()
    index.label("photos/red/0.jpg", "mine")
    index.remove(photos / copy)
    if deleted:
        (photos / copy).unlink()
    index.add(photos.rename("renamed"))
    found = state(index)
    assert found["renamed/red/0.jpg"] == ("mine",) and f"renamed/{copy}" not in found


def test_removing_what_is_gone_keeps_nothing_else_out(index, photos):
    (photos / "red").rename("elsewhere")
    (photos / "red").mkdir()
    assert (index.sync(prune=True).pruned, index.remove("photos/red")) == (0, 4)
    picture(80).save(photos / "red/new.jpg")
    assert (index.sync().added, index.add("elsewhere").added) == (1, 4)


def test_an_added_folder_whose_photos_have_all_moved_can_be_removed(index, photos):
    index.add(photos.rename("renamed"))
    assert len(index.sync().skipped) == 1
    assert (index.remove("photos"), index.sync().skipped, len(index)) == (0, [], 12)


def test_a_kept_copy_may_move_to_a_path_like_its_removed_duplicates(index, photos):
    (photos / "old/trip").mkdir(parents=True)
    copy = shutil.copy2(photos / "red/0.jpg", photos / "old/trip")
    index.sync()
    index.label("photos/red/0.jpg", "mine")
    index.remove(copy)
    os.unlink(copy)
    os.renames(photos / "red/0.jpg", photos / "trip/0.jpg")
    index.sync(prune=True)
    assert state(index)["photos/trip/0.jpg"] == ("mine",)


def test_a_photo_of_the_same_colours_is_not_taken_for_a_removed_one(index, photos):
    index.remove((photos / "red").iterdir())
    for number in range(4):
        picture(80 + number, TINTS["red"]).save(photos / f"red/{number}.jpg")
    assert index.sync().added == 4


def test_a_link_into_an_added_folder_brings_nothing_back(index, photos, tmp_path):
    index.remove("photos/red/0.jpg")
    (make_collection(tmp_path / "more", 1, start=5) / "link").symlink_to(photos / "red")
    assert (index.add("more").added, index.sync().unchanged, len(index)) == (3, 14, 14)


def test_new_photos_in_a_removed_folder_are_counted(index, photos):
    index.remove("photos/red")
    shutil.rmtree(photos / "red")
    assert index.sync(prune=True).left_out == 0
    make_collection(photos / "red", 1, start=9)
    assert (index.sync().left_out, index.add(photos / "red/blue").added, index.add(photos).left_out) == (3, 1, 2)
