"""The kind of plugin that sums up an image's regions and their words in one vector."""

from typing import ClassVar, NamedTuple

import numpy as np

from cirec_cli.plugin.contract import blaming, fault
from cirec_cli.plugin.kinds import Plugin
from cirec_cli.plugin.regions import Array, Pixels, Regions

_HUGE = 1e15  # points beyond this overflow in float32 whatever is done with them, which is not the encoding's fault


class Assignment(NamedTuple):
    """One image's regions, assigned to the words of one codebook. Other channels share the arrays, so only read them.

    `points` has a row for each region: its vector, in the codebook's space. `words` has each region's word, or for soft
    words its row of memberships. `centres` and `deviations` have a row for each word, and none without a codebook.
    """

    image: Pixels
    regions: Regions
    points: Array
    words: Array
    centres: Array
    deviations: Array

    def memberships(self) -> Array:
        """A row for each region and a column for each word, whether words are hard or soft. Each row sums to 1."""
        if self.words.ndim == 2:
            return self.words
        ones: Array = (self.words[:, None] == np.arange(len(self.centres))).astype(np.float32)
        return ones


class Encoding(Plugin):
    """Turns an image's regions into one channel's part of its signature."""

    kind = "encoding"
    most_words: ClassVar[int] = 4096
    """The largest codebook that it takes, or 0 if it uses none."""
    foldable: ClassVar[bool] = False
    """True if the output is a flat matrix of words by words, of which a channel may keep the upper triangle."""

    def length(self, words: int, values: int) -> int:
        """The length of the output, for so many words and so many values in a point."""
        raise NotImplementedError("it has no method length")

    def encode(self, assignment: Assignment) -> Array:
        """A vector of finite numbers. The same input must always give the same output."""
        raise NotImplementedError("it has no method encode")


def encode(encoding: Encoding, assignment: Assignment) -> Array:
    """Call the plugin, and check what comes back."""
    with blaming(encoding):
        vector = np.asarray(encoding.encode(assignment))
        length = encoding.length(len(assignment.centres), assignment.points.shape[1])
        if vector.shape != (length,) or not length:
            raise fault(encoding, f"returned shape {vector.shape}, where ({length or 'length'},) was due")
        if not np.isfinite(vector).all() and abs(assignment.points).max() < _HUGE:
            raise fault(encoding, "returned NaN or infinity")
    return vector
