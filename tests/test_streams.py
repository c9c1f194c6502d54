"""The command line's streams and arguments, with Windows' ways simulated."""

import errno
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import CIREC, picture

from cirec_cli import Index

AS_ON_WINDOWS = """
import os, types, typer.core
from cirec_cli.commands import main
typer.core.os = types.SimpleNamespace(**vars(os) | {"name": "nt"})
main._WINDOWS = True
main.main()
"""


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("streams")
    picture(1).save(folder / "写真.jpg")
    with Index.create(folder / "db.sqlite", "color-correlogram") as index:
        index.add(folder / "写真.jpg", jobs=1)
    return folder / "db.sqlite"


@pytest.fixture
def database(built, monkeypatch):
    picture(2).save("2.jpg")
    monkeypatch.setenv("CIREC_DB", "db.sqlite")
    return shutil.copy(built, "db.sqlite")


@pytest.fixture
def closed_pipe():
    reader, writer = os.pipe()
    os.close(reader)
    yield writer
    os.close(writer)


def names(database):
    with Index.open(database) as index:
        return {entry.path.name for entry in index.images()} - {"写真.jpg"}


def test_work_is_finished_when_nobody_reads_its_output(database, closed_pipe):
    Path("broken.jpg").write_text("This gets a message.")
    done = subprocess.run([CIREC, "add", "broken.jpg", "2.jpg"], stdout=closed_pipe, stderr=closed_pipe)
    assert (done.returncode, names(database)) == (0, {"2.jpg"})


@pytest.mark.parametrize(("stream", "form"), [("stdout", "table"), ("stdout", "json"), ("stderr", "table")])
def test_a_failure_keeps_its_status_when_nobody_reads_of_it(database, closed_pipe, stream, form):
    with open(database, "r+b") as file:
        file.seek(36)  # SQLite's count of free pages
        file.write((99).to_bytes(4))
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, stream: closed_pipe}
    done = subprocess.run([CIREC, "check", "--format", form], text=True, **streams)
    assert done.returncode == 1
    assert "damaged" in done.stderr if stream == "stdout" else "database" in done.stdout


def test_success_is_quiet_when_nobody_reads_of_it(closed_pipe):
    done = subprocess.run([CIREC, "--version"], stdout=closed_pipe, stderr=subprocess.PIPE)
    assert (done.returncode, done.stderr) == (0, b"")


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
def test_output_that_cannot_be_saved_is_a_failure(database):
    with open("/dev/full", "w") as full:
        done = subprocess.run([CIREC, "check", "--format", "json"], stdout=full, stderr=subprocess.PIPE, text=True)
    assert done.returncode != 0 and os.strerror(errno.ENOSPC) in done.stderr


def test_redirected_output_is_utf8_under_any_code_page(database):
    environment = {**os.environ, "PYTHONIOENCODING": "cp1252"}
    assert (
        "写真.jpg" in subprocess.check_output([CIREC, "search", "2.jpg", "--format", "csv"], env=environment).decode()
    )


def test_windows_expands_paths_but_not_patterns(database, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    Path("more").mkdir()
    for seed, name in enumerate(["here.png", "more/a.png", "more/b.jpg", "[2].gif", "2.gif"], 10):
        picture(seed).save(name)
    words = ["add", "*.jpg", "[2].gif", "~/more", "--exclude", "*.png", "--jobs", "1", "--format", "json"]
    (changes,) = json.loads(subprocess.check_output([sys.executable, "-c", AS_ON_WINDOWS, *words]))["rows"]
    assert (changes["added"], names(database)) == (3, {"2.jpg", "[2].gif", "b.jpg"})
