"""An index of each released format opens whole, and searches as it did. Never regenerate these fixtures."""

import json
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from helpers import ROOT, without_root_powers

from cirec_cli import Index
from cirec_cli.store import schema


@pytest.fixture
def folder():
    return Path(shutil.copytree(ROOT / "tests/fixtures/format-1", "moved")).resolve()


@pytest.mark.parametrize("version", range(1, len(schema.migrations()) + 1))
def test_it_opens_whole_and_searches_the_same(version):
    folder = Path(shutil.copytree(ROOT / f"tests/fixtures/format-{version}", "moved")).resolve()
    with closing(sqlite3.connect(folder / "index.sqlite")) as connection:
        assert connection.execute("PRAGMA user_version").fetchone() == (version,)
    assert_whole(folder)


def assert_whole(folder):
    expected = json.loads((folder / "expected.json").read_text())
    with Index.open(folder / "index.sqlite") as index:
        assert all(finding.ok for finding in index.check())
        entries = [[e.path.relative_to(folder).as_posix(), list(e.labels), e.source, e.away] for e in index.images()]
        assert entries == expected["images"]
        assert [Path(error.path).name for error in index.skipped()] == ["broken.jpg"]
        assert [row.value for row in index.run(1).rows] == expected["run"]
        for method, hits in expected["searches"].items():
            found = index.search(folder / "query.png", 5, method=method)
            assert [hit.path.relative_to(folder).as_posix() for hit in found] == [path for path, _ in hits]
            assert [hit.distance for hit in found] == pytest.approx([distance for _, distance in hits], abs=0.01)
        assert index.classify(folder / "query.png")[0].label == expected["label"]
        assert [each.path.name for each in index.duplicates()] == expected["duplicates"]
        changes = index.sync()
        assert (changes.added, changes.updated, len(index)) == (0, 0, len(entries))


def test_a_read_only_copy_opens_whole_and_stays_as_it_is(cirec, folder):
    path, expected = folder / "index.sqlite", json.loads((folder / "expected.json").read_text())
    before = path.read_bytes()
    path.chmod(0o444)
    options = {"preexec_fn": without_root_powers}
    for method, hits in expected["searches"].items():
        rows = cirec.rows("search", folder / "query.png", "--top", "5", "--method", method, "--db", path, **options)
        assert [Path(row["path"]).relative_to(folder).as_posix() for row in rows] == [name for name, _ in hits]
    assert cirec.rows("classify", folder / "query.png", "--db", path, **options)[0]["label"] == expected["label"]
    cirec("check", "--db", path, **options)
    assert "read-only" in cirec.error("sync", "--db", path, **options)
    assert "not saved" in cirec("experiment", "precision", "--db", path, **options).err
    assert path.read_bytes() == before


KILLED = """
import os, sys
from cirec_cli.store import database, schema

def until_killed(version, statements=schema.statements_from):
    yield "PRAGMA cache_size = 1"  # so that changes reach the file before the commit
    for statement in statements(version):
        if sys.argv[2] in statement:
            os.kill(os.getpid(), 9)
        yield statement

schema.statements_from = until_killed
database.Database.open(database.Path(sys.argv[1]))
"""


@pytest.mark.parametrize("before", ["UPDATE signatures", "user_version"])
def test_a_killed_migration_loses_nothing(folder, before):
    path = folder / "index.sqlite"
    assert subprocess.run([sys.executable, "-c", KILLED, path, before]).returncode == -9
    assert path.read_bytes() != (ROOT / "tests/fixtures/format-1/index.sqlite").read_bytes()
    assert_whole(folder)


@pytest.mark.parametrize(("damage", "is_left"), [("DELETE FROM signatures", False), ("DELETE FROM roots", True)])
def test_damage_does_not_pass_as_sound_after_the_migration(cirec, folder, damage, is_left):
    path = folder / "index.sqlite"
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute(damage)
    before = path.read_bytes()
    cirec("check", "--db", path, status=1)
    assert "damaged" in cirec.error("search", folder / "query.png", "--db", path)
    assert (path.read_bytes() == before) == is_left
