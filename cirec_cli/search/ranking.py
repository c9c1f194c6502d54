"""Putting a gallery in order for one query. Searches and experiments both rank here."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from cirec_cli.plugin.regions import Array
from cirec_cli.search import feedback
from cirec_cli.search.contents import HEAD, Census, Contents, Sketches
from cirec_cli.search.geometry import ROUNDING, Directions, Points
from cirec_cli.search.reranking import reranked
from cirec_cli.signatures.distances import distance_named
from cirec_cli.signatures.method import Method

_UNWANTED_WEIGHT = 0.75
_UNWANTED_DEVIATIONS = 2  # of the distances to words, by which a copy of an unwanted image falls back
_AROUND = 5  # an image's re-saves are looked for among so many of the contents nearest to it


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
        distance, self._rerank = distance_named(method.distance), method.rerank
        self.geometry = (Directions if distance.angular else Points)(distance, gallery)
        self._census = Census(gallery, sketches, finds_resaves=distance.angular)

    def with_copies(self, rows: Array) -> Array:
        """These rows, and all that hold the same pictures."""
        found = set(rows.tolist())
        for row, scores in zip(rows.tolist(), self.geometry.scan(self.geometry.gallery[rows]), strict=True):
            (contents := Contents(self._census)).best(scores, _AROUND)
            for first, others in contents.copies.items():
                if row == first or row in others:
                    found.update([first, *others])
        return np.array(sorted(found), np.intp)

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
        geometry, contents = self.geometry, Contents(self._census, without)
        unwanted = unwanted if unwanted is not None and len(unwanted) else examples[:0]
        if not len(geometry.gallery):
            scores = np.empty(0, np.float32)
        elif any(texts):
            scores = self._with_words(examples, unwanted, texts, contents)
        elif len(examples) + len(unwanted) > 1:
            scores = feedback.as_distances(feedback.relevance(self._rerank, geometry, contents, examples, unwanted))
        else:
            scores = geometry.scan(examples)[0]
            if self._rerank:
                scores = reranked(self._rerank, geometry, contents, examples, scores)
        if any(texts) or not self._rerank:  # re-ranking has grouped the head already
            contents.best(scores, HEAD)
        order = contents.all(scores) if top >= len(scores) > HEAD else contents.best(scores, top, resaves=False)
        distances = scores.take(order)
        distances[: distances.searchsorted(np.float32(ROUNDING))] = 0
        return Ranking(order, distances, contents.copies)

    def _with_words(self, examples: Array, unwanted: Array, texts: tuple[int, int], contents: Contents) -> Array:
        """The mean distance to the examples, and more for what is near an unwanted one.

        A text's distances to images vary several times less than an image's (the modality gap of Liang et al., 2022),
        so all are scaled to vary as the first example's do. Several images are learned from, and then count as one.
        """
        (words, good), (unwanted_words, bad) = np.split(examples, [texts[0]]), np.split(unwanted, [texts[1]])
        scan, is_learned = self.geometry.scan, len(good) and len(good) + len(bad) > 1
        wanted = [scan(words)]
        if is_learned:
            learned = feedback.relevance(self._rerank, self.geometry, contents, good, bad)
            wanted.append((learned.max() - learned)[None])
        elif len(good):
            wanted.append(scan(good))
        rows, count = np.vstack([*wanted, scan(unwanted_words)]), sum(map(len, wanted))
        if len(rows) > 1:
            means, deviations = rows.mean(axis=1, keepdims=True), np.maximum(rows.std(axis=1, keepdims=True), 1e-9)
            rows = means[0] + (rows - means) * (deviations[0] / deviations)
        scores: Array = rows[:count].mean(axis=0)
        if len(rows) > count:
            apart = rows[count:].min(axis=0)
            scores += _UNWANTED_WEIGHT * (apart.max() - apart)
        if len(bad) and not is_learned:
            # Only what is much like an unwanted image falls back. Otherwise what is least like it would come first.
            apart = scan(bad)
            scores += (
                _UNWANTED_DEVIATIONS * rows[0].std() * feedback.likeness(apart, apart.mean() + ROUNDING).max(axis=0)
            )
        return scores
