"""Roots and folders: between absolute paths and what is stored."""

import bisect
import json
import os
from collections.abc import Iterator, Sequence
from pathlib import PurePath
from typing import NamedTuple

from cirec_cli.images.walk import is_within, stamp
from cirec_cli.store.database import Database


class Root(NamedTuple):
    """`turn` is None unless the whole folder was added."""

    id: int
    path: str
    turn: int | None
    labels: str | None
    exclude: list[str]


class Folders:
    def __init__(self, db: Database) -> None:
        self._db = db
        self._roots: dict[int, Root] | None = None
        self._at: dict[str, list[int]] = {}
        self._paths: dict[int, str] = {}
        self._tree: list[tuple[str, int]] | None = None

    def forget(self) -> None:
        """Drop what is remembered, since another process or a rollback may have changed it."""
        self._roots, self._at, self._paths, self._tree = None, {}, {}, None

    def roots(self) -> dict[int, Root]:
        if self._roots is None:
            self._roots = {}
            rows = self._db.all("SELECT id, path, relative, turn, labels, exclude FROM roots")
            for number, path, relative, turn, labels, exclude in rows:
                before = os.fsdecode(path)
                now = self._locate(number, before, os.fsdecode(relative))
                rule = labels and _moved_along(os.fsdecode(labels), before, now)
                self._remember(Root(number, now, turn, rule, json.loads(exclude)))
        return self._roots

    def watched(self) -> list[Root]:
        """The roots that `sync` looks through."""
        return [root for root in self.roots().values() if root.turn]

    def disks(self) -> list[str]:
        """The folders that may be a disk of their own, innermost first."""
        mounts = [self.path(folder) for (folder,) in self._db.all("SELECT id FROM folders WHERE mount")]
        return sorted({*mounts, *(root.path for root in self.watched())}, key=lambda path: (-len(path), path))

    def note_mount(self, folder: int) -> None:
        self._db.run("UPDATE folders SET mount = 1 WHERE id = ? AND NOT mount", folder)

    def _remember(self, root: Root) -> None:
        if root.id not in self.roots():
            self._at.setdefault(root.path, []).append(root.id)
        self.roots()[root.id] = root

    def _locate(self, root: int, path: str, relative: str) -> str:
        """If the index has moved, and this root's photos have kept their place beside it, they are the ones meant."""
        path, beside = (os.path.realpath(each) for each in (path, os.path.join(self._db.path.parent, relative)))
        if beside == path or not os.path.isdir(beside):
            return path
        witnesses = self._db.all(
            "SELECT path, name, size FROM folders JOIN images ON folder = folders.id "
            "WHERE root = ? AND NOT away ORDER BY digest LIMIT 100",
            root,
        )
        if not witnesses:
            return path if os.path.isdir(path) else beside
        stamps = [(stamp(os.path.join(beside, *map(os.fsdecode, place))), size) for *place, size in witnesses]
        matches = sum(found is not None and found[0] == size for found, size in stamps)
        # A few files in common, as in a partial backup, do not make a folder the photos' new home.
        return beside if 2 * matches > len(witnesses) else path

    def settle(self) -> None:
        """Record where the roots are now, so that they are found after the next move as well."""
        self.forget()
        with self._db.transaction():
            for root in self.roots().values():
                if os.path.isdir(root.path):
                    self._db.run(
                        "UPDATE roots SET path = ?1, relative = ?2, labels = ?3 "
                        "WHERE id = ?4 AND (path, relative) != (?1, ?2)",
                        *(*self._whereabouts(root.path), root.labels and os.fsencode(root.labels), root.id),
                    )

    def _whereabouts(self, path: str) -> tuple[bytes, bytes]:
        same_drive = PurePath(path).drive == self._db.path.drive
        return os.fsencode(path), os.fsencode(os.path.relpath(path, self._db.path.parent) if same_drive else path)

    def root_at(self, path: str) -> Root:
        """The root at this folder, made if need be."""
        self.roots()
        if path not in self._at:
            number = self._db.run("INSERT INTO roots (path, relative) VALUES (?, ?)", *self._whereabouts(path))
            self._remember(Root(number, path, None, None, []))
        return self.roots()[self._at[path][0]]

    def watch(self, root: Root, labels: str, exclude: Sequence[str]) -> Root:
        """Have `sync` look through this root, with these options."""
        turn = 1 + max(other.turn or 0 for other in self.roots().values())
        self._db.run(
            "UPDATE roots SET turn = ?, labels = ?, exclude = ? WHERE id = ?",
            *(turn, os.fsencode(labels), json.dumps(exclude), root.id),
        )
        self._remember(Root(root.id, root.path, turn, labels, list(exclude)))
        return self.roots()[root.id]

    def unwatch(self, folder: str) -> None:
        """Stop `sync` looking through the roots at or beneath this folder."""
        for root in list(self.roots().values()):
            if is_within(root.path, folder):
                self._db.run("UPDATE roots SET turn = NULL WHERE id = ?", root.id)
                self._remember(root._replace(turn=None))

    def roots_around(self, folder: str) -> Iterator[Root]:
        """The roots at or above a folder, nearest first."""
        roots = self.roots()
        while True:
            yield from (roots[number] for number in self._at.get(folder, ()))
            folder, name = os.path.split(folder)
            if not name:
                return

    def find(self, folder: str) -> int | None:
        for root in self.roots_around(folder):
            number = self._db.value("SELECT id FROM folders WHERE root = ? AND path = ?", root.id, _below(root, folder))
            if number is not None:
                return int(number)
        return None

    def ensure(self, folder: str) -> int:
        """The folder's id, made if need be."""
        number = self.find(folder)
        if number is None:
            root = next(self.roots_around(folder), None) or self.root_at(folder)
            number = self._db.run("INSERT INTO folders (root, path) VALUES (?, ?)", root.id, _below(root, folder))
            if self._tree is not None:
                bisect.insort(self._tree, (os.path.join(folder, ""), number))
        return number

    def path(self, folder: int) -> str:
        if folder not in self._paths:
            ((root, below),) = self._db.all("SELECT root, path FROM folders WHERE id = ?", folder)
            self._paths[folder] = self._joined(root, below)
        return self._paths[folder]

    def file(self, folder: int, name: bytes) -> str:
        """The path of a file, or of the folder itself if the name is empty."""
        return os.path.join(self.path(folder), os.fsdecode(name)) if name else self.path(folder)

    def _joined(self, root: int, below: bytes) -> str:
        if root not in self.roots():
            self.forget()
        return os.path.normpath(os.path.join(self.roots()[root].path, os.fsdecode(below)))

    def within(self, top: str | None) -> list[int]:
        """The folders at or beneath `top`, or all of them."""
        if self._tree is None:
            rows = self._db.all("SELECT id, root, path FROM folders")
            self._tree = sorted((os.path.join(self._joined(root, below), ""), number) for number, root, below in rows)
        prefix = os.path.join(top, "") if top else ""
        start = bisect.bisect_left(self._tree, (prefix,))
        end = bisect.bisect_right(self._tree, prefix, start, key=lambda entry: entry[0][: len(prefix)])
        return [number for _, number in self._tree[start:end]]


def _below(root: Root, folder: str) -> bytes:
    return os.fsencode(folder[len(root.path) :].lstrip(os.sep).replace(os.sep, "/"))


def _moved_along(rule: str, before: str, now: str) -> str:
    """A rule that names a label file, after its root has moved: the file may have come too."""
    if before == now or not os.path.isabs(rule) or PurePath(rule).drive != PurePath(before).drive:
        return rule
    along = os.path.normpath(os.path.join(now, os.path.relpath(rule, before)))
    return along if os.path.isfile(along) else rule
