"""The signatures table: for each model, blocks of signatures that cover runs of image ids."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from cirec_cli.deferred import Array, np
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
        return sum(row[2] for row in self._db.rows("model_states", "model = ?", model))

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
        with self._db.reading():
            total, done = self.count(model), 0
            gallery = Gallery(np.empty(total, np.int64), np.empty((total, 0), np.float32))
            for _, (ids, vectors) in self._blocks("model = ? ORDER BY first", model):
                if not done:
                    gallery = gallery._replace(vectors=np.empty((total, vectors.shape[1]), vectors.dtype))
                if vectors.shape[1] != gallery.vectors.shape[1] or done + len(ids) > total:
                    raise self._db.damaged("its blocks of signatures do not fit together")
                gallery.ids[done : done + len(ids)], gallery.vectors[done : done + len(ids)] = ids, vectors
                done += len(ids)
        if done < total:
            raise self._db.damaged("a block of signatures is missing", "signatures")
        return gallery

    def blocks(self, model: int) -> Iterator[Gallery]:
        """A model's signatures in parts, for those that are too many to hold at once. Take them all, and promptly."""
        return (block for _, block in self._blocks("model = ? ORDER BY first", model))

    def get(self, model: int, ids: Iterable[int]) -> dict[int, Array]:
        """The signatures of those of these images that have one."""
        return {
            int(block.ids[row]): np.array(block.vectors[row])
            for _, block, wanted in self._holding(model, ids)
            for row in block.positions(wanted)
        }

    def put(self, model: int, signatures: Mapping[int, Array]) -> None:
        """Add or replace signatures, by image id."""
        if not signatures:
            return
        new = Gallery(np.fromiter(signatures, np.int64), np.stack(list(signatures.values())))
        run = min(_LONGEST_RUN, max(1, _BLOCK_BYTES // new.vectors[0].nbytes))
        firsts = new.ids // run * run
        for first in sorted(set(firsts.tolist())):
            held = [block for _, block in self._blocks("model = ? AND first = ?", model, first)]
            parts = [Gallery(new.ids[firsts == first], new.vectors[firsts == first]), *held]
            merged, latest = np.unique(np.concatenate([part.ids for part in parts]), return_index=True)
            vectors = np.concatenate([part.vectors for part in parts])[latest]
            self._write(model, first, Gallery(merged, vectors), len(merged) - sum(len(block.ids) for block in held))

    def delete(self, ids: Sequence[int]) -> None:
        """Drop these images' signatures under every model."""
        for (model,) in self._db.all("SELECT id FROM models"):
            for first, block, wanted in self._holding(model, ids):
                kept = ~np.isin(block.ids, wanted)
                if not kept.all():
                    self._write(model, first, Gallery(block.ids[kept], block.vectors[kept]), -int((~kept).sum()))

    def _holding(self, model: int, ids: Iterable[int]) -> Iterator[tuple[int, Gallery, Array]]:
        """Each block that may hold some of these images: its start, the block, and those ids."""
        left, latest = np.sort(np.fromiter(ids, np.int64)), "model = ? AND first <= ? ORDER BY first DESC LIMIT 1"
        while len(left) and (found := list(self._blocks(latest, model, int(left[-1])))):
            left, wanted = np.split(left, [np.searchsorted(left, found[0][0])])
            yield *found[0], wanted

    def _blocks(self, where: str, *values: object) -> Iterator[tuple[int, Gallery]]:
        for _, first, count, kind, offsets, vectors in self._db.rows("signatures", where, *values):
            if kind not in _TYPES or count < 1 or len(offsets) != 2 * count or len(vectors) % (count * int(kind[-1])):
                raise self._db.damaged("a block of signatures has the wrong size")
            yield first, Gallery(_ids(first, offsets), np.frombuffer(vectors, kind).reshape(count, -1))

    def _write(self, model: int, first: int, block: Gallery, gained: int) -> None:
        self._db.run("DELETE FROM signatures WHERE model = ? AND first = ?", model, first)
        if len(block.ids):
            self._db.run(
                "INSERT INTO signatures VALUES (?, ?, ?, ?, ?, ?, NULL)",
                *(model, first, len(block.ids), block.vectors.dtype.str),
                *((block.ids - first).astype("<u2").tobytes(), block.vectors.tobytes()),
            )
        self._db.run(
            "UPDATE model_states SET revision = revision + 1, signatures = signatures + ? WHERE model = ?",
            gained,
            model,
        )


def _ids(first: int, offsets: bytes) -> Array:
    return np.frombuffer(offsets, "<u2").astype(np.int64) + first
