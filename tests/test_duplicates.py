import os
import shutil
from pathlib import Path

import numpy as np
from helpers import picture, validate
from PIL import Image, ImageDraw

from cirec_cli import Index
from cirec_cli.copies import candidates
from cirec_cli.images.loader import load
from cirec_cli.images.sketch import KEY_BYTES, oriented, sketch


def test_copies_are_grouped_best_first_and_links_are_not_copies(cirec, index, photos):
    original = picture(77, (160, 120, 90), (900, 600))
    original.save(photos / "best.png")
    shutil.copy(photos / "best.png", photos / "same.png")
    original.resize((300, 200)).rotate(90, expand=True).save(photos / "a-small.jpg")
    original.crop((40, 30, 860, 590)).transpose(Image.Transpose.FLIP_LEFT_RIGHT).save(photos / "cropped.jpg")
    (photos / "0-link.png").symlink_to("best.png")
    (photos / "link.jpg").symlink_to("red/0.jpg")
    os.link(photos / "blue/0.jpg", photos / "hard.jpg")
    index.add(photos)
    document = cirec.json("duplicates")
    validate(document, "output", "duplicates")
    found = [(row["group"], Path(row["path"]).name, row["distance"] > 0) for row in document["rows"]]
    assert found == [(1, "best.png", False), (1, "same.png", False), (1, "cropped.jpg", True), (1, "a-small.jpg", True)]
    assert cirec.json("duplicates", "--jobs", "2") == document
    assert [each.path.name for each in index.duplicates(exact=True)] == ["best.png", "same.png"]


def test_a_file_whose_only_copy_is_gone_is_no_duplicate(index, photos):
    shutil.copy(photos / "red/0.jpg", photos / "copy.jpg")
    index.add(photos)
    assert len(index.duplicates()) == 2
    (photos / "red/0.jpg").unlink()
    assert index.duplicates() == []


def test_pages_that_differ_in_a_word_and_blank_frames_are_not_copies():
    for number, total in enumerate(["1,250.00", "7,940.50"]):
        page = Image.new("RGB", (1240, 1754), "white")
        for line in range(30):
            text = f"Total due: {total}" if line == 17 else f"Item {line} of the same long invoice, delivered in full"
            ImageDraw.Draw(page).text((100, 100 + 50 * line), text, fill="black", font_size=30)
        page.save(f"invoice{number}.png")
        Image.new("RGB", (400, 300), (number, number, number)).save(f"dark{number}.png")
    assert groups() == []


def screenshot(last_line):
    image = Image.new("RGB", (2560, 1440), "#002b36")
    draw = ImageDraw.Draw(image)
    draw.rectangle([0, 0, 2560, 100], fill="#228833")
    for number, line in enumerate(
        [*(f"Row {n} of the same long table, in a small font" for n in range(30)), last_line]
    ):
        draw.text((250, 200 + 22 * number), line, fill="#839496", font_size=14)
    return image


def groups():
    with Index.create("db.sqlite", "color-correlogram") as index:
        index.add(".")
        found = index.duplicates()
    return [{each.path.stem for each in found if each.group == group} for group in {each.group for each in found}]


def test_screenshots_that_differ_in_a_number_stay_apart_even_if_their_thumbnails_match():
    for name, number in [("a", "482913"), ("b", "705266")]:
        image = screenshot(f"Booking {number}")
        image.save(f"{name}.png")
        image.save(f"{name}-saved.jpg", quality=80)
        image.resize((640, 360), Image.Resampling.LANCZOS).save(f"thumbnail-{name}.png")
    image.resize((3200, 1800), Image.Resampling.LANCZOS).save("enlarged.jpg")
    found = [names - {"thumbnail-a", "thumbnail-b", "enlarged"} for names in groups()]
    assert sorted(map(sorted, found)) == [["a", "a-saved"], ["b", "b-saved"]]


def test_many_copies_of_several_versions_are_one_group():
    original = picture(77, (160, 120, 90), (600, 400))
    for quality in range(80, 92):
        original.save(f"whole{quality}.jpg", quality=quality)
        original.crop((90, 40, 600, 400)).save(f"cropped{quality}.jpg", quality=quality)
    assert list(map(len, groups())) == [24]


def test_the_key_is_the_same_however_the_image_lies():
    pixels = load(picture(4)).pixels
    keys = [
        np.frombuffer(sketch(np.ascontiguousarray(oriented(pixels, turn)))[:KEY_BYTES], np.uint8) for turn in range(8)
    ]
    assert np.ptp(keys, axis=0).max() <= 3


def test_the_approximate_search_finds_near_keys():
    random = np.random.default_rng(0)
    keys = random.integers(30, 200, (50, KEY_BYTES))[random.integers(50, size=6000)] + random.integers(
        -20, 21, (6000, KEY_BYTES)
    )
    pairs = candidates.near_pairs(np.vstack([keys, keys + random.integers(-3, 4, keys.shape)]).astype(np.uint8))
    assert np.count_nonzero(pairs[:, 1] - pairs[:, 0] == 6000) >= 0.99 * 6000


def test_200_copies_planted_in_corel(benchmarks, data, corel_fusion, tmp_path):
    planting = benchmarks("planted_copies")
    planted = planting.plant(data / "corel", tmp_path / "copies")
    with Index.open(shutil.copy(corel_fusion, "db.sqlite")) as index:
        index.add("copies")
        outcome = planting.judge(index, planted)
    assert len(planted) == 200 and len(outcome.missed) <= 10 and outcome.false_pairs == []
