"""The sketches table."""

import numpy as np

from cirec_cli.images.sketch import SKETCH_BYTES
from cirec_cli.plugin.regions import Array
from cirec_cli.store.database import Database


class Sketches:
    def __init__(self, db: Database) -> None:
        self._db = db

    def get(self, image: int) -> bytes:
        sketch = self._db.value(
            "SELECT sketch FROM sketches WHERE image = ? AND length(sketch) = ?", image, SKETCH_BYTES
        )
        if sketch is None:
            raise self._db.damaged("an image has no sketch")
        return bytes(sketch)

    def put(self, image: int, sketch: bytes) -> None:
        self._db.run("REPLACE INTO sketches VALUES (?, ?)", image, sketch)

    def count_missing(self) -> int:
        missing = "SELECT count(*) FROM images LEFT JOIN sketches ON image = id WHERE length(sketch) IS NOT ?"
        return int(self._db.value(missing, SKETCH_BYTES))

    def distinct(self) -> tuple[Array, Array]:
        """The id and sketch of one image for each content that is not away, in the order of the contents' hashes."""
        ids, sketches, seen = [], bytearray(), None
        for image, digest, sketch in self._db.each(
            "SELECT id, digest, sketch FROM images INDEXED BY images_by_digest JOIN sketches ON image = id "
            "WHERE NOT away AND length(sketch) = ? ORDER BY digest",
            SKETCH_BYTES,
        ):
            if digest != seen:
                ids.append(image)
                sketches += sketch
                seen = digest
        return np.array(ids, np.int64), np.frombuffer(sketches, np.uint8).reshape(-1, SKETCH_BYTES)
