"""The server's JSON API and its guards, through real HTTP."""

import io
import os
import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import psutil
import pytest
from helpers import ROOT, TINTS, make_collection, picture, state
from local_server import serving
from PIL import Image

from cirec_cli import Index
from cirec_cli.web.app import READS, WRITES


def without_extras(rows):
    return [{key: value for key, value in row.items() if key not in ("id", "bytes")} for row in rows]


def test_only_this_page_with_its_token_is_answered(cirec, index):
    with serving() as server:
        listening = [each.laddr for each in psutil.Process(server.process.pid).net_connections()]
        assert listening == [("127.0.0.1", server.port)] and len(server.token) >= 32
        page = server.ask("/")
        assets = re.findall(r'"(/static/[\w.]+)\?', page.content.decode())
        assert len(assets) > 10 and "unsafe" not in page.getheader("content-security-policy")
        assert not page.getheader("set-cookie")
        for path in ["/", "/nowhere", *assets, *READS, *WRITES]:
            body = {"id": [1], "set": ["x"]} if path in WRITES else None
            for token in ("", "é", server.token[:-1]):
                assert server.ask(path, body, token=token).status == 403
            for headers in [
                {"Host": f"example.org:{server.port}"},
                {"Origin": "null"},
                {"Origin": "http://127.0.0.1:1"},
            ]:
                assert server.ask(path, body, headers).status == 403
        assert "x" not in index.info().labels
        own = {"Authorization": f"Bearer {server.token}", "Origin": f"http://127.0.0.1:{server.port}"}
        assert server.ask("/api/info", None, own, token="").status == 200
        assert "port" in cirec.error("serve", "--no-browser", "--port", str(server.port))


def test_rows_are_those_of_the_command_line(cirec, index, photos):
    shutil.copy(photos / "red/0.jpg", photos / "blue/copy.jpg")
    index.sync()
    index.experiments().precision()
    with serving() as server:
        ids, new = server.ids(), Path("new.png")
        picture(99, TINTS["green"]).save(new)
        upload = server.json("upload", new.read_bytes())
        assert (upload["width"], upload["height"]) == (192, 128)
        first, part = photos / "red/1.jpg", "10,10,100,80"
        for name, values, words in [
            ("images", {}, ["label", photos]),
            ("search", {"id": ids["red/1.jpg"]}, ["search", first]),
            ("search", {"id": ids["red/1.jpg"], "region": part}, ["search", first, "--region", part]),
            ("search", {"upload": upload["upload"], "top": 3}, ["search", new, "--top", "3"]),
            ("search", {"upload": upload["upload"], "region": part}, ["search", new, "--region", part]),
            ("classify", {}, ["classify", photos]),
            ("cluster", {"count": 3}, ["cluster", "--count", "3"]),
            ("audit", {}, ["audit"]),
            ("duplicates", {}, ["duplicates"]),
            ("runs", {}, ["runs", "list"]),
            ("run", {"run": 1}, ["runs", "show", "1"]),
        ]:
            expected = without_extras(cirec.rows(*words))
            assert expected and without_extras(server.rows(name, **values)) == expected, name


def test_wrong_requests_get_a_reason_and_change_nothing(index, photos):
    before = state(index)
    with serving() as server:
        for name, body, values, status, words in [
            ("search", None, {}, 400, "needs an example"),
            ("search", None, {"id": "one"}, 400, "id takes"),
            ("search", None, {"id": "9" * 30}, 400, "id takes"),
            ("search", None, {"id": 999}, 400, "no image"),
            ("search", None, {"id": 1, "top": 10**6}, 400, "at most"),
            ("search", None, {"id": 1, "region": "1,2,3"}, 400, "region"),
            ("search", None, {"id": 1, "region": "0,0,999,9"}, 400, "does not lie inside"),
            ("search", None, {"id": 1, "method": "neural"}, 400, "It has: grid"),
            ("search", None, {"text": "a dog"}, 400, "understands words"),
            ("search", None, {"upload": str(photos / "red/0.jpg")}, 404, "uploads"),
            ("images", None, {"folder": "%00"}, 400, "folder"),
            ("run", None, {"run": 4}, 400, "run"),
            ("upload", b"not an image", {}, 422, "cannot be read"),
            ("label", b"[1", {}, 400, "JSON"),
            ("label", {"id": [1], "set": "cat"}, {}, 400, "list"),
            ("label", {"id": [1], "set": [" "]}, {}, 400, "empty"),
            ("label", {"id": [1], "add": ["\ud83d"]}, {}, 400, "text"),
            ("label", {"id": [999], "set": ["cat"]}, {}, 404, "none of these"),
            ("distinct", {"id": [1]}, {}, 400, "two or more"),
            ("undo", {}, {}, 400, "nothing to undo"),
        ]:
            assert words in server.json(name, body, status, **values)["error"], (name, values)
        too_large = server.ask("/api/upload", b"", {"Content-Length": str(10**8 + 1)})
        assert too_large.status == 413 and b"100 MB" in too_large.content
    assert state(index) == before


