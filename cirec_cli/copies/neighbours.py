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
    from faiss.contrib.ivf_tools import add_preassigned

    count, length = keys.shape
    lists = int(2 * count**0.5) if count > _EXACT_SEARCH else 1
    # This "quantiser" stores the bytes as they are, and compares them twice as fast as floats.
    as_bytes = faiss.ScalarQuantizer.QT_8bit_direct
    index: Any  # faiss's stubs describe its C++ calls, and not their Python wrappers
    index = faiss.IndexIVFScalarQuantizer(faiss.IndexFlatL2(length), length, lists, as_bytes, faiss.METRIC_L2, False)
    index.nprobe, index.cp.niter, index.cp.min_points_per_centroid = min(lists, _PROBES), 8, 1
    index.train(keys[:: max(1, count // (50 * lists))].astype(np.float32))
    starts, probes = range(0, count, _BATCH), np.empty((count, index.nprobe), np.int64)
    for start in starts:
        batch = keys[start : start + _BATCH].astype(np.float32)
        probes[start : start + _BATCH] = nearest = index.quantizer.assign(batch, index.nprobe)
        add_preassigned(index, batch, nearest[:, 0].copy())  # type: ignore[no-untyped-call]
    found = []

    def search(rows: NDArray[np.intp], ranks: NDArray[np.intp]) -> NDArray[Any]:
        """Pair the rows with their neighbours of these ranks. Returns the squared distance to the last."""
        results = index.search_preassigned(keys[rows].astype(np.float32), int(ranks[-1]) + 1, probes[rows], None)
        squares, others = (each[:, ranks] for each in results)
        near = (squares < radius**2) & (others != rows[:, None]) & (others >= 0)
        found.append((np.minimum(rows[:, None], others) * count + np.maximum(rows[:, None], others))[near])
        last: NDArray[Any] = squares[:, -1]
        return last

    order = np.argsort(probes[:, 0], kind="stable")  # so that one search after another finds its lists in the cache
    for start in track(starts, "Finding similar images", len(starts)):
        rows = order[start : start + _BATCH]
        farthest = search(rows, np.arange(_NEIGHBOURS + 1))
        # Many close copies are all each other's nearest, and would never meet the other versions of their photo.
        if len(crowded := rows[farthest < (radius / 3) ** 2]):
            search(crowded, _FURTHER_RANKS)
    codes = np.sort(np.concatenate(found))  # `np.unique` hashes, which takes many times as long
    return np.stack(np.divmod(codes[np.diff(codes, prepend=-1) > 0], count), axis=1)
