import contextlib
import os
import shutil
import sqlite3
from contextlib import nullcontext
from pathlib import Path

import cv2
import numpy as np
import pytest
from helpers import picture, validate, without_root_powers
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageDraw, ImageFont, ImageOps

from cirec_cli import Index, progress
from cirec_cli.copies import points


def scene(seed, size=(480, 320)):
    """Noise with detail at every scale, as a photo has."""
    random = np.random.default_rng(seed)
    layers = [
        cv2.resize(random.normal(size=(n * 2, n * 3, 3)), size, interpolation=cv2.INTER_CUBIC) for n in (3, 9, 27)
    ]
    return Image.fromarray((128 + 26 * sum(layers)).clip(0, 255).astype(np.uint8))


def in_app(photo):
    screen = Image.new("RGB", (540, 1100), "white")
    for line in range(28):
        ImageDraw.Draw(screen).text(
            (20, 38 * line), f"Line {line * 731} of one app", "black", ImageFont.load_default(28)
        )
    screen.paste(photo, (30, 380))
    return screen


def captioned(photo):
    style = {"font": ImageFont.load_default(48), "stroke_width": 3, "stroke_fill": "black"}
    ImageDraw.Draw(photo := photo.copy()).text((10, 10), "WHEN IT WORKS", "white", **style)
    return photo


EDITS = {
    "screenshot": in_app,
    "caption": captioned,
    "border": lambda photo: ImageOps.expand(photo, 90, "black"),
    "grey": ImageOps.grayscale,
    "turned": lambda photo: photo.rotate(12, Image.Resampling.BICUBIC),
    "mirrored crop": lambda photo: ImageOps.mirror(photo.crop((100, 60, 340, 220))),
}


@pytest.fixture
def library(tmp_path, prebuilt_index):
    """Photos 0 to 5, and others with a screen around them and a caption on them."""
    (folder := tmp_path / "library").mkdir()
    for number in range(6):
        scene(number).save(folder / f"{number}.jpg", quality=90)
    in_app(scene(10)).save(folder / "screen.jpg")
    captioned(scene(11)).save(folder / "meme.jpg")
    Path("new").mkdir()
    with prebuilt_index("scenes", folder, "color-correlogram") as index:
        yield index


def verdicts(rows):
    return [(row.query.name, row.path and row.path.name, row.kind) for row in rows]


def test_edits_find_their_source_and_shared_chrome_matches_nothing(library):
    for name, edit in EDITS.items():
        edit(scene(3)).save(f"new/{name}.jpg", quality=70)
        edit(scene(50)).save(f"new/other {name}.jpg", quality=70)
    expected = [(f"{name}.jpg", "3.jpg", "edit") for name in EDITS] + [(f"other {n}.jpg", None, None) for n in EDITS]
    assert set(verdicts(found := library.match("new"))) == set(expected)
    assert len(found) == len(expected)


def test_rows_give_the_kind_and_the_shared_box(cirec, library):
    shutil.copy("library/0.jpg", "new/a.jpg")
    scene(1).resize((360, 240)).save("new/b.jpg")
    scene(2).crop((100, 60, 340, 220)).save("new/c.png")
    scene(10).save("new/d.jpg")
    scene(99).save("new/e.jpg")
    validate(document := cirec.json("match", "new", "--html", "page.html"), "output", "match")
    rows = document["rows"]
    assert [(row["path"] and Path(row["path"]).name, row["kind"]) for row in rows] == [
        *[("0.jpg", "identical"), ("1.jpg", "copy"), ("2.jpg", "edit"), ("screen.jpg", "edit"), (None, None)]
    ]
    boxes = [(0, 0, 480, 320), (0, 0, 480, 320), (100, 60, 240, 160), (30, 380, 480, 320)]
    assert np.abs(np.array([row["box"] for row in rows[:4]]) - boxes).max() <= 4
    assert Path("page.html").read_text().count("data:image/jpeg") == 9
    assert cirec("match", "new/c.png", "new/e.jpg", "--format", "paths").out == f"{Path('library/2.jpg').resolve()}\n"
    assert "no match" in cirec("match", "new/e.jpg").out


