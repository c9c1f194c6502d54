"""From an image's words to one channel's part of the signature."""

from functools import lru_cache, reduce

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
        totals = np.ones(len(points), np.float32) @ memberships  # several times faster than a sum down columns
        sums = memberships.T @ points - totals[:, None] * assignment.centres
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
        first, second = words.take(pairs[:, 0]), words.take(pairs[:, 1])
        return histogram(first * size + second, size * size)
    table, is_mutual = _neighbour_table(regions)
    padded = np.zeros((len(words) + 1, size), words.dtype)
    padded[:-1] = words
    sums = words.T @ reduce(np.add, (padded.take(row, axis=0, mode="wrap") for row in table))
    shares: Array = (sums + sums.T if is_mutual else sums).ravel() / len(pairs)
    return shares


def _pairs(regions: Regions) -> Array:
    """Where no region has a neighbour, each is paired with itself, so that the histogram lies on the diagonal."""
    return regions.neighbours if len(regions.neighbours) else np.arange(len(regions)).repeat(2).reshape(-1, 2)


@lru_cache(maxsize=16)
def _neighbour_table(regions: Regions) -> tuple[Array, bool]:
    """A column of neighbours for each region, filled up with the number after the last region.

    If all pairs are mutual, the second value is true, and the table has each of them one way round only.
    """
    pairs = _pairs(regions).astype(np.intp)
    forwards, backwards = (np.sort(pairs @ order) for order in ([len(regions), 1], [1, len(regions)]))
    first, second = np.divmod(forwards, len(regions))
    if is_mutual := np.array_equal(forwards, backwards) and bool((first != second).all()):
        first, second = first[first < second], second[first < second]
    places = np.arange(len(first)) - np.searchsorted(first, first)
    table = np.full((places.max() + 1, len(regions)), len(regions))
    table[places, first] = second
    return table, is_mutual


@hookimpl
def cirec_encodings() -> list[type[Encoding]]:
    return [Histogram, Correlogram, Residuals, Raw]
