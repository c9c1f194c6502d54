"""Which indexed images have points like a query's, lying in the same way. It loads faiss, so it runs in a worker.

This is an inverted file with Hamming embedding and weak geometric consistency (Jégou, Douze and Schmid, 2008). A code's
highest bits are its list, so nothing is learned. The file is built in memory while the stored points stream past.
"""

from collections.abc import Iterable, Sequence

import numpy as np

from cirec_cli.copies.points import BITS, STORED, Points, Query, codes_and_geometry
from cirec_cli.store.signatures import Gallery
from cirec_cli.vectors import Array

_POINTS_IN_A_LIST = 64
_DOUBTED_BITS = 2
_NEIGHBOURS, _FARTHEST = 4, 11
_ANGLES, _FEWEST_VOTES = 12, 1.0


class InvertedFile:
    """Holds the points of the images in `ids`, which are rising. Given its only queries, it keeps just their lists."""

    def __init__(self, blocks: Iterable[Gallery], ids: Array, only: Sequence[Query] = ()) -> None:
        import faiss

        self._bits = int(np.clip(np.log2(max(len(ids), 1) * STORED / _POINTS_IN_A_LIST), 6, 20))
        self._quantiser = faiss.IndexBinaryFlat(BITS)
        self._index = faiss.IndexBinaryIVF(self._quantiser, BITS, 1 << self._bits)
        self._index.is_trained, self._index.nprobe = True, 1 << _DOUBTED_BITS
        is_kept = np.full(1 << self._bits, not only)
        for query in only:
            is_kept[self._probes(query)] = True
        for block in blocks:
            codes, geometry = codes_and_geometry(block.vectors)
            lists = (codes >> BITS - self._bits).view(np.int64)
            rows, columns = np.divmod(np.flatnonzero(is_kept.take(lists)), STORED)
            words = geometry[rows, columns]
            is_wanted = ids[np.searchsorted(ids[:-1], block.ids)] == block.ids
            rows, columns, words = (each[is_wanted[rows] & (words > 0)] for each in (rows, columns, words))
            # An entry is one number: the image's id, and then the point's geometry.
            parts = codes[rows, columns].view(np.uint8), block.ids[rows] << 32 | words, lists[rows, columns]
            self._index.add_core(len(rows), *map(faiss.swig_ptr, parts))  # type: ignore[attr-defined]

    def candidates(self, query: Query) -> Array:
        """The ids of the images that got enough votes, likeliest first."""
        codes = query.points.codes[:, None].view(np.uint8)
        return _by_votes(query, *self._index.search_preassigned(codes, _NEIGHBOURS, self._probes(query), None))

    def _probes(self, query: Query) -> Array:
        """Each code's own list, and those with other signs where it is least sure (Lv et al., 2007)."""
        lists = (query.points.codes >> BITS - self._bits).astype(np.int64)[:, None]
        sureness = abs(query.coefficients[:, : self._bits])
        for doubted in np.argpartition(sureness, _DOUBTED_BITS, axis=1)[:, :_DOUBTED_BITS].T:
            lists = np.hstack([lists, lists ^ (1 << self._bits - 1 - doubted)[:, None]])
        return lists


def nearest_codes(codes: Array, among: Array, count: int) -> tuple[Array, Array]:
    """For each code, the Hamming distances to its `count` nearest, and their rows."""
    import faiss

    found: tuple[Array, Array] = faiss.knn_hamming(codes[:, None].view(np.uint8), among[:, None].view(np.uint8), count)
    return found


def _by_votes(query: Query, distances: Array, entries: Array) -> Array:
    """A pair of like points votes for its image together with a scale, an angle and whether it is mirrored."""
    rows, columns = np.nonzero((distances <= _FARTHEST) & (entries >= 0))
    chosen = entries[rows, columns]
    theirs, is_mirrored = Points.unpacked(chosen, chosen & 0xFFFFFFFF), query.is_mirrored[rows]
    turns = theirs.angles - np.where(is_mirrored, -1, 1) * query.points.angles[rows]
    scales = theirs.levels - query.points.levels[rows] + 8
    weights = np.exp(-((distances[rows, columns] / 9) ** 2))
    best: list[tuple[Array, Array]] = []
    for offset in (0, 0.5):  # an angle on the border of one bin is in the middle of another
        angles = np.floor(turns * _ANGLES + offset).astype(np.int64) % _ANGLES
        poses, back = np.unique(
            (((chosen >> 32) * 2 + is_mirrored) * 32 + scales) * _ANGLES + angles, return_inverse=True
        )
        best.append((poses // (2 * 32 * _ANGLES), np.bincount(back, weights, len(poses))))
    images, votes = map(np.concatenate, zip(*best, strict=True))
    images, votes = images[votes >= _FEWEST_VOTES], votes[votes >= _FEWEST_VOTES]
    ranked = images[np.argsort(-votes, kind="stable")]
    found: Array = ranked[np.sort(np.unique(ranked, return_index=True)[1])]
    return found