def test_outlines_show_the_shared_part_of_both_images(library):
    in_app(scene(4)).save("new/a.jpg")
    (row,) = library.match("new/a.jpg")
    corners = np.array(row.query_outline) * (540, 1100)
    assert np.abs([*corners.min(axis=0), *corners.max(axis=0)] - np.array([30, 380, 510, 700])).max() <= 5
    assert np.allclose(np.ptp(row.outline, axis=0), 1, atol=0.01)


def test_missing_lists_what_has_no_backup(cirec, library):
    shutil.copy("library/0.jpg", "new/saved.jpg")
    scene(1).save("new/converted.png")
    captioned(scene(2)).save("new/edited.jpg")
    scene(60).save("new/twin a.jpg")
    shutil.copy("new/twin a.jpg", "new/twin b.jpg")
    shutil.copy("library/3.jpg", "new/backup overwritten.jpg")
    Path("new/broken.jpg").write_bytes(b"\xff\xd8\xff\xe0 and no more")
    library.add("new")  # files on the card are no backup of one another, even if they are indexed
    before = os.stat("library/3.jpg")
    Path("library/3.jpg").write_bytes(bytes(before.st_size))
    os.utime("library/3.jpg", ns=(before.st_atime_ns, before.st_mtime_ns))
    expected = ["backup overwritten.jpg", "broken.jpg", "edited.jpg", "twin a.jpg", "twin b.jpg"]
    for place in ([], ["--in", "library"], ["--in", "library", "--db", "db.sqlite"]):
        printed = cirec("match", "new", "--missing", "--print0", *place).out.split("\0")[:-1]
        assert [Path(path).name for path in printed] == expected


def test_a_file_is_not_its_own_match_and_within_limits_the_answer(library):
    shutil.copy("library/0.jpg", "new/a.jpg")
    os.symlink(Path("library/1.jpg").resolve(), "link.jpg")
    library.add("new")
    assert verdicts(library.match(["library/0.jpg", "link.jpg"])) == [
        ("0.jpg", "a.jpg", "identical"),
        (verdicts(library.match("link.jpg"))[0][0], None, None),
    ]
    assert verdicts(library.match("library/0.jpg", within="library")) == [("0.jpg", None, None)]


def test_every_file_of_a_content_is_named(library):
    for number in range(8):
        shutil.copy("library/5.jpg", f"library/backup {number}.jpg")
    library.sync()
    os.remove("library/5.jpg")
    captioned(scene(5)).save("new/a.jpg")
    assert [row.path.name for row in library.match("new")] == [f"backup {number}.jpg" for number in range(8)]


def test_points_are_computed_on_first_use_and_kept_in_step(cirec, library):
    captioned(scene(70)).save("new/a.jpg")
    captioned(scene(1)).save("new/b.jpg")
    assert not library._store.models.staged("salient/points")
    assert verdicts(library.match("new")) == [("a.jpg", None, None), ("b.jpg", "1.jpg", "edit")]
    scene(70).save("library/0.jpg")
    library.sync()
    library.remove("library/1.jpg")
    library.train()
    assert all(finding.ok for finding in library.check())
    assert [method.name for method in library.info().methods] == ["color-correlogram"]
    os.chmod("db.sqlite", 0o444)
    done = cirec("match", "new", "--format", "paths", preexec_fn=without_root_powers)
    assert (done.out, done.err) == (f"{Path('library/0.jpg').resolve()}\n", "")


def test_points_of_another_version_are_computed_again(library):
    captioned(scene(1)).save("new/a.jpg")
    library.match("new")
    with library._store.db.transaction():
        library._store.db.run("UPDATE models SET versions = '{}' WHERE NOT active")
        stale = library._store.models.staged("salient/points").id
        library._store.signatures.put(stale, {n: np.zeros(12 * points.STORED, np.int8) for n in range(1, 9)})
    assert verdicts(library.match("new")) == [("a.jpg", "1.jpg", "edit")]


