import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from helpers import picture, validate
from PIL import Image, ImageDraw, ImageOps

from cirec_cli import Index
from cirec_cli.copies import candidates
from cirec_cli.copies.alignment import Alignment
from cirec_cli.copies.verification import is_copy
from cirec_cli.files import stamp
from cirec_cli.images.loader import load
from cirec_cli.images.sketch import KEY_BYTES, oriented, sketch
from cirec_cli.images.sources import Source, digest_of

PHOTO = picture(77, (160, 120, 90), (480, 320))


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


def test_thumbnails_tell_a_crop_from_two_crops_that_only_overlap():
    boxes = (40, 0, 440, 300), (70, 30, 420, 290), (0, 20, 400, 320)
    whole, inside, beside = (np.frombuffer(sketch(load(PHOTO.crop(box)).pixels), np.uint8) for box in boxes)
    (found,) = candidates.candidates(np.array([inside, whole]))
    assert found[:3] == (1, 0, 0) and found.window == pytest.approx((30 / 400, 0.1, 350 / 400, 260 / 300), abs=0.03)
    assert candidates.candidates(np.array([beside, whole])) == []


def source(path):
    return Source(str(path), digest_of(path), *stamp(path))


def test_pipes_get_only_spare_files_and_protected_folders_have_none(cirec, index, photos):
    (library := photos / "A.photoslibrary/originals").mkdir(parents=True)
    for name in ("green/same.jpg", "blue/same.jpg", library / "same.jpg"):
        shutil.copy(photos / "red/0.jpg", photos / name)
    index.add(photos)

    def spare(*arguments):
        printed = cirec("duplicates", "--exact", "--print0", *arguments).out.split("\0")[:-1]
        return sorted(Path(path).parent.name for path in printed)

    assert spare() == ["blue", "green", "red"]
    assert spare("--keep", photos / "red", "--keep", photos / "blue") == ["green"]
    assert len(cirec("duplicates", "--exact", "--format", "paths").out.splitlines()) == 3
    assert cirec.json("duplicates", "--exact")["spare_bytes"] == 3 * (photos / "red/0.jpg").stat().st_size
    assert "3 spare files, taking" in cirec("duplicates", "--exact").out
    assert "There is no file or folder" in cirec.error("duplicates", "--keep", "mistyped")


def test_paths_choose_groups_and_a_folder_limits_the_comparison(cirec, index, photos):
    shutil.copy(photos / "red/0.jpg", photos / "red/same.jpg")
    Image.open(photos / "blue/0.jpg").save(photos / "green/resaved.jpg")
    index.add(photos)

    def found(*arguments):
        return {Path(row["path"]).relative_to(photos).as_posix() for row in cirec.rows("duplicates", *arguments)}

    assert found(photos / "green") == {"blue/0.jpg", "green/resaved.jpg"}
    assert found("--in", photos / "green", "--db", "db.sqlite") == set()
    assert found("--in", photos / "red") == {"red/0.jpg", "red/same.jpg"}


