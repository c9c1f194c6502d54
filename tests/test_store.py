import json
import re
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from helpers import picture
from hypothesis import given
from hypothesis import strategies as st

from cirec_cli import Index, StoreError
from cirec_cli.store import database, schema


def sql(path, statement):
    with closing(sqlite3.connect(path)) as connection, connection:
        return connection.execute(statement).fetchall()


def test_the_file_is_marked(index):
    assert sql(index.path, "PRAGMA application_id") == [(int.from_bytes(b"CIRC"),)]
    assert sql(index.path, "PRAGMA user_version") == [(2,)]


def test_init_never_overwrites(cirec):
    Path("notes.txt").write_text("mine")
    assert "already exists" in cirec.error("init", "notes.txt")
    with pytest.raises(StoreError, match="already exists"):
        Index.create("notes.txt")
    assert Path("notes.txt").read_text() == "mine"
    assert not Path(".cirec").exists()


def foreign(path):
    path.unlink()
    sql(path, "PRAGMA journal_mode = WAL")
    sql(path, "CREATE TABLE images (path)")


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda path: path.write_text("not a database, only some text" * 10), "not a CIREC index"),
        (lambda path: path.write_bytes(b""), "not a CIREC index"),
        (foreign, "not a CIREC index"),
        (lambda path: sql(path, "PRAGMA user_version = 99"), "Upgrade CIREC"),
        (lambda path: path.write_bytes(path.read_bytes()[:70000]), "damaged"),
        (lambda path: sql(path, "DROP TABLE models"), "damaged"),
        (lambda path: sql(path, "UPDATE models SET settings = '{'"), "damaged"),
    ],
    ids=["text", "empty", "foreign", "newer", "cut", "table", "settings"],
)
def test_a_bad_file_gets_one_line_and_is_left_untouched(cirec, index, photos, spoil, message):
    path = Path(shutil.copy(index.path, "bad.sqlite"))
    spoil(path)
    before = path.read_bytes()
    for command in (["info"], ["add", photos], ["search", photos / "red/0.jpg"]):
        assert message in cirec.error(*command, "--db", path)
    assert path.read_bytes() == before
    assert list(Path().glob("bad.sqlite*")) == [path]


def test_a_pickle_in_the_index_is_refused(index, photos):
    np.savez("arrays.npz", **{"channel0.mean": np.array([print], object)})
    sql(index.path, f"UPDATE models SET arrays = x'{Path('arrays.npz').read_bytes().hex()}'")
    with pytest.raises(StoreError, match="damaged"):
        index.search(photos / "red/0.jpg")


def test_a_migration_is_all_or_nothing(index, monkeypatch):
    third = Path("0003.sql")
    steps = [*schema.migrations(), third]
    monkeypatch.setattr(schema, "migrations", lambda: steps)
    third.write_text("CREATE TABLE extra (a);\nSELECT * FROM nowhere;\n")
    with pytest.raises(StoreError):
        Index.open(index.path)
    assert sql(index.path, "PRAGMA user_version") == [(2,)]
    third.write_text("CREATE TABLE extra (a);\n")
    with Index.open(index.path) as migrated:
        assert (migrated.info().format, len(migrated)) == (3, 12)


