"""Roots and folders: between absolute paths and what is stored."""

import bisect
import json
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import PurePath
from typing import NamedTuple

from cirec_cli.files import canonical, folders_above, is_within, stamp
from cirec_cli.store.database import Database
from cirec_cli.store.ids import in_parts


class Root(NamedTuple):
    """A folder that was given to `add`, with its options, or one that holds a file that was.

    `order` rises each time a folder is added, and is None if only files were. `is_label` says that the folder's own
    name labels the images in it.
    """

    id: int
    path: str
    order: int | None = None
    labels: str | None = None
    exclude: tuple[str, ...] = ()
    is_label: bool = False


@dataclass
class _Known:
    """What has been read, in one generation of the database."""

    generation: int
    roots: dict[int, Root] = field(default_factory=dict)
    roots_at: dict[str, list[int]] = field(default_factory=dict)
    paths: dict[int, str] = field(default_factory=dict)
    ids: dict[str, int] = field(default_factory=dict)
    tree: list[tuple[str, int]] | None = None

    def remember(self, root: Root) -> None:
        if root.id not in self.roots:
            self.roots_at.setdefault(root.path, []).append(root.id)
        self.roots[root.id] = root


class Folders:
    def __init__(self, db: Database) -> None:
        self._db, self._cache = db, _Known(-1)

    @property
    def _known(self) -> _Known:
        if self._cache.generation != self._db.generation:
            with self._db.reading():
                known = _Known(self._db.generation)
                for number, path, relative, order, labels, exclude, is_label in list(self._db.rows("roots")):
                    before = os.fsdecode(path)
                    now = self._locate(number, before, os.fsdecode(relative))
                    rule = labels and _moved_along(os.fsdecode(labels), before, now)
                    known.remember(Root(number, now, order, rule, tuple(self._db.parsed(exclude)), bool(is_label)))
                self._cache = known
        return self._cache

    def _locate(self, root: int, path: str, relative: str) -> str:
        """If the index has moved, and this root's photos have kept their place beside it, they are the ones meant."""
        beside = os.path.normpath(os.path.join(self._db.path.parent, relative))
        if beside == path or not os.path.isdir(beside):
            return canonical(path)
        witnesses = self._db.all(
            "SELECT path, name, size FROM folders JOIN images ON folder = folders.id "
            "WHERE root = ? AND NOT away ORDER BY digest LIMIT 100",
            root,
        )
        stamps = [(stamp(os.path.join(beside, *map(os.fsdecode, place))), size) for *place, size in witnesses]
        matches = sum(found is not None and found[0] == size for found, size in stamps)
        # A few files in common, as in a partial backup, do not make a folder the photos' new home.
        has_moved = 2 * matches > len(witnesses) if witnesses else not os.path.isdir(path)
        return canonical(beside if has_moved else path)

    def roots(self) -> list[Root]:
        with self._db.reading():
            return list(self._known.roots.values())

    def watched(self) -> list[Root]:
        """The roots that `sync` looks through."""
        return [root for root in self.roots() if root.order]

    def roots_around(self, folder: str) -> Iterator[Root]:
        """The roots at or above a folder, nearest first."""
        known = self._known
        return (known.roots[n] for each in (folder, *folders_above(folder)) for n in known.roots_at.get(each, ()))

    def settle(self) -> None:
        """Record where the roots are now, so that they are found after the next move as well."""
        with self._db.transaction():
            stored = {row[0]: tuple(row[1:]) for row in self._db.all("SELECT id, path, relative FROM roots")}
            for root in self.roots():
                if stored[root.id] != self._whereabouts(root.path) and os.path.isdir(root.path):
                    self._save(root)

    def _whereabouts(self, path: str) -> tuple[bytes, bytes]:
        same_drive = PurePath(path).drive == self._db.path.drive
        return os.fsencode(path), os.fsencode(os.path.relpath(path, self._db.path.parent) if same_drive else path)

    def _save(self, root: Root) -> None:
        self._db.run(
            "UPDATE roots SET (path, relative, turn, labels, exclude, is_label) = (?, ?, ?, ?, ?, ?) WHERE id = ?",
            *(*self._whereabouts(root.path), root.order, root.labels and os.fsencode(root.labels)),
            *(json.dumps(root.exclude), root.is_label, root.id),
        )
        self._known.remember(root)

    def _root_at(self, path: str) -> Root:
        """The root at this folder, made if need be."""
        known = self._known
        if path not in known.roots_at:
            number = self._db.run("INSERT INTO roots (path, relative) VALUES (?, ?)", *self._whereabouts(path))
            known.remember(Root(number, path))
        return known.roots[known.roots_at[path][0]]

    def watch(self, root: Root) -> None:
        """Have `sync` look through the folder at this root's path, with its options."""
        number = self._root_at(root.path).id
        self._save(root._replace(id=number, order=self._db.value("SELECT coalesce(max(turn), 0) + 1 FROM roots")))

    def unwatch(self, folder: str) -> None:
        """Stop `sync` looking through the roots at or beneath this folder."""
        for root in self.watched():
            if is_within(root.path, folder):
                self._save(root._replace(order=None))

    def disks(self) -> list[str]:
        """The folders that may be a disk of their own, innermost first."""
        mounts = [self.path(folder) for (folder,) in self._db.all("SELECT id FROM folders WHERE mount")]
        return sorted({*mounts, *(root.path for root in self.watched())}, key=lambda path: (-len(path), path))

    def note_mount(self, folder: str) -> None:
        self._db.run("UPDATE folders SET mount = 1 WHERE id = ? AND NOT mount", self.ensure(folder))

    def find(self, folder: str) -> int | None:
        ids = self._known.ids
        for root in () if folder in ids else self.roots_around(folder):
            number = self._db.value("SELECT id FROM folders WHERE root = ? AND path = ?", root.id, _below(root, folder))
            if number is not None:
                ids[folder] = number
                break
        return ids.get(folder)

    def ensure(self, folder: str) -> int:
        """The folder's id, made if need be."""
        number = self.find(folder)
        if number is None:
            root = next(self.roots_around(folder), None) or self._root_at(folder)
            number = self._db.run("INSERT INTO folders (root, path) VALUES (?, ?)", root.id, _below(root, folder))
            if (tree := self._known.tree) is not None:
                bisect.insort(tree, (os.path.join(folder, ""), number))
        return number

    def grouped(self, paths: Iterable[str]) -> Iterator[tuple[str, list[object]]]:
        """Conditions in SQL on the columns `folder` and `name`, with their values, that together pick these files."""
        names: dict[str, list[bytes]] = {}
        for folder, name in map(os.path.split, paths):
            names.setdefault(folder, []).append(os.fsencode(name))
        for folder, inside in names.items():
            for among, some in in_parts(inside):
                yield f"folder = ? AND name {among}", [self.find(folder), *some]

    def place(self, path: str) -> tuple[int, bytes]:
        """A file's path as it is stored: its folder, made if need be, and its name."""
        folder, name = os.path.split(path)
        return self.ensure(folder), os.fsencode(name)

    def path(self, folder: int) -> str:
        paths = self._known.paths
        if folder not in paths:
            paths |= self._paths("id = ?", folder)
        if folder not in paths:
            raise self._db.damaged("a folder is missing")
        return paths[folder]

    def file(self, folder: int, name: bytes) -> str:
        """The path of a file, or of the folder itself if the name is empty."""
        return os.path.join(self.path(folder), os.fsdecode(name)) if name else self.path(folder)

    def _paths(self, where: str, *values: object) -> dict[int, str]:
        with self._db.reading():
            roots, rows = self._known.roots, list(self._db.rows("folders", where, *values))
        if any(row[1] not in roots for row in rows):
            raise self._db.damaged("an added folder is missing")
        return {n: os.path.normpath(os.path.join(roots[root].path, os.fsdecode(below))) for n, root, below, *_ in rows}

    def within(self, top: str | None) -> list[int]:
        """The folders at or beneath `top`, or all of them."""
        with self._db.reading():
            known, prefix = self._known, os.path.join(top, "") if top else ""
            if known.tree is None:
                known.tree = sorted((os.path.join(path, ""), number) for number, path in self._paths("1").items())
            start = bisect.bisect_left(known.tree, (prefix,))
            end = bisect.bisect_right(known.tree, prefix, start, key=lambda entry: entry[0][: len(prefix)])
            return [number for _, number in known.tree[start:end]]


def _below(root: Root, folder: str) -> bytes:
    return os.fsencode(folder[len(root.path) :].lstrip(os.sep).replace(os.sep, "/"))


def _moved_along(rule: str, before: str, now: str) -> str:
    """A rule that names a label file, after its root has moved: the file may have come too."""
    if before == now or not os.path.isabs(rule) or PurePath(rule).drive != PurePath(before).drive:
        return rule
    along = os.path.normpath(os.path.join(now, os.path.relpath(rule, before)))
    return along if os.path.isfile(along) else rule
