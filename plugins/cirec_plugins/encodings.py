"""From an image's words to one channel's part of the signature."""

from functools import lru_cache

import numpy as np

from cirec_cli.plugin import Array, Assignment, Encoding, Regions, hookimpl


class Histogram(Encoding):
    """The bag of words."""

    name = "histogram"
    version = "1"

    def length(self, words: int, values: int) -> int:
        return words

    def encode(self, assignment: Assignment) -> Array:
        return histogram(assignment.words, len(assignment.centres))


class Correlogram(Encoding):
    """The papers' cluster correlogram."""

    name = "correlogram"
    version = "1"
    most_words = 256
    foldable = True

    def length(self, words: int, values: int) -> int:
        return words * words

    def encode(self, assignment: Assignment) -> Array:
        return correlogram(assignment.words, assignment.regions, len(assignment.centres))


class Residuals(Encoding):
    """VLAD (Jegou et al., 2010): each word's summed offsets from its centre, in deviations, for each region."""

    name = "residuals"
    version = "1"

    def length(self, words: int, values: int) -> int:
        return words * values

    def encode(self, assignment: Assignment) -> Array:
        memberships, points = assignment.memberships(), assignment.points
        sums = memberships.T @ points - memberships.sum(axis=0)[:, None] * assignment.centres
        scaled: Array = (sums / assignment.deviations).ravel() / len(points)
        return scaled


class Raw(Encoding):
    """The mean of the regions' points."""

    name = "raw"
    version = "1"
    most_words = 0

    def length(self, words: int, values: int) -> int:
        return values

    def encode(self, assignment: Assignment) -> Array:
        mean: Array = assignment.points.mean(axis=0)
        return mean


def histogram(words: Array, size: int) -> Array:
    """Each word's share of the regions."""
    shares: Array = words.mean(axis=0) if words.ndim == 2 else np.bincount(words, minlength=size) / len(words)
    return shares


def correlogram(words: Array, regions: Regions, size: int) -> Array:
    """Equation 2 of both papers: the share of neighbouring pairs of regions that have words i and j."""
    pairs = _pairs(regions)
    if words.ndim == 1:
        first, second = words.take(pairs).T
        return histogram(first * size + second, size * size)
    padded = np.vstack([words, np.zeros_like(words[:1])])
    around = padded.take(_neighbour_table(regions), axis=0, mode="wrap").sum(axis=0)
    shares: Array = (words.T @ around).ravel() / len(pairs)
    return shares


def _pairs(regions: Regions) -> Array:
    """Where no region has a neighbour, each is paired with itself, so that the histogram lies on the diagonal."""
    return regions.neighbours if len(regions.neighbours) else np.arange(len(regions)).repeat(2).reshape(-1, 2)


@lru_cache(maxsize=16)
def _neighbour_table(regions: Regions) -> Array:
    """A column of neighbours for each region, filled up with the number after the last region."""
    pairs = _pairs(regions)
    first, second = pairs[np.argsort(pairs[:, 0], kind="stable")].T
    places = np.arange(len(first)) - np.searchsorted(first, first)
    table = np.full((places.max() + 1, len(regions)), len(regions))
    table[places, first] = second
    return table


@hookimpl
def cirec_encodings() -> list[type[Encoding]]:
    return [Histogram, Correlogram, Residuals, Raw]
