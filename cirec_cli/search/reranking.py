"""Re-ranking for one example: average query expansion (Chum et al., 2007), and then diffusion among the best."""

import numpy as np

from cirec_cli.plugin.regions import Array
from cirec_cli.search import whitening
from cirec_cli.search.contents import HEAD, Contents
from cirec_cli.search.diffusion import diffused_cosines, satellites_last
from cirec_cli.search.geometry import ROUNDING, Points
from cirec_cli.signatures.method import Reranking

FEWEST = 30
"""A gallery with fewer contents is not re-ranked."""
_CLOSE_RATIO, _BEST = 0.6, 20  # a close match lies within that share of the best 20's median
_KEPT = 3  # so many of the nearest stay near the top whatever re-ranking says; more would cost precision


def reranked(settings: Reranking, geometry: Points, contents: Contents, query: Array, plain: Array) -> Array:
    """Each row's distance, from its `plain` distance to the query.

    Close matches keep their own distance. Every other image gets that of the nearest which is none, plus its own
    distance after re-ranking, so that close matches stay first.
    """
    # The best rows must reach beyond the close matches, of which there may be many.
    always_close = min(int(np.count_nonzero(plain < geometry.always_close)) + 1, max(settings.shortlist, HEAD))
    best = contents.best(plain, max(settings.expand, whitening.NEIGHBOURS, always_close))
    if len(best) < FEWEST:
        return plain
    rising = plain[best]
    median = (rising[_BEST // 2 - 1] + rising[_BEST // 2]) / 2
    close = best[rising < max(geometry.always_close, _CLOSE_RATIO * median)]
    start, scale = rising[min(len(close), len(best) - 1)], geometry.scale(rising)

    scores: Array = geometry.scan(geometry.expanded(query, best[: min(settings.expand, most_neighbours(plain))]))[0]
    shortlist, cosines = on_graph(settings, geometry, contents, query, scores)
    scores += start + 1.001 * scale
    scores[shortlist] = start + scale * (1 - cosines[0, 1:]).clip(0, 1)
    # Diffusion favours groups, and would bury an edited query's source, which stands alone. So the n-th nearest at
    # least follows the n-th best after re-ranking, and one that stands out follows the close matches.
    scores[close] = plain[close]
    places = np.sort(scores[scores <= scores[shortlist].max()])[:_KEPT]
    kept = best[: len(places)]
    scores[kept] = np.minimum(scores[kept], places + ROUNDING * scale)
    source = geometry.source(query, best[: whitening.NEIGHBOURS])
    if source is not None:
        scores[best[source]] = min(scores[best[source]], start)
    return scores


def on_graph(
    settings: Reranking, geometry: Points, contents: Contents, examples: Array, scores: Array
) -> tuple[Array, Array]:
    """The rows with the best scores, and the cosines after diffusion from each example to all examples and those."""
    shortlist = contents.best(scores, max(settings.shortlist, HEAD))[: settings.shortlist]
    neighbours = min(settings.neighbours, most_neighbours(scores), len(shortlist))
    shortlist, satellites = satellites_last(shortlist, neighbours)
    similarities = geometry.similarities(examples, shortlist)
    return shortlist, diffused_cosines(similarities, len(examples), satellites, neighbours, settings.alpha)


def most_neighbours(scores: Array) -> int:
    """In a small gallery, twenty neighbours would be mostly strangers."""
    return int(np.count_nonzero(scores < np.inf)) // 10
