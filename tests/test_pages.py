"""Pages, as a real browser sees them."""

import base64
import json
import os
import re
import subprocess
from html import unescape
from pathlib import Path

import pytest
from helpers import TINTS, chromium_path, picture
from PIL import Image

from cirec_cli import Index

HOSTILE = "<img src=x onerror=alert(1)> $x^$ &amp;"
PROBE = """<script>addEventListener("load", () => { document.title = JSON.stringify({
    images: [...document.images].map(image => image.naturalWidth),
    text: document.body.innerText,
    overflow: document.documentElement.scrollWidth - innerWidth,
}); });</script>"""


@pytest.fixture
def browse(tmp_path):
    chromium = chromium_path()

    def look(page):
        text = Path(page).read_text()
        assert str(tmp_path) not in text and "<script" not in text
        assert all(source.startswith("data:") for source in re.findall(r'(?:src|href)="(.*?)"', text))
        # A script above the page's content security policy is not bound by it.
        Path("probed.html").write_text(text.replace('<meta charset="utf-8">', '<meta charset="utf-8">' + PROBE))
        flags = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"]
        flags += ["--disable-component-update", "--disable-sync", f"--user-data-dir={tmp_path / 'profile'}"]
        flags += ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
        command = [chromium, *flags, "--window-size=600,900", "--dump-dom", (tmp_path / "probed.html").as_uri()]
        dom = subprocess.run(command, capture_output=True, text=True, check=True, timeout=120).stdout
        seen = json.loads(unescape(re.search(r"<title>(.*?)</title>", dom, re.DOTALL)[1]))
        assert all(seen["images"]) and seen["overflow"] <= 0
        return seen

    return look


def test_a_confusion_report_shows_its_pictures_and_keeps_names_as_text(cirec, photos, browse):
    (photos / "red").rename(photos / HOSTILE)
    picture(70, TINTS["blue"]).save(photos / HOSTILE / "<b>.jpg")
    with Index.create("db.sqlite", method="grid") as index:
        index.add(photos)
        index.write_page(index.experiments().confusion(), "page.html")
    seen = browse("page.html")
    assert len(seen["images"]) >= 2
    assert f"{HOSTILE} taken for blue" in seen["text"] and f"{HOSTILE}/<b>.jpg" in seen["text"]


def test_galleries_show_every_picture_without_metadata(cirec, photos, browse):
    exif = Image.Exif()
    exif[0x010E] = "a private description"
    for name in (HOSTILE, os.fsdecode(b"\xff\x1b[2J")):
        picture(80, TINTS["red"]).save(photos / "red" / f"{name}.jpg", exif=exif)
    cirec("init")
    cirec("add", photos)
    (photos / "red/1.jpg").unlink()
    commands = {
        ("search", photos / "red/0.jpg", "--top", "5"): 5,
        ("duplicates",): 2,
        ("classify", photos / "red", "--classifier", "knn"): 5,
    }
    for command, pictures in commands.items():
        cirec(*command, "--html", "page.html")
        seen = browse("page.html")
        assert len(seen["images"]) == pictures
        named = [name in seen["text"] for name in (f"red/{HOSTILE}.jpg", r"red/\xff\x1b[2J.jpg")]
        assert sum(named) == (1 if command[0] == "search" else 2)  # a search gives copies one row
        for encoded in re.findall(r"base64,([^\"]*)", Path("page.html").read_text()):
            assert b"private" not in base64.b64decode(encoded)
