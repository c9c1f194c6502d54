"""Retrieval: every image is the query once (2007 Tables I to III, 2010 Table 3)."""

import itertools
from collections.abc import Sequence

import numpy as np

from cirec_cli.errors import CirecError
from cirec_cli.experiments import published
from cirec_cli.experiments.lab import Lab
from cirec_cli.experiments.results import Measure, Result
from cirec_cli.iterables import batched
from cirec_cli.plugin.regions import Array
from cirec_cli.progress import counted, task
from cirec_cli.search.ranking import Ranker
from cirec_cli.signatures.method_files import Named
from cirec_cli.signatures.model import Model
from cirec_cli.threads import in_parallel

_QUERIES_AT_A_TIME = 50


def precision(lab: Lab, methods: Sequence[Named], tops: Sequence[int], include_query: bool) -> Result:
    result = Result("precision", "Precision", settings={"include_query": include_query})
    result.settings["top"] = tops = usable_tops(lab, tops, include_query, result.notes)
    for named in methods:
        rows = measure(lab, named.name, lab.model(named.method), tops, include_query)
        result.rows += lab.beside_published(named, published.Protocol(include_query), rows)
    result.notes += [query_note(include_query), lab.learning_note()]
    if lonely := lab.data.small_classes(2):
        result.notes.append(f"Not scored, having nothing to find: {counted(len(lonely), 'label')} with one image.")
    return result


def query_note(include_query: bool) -> str:
    return f"The query is {'counted among' if include_query else 'left out of'} its own results."


def usable_tops(lab: Lab, tops: Sequence[int], include_query: bool, notes: list[str]) -> list[int]:
    if min(tops, default=0) < 1:
        raise CirecError("top must be 1 or more.")
    most = len(lab.data) - (not include_query)
    if max(tops) > most:
        notes.append(f"A query has only {counted(most, 'result')}, so no precision is given beyond that.")
    return sorted({top for top in tops if top <= most}) or [most]


def measure(lab: Lab, name: str, model: Model, tops: Sequence[int], include_query: bool) -> list[Measure]:
    """Overall, a result is right if it shares any label with the query; for a class, if it has that label.

    As in a search, a picture and its copies are one result. It has the labels of all of them.
    """
    data, signatures = lab.data, lab.signatures(model)
    sketches = lab.store.sketches.of([image.id for image in data.images])
    ranker = Ranker(model.method, signatures, lambda rows: [sketches[row] for row in rows])
    has, overall = np.ascontiguousarray(data.labels.T > 0), len(data.categories)

    def scores(query: int) -> list[tuple[int, Array]]:
        """For each of the query's classes that has another image, and then overall."""
        (classes,) = has[:, query].nonzero()
        ranking, labelled = ranker.rank(signatures[query : query + 1], len(data), [query]), has[classes]
        for first, copies in ranking.copies.items():
            labelled[:, first] |= labelled[:, copies].any(axis=1)
        right = labelled.take(ranking.positions, axis=1)
        found = [
            (int(n), _scores(hits, tops, include_query)) for n, hits in zip(classes, right, strict=True) if hits.any()
        ]
        if found:
            is_same = len(classes) == 1
            found.append((overall, found[0][1] if is_same else _scores(right.max(axis=0), tops, include_query)))
        return found

    batches = batched(range(len(data)), _QUERIES_AT_A_TIME)
    totals, counts = np.zeros((overall + 1, len(tops) + 1)), np.zeros(overall + 1)
    with task(f"Ranking with {name}", len(data)) as advance:
        for batch in in_parallel(lambda queries: list(map(scores, queries)), batches):
            for number, values in itertools.chain.from_iterable(batch):
                totals[number] += values
                counts[number] += 1
            advance(len(batch))
    if not counts[overall]:
        raise CirecError("No two images share a label, so no query has anything to find.")
    return [
        Measure(name, "map" if top is None else "precision", float(total / count), label=label, top=top)
        for label, row, count in zip([*data.categories, None], totals, counts, strict=True)
        if count
        for top, total in zip([*tops, None], row, strict=True)
    ]


def _scores(right: Array, tops: Sequence[int], include_query: bool) -> Array:
    """Precision at each top (the papers' equation 5), and then average precision over the whole ranking."""
    ranks = np.flatnonzero(right) + 1
    ranks = np.r_[1, ranks + 1] if include_query else ranks
    return np.append(np.searchsorted(ranks, tops, side="right") / tops, np.mean(np.arange(1, len(ranks) + 1) / ranks))
