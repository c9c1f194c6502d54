"""Putting a gallery in order for one query. Searches and experiments both rank here."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from cirec_cli.plugin.distance import Scanner
from cirec_cli.plugin.regions import Array
from cirec_cli.search import feedback, whitening
from cirec_cli.search.contents import Census, Contents, Sketches
from cirec_cli.search.diffusion import diffuse, diffusion_distances
from cirec_cli.search.geometry import Directions, Points
from cirec_cli.signatures.distances import distance_named, nearest
from cirec_cli.signatures.method import Method, Reranking
from cirec_cli.vectors import unit

_FEWEST_TO_RERANK = 30
_CLOSE_RATIO, _BEST = 0.6, 20  # a close match lies within that share of the best 20's median
_KEPT = 3  # so many of the nearest stay near the top whatever re-ranking says; more would cost precision
_HEAD = 300  # re-saves are looked for among so many of the best contents; beyond them, only equal signatures
_UNWANTED_WEIGHT = 0.75
_GRAPH_WEIGHT = 2  # of what is learned by diffusion, against what is learned from plain distances
_AROUND = 5  # an image's re-saves are looked for among so many of the contents nearest to it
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
        self._geometry = (Directions if self._distance.angular else Points)(self._distance)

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

    def with_copies(self, rows: Array) -> Array:
        """These rows, and all that hold the same pictures."""
        found = set(rows.tolist())
        for row, scores in zip(rows.tolist(), self._scanner(self._gallery[rows]), strict=True):
            (contents := self._contents()).best(scores, _AROUND)
            for first, others in contents.copies.items():
                if row == first or row in others:
                    found.update([first, *others])
        return np.array(sorted(found), np.intp)

    def _contents(self) -> Contents:
        return Contents(self._gallery, self._sketches, finds_resaves=self._distance.angular)

    def rank(
        self,
        examples: Array,
        top: int,
        without: Sequence[int] | Array = (),
        unwanted: Array | None = None,
        texts: tuple[int, int] = (0, 0),
    ) -> Ranking:
        """The best `top` contents for one or more examples, leaving out the rows in `without`.

        `top` only cuts the ranking short; it never changes the order. `texts` says how many of the examples, and how
        many of the unwanted ones, are the signatures of texts. Those come first.
        """
        without, contents = np.asarray(without, np.intp), self._contents()
        unwanted = unwanted if unwanted is not None and len(unwanted) else examples[:0]
        if not len(self._gallery):
            scores = np.empty(0, np.float32)
        elif any(texts):
            scores = self._with_words(examples, unwanted, texts, without, contents)
        elif len(examples) + len(unwanted) > 1:
            scores = _as_distances(self._relevance(examples, unwanted, without, contents), without)
        else:
            scores = self._scanner(examples)[0]
            scores[without] = np.inf
            if self._rerank:
                scores = self._reranked(self._rerank, examples, scores, without, contents)
        order = contents.best(scores, _HEAD)[:top]
        if top >= len(scores) > _HEAD:
            order = contents.all(scores, self._census)
        elif top > _HEAD:
            order = contents.best(scores, top, resaves=False)
        return Ranking(order, np.where(scores[order] < _ROUNDING, 0, scores[order]), contents.copies)

    def _relevance(self, good: Array, bad: Array, without: Array, contents: Contents) -> Array:
        """Each row's relevance, learned from the distances to the examples.

        A method that re-ranks takes the same two steps as for one example. Expansion learns again with the best
        results as further good examples. Diffusion learns among the best contents, from how they hang together.
        """
        examples = np.vstack([good, bad])
        apart = self._scanner(examples)
        typical = max(float(apart.mean()), _ROUNDING)

        def learned(marked: Array, to_gallery: Array, count: int) -> Array:
            between = Scanner(self._distance, marked)(marked)
            return feedback.relevance(
                feedback.likeness(between, typical), feedback.likeness(to_gallery, typical), count
            )

        relevance = learned(examples, apart, len(good))
        if not (settings := self._rerank):
            return relevance
        best = contents.best(scores := _as_distances(relevance, without), max(settings.expand, _FEWEST_TO_RERANK))
        if len(best) < _FEWEST_TO_RERANK:
            return relevance
        most = _most_neighbours(scores)
        more = self._gallery[best[: min(settings.expand, most)]]
        expanded = learned(np.vstack([more, examples]), np.vstack([self._scanner(more), apart]), len(more) + len(good))
        relevance[:] = (relevance + expanded) / 2

        shortlist, count = contents.best(_as_distances(relevance, without), settings.shortlist), len(examples)
        rows = unit(examples) if self._distance.angular else examples
        similarities = self._geometry.similarities(rows, self._gallery[shortlist])
        diffused = unit(diffuse(similarities, min(settings.neighbours, most, len(shortlist)), settings.alpha))
        cosines = diffused[:count] @ diffused.T
        on_graph = feedback.relevance(cosines[:, :count], cosines[:, count:], len(good))
        relevance[shortlist] += _GRAPH_WEIGHT * on_graph.clip(0)  # no loss, so the shortlist stays ahead of the rest
        return relevance

    def _with_words(
        self, examples: Array, unwanted: Array, texts: tuple[int, int], without: Array, contents: Contents
    ) -> Array:
        """The mean distance to the examples, and more for what is near an unwanted one.

        A text's distances to images vary several times less than an image's (the modality gap of Liang et al., 2022),
        so all are scaled to vary as the first example's do. Several images are learned from, and then count as one.
        """
        (words, good), (unwanted_words, bad) = np.split(examples, [texts[0]]), np.split(unwanted, [texts[1]])
        if len(good) and len(good) + len(bad) > 1:
            learned = self._relevance(good, bad, without, contents)
            learned = learned.max() - learned
            rows, count = np.vstack([self._scanner(words), learned, self._scanner(unwanted_words)]), len(words) + 1
        else:
            rows, count = self._scanner(np.vstack([examples, unwanted])), len(examples)
        if len(rows) > 1:
            means, deviations = rows.mean(axis=1, keepdims=True), np.maximum(rows.std(axis=1, keepdims=True), 1e-9)
            rows = means[0] + (rows - means) * (deviations[0] / deviations)
        scores: Array = rows[:count].mean(axis=0)
        scores[without] = np.inf
        if len(rows) > count:
            apart = rows[count:].min(axis=0)
            scores += _UNWANTED_WEIGHT * (apart.max() - apart)
        return scores

    def _reranked(
        self, settings: Reranking, examples: Array, plain: Array, without: Array, contents: Contents
    ) -> Array:
        """Average query expansion (Chum et al., 2007), and then diffusion among the best contents.

        Close matches keep their own distance. Every other image gets that of the nearest which is none, plus its own
        distance after re-ranking, so that close matches stay first.
        """
        gallery, geometry = self._gallery, self._geometry
        best = contents.best(plain, max(settings.shortlist, settings.expand, _HEAD))
        if len(best) < _FEWEST_TO_RERANK:
            return plain
        median = plain[best[_BEST // 2 - 1 : _BEST // 2 + 1]].mean()
        close = best[plain[best] < max(geometry.always_close, _CLOSE_RATIO * median)]
        start, scale = plain[best[min(len(close), len(best) - 1)]], geometry.scale(plain[best])

        most, query = _most_neighbours(plain), geometry.centre(examples)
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


def _most_neighbours(scores: Array) -> int:
    """In a small gallery, twenty neighbours would be mostly strangers."""
    return int(np.isfinite(scores).sum()) // 10


def _as_distances(relevance: Array, without: Array) -> Array:
    """Positive, falling as relevance rises, and infinite for the rows that are left out."""
    scores: Array = np.exp(-relevance)
    scores[without] = np.inf
    return scores
