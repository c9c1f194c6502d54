"""The images table."""

import json
import os
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from cirec_cli.deferred import Array, np
from cirec_cli.images.sources import Source
from cirec_cli.iterables import batched
from cirec_cli.store.database import Database
from cirec_cli.store.folders import Folders
from cirec_cli.store.ids import AMONG, from_text, in_parts

PAGE = 10_000
"""How many images are read at a time, so that memory stays bounded and writers are not held up."""


class Image(NamedTuple):
    """`away` says that its content was not at its path when the index last looked.

    Images that went away all at once, as on an unplugged disk, share a number in `disk`. `by_hand` says that its
    labels were set with `label`.
    """

    id: int
    source: Source
    width: int
    height: int
    away: bool = False
    disk: int | None = None
    by_hand: bool = False
    split: str | None = None

    @property
    def path(self) -> str:
        return self.source.path


class Images:
    def __init__(self, db: Database, folders: Folders) -> None:
        self._db, self._folders = db, folders

    def _select(self, where: str, *values: object) -> list[Image]:
        with self._db.reading():
            return [
                Image(
                    number, Source(self._folders.file(folder, name), *file), w, h, bool(away), disk, bool(hand), split
                )
                for number, folder, name, *file, w, h, away, disk, hand, split in self._db.rows(
                    "images", where, *values
                )
            ]

    def count(self) -> int:
        return int(self._db.value("SELECT count(*) FROM images"))

    def any(self) -> bool:
        return self._db.value("SELECT 1 FROM images LIMIT 1") is not None

    def last_id(self) -> int:
        """The next new image gets the id after this one."""
        return int(self._db.value("SELECT seq FROM sqlite_sequence WHERE name = 'images'") or 0)

    def ids_after(self, last: int) -> Array:
        return np.sort(from_text(self._db.value("SELECT group_concat(id) FROM images WHERE id > ?", last)))

    def count_away(self) -> int:
        return int(self._db.value("SELECT count(*) FROM images WHERE away"))

    def count_distinct(self) -> int:
        """The different contents among the images that are not away."""
        return int(self._db.value("SELECT count(DISTINCT digest) FROM images WHERE NOT away"))

    def ids(self, folders: Iterable[int] | None = None) -> Array:
        """Of all images, or of those in these folders; rising."""
        where, values = ("1", []) if folders is None else (f"folder {AMONG}", [json.dumps(list(folders))])
        return np.sort(from_text(self._db.value(f"SELECT group_concat(id) FROM images WHERE {where}", *values)))

    def existing(self, ids: Sequence[int]) -> list[int]:
        return [image for (image,) in self._db.all(f"SELECT id FROM images WHERE id {AMONG}", json.dumps(ids))]

    def ids_by_name(self, folders: Sequence[int]) -> Array:
        """Of the images in these folders: folder by folder as given, and in each by name."""
        rows = "SELECT images.id FROM json_each(?) AS given JOIN images ON folder = value ORDER BY given.key, name"
        return np.array(self._db.all(rows, json.dumps(folders)), np.int64).reshape(-1)

    def count_by_folder(self) -> dict[int, int]:
        return dict(self._db.all("SELECT folder, count(*) FROM images GROUP BY folder"))

    def distinct_ids(self, among: Sequence[int] | None, without: Sequence[int]) -> Array:
        """One id for each content that is not away, of all images or of those `among` these; rising."""
        where, values = ("1", []) if among is None else (f"id {AMONG}", [json.dumps(among)])
        left_out = "SELECT id FROM images WHERE away UNION SELECT value FROM json_each(?)"  # reads only indexes
        firsts = f"SELECT min(id) AS id FROM images WHERE {where} AND id NOT IN ({left_out}) GROUP BY digest"
        return np.sort(
            from_text(self._db.value(f"SELECT group_concat(id) FROM ({firsts})", *values, json.dumps(without)))
        )

    def get(self, ids: Sequence[int]) -> dict[int, Image]:
        """Those of the ids that exist."""
        return {image.id: image for image in self._select(f"id {AMONG}", json.dumps(ids))}

    def each(self, ids: Iterable[int] | None = None) -> Iterator[Image]:
        """These images, or all, a page at a time."""
        for page in batched(map(int, self.ids() if ids is None else ids), PAGE):
            yield from self.get(page).values()

    def away(self) -> list[Image]:
        return self._select("away")

    def repeated_digests(self) -> list[bytes]:
        return [digest for (digest,) in self._db.all("SELECT digest FROM images GROUP BY digest HAVING count(*) > 1")]

    def with_digest(self, *digests: bytes) -> list[Image]:
        return [image for among, some in in_parts(digests) for image in self._select(f"digest {among}", *some)]

    def at(self, *paths: str) -> list[Image]:
        """The images at these paths, followed by any that were there and are away."""
        with self._db.reading():
            found = [image for where, values in self._folders.grouped(paths) for image in self._select(where, *values)]
        return sorted(found, key=lambda image: (image.away, -image.id))

    def listing(self, folder: int | None, only: str | None = None) -> dict[str, Any]:
        """For each name in a folder: (size, modified, away, id, width, height) of the image that `at` gives first."""
        where, values = ("folder = ? AND name = ?", [folder, os.fsencode(only)]) if only else ("folder = ?", [folder])
        rows = self._db.all(f"SELECT name, size, modified, away, id, width, height FROM images WHERE {where}", *values)
        listing = {os.fsdecode(row[0]): row[1:] for row in rows}
        if len(listing) < len(rows):
            listing = {os.fsdecode(row[0]): row[1:] for row in sorted(rows, key=lambda row: (-row[3], row[4]))}
        return listing

    def put(self, image: int | None, source: Source, width: int, height: int) -> int:
        """Make this the file of an image, which is then not away, or of a new image. Returns the image's id."""
        columns = "(folder, name, digest, size, modified, width, height, away, disk)"
        values = *self._folders.place(source.path), *source[1:], width, height
        if image is None:
            return self._db.run(f"INSERT INTO images {columns} VALUES (?, ?, ?, ?, ?, ?, ?, 0, NULL)", *values)
        self._db.run(f"UPDATE images SET {columns} = (?, ?, ?, ?, ?, ?, ?, 0, NULL) WHERE id = ?", *values, image)
        return image

    def mark_away(self, ids: Iterable[int]) -> None:
        self._db.run_many("UPDATE images SET away = 1 WHERE id = ?", zip(ids))

    def any_away_alone(self) -> bool:
        return self._db.value("SELECT 1 FROM images WHERE away AND disk IS NULL LIMIT 1") is not None

    def count_present(self, folders: Sequence[int]) -> int:
        return int(
            self._db.value(f"SELECT count(*) FROM images WHERE folder {AMONG} AND NOT away", json.dumps(folders))
        )

    def any_present(self, folders: Sequence[int]) -> bool:
        return bool(
            self._db.value(f"SELECT 1 FROM images WHERE folder {AMONG} AND NOT away LIMIT 1", json.dumps(folders))
        )

    def unplug(self, folders: Sequence[int]) -> None:
        """The images in these folders that have no `disk` yet share a new one."""
        new = self._db.value("SELECT coalesce(max(disk), 0) + 1 FROM images WHERE away")
        self._db.run(f"UPDATE images SET disk = ? WHERE folder {AMONG} AND disk IS NULL", new, json.dumps(folders))

    def count_by_disk(self) -> dict[int, int]:
        return dict(self._db.all("SELECT disk, count(*) FROM images WHERE away AND disk IS NOT NULL GROUP BY disk"))

    def plug_in(self, disk: int) -> None:
        self._db.run("UPDATE images SET disk = NULL WHERE away AND disk = ?", disk)

    def delete(self, ids: Sequence[int]) -> None:
        self._db.run_many("DELETE FROM images WHERE id = ?", zip(ids))
