"""Codebooks: the space in which a channel's vectors are compared, and the k-means centres in it."""

from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from cirec_cli.plugin.regions import Array
from cirec_cli.signatures.kmeans import kmeans, nearest, totals
from cirec_cli.signatures.method import Channel

_FAINTEST = -30  # the log of the weakest membership; weaker ones lead to subnormal numbers, which are very slow


@dataclass(frozen=True, eq=False)
class Codebook:
    """A vector v becomes the point (v - mean) * scale, or (v - mean) @ scale where that is a matrix.

    `centres` and `deviations` have a row for each word. `error` is the sample's mean squared distance to its centres.
    """

    mean: Array
    scale: Array
    centres: Array
    deviations: Array
    error: Array

    def points(self, channel: Channel, vectors: Array, heights: Array) -> Array:
        """`heights` are the regions' vertical positions, from -1 at the top to 1."""
        if channel.reduce:
            vectors = vectors @ self.scale
            vectors -= self._reduced_mean
        elif channel.scaling != "none":
            vectors = (vectors - self.mean) * self.scale
        return np.hstack([vectors, np.float32(channel.position) * heights[:, None]]) if channel.position else vectors

    def words(self, points: Array) -> Array:
        """The number of the nearest centre to each point."""
        return nearest(points, self._transposed, self._half_norms)

    def memberships(self, points: Array, softness: float) -> Array:
        """A row for each point that sums to 1: the softmax of minus its squared distances to the centres."""
        logs = self.centres @ points.T  # words by points, since NumPy reduces over a first axis much faster
        logs -= self._half_norms[:, None]
        logs -= logs.max(axis=0)
        logs *= 2 / (softness * max(float(self.error), 1e-6))
        weights: Array = cv2.exp(logs.clip(_FAINTEST, 0, out=logs))  # four times as fast as NumPy's
        weights /= weights.sum(axis=0)
        return weights.T

    @cached_property
    def _reduced_mean(self) -> Array:
        reduced: Array = self.mean @ self.scale
        return reduced

    @cached_property
    def _transposed(self) -> Array:
        return np.ascontiguousarray(self.centres.T)

    @cached_property
    def _half_norms(self) -> Array:
        norms: Array = (self.centres**2).sum(axis=1) / 2
        return norms


def learn_codebook(channel: Channel, vectors: Array, heights: Array, seed: int) -> Codebook:
    nothing = np.zeros(0, np.float32)
    codebook = Codebook(vectors.mean(axis=0), _scale(channel, vectors), nothing, nothing, np.zeros((), np.float32))
    if not channel.words:
        return codebook
    points = codebook.points(channel, vectors, heights)
    codebook = replace(codebook, centres=kmeans(points, channel.words, seed))
    words = codebook.words(points)
    squares = np.square(points - codebook.centres[words])
    sizes = np.bincount(words, minlength=channel.words)[:, None]
    # A word with few or identical points borrows some of the overall spread, so that no deviation is zero.
    borrowed = 0.05 * (squares.mean() or 1)
    variances = totals(squares, words, channel.words) / np.maximum(sizes, 1) + borrowed
    return replace(codebook, deviations=np.sqrt(variances).astype(np.float32), error=squares.sum(axis=1).mean())


def _scale(channel: Channel, vectors: Array) -> Array:
    scale = np.ones(vectors.shape[1], np.float32)
    if channel.scaling == "standard":
        deviation = vectors.std(axis=0)
        # A value that barely varies in the sample must not drown the rest when a later image does vary in it.
        scale = 1 / np.maximum(deviation, 0.1 * deviation.mean() or 1)
    if channel.reduce:  # principal components, together of variance 1
        centred = (vectors - vectors.mean(axis=0)) * scale
        variances, axes = np.linalg.eigh((centred.T @ centred).astype(float) / len(vectors))
        kept = slice(None, -channel.reduce - 1, -1)
        return np.ascontiguousarray(
            scale[:, None] * axes[:, kept] / np.sqrt(max(variances[kept].sum(), 1e-12)), np.float32
        )
    return scale
