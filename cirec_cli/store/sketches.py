"""The sketches table."""

import json
from collections.abc import Sequence

from cirec_cli.deferred import Array, np
from cirec_cli.store.database import Database
from cirec_cli.store.ids import AMONG, positions


class Sketches:
    def __init__(self, db: Database) -> None:
        self._db = db

    def get(self, image: int) -> bytes:
        rows = list(self._db.rows("sketches", "image = ?", image))
        if not rows:
            raise self._db.damaged("an image has no sketch")
        return bytes(rows[0][1])

    def of(self, ids: Sequence[int]) -> list[bytes]:
        """Each image's sketch, or no bytes if it has been removed."""
        found = dict(self._db.rows("sketches", f"image {AMONG}", json.dumps(ids)))
        return [found.get(image, b"") for image in ids]

    def put(self, image: int, sketch: bytes) -> None:
        self._db.run("REPLACE INTO sketches VALUES (?, ?, NULL)", image, sketch)

    def count_missing(self) -> int:
        return int(self._db.value("SELECT count(*) FROM images LEFT JOIN sketches ON image = id WHERE sketch IS NULL"))

    def distinct(self) -> tuple[Array, Array]:
        """The id and sketch of one image for each content that is not away, in the order of the contents' hashes."""
        from cirec_cli.images.sketch import SKETCH_BYTES

        with self._db.reading():
            chosen = self._db.all("SELECT min(id) FROM images WHERE NOT away GROUP BY digest ORDER BY digest")
            ids, images, sketches = np.array(chosen, np.int64).reshape(-1), [], bytearray()
            for image, sketch in self._db.rows("sketches", "1 ORDER BY image"):
                images.append(image)
                sketches += sketch
        rows = positions(np.array(images, np.int64), ids)
        if len(rows) < len(ids):
            raise self._db.damaged("an image has no sketch")
        return ids, np.frombuffer(sketches, np.uint8).reshape(-1, SKETCH_BYTES)[rows]