def test_training_mends_damaged_points(cirec, library):
    captioned(scene(1)).save("new/a.jpg")
    library.match("new")
    with contextlib.closing(sqlite3.connect("db.sqlite")) as db, db:
        db.execute("UPDATE signatures SET checksum = 0 WHERE model = (SELECT id FROM models WHERE NOT active)")
    assert "cirec train" in cirec.error("match", "new")
    library.train()
    assert verdicts(library.match("new")) == [("a.jpg", "1.jpg", "edit")]


def test_images_without_detail_match_only_by_their_bytes(cirec, library):
    odd = {"blank": Image.new("RGB", (300, 200), "white"), "dot": Image.new("L", (1, 1)), "strip": scene(8, (4000, 9))}
    for name, image in odd.items():
        image.save(f"library/{name}.png")
        image.save(f"new/{name}.png")
    Image.new("RGB", (200, 300), "white").save("new/other blank.png")
    picture(1, size=(16, 16)).save("new/tiny.png")
    library.sync()
    found = {query: (path, kind) for query, path, kind in verdicts(library.match("new"))}
    assert found == {f"{name}.png": (f"{name}.png", "identical") for name in odd} | dict.fromkeys(
        ["other blank.png", "tiny.png"], (None, None)
    )


def test_bad_input_is_named(cirec, library):
    assert "no readable image" in cirec.error("match", "new")
    Path("new/a.jpg").write_text("words")
    assert "a.jpg" in cirec.error("match", "new/a.jpg")
    Index.create("empty.sqlite").close()
    assert "empty" in cirec.error("match", "library", "--db", "empty.sqlite")


def test_duplicates_groups_edits_only_when_asked_and_never_as_spare(library):
    captioned(scene(2)).save("library/2 meme.jpg")
    library.sync()
    assert library.duplicates() == []
    rows = library.duplicates(edits=True)
    assert [(row.path.name, row.kind, row.keep) for row in rows] == [
        ("2.jpg", "identical", True),
        ("2 meme.jpg", "edit", True),
    ]


def test_each_edit_keeps_one_of_its_own_copies_and_edits_are_sought_once(library):
    captioned(scene(2)).save("library/2 meme.jpg")
    for name in ("2", "2 meme"):
        shutil.copy(f"library/{name}.jpg", f"library/{name} again.jpg")
    library.sync()
    rows = library.duplicates(edits=True)
    assert [(row.group, row.path.stem, row.kind, row.keep) for row in rows] == [
        *[(1, "2", "identical", True), (1, "2 again", "identical", False)],
        *[(1, "2 meme", "edit", True), (1, "2 meme again", "identical", False)],
    ]
    with progress.showing(lambda title, total: pytest.fail(title) if "edits" in title else nullcontext(int)):
        assert library.duplicates(edits=True) == rows


@settings(max_examples=10)
@given(st.integers(0, 1000), st.integers(20, 500), st.integers(20, 500))
def test_packed_points_come_back_as_they_were(seed, width, height):
    found = points.stored_points(np.asarray(scene(seed, (width, height)).convert("L")))
    back = points.Points.of(found.packed())
    assert np.array_equal(back.codes, found.codes)
    assert np.array_equal(back.levels, found.levels)
    assert np.allclose(back.places, found.places, atol=1e-3)
    assert np.allclose((back.angles - found.angles + 0.5) % 1, 0.5, atol=1 / 256)


def test_edited_real_photos_find_their_source(benchmarks, tmp_path):
    figures = list(benchmarks("matching").figures(tmp_path, 20, 1))
    for edit, found, _ in figures:
        assert found >= (0.7 if edit in ("cropped to 35%", "collage", "watermark") else 0.9), edit
    assert sum(len(false) for *_, false in figures) <= 1