def test_pictures_are_bare_and_follow_their_files(index, photos):
    exif, path = Image.Exif(), photos / os.fsdecode(b"odd \xff/0.jpg")
    exif[0x010E] = "a private description"
    path.parent.mkdir()
    picture(1, TINTS["red"]).save(path, exif=exif)
    index.sync()
    with serving() as server:
        (folder,) = [row["folder"] for row in server.rows("folders") if row["name"].startswith("odd")]
        (number,) = server.json("ids", folder=folder)["ids"]

        def strongest_channel():
            content = server.ask("/picture", id=number, size="large").content
            assert b"private" not in content and Image.open(io.BytesIO(content)).size == (192, 128)
            return np.asarray(Image.open(io.BytesIO(content))).mean(axis=(0, 1)).argmax()

        assert strongest_channel() == 0
        picture(1, TINTS["blue"]).save(path)
        assert strongest_channel() == 2
        path.unlink()
        assert server.ask("/picture", id=number).status == 422
        assert server.ask("/picture", path=photos / "red/0.jpg").status == 404


def test_labels_wait_for_another_writer_and_are_undone_exactly(index, photos):
    before = index.images()
    with serving() as server:
        ids = server.ids()
        change = {"id": [ids["red/0.jpg"], ids["red/1.jpg"]], "set": ["warm, bright"]}
        with index._store.writing():
            assert "Another command is writing" in server.json("label", change, 503)["error"]
            assert server.rows("search", id=1)
        assert server.json("label", change)["images"] == 2
        assert server.json("ids", label="warm, bright")["ids"] == change["id"]
        assert server.json("undo", {})["images"] == 2 and index.images() == before

        step = server.json("label", change)["step"]
        server.json("label", {"id": [ids["blue/0.jpg"]], "set": ["in another tab"]})
        index.label(photos / "red/1.jpg", "from elsewhere")
        assert server.json("undo", {"step": step})["images"] == 1 and "in another tab" in index.info().labels
        assert [entry.label for entry in index.images(photos / "red")][:2] == ["red", "from elsewhere"]


def test_read_only_leaves_the_file_as_it_is(index):
    before = index.path.read_bytes()
    with serving("--read-only") as server:
        for path in WRITES:
            assert server.ask(path, {"id": [1, 2], "set": ["x"]}).status == 403
        assert "read-only" in server.json("match", status=503, id=1)["error"]
        assert server.rows("search", id=1)
    assert index.path.read_bytes() == before


@pytest.mark.slow
def test_a_decoder_that_crashes_costs_one_request(index, tmp_path, monkeypatch):
    Path("site").mkdir()
    Path("site/sitecustomize.py").write_text(
        "import os\nfrom PIL import Image\nopen_image = Image.open\n"
        "Image.open = lambda *a, **k: image if (image := open_image(*a, **k)).width != 77 else os.abort()\n"
    )
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"))
    picture(1, size=(77, 77)).save("deadly.png")
    picture(1).save("fine.png")
    with serving() as server:
        assert "crashed" in server.json("upload", Path("deadly.png").read_bytes(), 422)["error"]
        assert server.rows("search", upload=server.json("upload", Path("fine.png").read_bytes())["upload"])


@pytest.mark.slow
def test_it_keeps_answering_and_follows_add_and_train(cirec, index, photos):
    make_collection(photos, 40, start=4)
    with serving() as server, ThreadPoolExecutor(1) as other:
        first = server.json("status")["revision"]
        for command in ("add", photos), ("train", "--seed", "3"):
            writing, answers = other.submit(cirec.process, *command), 0
            while not writing.done():
                answers += bool(server.rows("search", id=1) and server.ask("/picture", id=1).status == 200)
            assert writing.result() and answers > 3
        assert server.json("status")["revision"] != first and server.json("images")["total"] == 132
        with Index.open(index.path) as fresh:
            expected = [hit.id for hit in fresh.search(fresh.images()[0].path, 20)]
            assert [row["id"] for row in server.rows("search", id=fresh.images()[0].id, top=20)] == expected


@pytest.mark.slow
def test_ctrl_c_in_a_long_request_leaves_nothing_behind(corel_fusion, tmp_path, monkeypatch):
    (tmp_path / "temporary").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "temporary"))
    with serving("--db", shutil.copy(corel_fusion, tmp_path)) as server, ThreadPoolExecutor(1) as other:
        asking = other.submit(server.ask, "/api/match", id=1)
        while not (server.rows("status") or asking.done()):
            pass
        children = psutil.Process(server.process.pid).children()
        status, _, err = server.stop()
    assert status == 0 and "Traceback" not in err, err
    assert not psutil.wait_procs(children, 10)[1] and not os.listdir(tmp_path / "temporary")
    with Index.open("db.sqlite") as index:
        assert all(finding.ok for finding in index.check())


def test_every_address_is_documented():
    manual = (ROOT / "docs/serve.md").read_text()
    assert [path for path in [*READS, *WRITES] if f"{path}`" not in manual] == []
