"""Distances between signatures."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import cv2
import numpy as np

from cirec_cli.plugin import Array, Distance, hookimpl

_SCANS_BEFORE_PACKING = 10  # more than one search makes, with all the variants of its query
_CACHED_VALUES = 1 << 16  # so many of a gallery's values stay in the processor's cache while the queries pass


class L1(Distance):
    """The sum of the absolute differences, as in both papers."""

    name = "l1"
    version = "1"

    def between(self, queries: Array, gallery: Array) -> Array:
        return _norms_of_differences(queries, gallery, cv2.NORM_L1)


class L2(Distance):
    """The Euclidean distance. It is taken from the differences and not from products, so a copy lies at exactly 0."""

    name = "l2"
    version = "1"

    def between(self, queries: Array, gallery: Array) -> Array:
        return _norms_of_differences(queries, gallery, cv2.NORM_L2)


def _norms_of_differences(queries: Array, gallery: Array, norm: int) -> Array:
    # From Python, OpenCV gives only the K nearest. Each gallery row's nearest among one query is that query.
    return np.hstack([cv2.batchDistance(gallery, one[None], cv2.CV_32F, normType=norm, K=1)[0] for one in queries]).T


class ChiSquared(Distance):
    """Half the sum of (a - b)² / (|a| + |b|): the usual distance between histograms, extended to negative values."""

    name = "chi-squared"
    version = "1"

    def between(self, queries: Array, gallery: Array) -> Array:
        apart = np.empty((len(queries), len(gallery)), np.float32)
        step = max(1, _CACHED_VALUES // gallery.shape[1])
        for start in range(0, len(gallery), step):
            rows = gallery[start : start + step]
            sizes = abs(rows) + np.finfo(np.float32).tiny  # two empty bins add 0
            for number, query in enumerate(queries):
                differences = rows - query
                apart[number, start : start + step] = np.vecdot(differences, differences / (sizes + abs(query))) / 2
        return apart


class Cosine(Distance):
    """1 minus the cosine, from 0 to 2."""

    name = "cosine"
    version = "1"
    angular = True

    def scanner(self, gallery: Array) -> Callable[[Array], Array]:
        return _CosineScanner(gallery)


class _CosineScanner:
    def __init__(self, gallery: Array) -> None:
        self._gallery, self._scans = gallery, 0

    def __call__(self, queries: Array) -> Array:
        result: Array = self._products(queries).astype(np.float32, copy=False)
        result *= self._inverse_norms
        result *= -_inverse_norms(queries)[:, None]
        result += 1
        return result

    def _products(self, queries: Array) -> Array:
        import numkong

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
        import numkong

        return numkong.dots_pack(self._gallery, dtype="int8")

    @cached_property
    def _inverse_norms(self) -> Array:
        return _inverse_norms(self._gallery)


def _inverse_norms(rows: Array) -> Array:
    import numkong

    squares = np.asarray(numkong.dot(rows, rows), np.float32).reshape(-1)
    inverse: Array = 1 / np.sqrt(np.maximum(squares, 1e-24))
    return inverse


@hookimpl
def cirec_distances() -> list[type[Distance]]:
    return [L1, L2, ChiSquared, Cosine]
