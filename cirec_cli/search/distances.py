"""Distances between signatures."""

import zlib
from typing import Literal

import cv2
import numpy as np

from cirec_cli.plugin.regions import Array

Distance = Literal["l1", "cosine"]


def distances(kind: Distance, queries: Array, gallery: Array) -> Array:
    """A float32 matrix with a row for each query. Cosine distance is 1 minus the cosine, from 0 to 2."""
    if not len(queries) or not len(gallery):
        return np.zeros((len(queries), len(gallery)), np.float32)
    queries, gallery = queries.astype(np.float32, copy=False), gallery.astype(np.float32, copy=False)
    if kind == "l1":
        # From Python, OpenCV gives only the K nearest. Each gallery row's nearest among one query is that query.
        rows = [cv2.batchDistance(gallery, query[None], cv2.CV_32F, normType=cv2.NORM_L1, K=1)[0] for query in queries]
        return np.hstack(rows).T
    norms = [np.maximum(np.sqrt(np.einsum("ij,ij->i", side, side)), 1e-12) for side in (queries, gallery)]
    result: Array = np.maximum(0, 1 - queries @ gallery.T / np.outer(*norms))
    return result


def nearest(values: Array, count: int, signatures: Array) -> Array:
    """The positions of the `count` smallest values, smallest first.

    Ties are settled by the signatures, so that the order in which images were added does not show.
    """
    if count < len(values):
        (close,) = np.nonzero(values <= np.partition(values, count - 1)[count - 1])
        order: Array = close[np.argsort(values[close])]
    else:
        order = np.argsort(values)
    ranked = values[order]
    equal = ranked[1:] == ranked[:-1]
    if equal.any():
        (places,) = np.nonzero(np.append(equal, False) | np.append(False, equal))
        tied = order[places]
        checksums = [zlib.crc32(signatures[row].tobytes()) for row in tied]
        order[places] = tied[np.lexsort((tied, checksums, values[tied]))]
    return order[:count]
