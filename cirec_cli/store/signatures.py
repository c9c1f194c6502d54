"""The signatures table: for each model, blocks of signatures that cover runs of image ids."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cirec_cli.plugin.regions import Array
from cirec_cli.store.database import Database
from cirec_cli.store.ids import positions

_BLOCK_BYTES = 1 << 19
_LONGEST_RUN = 4096
_TYPES = ("<f4", "|i1")


class Gallery(NamedTuple):
    """Rising image ids, and a signature for each."""

    ids: Array
    vectors: Array

    def positions(self, ids: Sequence[int] | Array) -> Array:
        return positions(self.ids, ids)


class Signatures:
    def __init__(self, db: Database) -> None:
        self._db = db

    def count(self, model: int) -> int:
        return int(self._db.value("SELECT total(count) FROM signatures WHERE model = ?", model))

    def size(self, model: int) -> int | None:
        """The bytes in one signature."""
        size: int | None = self._db.value(
            "SELECT length(vectors) / count FROM signatures WHERE model = ? LIMIT 1", model
        )
        return size

    def ids(self, model: int) -> Array:
        rows = self._db.all("SELECT first, offsets FROM signatures WHERE model = ? ORDER BY first", model)
        return np.concatenate([np.empty(0, np.int64), *(_ids(*row) for row in rows)])

    def gallery(self, model: int) -> Gallery:
        with self._db.snapshot():
            total, done = self.count(model), 0
            gallery = Gallery(np.empty(total, np.int64), np.empty((total, 0), np.float32))
            for row in self._db.each(
                "SELECT first, count, type, offsets, vectors FROM signatures WHERE model = ? ORDER BY first", model
            ):
                ids, vectors = self._block(*row)
                if not done:
                    gallery = gallery._replace(vectors=np.empty((total, vectors.shape[1]), vectors.dtype))
                if vectors.shape[1] != gallery.vectors.shape[1]:
                    raise self._db.damaged("its signatures differ in length")
                gallery.ids[done : done + len(ids)], gallery.vectors[done : done + len(ids)] = ids, vectors
                done += len(ids)
        return gallery

    def get(self, model: int, image: int) -> Array | None:
        if held := self._holding(model, image):
            for position in held[1].positions([image]):
                return np.array(held[1].vectors[position])
        return None

    def put(self, model: int, ids: Sequence[int], vectors: Sequence[Array]) -> None:
        """Add or replace signatures."""
        if not ids:
            return
        new = Gallery(np.array(ids, np.int64), np.stack(vectors))
        run = min(_LONGEST_RUN, max(1, _BLOCK_BYTES // new.vectors[0].nbytes))
        firsts = new.ids // run * run
        for first in sorted(set(firsts.tolist())):
            parts = [Gallery(new.ids[firsts == first][::-1], new.vectors[firsts == first][::-1])]
            held = self._holding(model, first)
            parts += [held[1]] if held and held[0] == first else []
            merged, latest = np.unique(np.concatenate([part.ids for part in parts]), return_index=True)
            self._write(model, first, Gallery(merged, np.concatenate([part.vectors for part in parts])[latest]))

    def delete(self, ids: Sequence[int]) -> None:
        """Drop these images' signatures under every model."""
        for (model,) in self._db.all("SELECT id FROM models"):
            left = np.sort(np.array(ids, np.int64))
            while len(left) and (held := self._holding(model, int(left[-1]))):
                first, block = held
                split = np.searchsorted(left, first)
                kept = ~np.isin(block.ids, left[split:])
                if not kept.all():
                    self._write(model, first, Gallery(block.ids[kept], block.vectors[kept]))
                left = left[:split]

    def _holding(self, model: int, image: int) -> tuple[int, Gallery] | None:
        """The last block that starts at or before this image."""
        rows = self._db.all(
            "SELECT first, count, type, offsets, vectors FROM signatures WHERE model = ? AND first <= ? "
            "ORDER BY first DESC LIMIT 1",
            *(model, image),
        )
        return (rows[0][0], self._block(*rows[0])) if rows else None

    def _block(self, first: int, count: int, kind: str, offsets: bytes, vectors: bytes) -> Gallery:
        if kind not in _TYPES or count < 1 or len(offsets) != 2 * count or len(vectors) % (count * int(kind[-1])):
            raise self._db.damaged("a block of signatures has the wrong size")
        return Gallery(_ids(first, offsets), np.frombuffer(vectors, kind).reshape(count, -1))

    def _write(self, model: int, first: int, block: Gallery) -> None:
        self._db.run("DELETE FROM signatures WHERE model = ? AND first = ?", model, first)
        if len(block.ids):
            self._db.run(
                "INSERT INTO signatures VALUES (?, ?, ?, ?, ?, ?)",
                *(model, first, len(block.ids), block.vectors.dtype.str),
                *((block.ids - first).astype("<u2").tobytes(), block.vectors.tobytes()),
            )


def _ids(first: int, offsets: bytes) -> Array:
    return np.frombuffer(offsets, "<u2").astype(np.int64) + first
