"""Paths and time stamps as other systems have them, by simulation."""

import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path, PureWindowsPath

import pytest
from helpers import picture, state

from cirec_cli import Index
from cirec_cli.store.database import uri


class Altered:
    """An object with some attributes replaced."""

    def __init__(self, original, **attributes):
        vars(self).update(attributes, _original=original)

    def __getattr__(self, name):
        return getattr(self._original, name)


@pytest.fixture
def stat_says(monkeypatch):
    """Makes this process see other values in the status of all that lies in `photos`."""

    def simulate(**fields):
        stat, scandir, top = os.stat, os.scandir, os.path.abspath("photos")

        def status(path, **options):
            found = stat(path, **options)
            return Altered(found, **fields) if os.path.abspath(path).startswith(top) else found

        class Listing(list):
            __enter__, __exit__ = lambda self: self, lambda *arguments: None

        def listing(path):
            if not str(path).startswith(top):
                return scandir(path)
            return Listing(Altered(entry, stat=lambda entry=entry: status(entry.path)) for entry in scandir(path))

        monkeypatch.setattr(os, "stat", status)
        monkeypatch.setattr(os, "scandir", listing)

    return simulate


@pytest.mark.parametrize("year", [1601, 2300, 30_000])
def test_a_file_of_any_date_is_followed(index, stat_says, year):
    for nanoseconds in (0, 1):
        stat_says(st_mtime_ns=(year - 1970) * 31_556_952 * 10**9 + nanoseconds)
        assert (index.sync().unchanged, index.sync().skipped) == (12, [])
    assert index.remove("photos/red/0.jpg") == 1 and index.sync().left_out == 1


def test_a_drive_without_inode_numbers_loses_no_folder_and_no_duplicate(photos, stat_says):
    shutil.copy(photos / "red/0.jpg", photos / "blue/copy.jpg")
    (photos / "red/loop").symlink_to("..")
    stat_says(st_ino=0)
    with Index.create("db.sqlite", "color-correlogram") as index:
        assert index.add(photos).added == 13
        assert len(index.duplicates(exact=True)) == 2


def test_a_path_typed_in_another_letter_case_is_the_same_path(index, photos, monkeypatch):
    def as_on_disk(path):
        if not isinstance(path, str | os.PathLike) or not os.path.abspath(path).startswith(str(photos.parent)):
            return path
        return os.path.join(photos.parent, os.path.abspath(path)[len(str(photos.parent)) + 1 :].lower())

    for name in ("stat", "lstat", "scandir", "listdir"):
        real = getattr(os, name)
        monkeypatch.setattr(os, name, lambda path, real=real, **more: real(as_on_disk(path), **more))
    before = state(index)
    for typed in ("PHOTOS", "Photos/Red", "photos/RED/0.JPG"):
        changes = index.add(typed)
        assert (changes.added, changes.skipped) == (0, [])
    assert state(index) == before and index.info().folders == [photos, photos / "red"]
    assert index.label("PHOTOS/red/0.JPG", "mine") == 1


def test_sqlite_accepts_a_windows_network_path(tmp_path):
    assert uri(PureWindowsPath(r"C:\a b\db"), "mode=rw") == "file:///C:/a%20b/db?mode=rw"
    # Here a path that starts with two slashes is an ordinary one, so SQLite can really open it.
    address = uri(PureWindowsPath("/" + str(tmp_path / "a?b#c.sqlite")), "mode=rwc")
    with closing(sqlite3.connect(address, uri=True)) as connection:
        connection.execute("CREATE TABLE t (a)")
    assert address.startswith("file:////") and Path("a?b#c.sqlite").exists()


def test_the_home_folder_is_understood_in_every_path(index, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    picture(90).save("new.jpg")
    for name in ("photos/red/0.jpg", "new.jpg"):
        for options in ({"explain": True}, {"region": (0, 0, 90, 90)}):
            assert index.search(f"~/{name}", within="~/photos", **options) == index.search(name, **options)
    assert index.search("new.jpg", unwanted="~/photos/red/0.jpg") == index.search(
        "new.jpg", unwanted="photos/red/0.jpg"
    )
    assert index.classify("~/new.jpg", "knn")[0].path == tmp_path / "new.jpg"
    index.export("~/all.npz")
    index.write_page(index.search("new.jpg"), "~/page.html", ["~/new.jpg"])
    assert Path("all.npz").exists() and "not available" not in Path("page.html").read_text()


def test_a_cache_that_cannot_be_made_is_explained(cirec, photos, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(photos / "red/0.jpg/cache"))
    assert "XDG_CACHE_HOME" in cirec.error("search", photos / "red/0.jpg", "--in", photos, "--jobs", "1")
