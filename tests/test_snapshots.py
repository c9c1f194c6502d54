"""Searches only read."""

import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from helpers import descriptor_plugin, method_file, picture
from PIL import Image

from cirec_cli import Index


def test_threads_share_one_snapshot_which_outlives_a_label_edit(cirec, index, photos):
    queries = sorted(photos.rglob("*.jpg")) * 3
    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(index.search, queries)) == list(map(index.search, queries))
        (first,) = set(threads.map(lambda _: id(index._snapshot(None)), range(8)))
    snapshot = index._snapshot(None)
    index.label("photos/red/1.jpg", "mine")
    cirec("label", "photos/red/2.jpg", "--set", "yours")
    assert {"mine", "yours"} < {hit.label for hit in index.search(queries[0], 99)}
    assert id(index._snapshot(None)) == first and not snapshot.gallery.vectors.flags.writeable
    index.remove("photos/red/1.jpg")
    assert (len(index._snapshot(None).gallery.ids), len(snapshot.gallery.ids)) == (11, 12)


def test_one_thread_searches_while_another_adds(index, photos):
    for number in range(20):
        picture(100 + number).save(photos / f"{number}.jpg")
    query = Image.open(photos / "red/0.jpg")
    with ThreadPoolExecutor(1) as thread:
        adding = thread.submit(index.add, photos)
        while not adding.done():
            assert index.search(query, 1)[0].distance == 0
    assert adding.result().added == 20 and all(finding.ok for finding in index.check())


@pytest.mark.parametrize("cause", ["deleted", "undecodable"])
def test_a_file_that_another_method_cannot_sign_does_not_make_searches_write(cirec, index, photos, install, cause):
    install("custom", descriptor_plugin("return os.abort() if image.max() == 0 else means"))
    Image.new("RGB", (50, 50)).save(photos / "black.png")
    index.add(photos)
    if cause == "deleted":
        (photos / "black.png").unlink()
    search = ["search", photos / "red/0.jpg", "--method", method_file()]
    assert "Computing" in cirec(*search).err
    with index._store.db.writer():
        again = cirec(*search).err
    assert "Left out: 1 image" in again and "Computing" not in again


def test_prepare_is_the_step_that_writes(index, photos):
    index.prepare("mpeg7")
    assert {method.name: method.signatures for method in index.info().methods} == {"grid": 12, "mpeg7": 12}
    with closing(sqlite3.connect(index.path)) as other:
        other.execute("BEGIN IMMEDIATE")
        assert index.search(photos / "red/0.jpg", method="mpeg7")[0].label == "red"


def test_an_open_index_follows_folders_that_another_process_adds(index, photos):
    index.images()
    with Index.open(index.path) as other:
        other.add(shutil.copytree(photos / "red", photos.with_name("more")))
    assert len(index.images("more")) == 4


def test_threads_wait_for_the_one_that_computes_their_method(index, photos, monkeypatch):
    monkeypatch.setattr(index._store.db, "_wait", 0)
    with ThreadPoolExecutor(3) as threads:
        found = threads.map(lambda path: index.search(path, method="mpeg7")[0].label, photos.glob("red/*"))
        assert list(found) == ["red"] * 4