def test_a_file_overwritten_with_its_size_and_time_kept_is_no_copy(index, photos):
    for name in ("a.bmp", "b.bmp"):
        PHOTO.save(photos / name)
    index.add(photos)
    before = (photos / "b.bmp").stat()
    picture(78, size=PHOTO.size).save(photos / "b.bmp")
    os.utime(photos / "b.bmp", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert index.duplicates(exact=True) == []


@pytest.mark.parametrize("extension", ["gif", "tif", "png"])
def test_every_frame_counts(extension):
    first, second, third = (picture(seed).quantize().convert("RGB") for seed in range(3))
    for name, later in {"still": [], "a": [second], "b": [third], "longer": [second, third]}.items():
        first.save(f"{name}.{extension}", append_images=later)
    first.save("a.webp", append_images=[second], lossless=True, method=0)
    one = source(f"a.{extension}")
    assert not any(is_copy(one, source(f"{name}.{extension}")) for name in ("still", "b", "longer"))
    assert is_copy(one, source("a.webp"))


def test_white_lettering_beside_a_photo_counts():
    for word in ("Alpha", "Omega"):
        (logo := Image.new("RGBA", (600, 320))).paste(PHOTO)
        ImageDraw.Draw(logo).text((500, 60), word, "white", font_size=24)
        logo.save(f"{word}.png")
    assert not is_copy(source("Alpha.png"), source("Omega.png"))


def test_tiny_images_are_copies_only_with_the_same_pixels():
    for name in ("a.png", "a.bmp", "a.jpg"):
        PHOTO.resize((32, 32)).save(name, quality=95)
    assert [is_copy(source("a.png"), source(name)) for name in ("a.bmp", "a.jpg")] == [True, False]


@pytest.mark.parametrize("orientation", range(8))
def test_an_alignment_can_be_inverted(orientation):
    whole = np.arange(400).reshape(20, 20)
    back = Alignment(orientation, np.array([[0.5, 0, 0.1], [0, 0.25, 0.6], [0, 0, 1]])).inverse()
    left, top, right, bottom = np.rint(20 * (back.inverse().mapping @ [[0, 1], [0, 1], [1, 1]])[:2].T.ravel())
    assert (left, top, right, bottom) == (2, 12, 12, 17)
    x, y = np.rint(20 * np.linalg.inv(back.mapping)[:2, 2]).astype(int)
    part = oriented(whole[12:17, 2:12], back.orientation)
    assert np.array_equal(oriented(whole, back.orientation)[y : y + part.shape[0], x : x + part.shape[1]], part)


def test_the_original_comes_before_larger_and_older_files_made_from_it():
    derivations = {
        "not enlarged": lambda image: ImageOps.scale(image, 1.5),
        "not converted": lambda image: image,
        "no frame": lambda image: ImageOps.expand(image, 6, "silver"),
        "not cropped": lambda image: image.crop((20, 20, 460, 300)),
    }
    for seed, (reason, derived) in enumerate(derivations.items()):
        picture(seed, size=(480, 320)).save(f"{reason}.jpg")
        derived(Image.open(f"{reason}.jpg")).save(f"{reason}.png")
        os.utime(f"{reason}.png", (0, 0))
    with Index.create("db.sqlite", "color-correlogram") as index:
        index.add(".")
        kept = {each.path.name: each.reason for each in index.duplicates() if each.keep}
    assert kept == {f"{reason}.jpg": reason for reason in derivations}


def test_a_copy_that_lost_its_profile_is_a_copy(data):
    profile = Image.open(data / "formats/wide-gamut/rgb-to-gbr-test.png").info["icc_profile"]
    PHOTO.save("tagged.jpg", icc_profile=profile)
    PHOTO.resize((360, 240)).save("bare.jpg")
    assert is_copy(source("tagged.jpg"), source("bare.jpg"))


def test_the_original_comes_first_in_97_percent_of_groups(benchmarks, data):
    groups, wrong = benchmarks("originals").measure(data / "voc2007", 240)
    assert groups.total() >= 228 and len(wrong) <= 0.03 * groups.total(), wrong


def test_no_false_groups_among_the_hardest_images(benchmarks):
    hardest = benchmarks("false_groups")
    assert {kind: hardest.measure(kind)[0] for kind in hardest.KINDS} == {kind: [] for kind in hardest.KINDS}


@pytest.mark.parametrize("seed", [2, 5])
def test_one_small_digit_keeps_invoices_apart_at_a_low_resolution(benchmarks, seed):
    assert benchmarks("false_groups").measure("invoices", seed) == ([], 12)


def test_200_copies_planted_in_corel(benchmarks, data, corel_fusion, tmp_path):
    planting = benchmarks("planted_copies")
    planted = planting.plant(data / "corel", tmp_path / "copies")
    with Index.open(shutil.copy(corel_fusion, "db.sqlite")) as index:
        index.add("copies")
        outcome = planting.judge(index, planted)
    assert len(planted) == 200 and len(outcome.missed) <= 2 and outcome.false_pairs == []