def flip_a_bit(path, table, column):
    """In the middle of the first value of this column, as a failing disk would."""
    ((value,),) = sql(path, f"SELECT CAST({column} AS BLOB) FROM {table} LIMIT 1")
    content, part = bytearray(path.read_bytes()), value[len(value) // 2 :][:24]
    for found in re.finditer(re.escape(part), bytes(content)):
        content[found.start()] ^= 1
    path.write_bytes(content)


@pytest.mark.parametrize(
    ("table", "column", "part", "command"),
    [
        ("signatures", "vectors", "signatures", ["search", "photos/red/0.jpg"]),
        ("models", "arrays", "models", ["search", "photos/red/0.jpg"]),
        ("models", "versions", "models", ["search", "photos/red/0.jpg"]),
        ("classifiers", "arrays", "models", ["classify", "query.jpg"]),
        ("sketches", "sketch", "sketches", ["duplicates"]),
        ("runs", "result", "runs", ["runs", "show", "1"]),
        ("roots", "path", "database", ["sync"]),
        ("images", "digest", "database", ["label", "photos"]),
        ("labels", "label", "database", ["label", "photos"]),
    ],
)
def test_one_wrong_bit_is_found_by_check_and_by_what_reads_it(cirec, index, table, column, part, command):
    picture(40).save("query.jpg")
    index.label("photos", "a label that is long enough to be found in the file")
    index.label("photos/red", "red")
    if table == "classifiers":
        index.classify("query.jpg")
    if table == "runs":
        index.experiments().precision()
    flip_a_bit(index.path, table, column)
    rows = json.loads(cirec("check", "--format", "json", status=1).out)["rows"]
    assert part in [row["check"] for row in rows if not row["ok"]]
    assert "is damaged" in cirec.error(*command)


def test_changing_a_damaged_row_does_not_hide_the_damage(index):
    sql(index.path, "UPDATE images SET width = 7")
    with index._store.db.transaction():
        index._store.images.mark_away(range(13))
    assert [finding.check for finding in index.check() if not finding.ok] == ["database"]


def test_training_mends_damaged_signatures(index):
    flip_a_bit(index.path, "signatures", "vectors")
    with Index.open(index.path) as damaged:
        damaged.train()
        assert all(finding.ok for finding in damaged.check())


@pytest.mark.parametrize("statement", ["SELECT nonsense(1)", "INSERT INTO settings VALUES ('method', '', 0)"])
def test_other_sql_errors_are_not_called_damage(index, statement):
    with pytest.raises(StoreError, match="Cannot use"), index._store.db.transaction():
        index._store.db.run(statement)


def test_check_does_not_call_a_busy_index_damaged(index, monkeypatch):
    monkeypatch.setattr(database, "_BUSY_SECONDS", 0)
    with Index.open(index.path) as impatient, closing(sqlite3.connect(index.path)) as other:
        other.execute("BEGIN EXCLUSIVE")
        with pytest.raises(StoreError, match="Another command"):
            impatient.check()


@given(
    length=st.sampled_from([2, 50_000]),
    steps=st.lists(st.tuples(st.booleans(), st.lists(st.integers(1, 12) | st.integers(4090, 4100), max_size=6))),
)
def test_signature_blocks_behave_like_a_dictionary(tmp_path_factory, length, steps):
    with Index.create(tmp_path_factory.mktemp("blocks") / "db.sqlite") as index, index._store.db.transaction():
        signatures, expected = index._store.signatures, {}
        for step, (putting, ids) in enumerate(steps):
            if putting:
                signatures.put(1, {n: np.full(length, step * 10_000 + n, np.float32) for n in ids})
                expected |= {n: step * 10_000 + n for n in ids}
            else:
                signatures.delete(ids)
                expected = {n: value for n, value in expected.items() if n not in ids}
        gallery = signatures.gallery(1)
        assert [(n, vector[-1]) for n, vector in zip(*gallery, strict=True)] == sorted(expected.items())
        stored = {n: vector[0] for n, vector in signatures.get(1, [1, 7, 4096]).items()}
        assert stored == {n: expected[n] for n in (1, 7, 4096) if n in expected}


@pytest.mark.parametrize("renamed", [b"difficul\xf4 INTEGER", b"difficulx INTEGER"])
def test_a_damaged_schema_is_called_damage(cirec, index, renamed):
    intact = b"difficult INTEGER NOT"[: len(renamed)]
    index.path.write_bytes(index.path.read_bytes().replace(intact, renamed))
    assert "damaged" in cirec("check", status=1).err and "damaged" in cirec.error("info")
