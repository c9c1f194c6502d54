"""Distances between signatures."""

import zlib
from functools import cached_property
from typing import Any, Literal

import cv2
import numkong
import numpy as np

from cirec_cli.plugin.regions import Array

Distance = Literal["l1", "cosine"]
_SCANS_BEFORE_PACKING = 10  # more than one search makes, with all the variants of its query


class Scanner:
    """Distances from queries to every row of one gallery. Cosine distance is 1 minus the cosine, from 0 to 2."""

    def __init__(self, kind: Distance, gallery: Array) -> None:
        self._kind, self._gallery = kind, np.ascontiguousarray(gallery)
        self._scans = 0

    def __call__(self, queries: Array) -> Array:
        """A float32 matrix with a row for each query. Queries have the gallery's type."""
        gallery, queries = self._gallery, np.ascontiguousarray(queries, self._gallery.dtype)
        if not len(queries) or not len(gallery):
            return np.zeros((len(queries), len(gallery)), np.float32)
        if self._kind == "l1":
            # From Python, OpenCV gives only the K nearest. Each gallery row's nearest among one query is that query.
            columns = [
                cv2.batchDistance(gallery, one[None], cv2.CV_32F, normType=cv2.NORM_L1, K=1)[0] for one in queries
            ]
            return np.hstack(columns).T
        result: Array = self._products(queries).astype(np.float32, copy=False)
        result *= self._inverse_norms
        result *= -_inverse_norms(queries)[:, None]
        result += 1
        return result

    def _products(self, queries: Array) -> Array:
        if queries.dtype != np.int8:
            products: Array = queries @ self._gallery.T
            return products
        # Packing takes as long as seven plain scans and halves each later one. The sums are exact either way.
        self._scans += len(queries)
        if self._scans > _SCANS_BEFORE_PACKING:
            return np.asarray(numkong.dots_packed(queries, self._packed))
        return np.asarray(numkong.cdist(queries, self._gallery, "dot", out_dtype="float64")).reshape(len(queries), -1)

    @cached_property
    def _packed(self) -> Any:
        return numkong.dots_pack(self._gallery, dtype="int8")

    @cached_property
    def _inverse_norms(self) -> Array:
        return _inverse_norms(self._gallery)


def _inverse_norms(rows: Array) -> Array:
    squares = np.asarray(numkong.dot(rows, rows), np.float32).reshape(-1)
    inverse: Array = 1 / np.sqrt(np.maximum(squares, 1e-24))
    return inverse


def distances(kind: Distance, queries: Array, gallery: Array) -> Array:
    """A row for each query, in float32 whatever the arguments are."""
    return Scanner(kind, np.asarray(gallery, np.float32))(queries)


def by_content(signatures: Array, rows: Array) -> Array:
    """These rising rows in an order that depends on their signatures, and not on when their images were added."""
    ordered: Array = rows[np.argsort([zlib.crc32(signatures[row].tobytes()) for row in rows], kind="stable")]
    return ordered


def in_order(values: Array, rows: Array) -> Array:
    """The rows whose float32 value is finite, smallest first; equal ones in the order given."""
    rows = rows[np.isfinite(values[rows])]
    bits = values[rows].view(np.int32).astype(np.int64)
    # Value and place as one whole number, which sorts several times faster than a stable sort of floats.
    keys = np.sort((bits ^ (bits >> 31 & 0x7FFFFFFF)) << 32 | np.arange(len(rows)))
    ordered: Array = rows[keys & 0xFFFFFFFF]
    return ordered


def nearest(values: Array, count: int, signatures: Array) -> Array:
    """The positions of the `count` smallest finite values, smallest first, with ties settled by content."""
    if count < len(values):
        # The count-th smallest of every so many values bounds the answer, and spares partitioning them all.
        step = max(1, int((len(values) / max(count, 1)) ** 0.5) // 4)
        (close,) = np.nonzero(values <= np.partition(values[::step], count - 1)[count - 1])
        close = close[values[close] <= np.partition(values[close], count - 1)[count - 1]]
    else:
        close = np.arange(len(values))
    ordered = in_order(values, close)
    has_ties = (np.diff(values[ordered]) == 0).any()
    return (in_order(values, by_content(signatures, close)) if has_ties else ordered)[:count]
