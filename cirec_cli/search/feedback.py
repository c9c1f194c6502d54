"""Learning from several examples, good and bad, how relevant every other image is.

This is relevance feedback by kernel ridge regression, which is the mean of a Gaussian process (Rasmussen and Williams,
"Gaussian processes for machine learning", 2006, chapter 2). Good examples have a positive relevance and bad ones a
negative one, and an image like none of them gets 0. Unlike Rocchio's moved query, it needs nothing but distances, and
the good examples may be of several kinds.
"""

import numpy as np

from cirec_cli.plugin.regions import Array

_REACH = 0.5  # likeness falls by a factor of e over this share of the mean distance to the gallery
_BAD = -0.5  # a bad example says less than a good one, since an image can be wrong in many ways
_RIDGE = 0.3  # lets examples contradict one another, as two like images do of which only one is good


def likeness(distances: Array, typical: float) -> Array:
    """The exponential kernel: 1 for equal images, and falling towards 0. `typical` is the mean distance."""
    similar: Array = np.exp(distances / (-_REACH * typical))
    return similar


def relevance(between_examples: Array, to_images: Array, good: int) -> Array:
    """About 1 for an image like the first `good` examples, below 0 for one like the others, and 0 for the rest.

    Both arrays hold likenesses, and have a row for each example.
    """
    count = len(between_examples)
    # Least squares, since a plugin's distance need not give a matrix that has an inverse.
    weights = np.linalg.lstsq(between_examples + _RIDGE * np.eye(count), np.where(np.arange(count) < good, 1, _BAD))[0]
    predicted: Array = weights.astype(np.float32) @ to_images
    return predicted
