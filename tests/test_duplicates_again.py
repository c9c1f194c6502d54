"""`duplicates` keeps what it has worked out, and that never changes its answer."""

import os
import sqlite3
from collections import Counter
from contextlib import closing, contextmanager, nullcontext
from pathlib import Path

import filelock
import pytest
from helpers import picture
from PIL import Image

from cirec_cli import Index, progress


@pytest.fixture
def copies():
    """A crop, two files with the same pixels, and a group of three sizes."""
    Path("copies").mkdir()
    photos = [picture(seed, size=(480, 320)) for seed in range(3)]
    for number, photo in enumerate(photos):
        photo.save(f"copies/{number}.png")
    photos[0].crop((20, 20, 460, 300)).save("copies/0-cropped.jpg")
    for extension in ("png", "bmp"):
        picture(9, size=(32, 32)).save(f"copies/tiny.{extension}")
    for width in (240, 360):
        photos[1].resize((width, width * 2 // 3)).save(f"copies/1-{width}.jpg")
    with Index.create("db.sqlite", "color-correlogram") as index:
        index.add("copies")
        yield index


def run(index):
    """The rows, and how many items each stage had."""
    work = Counter()
    with progress.showing(lambda title, total: work.update({title: total}) or nullcontext(int)):
        return index.duplicates(jobs=1), work


def sql(statement):
    with closing(sqlite3.connect("db.sqlite")) as connection, connection:
        return connection.execute(statement).fetchall()


def afresh(index):
    for table in ("comparisons", "pair_lists"):
        sql(f"DELETE FROM {table}")
    return index.duplicates(jobs=2)


def test_a_second_run_only_hashes_and_writes_nothing(copies):
    rows, _ = run(copies)
    before = copies.path.read_bytes()
    assert run(copies) == (rows, {"Checking files": 7}) and len(rows) == 7
    assert copies.path.read_bytes() == before and all(finding.ok for finding in copies.check())
    copies.set_keeper("copies/1-240.jpg")
    rows, work = run(copies)
    assert list(work) == ["Checking files"] and rows == afresh(copies)


def test_a_new_image_costs_only_its_own_pairs_and_a_removed_one_leaves_no_rows(copies):
    run(copies)
    Image.open("copies/2.png").save("copies/2.jpg")
    copies.sync()
    rows, work = run(copies)
    assert (work["Checking pixels"], work["Finding originals"]) == (1, 1) and rows == afresh(copies)
    for path in sorted(Path("copies").iterdir())[1:]:
        copies.remove(path)
        run(copies)
    assert sql("SELECT * FROM comparisons") == [] and len(sql("SELECT * FROM pair_lists")) <= 4


def test_ages_still_decide_between_equal_copies(copies):
    for name, time in [("tiny.png", 2), ("tiny.bmp", 1)]:
        os.utime(f"copies/{name}", (time, time))
        copies.sync()
        assert [each.path.name for each in copies.duplicates() if each.reason == "oldest"] == [name]


def test_a_remembered_copy_is_hashed_again_and_a_changed_file_leaves_no_verdict(copies):
    path = Path("copies/tiny.bmp")
    content, before = path.read_bytes(), path.stat()

    def is_listed_with(new):
        path.write_bytes(new)
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
        return path.name in [each.path.name for each in copies.duplicates()]

    other = content[:-300] + bytes(300)
    assert [is_listed_with(each) for each in (other, content, other)] == [False, True, False]


def test_a_failure_to_read_is_not_remembered(copies, caplog):
    def hide(title, total):
        if title == "Checking pixels":
            os.rename("copies/0.png", "hidden")
        return nullcontext(int)

    with progress.showing(hide):
        assert len(copies.duplicates()) == 5 and "0.png" in caplog.text
    os.rename("hidden", "copies/0.png")
    rows, work = run(copies)
    assert (len(rows), work["Checking pixels"]) == (7, 1)


def test_ctrl_c_keeps_finished_work(copies):
    steps = []

    def advance(count):
        steps.append(count)
        if len(steps) == 2:
            raise KeyboardInterrupt

    display = progress.showing(lambda title, total: nullcontext(advance if title == "Checking pixels" else int))
    with pytest.raises(KeyboardInterrupt), display:
        copies.duplicates()
    assert len(sql("SELECT * FROM comparisons")) == 2
    assert copies.duplicates() == afresh(copies)


@contextmanager
def transaction(kind):
    with closing(sqlite3.connect("db.sqlite", isolation_level=None)) as other:
        other.execute(f"BEGIN {kind}")
        other.execute("SELECT * FROM images").fetchall()
        yield


@pytest.mark.parametrize("obstacle", ["read-only", "writer", "IMMEDIATE", "DEFERRED"])
def test_an_index_that_cannot_be_written_gives_the_same_rows(copies, obstacle):
    others = {"read-only": nullcontext(), "writer": filelock.FileLock("db.sqlite.lock")}
    index = Index.open("db.sqlite", read_only=obstacle == "read-only", wait=600)
    with index, others.get(obstacle) or transaction(obstacle):
        rows = index.duplicates()
    assert sql("SELECT * FROM comparisons") == [] and rows == copies.duplicates()


@pytest.mark.parametrize("change", ["checksum = checksum + 1", "version = 'older'"])
def test_damaged_and_outdated_rows_are_worked_out_again(copies, change):
    first = run(copies)
    for table in ("comparisons", "pair_lists"):
        sql(f"UPDATE {table} SET {change}")
    assert run(copies) == first and all(finding.ok for finding in copies.check())
