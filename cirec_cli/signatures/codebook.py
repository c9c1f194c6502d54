"""Codebooks: the space in which a channel's vectors are compared, and the k-means centres in it."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from cirec_cli.plugin import contract
from cirec_cli.plugin.regions import Array
from cirec_cli.signatures.describing import Described
from cirec_cli.signatures.method import Channel

_ITERATIONS = 40


@dataclass(frozen=True, eq=False)
class Codebook:
    """A vector v becomes the point (v - mean) * scale. `centres` has a row for each word.

    `error` is the sample's mean squared distance to its nearest centres.
    """

    mean: Array
    scale: Array
    centres: Array
    error: Array

    def points(self, channel: Channel, seen: Described) -> Array:
        contract.check_length(channel.descriptor, seen.vectors, len(self.mean))
        return seen.vectors if channel.scaling == "none" else (seen.vectors - self.mean) * self.scale

    def words(self, points: Array) -> Array:
        """The number of the nearest centre to each point."""
        closeness = points @ self._transposed
        closeness -= self._half_norms
        words: Array = closeness.argmax(axis=1)
        return words

    @cached_property
    def _transposed(self) -> Array:
        return np.ascontiguousarray(self.centres.T)

    @cached_property
    def _half_norms(self) -> Array:
        norms: Array = (self.centres**2).sum(axis=1) / 2
        return norms


def learn_codebook(channel: Channel, vectors: Array, seed: int) -> Codebook:
    mean, scale = np.zeros(vectors.shape[1], np.float32), np.ones(vectors.shape[1], np.float32)
    if channel.scaling == "standard":
        mean, deviation = vectors.mean(axis=0), vectors.std(axis=0)
        # A value that barely varies in the sample must not drown the rest when a later image does vary in it.
        scale = 1 / np.maximum(deviation, 0.1 * deviation.mean() or 1)
    points = (vectors - mean) * scale
    codebook = Codebook(mean, scale, _centres(points, channel.words, seed), np.zeros((), np.float32))
    if not channel.words:
        return codebook
    return replace(codebook, error=np.square(points - codebook.centres[codebook.words(points)]).sum(axis=1).mean())


def _centres(points: Array, count: int, seed: int) -> Array:
    distinct: dict[bytes, Array] = {}
    for point in points:
        if len(distinct) > count:
            break
        distinct[point.tobytes()] = point
    if len(distinct) <= count or not count:  # too few to cluster: each is a word, and the spare words repeat them
        return np.resize(list(distinct.values()), (count, points.shape[1]))

    from sklearn.cluster import KMeans

    centres: Array = KMeans(count, n_init=1, max_iter=_ITERATIONS, random_state=seed).fit(points).cluster_centers_
    return centres
