"""A method keeps up with the images, with no action by the user."""

import os
import random
import shutil
from pathlib import Path

import numpy as np
import pytest
from helpers import make_collection, picture, state
from PIL import Image, ImageDraw, ImageFont

from cirec_cli import CirecError, Index
from cirec_cli.models import lifecycle

METHOD = 'channels = [{ partitioner = { name = "grid", cells = 4 }, descriptor = "color-cells", words = 16 }]\n'


def screenshots(folder, numbers, size=(320, 200)):
    Path(folder).mkdir(exist_ok=True)
    for number in numbers:
        chance, image = random.Random(number), Image.new("RGB", size, "white")
        draw = ImageDraw.Draw(image)
        draw.rectangle((0, 0, size[0], 20), fill=chance.choice(["gainsboro", "silver"]))
        for line in range(chance.randrange(3, size[1] // 18)):
            text = "".join(chance.choices("abcdefghijklmnop   ", k=chance.randrange(15, size[0] // 8)))
            draw.text((40, 30 + 16 * line), text, "black", ImageFont.load_default_imagefont())
        image.save(f"{folder}/{number}.png", compress_level=1)
    return folder


def learned_from(index):
    return index.info().methods[0].learned_from


def test_a_few_missing_files_do_not_block_and_are_signed_when_back(cirec, index, photos):
    index.label("photos/red/0.jpg", "mine")
    (photos / "red/0.jpg").rename("aside.jpg")
    make_collection(photos, 5, start=4)
    assert "1 away, 1 not searchable until back" in cirec("add", photos).out
    assert (learned_from(index), index.info().unsigned, state(index)["photos/red/0.jpg*"]) == (26, 1, ("mine",))
    assert all(finding.ok for finding in index.check())
    os.renames("aside.jpg", photos / "blue/old/0.jpg")
    shutil.copy(photos / "blue/old/0.jpg", photos / "copy.jpg")
    assert index.sync().unsigned == 0
    hits = index.search(Image.open(photos / "copy.jpg"), 2)
    assert (hits[0].distance, hits[0].copies, state(index)["photos/blue/old/0.jpg"]) == (0, 1, ("mine",))


def test_an_edited_file_that_was_not_synced_keeps_its_labels_through_training(index, photos):
    index.label("photos/red/0.jpg", "mine")
    picture(70).save(photos / "red/0.jpg")
    index.train()
    assert (index.info().unsigned, index.sync().updated) == (1, 1)
    assert index.search(picture(70))[0].label == "mine"


def test_many_missing_files_make_it_wait_until_they_are_back_or_pruned(cirec, index, photos, tmp_path):
    (photos / "red").rename("aside")
    more = make_collection(tmp_path / "more", 6, start=10)
    assert "red/0.jpg" in cirec("add", more).err
    assert "red/0.jpg" in cirec.error("train")
    assert (len(index), learned_from(index), index.info().unsigned) == (30, 12, 0)
    with Index.open(shutil.copy(index.path, "pruned.sqlite")) as pruned:
        assert (pruned.sync(prune=True).pruned, learned_from(pruned)) == (4, 26)
    Path("aside").rename(photos / "red")
    index.sync()
    assert learned_from(index) == 30


def test_nothing_readable_leaves_the_model_as_it_is(photos):
    with Index.create("db.sqlite", "grid") as index:
        index.add(photos / "red/0.jpg")
        (photos / "red/0.jpg").unlink()
        with pytest.raises(CirecError, match="None of the images"):
            index.train()
        assert len(index.search(picture(0))) == 1


@pytest.fixture
def of_screenshots(prebuilt_index, tmp_path):
    Path("quick.toml").write_text(METHOD)
    with prebuilt_index("screenshots", screenshots(tmp_path / "shots", range(130)), "quick.toml") as index:
        yield index


def test_it_relearns_for_a_new_kind_of_image_even_a_few_at_a_time(of_screenshots, tmp_path):
    of_screenshots.add(screenshots(tmp_path / "shots", range(130, 190)))
    assert learned_from(of_screenshots) == 130
    for start in (0, 9):
        of_screenshots.add(make_collection(tmp_path / "photos", 9, start))
    assert learned_from(of_screenshots) == 244


def test_a_large_index_says_once_that_training_is_due(cirec, of_screenshots, tmp_path, monkeypatch):
    monkeypatch.setattr(lifecycle, "MOST_RELEARNED", 100)
    said = [cirec("add", make_collection(tmp_path / "photos", 17, start)).err for start in (0, 17)]
    assert ["cirec train --method quick" in text for text in said] == [True, False]
    assert learned_from(of_screenshots) == 130 and "due to train" in cirec("info").out
    cirec("train")
    assert "due to train" not in cirec("info").out


def test_photos_after_screenshots_are_searched_as_well_as_after_training(data):
    paths = [data / f"corel/{number}.jpg" for number in range(0, 1000, 5)]

    def precision():
        return np.mean([int(h.path.stem) // 100 == int(p.stem) // 100 for p in paths for h in index.search(p)])

    with Index.create("db.sqlite") as index:
        index.add(screenshots("shots", range(10_000, 10_500)))
        for start in range(4):
            index.add(paths[start::4])
        as_added = precision()
        index.train()
        assert as_added >= precision() - 0.04


def test_moved_and_missing_files_do_not_count_as_growth(cirec, of_screenshots, tmp_path, monkeypatch):
    monkeypatch.setattr("cirec_cli.collection.update._CANDIDATES", 5)
    (tmp_path / "shots/moved").mkdir()
    for path in list(tmp_path.glob("shots/*.png")):
        path.rename(tmp_path / "shots/moved" / path.name)
    picture(999).save(tmp_path / "shots/photo.jpg")
    assert "learn" not in cirec("sync").err
    assert "learned" in cirec("add", make_collection(tmp_path / "photos", 17)).err


def test_images_that_stay_away_do_not_cause_relearning_again_and_again(cirec, photos):
    with Index.create("db.sqlite", "grid") as index:
        index.add(list(photos.glob("red/[012].jpg")))
        shutil.rmtree(photos / "red")
        index.add(photos / "blue")
    assert "learned" not in cirec("sync", "--db", "db.sqlite").err
