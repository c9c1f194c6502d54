"""The index survives kills, full disks, other writers and read-only media."""

import json
import resource
import shutil
import sqlite3
import subprocess
from contextlib import closing, nullcontext
from pathlib import Path

import pytest
from helpers import CIREC, make_collection, picture, validate, without_root_powers

from cirec_cli import Index, progress


def test_kills_at_random_moments_lose_nothing(benchmarks, tmp_path):
    assert benchmarks("kills").survive(tmp_path, kills=3, images=60) == []


def test_a_full_disk_is_a_clear_error_and_loses_nothing(cirec, index, photos):
    make_collection(photos, 10, start=4)
    room = index.path.stat().st_size + 40_000

    def fill_the_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    assert "disk is full" in cirec.error("add", photos, preexec_fn=fill_the_disk)
    assert len(index) == 12 and all(finding.ok for finding in index.check())
    assert index.add(photos).added == 30


@pytest.mark.slow
def test_searches_work_during_relearning_and_never_mix_codebooks(index, photos):
    query = picture(1000)
    query.save(photos / "query.png")
    index.add(photos)
    make_collection(photos, 60, start=4)
    adding, learned = subprocess.Popen([CIREC, "add", photos]), set()
    while adding.poll() is None:
        (hit,) = index.search(query, 1)
        assert (hit.path.name, hit.distance) == ("query.png", 0)
        learned.add(index.info().methods[0].learned_from)
    assert adding.returncode == 0 and learned == {12, 193}


def test_a_second_writer_gets_a_plain_message(cirec, index, photos):
    refusals = []

    def interfere(steps):
        if not refusals:
            refusals.append(cirec.process.error("sync"))
            assert len(cirec.process.rows("search", photos / "red/0.jpg")) == 10

    picture(50).save(photos / "new.jpg")
    with progress.showing(lambda title, total: nullcontext(interfere)):  # runs it in the middle of `add`
        assert index.add(photos).added == 1
    assert "Another command is writing" in refusals[0]
    cirec.process("sync")


def test_one_read_only_file_is_the_whole_index(cirec, index, photos, tmp_path):
    assert [path.name for path in tmp_path.glob("db.sqlite*")] == ["db.sqlite"]
    Path("disc").mkdir()
    copy = Path(shutil.copy(index.path, "disc"))
    copy.chmod(0o444)
    copy.parent.chmod(0o555)
    powerless = {"preexec_fn": without_root_powers}
    for command in (["search", photos / "red/0.jpg"], ["classify", picture_file()], ["duplicates"], ["check"]):
        assert cirec(*command, "--db", copy, **powerless).out
    assert "not saved" in cirec("experiment", "precision", "--db", copy, **powerless).err
    assert "read-only" in cirec.error("sync", "--db", copy, **powerless)
    assert copy.read_bytes() == index.path.read_bytes()


def picture_file():
    picture(50).save("new.jpg")
    return "new.jpg"


@pytest.mark.parametrize(
    ("damage", "part"),
    [
        ("DELETE FROM signatures", "signatures"),
        ("UPDATE signatures SET vectors = x'00'", "signatures"),
        ("DELETE FROM images WHERE id = 3", "database"),
        ("DELETE FROM sketches WHERE image = 3", "sketches"),
        ("UPDATE models SET arrays = substr(arrays, 1, 500)", "models"),
        ("INSERT INTO runs (id, created, result) VALUES (1, '', '[')", "runs"),
    ],
)
def test_check_finds_damage(cirec, index, damage, part):
    assert all(finding.ok for finding in index.check())
    with closing(sqlite3.connect(index.path)) as connection, connection:
        connection.execute(damage)
    with Index.open(index.path) as damaged:
        assert part in [finding.check for finding in damaged.check() if not finding.ok]
    validate(json.loads(cirec("check", "--format", "json", status=1).out), "output", "check")
