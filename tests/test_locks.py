"""Nothing but SQLite opens an index that is in use, since closing the file would drop the locks on it."""

import contextlib
import os
import subprocess
import sys

import pytest

from cirec_cli import CirecError, Index

USES = {
    "sync": lambda index, name: index.sync(),
    "add": lambda index, name: index.add(name),
    "search": lambda index, name: index.search(name),
    "search a region": lambda index, name: index.search(name, region=(0, 0, 1, 1)),
    "classify": lambda index, name: index.classify("photos", "knn"),
    "inspect": lambda index, name: index.inspect(name),
    "label file": lambda index, name: index.add("photos", labels=name),
    "method file": lambda index, name: index.search("photos/red/0.jpg", method=name),
    "page": lambda index, name: index.write_page([], name),
    "second connection": lambda index, name: Index.open(index.path).close(),
}


def is_locked(path):
    """As another process sees it."""
    probe = "import sqlite3, sys; sqlite3.connect(sys.argv[1], timeout=0).execute('BEGIN EXCLUSIVE')"
    return "locked" in subprocess.run([sys.executable, "-IS", "-c", probe, path], capture_output=True, text=True).stderr


@pytest.mark.parametrize(("link", "name"), [(os.link, "photos/red/db.jpg"), (os.symlink, "photos/unnamed")])
def test_no_use_of_any_name_of_the_index_drops_its_lock(index, link, name):
    link(index.path, name)
    assert not is_locked(index.path)
    with index._store.db.transaction():
        for what, use in USES.items():
            with contextlib.suppress(CirecError):
                use(index, name)
            assert is_locked(index.path), what
    assert len(index) == 12 and all(finding.ok for finding in index.check())


def test_the_journal_is_not_read_either(index):
    with index._store.db.transaction():
        index.label("photos/red", "mine")
        with pytest.raises(CirecError, match="index that is in use"):
            index.search(f"{index.path}-journal")
