"""Whatever happens to a folder, `sync` brings the index level with it, and no label set by hand is lost."""

import io
import itertools
import os
import shutil

import numpy as np
import pytest
from helpers import picture
from PIL import Image

from cirec_cli import Index

PLACES = [f"{folder}/{number}.png" for folder in "abc" for number in range(3)]


class History:
    """Random changes to a folder. Each picture has its own hand label, its number."""

    def __init__(self, top, seed):
        self.top, self.random = top, np.random.default_rng(seed)
        self.numbers, self.clock = {}, itertools.count(1)
        for folder in "abc":
            (top / folder).mkdir(parents=True)
        for _ in range(4):
            self.create()

    def files(self):
        return sorted(self.top.rglob("*.png"))

    def _any_file(self):
        return self.files()[self.random.integers(len(self.files()))]

    def _free_place(self):
        return self.top / self.random.choice([place for place in PLACES if not (self.top / place).exists()])

    def _touch(self, path):
        os.utime(path, (0, next(self.clock)))

    def create(self):
        # Greys and colours far apart, so that no picture looks like an edit of another.
        tint = list(itertools.product([20, 128, 235], repeat=3))[len(self.numbers)]
        picture(len(self.numbers), tint, (48, 32)).save(content := io.BytesIO(), "PNG")
        self.numbers[content.getvalue()] = str(len(self.numbers))
        (path := self._free_place()).write_bytes(content.getvalue())
        self._touch(path)

    def copy(self):
        self._touch(shutil.copy(self._any_file(), self._free_place()))

    def move(self):
        self._any_file().rename(self._free_place())

    def swap(self):
        first, second = self._any_file(), self._any_file()
        if first != second:
            first.rename(self.top / "aside")
            second.rename(first)
            (self.top / "aside").rename(second)

    def swap_folders(self):
        for old, new in [("a", "aside"), ("b", "a"), ("aside", "b")]:
            (self.top / old).rename(self.top / new)

    def delete(self):
        self._any_file().unlink()

    def change(self):
        count = len(self.files())
        changes = [self.move, self.swap, self.swap_folders, self.create, self.copy] if count < len(PLACES) else []
        changes += [self.delete] if count > 3 else []
        changes[self.random.integers(len(changes))]()


@pytest.mark.parametrize("seed", [8, 17, 26, 80])
def test_the_index_follows_any_history(tmp_path, seed):
    history = History(tmp_path / "photos", seed)
    with Index.create("db.sqlite", "color-correlogram") as index:
        index.add(history.top, jobs=1)
        for _ in range(6):
            for path in history.files():
                index.label(path, history.numbers[path.read_bytes()])
            labelled = {history.numbers[path.read_bytes()] for path in history.files()}
            for _ in range(3):
                history.change()
            index.sync(prune=bool(history.random.integers(2)), jobs=1)

            present = [entry for entry in index.images() if not entry.away]
            assert [entry.path for entry in present] == history.files()
            pictures = {entry.path: history.numbers[entry.path.read_bytes()] for entry in present}
            assert {e.label for e in present if e.label == pictures[e.path]} >= labelled & set(pictures.values())
            for path in history.files():  # each signature is that of the content now at its path
                hits = index.search(np.asarray(Image.open(path)), 99)
                assert hits[0].distance == 0
                assert hits[0].path.read_bytes() == path.read_bytes()
            assert all(finding.ok for finding in index.check())
            assert index.sync().unchanged == len(present)
