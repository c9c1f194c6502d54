"""Retrieval: precision, recall and mean average precision (2007 Tables I to III, 2010 Table 3)."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from cirec_cli.errors import CirecError
from cirec_cli.experiments import protocols, published
from cirec_cli.experiments.lab import Lab
from cirec_cli.experiments.layouts import UKBENCH_VIEWS
from cirec_cli.experiments.protocols import Retrieval
from cirec_cli.experiments.results import Measure, Result
from cirec_cli.experiments.statistics import with_values
from cirec_cli.iterables import batched
from cirec_cli.plugin.regions import Array
from cirec_cli.progress import counted, task
from cirec_cli.search.ranking import Ranker
from cirec_cli.signatures.method_files import Named
from cirec_cli.signatures.model import Model
from cirec_cli.threads import in_parallel

_QUERIES_AT_A_TIME = 50
_RECALLS = np.linspace(0, 1, 11)


def precision(
    lab: Lab, methods: Sequence[Named], tops: Sequence[int], include_query: bool, recall: bool = False
) -> Result:
    protocol = protocols.retrieval(lab.data, include_query)
    result = Result("precision", "Precision", settings={"include_query": protocol.counts_query})
    tops = tops or ([UKBENCH_VIEWS] if protocol.rules == "ukbench" else published.TOPS)
    result.settings["top"] = tops = usable_tops(lab, tops, include_query, result.notes)
    curves = result.details["precision_recall"] = {}
    for named in methods:
        rows, curves[named.name], scored = _measure(lab, named.name, lab.model(named.method), tops, protocol)
        rows = [row for row in rows if recall or row.metric != "recall"]
        result.rows += lab.beside_published(named, published.Protocol(include_query), rows)
    result.notes += [protocol.caption, lab.learning_note()]
    if unscored := len(protocol.queries) - scored:
        lonely = lab.data.small_classes(2)
        why = f", from {counted(len(lonely), 'label')} with one image" if len(lonely) == unscored else ""
        result.notes.append(f"Not scored, having nothing to find: {counted(unscored, 'query image')}{why}.")
    return result


def query_note(lab: Lab, include_query: bool) -> str:
    return protocols.retrieval(lab.data, include_query).caption


def usable_tops(lab: Lab, tops: Sequence[int], include_query: bool, notes: list[str]) -> list[int]:
    if min(tops, default=0) < 1:
        raise CirecError("top must be 1 or more.")
    protocol = protocols.retrieval(lab.data, include_query)
    most = len(protocol.database) - int(protocol.queries[0] in protocol.database and not protocol.counts_query)
    if max(tops) > most:
        notes.append(f"A query has only {counted(most, 'result')}, so no precision is given beyond that.")
    return sorted({top for top in tops if top <= most}) or [most]


def measure(lab: Lab, name: str, model: Model, tops: Sequence[int], include_query: bool) -> list[Measure]:
    """The rows of precision and mAP."""
    rows, _, _ = _measure(lab, name, model, tops, protocols.retrieval(lab.data, include_query))
    return [row for row in rows if row.metric in ("precision", "map")]


def _measure(
    lab: Lab, name: str, model: Model, tops: Sequence[int], protocol: Retrieval
) -> tuple[list[Measure], list[float], int]:
    """The rows, the precision-recall curve, and how many queries had something to find."""
    data, is_reranked = lab.data, lab.rerank and model.method.rerank is not None
    right_ranks = _searcher(lab, model, protocol)

    def scores(queries: Sequence[int]) -> list[list[tuple[int, Array]]]:
        return [[(n, _scores(ranks, tops, protocol)) for n, ranks in right_ranks(query)] for query in queries]

    found: list[list[tuple[int, Array]]] = []
    with task(f"Ranking with {name}", len(protocol.queries)) as advance:
        for batch in in_parallel(scores, batched(protocol.queries.tolist(), _QUERIES_AT_A_TIME)):
            found += filter(None, batch)
            advance(len(batch))
    if not found:
        raise CirecError("No query shares a label with another image, so none has anything to find.")

    columns: list[tuple[str, int | None]] = [*(("precision", top) for top in tops), ("map", None)]
    by_label: dict[int, list[Array]] = {}
    for number, values in itertools.chain.from_iterable(each[:-1] for each in found):
        by_label.setdefault(number, []).append(values)
    rows = [
        Measure(name, metric, float(mean), label=data.categories[number], top=top, reranked=is_reranked)
        for number in sorted(by_label)
        for (metric, top), mean in zip(columns, np.mean(by_label[number], axis=0), strict=False)
    ]
    columns += [*(("recall", top) for top in tops), *[("n-s", None)] * (protocol.rules == "ukbench")]
    overall = np.array([each[-1][1] for each in found])
    _, classes = np.unique([each[0][0] for each in found], return_inverse=True)
    for (metric, top), values in zip(columns, overall.T, strict=False):
        row = Measure(name, metric, float(values.mean()), top=top, reranked=is_reranked)
        rows.append(with_values(row, values, np.bincount(classes, values) / len(values)))
    return rows, overall[:, -len(_RECALLS) :].mean(axis=0).tolist(), len(found)


def _searcher(lab: Lab, model: Model, protocol: Retrieval) -> Callable[[int], list[tuple[int, Array]]]:
    """From a query to the ranks of its right results: for each of its classes that has any, and then overall.

    Overall, a result is right if it shares any label with the query. As in a search, a picture and its copies are one
    result, which has the labels of all of them. Under a benchmark's own rules, they follow one another.
    """
    data, signatures, database = lab.data, lab.signatures(model), protocol.database
    sketches = lab.store.sketches.of([data.images[row].id for row in database])
    method = model.method if lab.rerank or not model.method.rerank else replace(model.method, rerank=None)
    gallery = signatures if len(database) == len(data) else signatures[database]
    ranker = Ranker(method, gallery, lambda rows: [sketches[row] for row in rows])
    has, place_of = (
        np.ascontiguousarray(data.labels[database].T > 0),
        {row: n for n, row in enumerate(database.tolist())},
    )

    def right_ranks(query: int) -> list[tuple[int, Array]]:
        classes, itself = np.flatnonzero(data.labels[query] > 0), [place_of[query]] if query in place_of else []
        ranking, labelled = ranker.rank(signatures[query : query + 1], len(database), itself), has[classes]
        order = ranking.positions
        for first, copies in ranking.copies.items():
            if protocol.rules:
                order = np.insert(order, np.flatnonzero(order == first)[0] + 1, copies)
            else:
                labelled[:, first] |= labelled[:, copies].any(axis=1)
        right = labelled.take(order, axis=1)
        found = [(int(n), np.flatnonzero(hits) + 1) for n, hits in zip(classes, right, strict=True) if hits.any()]
        return [*found, (-1, np.flatnonzero(right.any(axis=0)) + 1)] if found else []

    return right_ranks


def _scores(ranks: Array, tops: Sequence[int], protocol: Retrieval) -> Array:
    """Precision at each top (the papers' equation 5), average precision, recall at each top, N-S, and the curve."""
    ranks = np.r_[1, ranks + 1] if protocol.counts_query else ranks
    seen = np.arange(1, len(ranks) + 1)
    precisions, within = seen / ranks, np.searchsorted(ranks, [*tops, UKBENCH_VIEWS], side="right")
    average = precisions.mean()
    if protocol.rules == "holidays":  # each right result adds the mean of the precision before it and at it
        average = (average + np.where(ranks > 1, (seen - 1) / np.maximum(ranks - 1, 1), 1).mean()) / 2
    interpolated = np.maximum.accumulate(precisions[::-1])[::-1]
    curve = interpolated[np.maximum(np.ceil(_RECALLS * len(ranks) - 1e-9).astype(int) - 1, 0)]
    return np.concatenate([within[:-1] / tops, [average], within[:-1] / len(ranks), within[-1:], curve])
