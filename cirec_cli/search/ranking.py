"""Putting a gallery in order for one query. Searches and experiments both rank here."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from cirec_cli.plugin.distance import Scanner
from cirec_cli.plugin.regions import Array
from cirec_cli.search import whitening
from cirec_cli.search.contents import Census, Contents, Sketches
from cirec_cli.search.diffusion import diffusion_distances
from cirec_cli.search.geometry import Directions, Points
from cirec_cli.signatures.distances import distance_named, nearest
from cirec_cli.signatures.method import Method, Reranking

_FEWEST_TO_RERANK = 30
_CLOSE_RATIO, _BEST = 0.6, 20  # a close match lies within that share of the best 20's median
_KEPT = 3  # so many of the nearest stay near the top whatever re-ranking says; more would cost precision
_HEAD = 300  # re-saves are looked for among so many of the best contents; beyond them, only equal signatures
_UNWANTED_WEIGHT = 0.75
_ROUNDING = 1e-6  # a copy's cosine is 1 only to this
_VARIANT_RATIO = 0.5  # a variant replaces the query if its nearest row is that much nearer
# A row is a query's source if it is that much nearer than the tenth. It takes more to say so of the query as it came,
# since two strangers in the same wide frame are near each other too.
_SOURCE_RATIO, _FIRST_SOURCE_RATIO = 0.25, 0.08


class Ranking(NamedTuple):
    """A row of the gallery for each content, best first, and their rising distances.

    `copies` has a content's other rows under its best row, if it has any.
    """

    positions: Array
    distances: Array
    copies: Mapping[int, Sequence[int]]


class Ranker:
    """Ranks the contents of one gallery. It can be used from several threads."""

    def __init__(self, method: Method, gallery: Array, sketches: Sketches | None = None) -> None:
        self._distance, self._rerank = distance_named(method.distance), method.rerank
        self._gallery, self._sketches = gallery, sketches
        self._scanner = Scanner(self._distance, gallery)

    @cached_property
    def _census(self) -> Census:
        return Census(self._gallery)

    def choose(self, variants: Iterable[Array], without: Sequence[int] | Array = ()) -> int:
        """Which of these signatures to search by: the first, unless another fits the gallery much better.

        They are taken one at a time, and no more once one has found its source.
        """
        chosen, found, to_beat = 0, -1, np.inf
        for number, signature in enumerate(variants):
            scores = self._scanner(signature[None])[0]
            scores[np.asarray(without, np.intp)] = np.inf
            rows = nearest(scores, _BEST // 2, self._gallery)
            if not len(rows):
                break
            least, ratio = scores[rows[0]], _SOURCE_RATIO if number else _FIRST_SOURCE_RATIO
            has_source = least <= max(_ROUNDING, ratio * scores[rows[-1]])
            if least < to_beat or (has_source and rows[0] != found):
                chosen, found, to_beat = number, rows[0], least * (1 if number else _VARIANT_RATIO)
                if has_source:
                    break
        return chosen

    def rank(
        self,
        examples: Array,
        top: int,
        without: Sequence[int] | Array = (),
        unwanted: Array | None = None,
        has_words: bool = False,
    ) -> Ranking:
        """The best `top` contents for one or more examples, leaving out the rows in `without`.

        `top` only cuts the ranking short; it never changes the order. `has_words` says that some of the signatures are
        those of texts. Their distances to images vary several times less than an image's (the modality gap of Liang
        et al., 2022), so all are then scaled to vary as the first example's do, and nothing is re-ranked.
        """
        without, count = np.asarray(without, np.intp), len(examples)
        rows = self._scanner(examples if unwanted is None or not len(unwanted) else np.vstack([examples, unwanted]))
        if has_words and len(rows) > 1 and rows.size:
            means, deviations = rows.mean(axis=1, keepdims=True), np.maximum(rows.std(axis=1, keepdims=True), 1e-9)
            rows = means[0] + (rows - means) * (deviations[0] / deviations)
        scores = rows[0] if count == 1 else rows[:count].mean(axis=0)
        scores[without] = np.inf
        contents = Contents(self._gallery, self._sketches, finds_resaves=self._distance.angular)
        if self._rerank and not has_words:
            scores = self._reranked(self._rerank, examples, scores, without, contents)
        if len(rows) > count and len(scores):
            apart = rows[count:].min(axis=0)
            scores += _UNWANTED_WEIGHT * (apart.max() - apart)
        order = contents.best(scores, _HEAD)[:top]
        if top >= len(scores) > _HEAD:
            order = contents.all(scores, self._census)
        elif top > _HEAD:
            order = contents.best(scores, top, resaves=False)
        return Ranking(order, np.where(scores[order] < _ROUNDING, 0, scores[order]), contents.copies)

    def _reranked(
        self, settings: Reranking, examples: Array, plain: Array, without: Array, contents: Contents
    ) -> Array:
        """Average query expansion (Chum et al., 2007), and then diffusion among the best contents.

        Close matches keep their own distance. Every other image gets that of the nearest which is none, plus its own
        distance after re-ranking, so that close matches stay first.
        """
        gallery, geometry = self._gallery, (Directions if self._distance.angular else Points)(self._distance)
        best = contents.best(plain, max(settings.shortlist, settings.expand, _HEAD))
        if len(best) < _FEWEST_TO_RERANK:
            return plain
        median = plain[best[_BEST // 2 - 1 : _BEST // 2 + 1]].mean()
        close = best[plain[best] < max(geometry.always_close, _CLOSE_RATIO * median)]
        start, scale = plain[best[min(len(close), len(best) - 1)]], geometry.scale(plain[best])

        most = int(np.isfinite(plain).sum()) // 10  # in a small gallery, twenty neighbours would be mostly strangers
        query = geometry.centre(examples)
        scores: Array = self._scanner(geometry.expanded(query, gallery[best[: min(settings.expand, most)]]))[0]
        scores[without] = np.inf
        shortlist = contents.best(scores, settings.shortlist)
        similarities = geometry.similarities(query, gallery[shortlist])
        diffused = diffusion_distances(similarities, min(settings.neighbours, most, len(shortlist)), settings.alpha)
        scores += start + 1.001 * scale
        scores[shortlist] = start + scale * diffused
        # Diffusion favours groups, and would bury an edited query's source, which stands alone. So the n-th nearest
        # at least follows the n-th best after re-ranking, and one that stands out follows the close matches.
        scores[close] = plain[close]
        places = np.sort(scores[np.union1d(shortlist, best)])[:_KEPT]
        scores[best[:_KEPT]] = np.minimum(scores[best[:_KEPT]], places + _ROUNDING * scale)
        source = geometry.source(query, gallery[best[: whitening.NEIGHBOURS]])
        if source is not None:
            scores[best[source]] = min(scores[best[source]], start)
        return scores
