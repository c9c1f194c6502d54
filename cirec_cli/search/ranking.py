"""Putting a gallery in order for one query. Searches and experiments both rank here."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from cirec_cli.plugin.regions import Array
from cirec_cli.search.diffusion import diffusion_distances
from cirec_cli.signatures.distances import Scanner, by_content, in_order, nearest
from cirec_cli.signatures.method import Method, Reranking
from cirec_cli.vectors import quantised, unit

_FEWEST_TO_RERANK = 30
_COPY_DISTANCE, _COPY_RATIO, _BEST = 0.05, 0.6, 20  # a copy is that near, or that share of the best 20's median
_UNWANTED_WEIGHT = 0.75


class Ranking(NamedTuple):
    """Rows of the gallery, best first, and their rising distances."""

    positions: Array
    distances: Array


class Ranker:
    """Ranks the rows of one gallery. It can be used from several threads."""

    def __init__(self, method: Method, gallery: Array) -> None:
        self._settings, self._gallery = method.rerank, gallery
        self._scanner = Scanner(method.distance, gallery)

    def rank(
        self,
        examples: Array,
        top: int,
        without: Sequence[int] | Array = (),
        unwanted: Array | None = None,
        has_words: bool = False,
    ) -> Ranking:
        """The best `top` rows for one or more examples, leaving out the rows in `without`.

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
        if self._settings and len(scores) - len(without) >= _FEWEST_TO_RERANK and not has_words:
            scores = self._reranked(self._settings, examples, scores, without)
        if len(rows) > count and len(scores):
            apart = rows[count:].min(axis=0)
            scores += _UNWANTED_WEIGHT * (apart.max() - apart)
        order = nearest(scores, top, self._gallery) if top < len(scores) else in_order(scores, self._by_content)
        return Ranking(order, np.where(scores[order] < 1e-6, 0, scores[order]))  # a copy's cosine is 1 only to rounding

    @cached_property
    def _by_content(self) -> Array:
        return by_content(self._gallery, np.arange(len(self._gallery)))

    def _reranked(self, settings: Reranking, examples: Array, plain: Array, without: Array) -> Array:
        """Average query expansion (Chum et al., 2007), and then diffusion among the best results.

        Close copies keep their cosine distance. Every other image gets the nearest such image's, plus its own
        distance after re-ranking, so that copies stay first.
        """
        gallery, available = self._gallery, len(plain) - len(without)
        best = nearest(plain, max(settings.shortlist, settings.expand, _BEST), gallery)
        median = plain[best[_BEST // 2 - 1 : _BEST // 2 + 1]].mean()
        copies = best[plain[best] < max(_COPY_DISTANCE, _COPY_RATIO * median)]
        start = plain[best[min(len(copies), len(best) - 1)]]

        # In a small gallery, twenty neighbours would be mostly strangers.
        query = unit(unit(examples).mean(axis=0, keepdims=True))
        expanded = query[0] + unit(gallery[best[: min(settings.expand, available // 10)]]).sum(axis=0)
        scores: Array = self._scanner((quantised(expanded) if gallery.dtype == np.int8 else expanded)[None])[0]
        scores[without] = np.inf
        shortlist = nearest(scores, settings.shortlist, gallery)
        neighbours = min(settings.neighbours, available // 10, len(shortlist))
        scores += start + 1.001
        scores[shortlist] = start + diffusion_distances(
            np.vstack([query, unit(gallery[shortlist])]), neighbours, settings.alpha
        )
        scores[copies] = plain[copies]
        return scores
