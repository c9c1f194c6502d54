import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cirec_cli import Index, StoreError
from cirec_cli.store import database


def sql(path, statement):
    with closing(sqlite3.connect(path)) as connection, connection:
        return connection.execute(statement).fetchall()


def test_the_file_is_marked(index):
    assert sql(index.path, "PRAGMA application_id") == [(int.from_bytes(b"CIRC"),)]
    assert sql(index.path, "PRAGMA user_version") == [(1,)]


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
    second = Path("0002.sql")
    steps = [*database.migrations(), second]
    monkeypatch.setattr(database, "migrations", lambda: steps)
    second.write_text("CREATE TABLE extra (a);\nSELECT * FROM nowhere;\n")
    with pytest.raises(StoreError):
        Index.open(index.path)
    assert sql(index.path, "PRAGMA user_version") == [(1,)]
    second.write_text("CREATE TABLE extra (a);\n")
    with Index.open(index.path) as migrated:
        assert (migrated.info().format, len(migrated)) == (2, 12)


@given(
    length=st.sampled_from([2, 50_000]),
    steps=st.lists(st.tuples(st.booleans(), st.lists(st.integers(1, 12) | st.integers(4090, 4100), max_size=6))),
)
def test_signature_blocks_behave_like_a_dictionary(tmp_path_factory, length, steps):
    with Index.create(tmp_path_factory.mktemp("blocks") / "db.sqlite") as index, index._store.db.transaction():
        signatures, expected = index._store.signatures, {}
        for step, (putting, ids) in enumerate(steps):
            if putting:
                signatures.put(1, ids, [np.full(length, step * 10_000 + n, np.float32) for n in ids])
                expected |= {n: step * 10_000 + n for n in ids}
            else:
                signatures.delete(ids)
                expected = {n: value for n, value in expected.items() if n not in ids}
        gallery = signatures.gallery(1)
        assert [(n, vector[-1]) for n, vector in zip(*gallery, strict=True)] == sorted(expected.items())
        for n in (1, 7, 4096):
            stored = signatures.get(1, n)
            assert (None if stored is None else stored[0]) == expected.get(n)
