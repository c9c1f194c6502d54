"""Learning from several examples, good and bad, how relevant every other image is.

This is relevance feedback by kernel ridge regression, which is the mean of a Gaussian process (Rasmussen and Williams,
"Gaussian processes for machine learning", 2006, chapter 2). Good examples have a positive relevance and bad ones a
negative one, and an image like none of them gets 0. Unlike Rocchio's moved query, it needs nothing but distances, and
the good examples may be of several kinds.
"""

import numpy as np

from cirec_cli.plugin.regions import Array
from cirec_cli.search import reranking
from cirec_cli.search.contents import Contents
from cirec_cli.search.geometry import ROUNDING, Points
from cirec_cli.signatures.method import Reranking

_REACH = 0.5  # likeness falls by a factor of e over this share of the mean distance to the gallery
_BAD = -0.5  # a bad example says less than a good one, since an image can be wrong in many ways
_RIDGE = 0.3  # lets examples contradict one another, as two like images do of which only one is good
_GRAPH_WEIGHT = 3  # of what is learned by diffusion, against what is learned from plain distances
_MEAN_WEIGHT = 5  # of the expanded query; it is divided by the number of examples


def relevance(settings: Reranking | None, geometry: Points, contents: Contents, good: Array, bad: Array) -> Array:
    """Each row's relevance, learned from the distances to the examples.

    A method that re-ranks takes the same two steps as for one example. Expansion learns again with the best results as
    further good examples. Diffusion learns among the best contents, from how they hang together. Little can be learned
    from few examples, so the fewer they are, the more the plain mean of the good ones and the best results counts.
    """
    examples = np.vstack([good, bad])
    apart = geometry.scan(examples)
    typical = max(float(apart.mean()), ROUNDING)

    def learned(marked: Array, to_gallery: Array, count: int) -> Array:
        return _regression(likeness(geometry.between(marked), typical), likeness(to_gallery, typical), count)

    found: Array = learned(examples, apart, len(good))
    if not settings:
        return found
    best = contents.best(scores := as_distances(found), max(settings.expand, reranking.FEWEST))
    if len(best) < reranking.FEWEST:
        return found
    best = best[: min(settings.expand, reranking.most_neighbours(scores))]
    more, to_mean = geometry.gallery[best], geometry.scan(geometry.expanded(good, best))[0]
    expanded = learned(np.vstack([more, examples]), np.vstack([geometry.scan(more), apart]), len(more) + len(good))
    found[:] = (found + expanded) / 2 + _MEAN_WEIGHT / len(examples) * likeness(to_mean, typical)

    shortlist, cosines = reranking.on_graph(settings, geometry, contents, examples, as_distances(found))
    diffused = _regression(cosines[:, : len(examples)], cosines[:, len(examples) :], len(good))
    found[shortlist] += _GRAPH_WEIGHT * diffused.clip(0)  # no loss, so the shortlist stays ahead of the rest
    return found


def as_distances(relevances: Array) -> Array:
    """Positive, and falling as relevance rises."""
    scores: Array = np.exp(-relevances)
    return scores


def likeness(distances: Array, typical: float) -> Array:
    """The exponential kernel: 1 for equal images, and falling towards 0. `typical` is the mean distance."""
    similar: Array = np.exp(distances / (-_REACH * typical))
    return similar


def _regression(between_examples: Array, to_images: Array, good: int) -> Array:
    """About 1 for an image like the first `good` examples, below 0 for one like the others, and 0 for the rest.

    Both arrays hold likenesses, and have a row for each example.
    """
    count = len(between_examples)
    # Least squares, since a plugin's distance need not give a matrix that has an inverse.
    weights = np.linalg.lstsq(between_examples + _RIDGE * np.eye(count), np.where(np.arange(count) < good, 1, _BAD))[0]
    predicted: Array = weights.astype(np.float32) @ to_images
    return predicted
