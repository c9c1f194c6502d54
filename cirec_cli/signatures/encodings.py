"""From an image's words to one channel's part of the signature."""

import numpy as np

from cirec_cli.plugin.regions import Array, Regions


def histogram(words: Array, size: int) -> Array:
    """Each word's share of the regions."""
    return np.bincount(words, minlength=size) / len(words)


def correlogram(words: Array, regions: Regions, size: int) -> Array:
    """Equation 2 of both papers: the share of neighbouring pairs of regions that have words i and j.

    Where no region has a neighbour, each is paired with itself, so that the histogram lies on the diagonal.
    """
    pairs = words.take(regions.neighbours) if len(regions.neighbours) else np.stack([words, words], axis=1)
    return histogram(pairs[:, 0] * size + pairs[:, 1], size * size)
