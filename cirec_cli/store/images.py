"""The images table."""

import json
import os
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from cirec_cli.images.sources import Source
from cirec_cli.plugin.regions import Array
from cirec_cli.store.database import Database
from cirec_cli.store.folders import Folders
from cirec_cli.store.ids import from_text

_COLUMNS = "id, folder, name, digest, size, modified, width, height, away, disk, split"
_INSIDE = "folder IN (SELECT value FROM json_each(?))"
_PAGE = 10_000


class Image(NamedTuple):
    id: int
    source: Source
    width: int
    height: int
    away: bool
    disk: int | None
    """If it is away along with everything around it, a number that it shares with those images."""
    split: str | None

    @property
    def path(self) -> str:
        return self.source.path


class Images:
    def __init__(self, db: Database, folders: Folders) -> None:
        self._db, self._folders = db, folders

    def _select(self, where: str, *values: object) -> list[Image]:
        return [
            Image(number, Source(self._folders.file(folder, name), digest, size, modified), w, h, bool(away), *rest)
            for number, folder, name, digest, size, modified, w, h, away, *rest in self._db.all(
                f"SELECT {_COLUMNS} FROM images WHERE {where}", *values
            )
        ]

    def count(self) -> int:
        return int(self._db.value("SELECT count(*) FROM images"))

    def any(self) -> bool:
        return self._db.value("SELECT 1 FROM images LIMIT 1") is not None

    def count_away(self) -> int:
        return int(self._db.value("SELECT count(*) FROM images WHERE away"))

    def count_distinct(self) -> int:
        return int(self._db.value("SELECT count(DISTINCT digest) FROM images"))

    def ids(self, folders: Iterable[int] | None = None) -> Array:
        """Of all images, or of those in these folders; rising."""
        where = "" if folders is None else f"WHERE {_INSIDE}"
        values = [] if folders is None else [json.dumps(list(folders))]
        return np.sort(from_text(self._db.value(f"SELECT group_concat(id) FROM images {where}", *values)))

    def each(self) -> Iterator[Image]:
        """Every image, a page at a time, so that memory stays bounded and writers are not held up."""
        last = 0
        while page := self._select(f"id > ? ORDER BY id LIMIT {_PAGE}", last):
            yield from page
            last = page[-1].id

    def get(self, ids: Sequence[int]) -> dict[int, Image]:
        """Those of the ids that exist."""
        return {image.id: image for image in self._select("id IN (SELECT value FROM json_each(?))", json.dumps(ids))}

    def away(self) -> list[Image]:
        return self._select("away")

    def repeated_digests(self) -> list[bytes]:
        return [digest for (digest,) in self._db.all("SELECT digest FROM images GROUP BY digest HAVING count(*) > 1")]

    def with_digest(self, digest: bytes) -> list[Image]:
        return self._select("digest = ?", digest)

    def likely_twins(self, digest: bytes, name: str, most: int) -> list[Image]:
        """The images of this content. Of very many, only some: most likely to have moved here is one that is away."""
        twins = self._select("digest = ? LIMIT ?", digest, most)
        if len(twins) == most:
            named = "digest = ? AND name = ? LIMIT ?", digest, os.fsencode(name), most
            twins += self._select(*named) + self._select(f"away AND {named[0]}", *named[1:])
            twins += self._select("away AND digest = ? LIMIT ?", digest, most)
        return list({twin.id: twin for twin in twins}.values())

    def at(self, folder: int, name: str) -> list[Image]:
        """The image at this place, followed by any that were here and are away."""
        return self._select("folder = ? AND name = ? ORDER BY away, id DESC", folder, os.fsencode(name))

    def listing(self, folder: int, only: str | None = None) -> dict[str, Any]:
        """For each name in a folder: (size, modified, away, id, width, height) of the image that `at` gives first."""
        where, values = ("folder = ? AND name = ?", [folder, os.fsencode(only)]) if only else ("folder = ?", [folder])
        rows = self._db.all(f"SELECT name, size, modified, away, id, width, height FROM images WHERE {where}", *values)
        listing = {os.fsdecode(row[0]): row[1:] for row in rows}
        if len(listing) < len(rows):
            listing = {os.fsdecode(row[0]): row[1:] for row in sorted(rows, key=lambda row: (-row[3], row[4]))}
        return listing

    def insert(self, folder: int, source: Source, width: int, height: int) -> int:
        return self._db.run(
            "INSERT INTO images (folder, name, digest, size, modified, width, height) VALUES (?, ?, ?, ?, ?, ?, ?)",
            *_values(folder, source, width, height),
        )

    def update(self, image: int, folder: int, source: Source, width: int, height: int) -> None:
        self._db.run(
            "UPDATE images SET (folder, name, digest, size, modified, width, height) = (?, ?, ?, ?, ?, ?, ?), "
            "away = 0, disk = NULL WHERE id = ?",
            *_values(folder, source, width, height),
            image,
        )

    def mark_away(self, ids: Iterable[int]) -> None:
        self._db.run_many("UPDATE images SET away = 1 WHERE id = ?", ((number,) for number in ids))

    def any_away_alone(self) -> bool:
        return self._db.value("SELECT 1 FROM images WHERE away AND disk IS NULL LIMIT 1") is not None

    def any_present(self, folders: Iterable[int]) -> bool:
        return bool(
            self._db.value(f"SELECT 1 FROM images WHERE {_INSIDE} AND NOT away LIMIT 1", json.dumps(list(folders)))
        )

    def unplug(self, folders: Iterable[int]) -> None:
        """The images in these folders that have no `disk` yet share a new one."""
        new = self._db.value("SELECT coalesce(max(disk), 0) + 1 FROM images WHERE away")
        self._db.run(f"UPDATE images SET disk = ? WHERE {_INSIDE} AND disk IS NULL", new, json.dumps(list(folders)))

    def count_by_disk(self) -> dict[int, int]:
        return dict(self._db.all("SELECT disk, count(*) FROM images WHERE away AND disk IS NOT NULL GROUP BY disk"))

    def plug_in(self, disk: int) -> None:
        self._db.run("UPDATE images SET disk = NULL WHERE away AND disk = ?", disk)

    def delete(self, ids: Sequence[int]) -> None:
        self._db.run_many("DELETE FROM images WHERE id = ?", ((number,) for number in ids))


def _values(folder: int, source: Source, width: int, height: int) -> tuple[object, ...]:
    name = os.fsencode(os.path.basename(source.path))
    return folder, name, source.digest, source.size, source.modified, width, height
