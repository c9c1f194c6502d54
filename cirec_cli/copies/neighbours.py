"""Nearest neighbours by faiss (Johnson, Douze and Jégou, 2019). Use it through `workers.process.call_in_process`."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from cirec_cli.progress import track

_NEIGHBOURS = 8
_FURTHER_RANKS = np.array([12, 18, 27, 40, 60, 90, 135, 200])
_EXACT_SEARCH = 10_000
_PROBES = 8
_BATCH = 20_000


def pairs_within(keys: NDArray[np.uint8], radius: float) -> NDArray[np.intp]:
    """Each row paired with those of its nearest that lie within `radius`. Beyond 10,000 rows it is approximate."""
    import faiss

    count, length = keys.shape
    index: faiss.Index = faiss.IndexFlatL2(length)
    if count > _EXACT_SEARCH:
        lists = int(2 * count**0.5)
        index = inverted = faiss.IndexIVFFlat(index, length, lists)
        inverted.nprobe, inverted.cp.niter = _PROBES, 8
        inverted.train(keys[:: max(1, count // (50 * lists))].astype(np.float32))
    starts = range(0, count, _BATCH)
    for start in starts:
        index.add(keys[start : start + _BATCH].astype(np.float32))
    found = []

    def search(rows: NDArray[np.intp], ranks: NDArray[np.intp]) -> NDArray[Any]:
        """Pair the rows with their neighbours of these ranks. Returns the squared distance to the last."""
        squares, others = (each[:, ranks] for each in index.search(keys[rows].astype(np.float32), int(ranks[-1]) + 1))
        near = (squares < radius**2) & (others != rows[:, None]) & (others >= 0)
        found.append((np.minimum(rows[:, None], others) * count + np.maximum(rows[:, None], others))[near])
        last: NDArray[Any] = squares[:, -1]
        return last

    for start in track(starts, "Finding similar images", len(starts)):
        rows = np.arange(start, min(start + _BATCH, count))
        farthest = search(rows, np.arange(_NEIGHBOURS + 1))
        # Many close copies are all each other's nearest, and would never meet the other versions of their photo.
        if len(crowded := rows[farthest < (radius / 3) ** 2]):
            search(crowded, _FURTHER_RANKS)
    return np.stack(np.divmod(np.unique(np.concatenate(found)), count), axis=1)
