"""Distances between signatures."""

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


def nearest(values: Array, count: int) -> Array:
    """The positions of the `count` smallest values, smallest first; equal ones in their own order."""
    if count >= len(values):
        return np.argsort(values, kind="stable")
    (close,) = np.nonzero(values <= np.partition(values, count - 1)[count - 1])
    return close[np.argsort(values[close], kind="stable")[:count]]
