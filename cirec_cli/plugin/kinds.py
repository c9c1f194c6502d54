"""The base class of each kind of plugin."""

import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from cirec_cli.plugin.regions import Array, Pixels, Regions
from cirec_cli.plugin.settings import Range, Settings
from cirec_cli.plugin.training_set import DistanceFunction, Training, folds

if TYPE_CHECKING:
    Random = np.random.Generator
else:
    Random = Any  # NumPy loads its random module on first use, and a search never needs it


class Plugin(Settings):
    """What all kinds share. Annotated fields are parameters, which a method file may set.

    Change `version` whenever the output changes, so that old results are never compared with new ones.
    """

    kind: ClassVar[str]
    name: ClassVar[str]
    version: ClassVar[str]
    watch_source: ClassVar[bool] = True
    """False if `version` is kept up to date, so that an edit to the source need not count as a change."""

    def table(self) -> dict[str, Any]:
        return {"name": self.name, **super().table()}


class Partitioner(Plugin):
    """Divides an image into regions."""

    kind = "partitioner"
    makes_masks: ClassVar[bool] = False
    """True if its regions are not boxes, so that a descriptor of boxes is refused as soon as a method is read."""

    def partition(self, image: Pixels) -> Regions | Array:
        """At least one region, all inside the image; or a label map, as `Regions.from_labels` takes it."""
        raise NotImplementedError("it has no method partition")


class Descriptor(Plugin):
    """Turns each region of an image into a vector. The same input must always give the same output."""

    kind = "descriptor"
    handles_masks: ClassVar[bool] = False
    """True if it describes a region of any shape by that region's own pixels. Otherwise it is given only boxes."""

    def describe(self, image: Pixels, regions: Regions) -> Array:
        """Finite numbers of shape (len(regions), length). The length depends on the parameters alone."""
        raise NotImplementedError("it has no method describe")

    def describe_many(self, images: Sequence[Pixels], regions: Sequence[Regions]) -> Sequence[Array]:
        """Override this instead of `describe` to be given several images at a time."""
        return [self.describe(*pair) for pair in zip(images, regions, strict=True)]

    def most_workers(self) -> int | None:
        """How many processes should run this at once, if fewer than one for each core. `--jobs` overrules it."""
        return None

    def fetch(self) -> None:
        """Download whatever the descriptor needs. Called only when the user has chosen it, never for an index file."""

    def weights_hash(self) -> str | None:
        """A hash of any weights that it loads, which becomes part of a method's identity. Most commands call it."""
        return None

    def embed_text(self, texts: Sequence[str]) -> Array:
        """Optional: for each text, a row like the vector of an image that the text describes."""
        raise NotImplementedError("it has no method embed_text")


class Distortion(Plugin):
    """Edits an image, for robustness experiments and for methods that learn what to ignore."""

    kind = "distortion"
    levels: ClassVar[Range] = Range(-math.inf, math.inf)

    def distort(self, image: Pixels, level: float, random: Random) -> Array:
        """RGB values of any size. They are rounded, and clipped to 0..255. Any chance must come from `random`."""
        raise NotImplementedError("it has no method distort")


class Classifier(Plugin):
    """Learns labels from signatures."""

    kind = "classifier"
    worth_storing: ClassVar[bool] = True
    """False if fitting is as quick as reading the model back from the index."""

    def fit(self, training: Training) -> dict[str, Array]:
        """The model, as arrays of numbers. A class may have no examples."""
        raise NotImplementedError("it has no method fit")

    def scores(self, model: Mapping[str, Array], signatures: Array, distance: DistanceFunction) -> Array:
        """A row for each signature and a column for each class. The highest wins, and the first of equals."""
        raise NotImplementedError("it has no method scores")

    def held_out_scores(self, training: Training, rows: Array) -> Array:
        """Scores for some of the training rows, each from a model that never saw it: here, one of up to five."""
        parts, scores = folds(training.labels[rows], 5, training.seed), []
        for part in parts:
            model = self.fit(training.without(rows[part]))
            scores.append(self.scores(model, training.signatures[rows[part]], training.distance))
        return np.concatenate(scores)[np.argsort(np.concatenate(parts))]
