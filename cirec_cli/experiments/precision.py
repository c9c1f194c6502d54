"""Retrieval: precision, recall and mean average precision (2007 Tables I to III, 2010 Table 3)."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from cirec_cli.errors import CirecError, ImageError
from cirec_cli.experiments import protocols, published
from cirec_cli.experiments.lab import Lab
from cirec_cli.experiments.layouts import UKBENCH_VIEWS
from cirec_cli.experiments.protocols import Retrieval
from cirec_cli.experiments.results import Measure, Result
from cirec_cli.experiments.statistics import with_values
from cirec_cli.iterables import batched
from cirec_cli.plugin.regions import Array
from cirec_cli.progress import counted, track
from cirec_cli.search.ranking import Ranker
from cirec_cli.signatures.method import Method
from cirec_cli.signatures.method_files import Named
from cirec_cli.signatures.model import Model
from cirec_cli.threads import in_parallel
from cirec_cli.workers.jobs import Job

_FEWEST_FOR_WORKERS = 3000  # queries; fewer do not repay starting the processes
_MOST_BYTES_FOR_WORKERS = 128 << 20  # each process gets its own copy of the signatures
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
    job, queries = _Scoring.of(lab, model, protocol, tops), protocol.queries.tolist()
    # Re-ranking takes many small steps that hold the GIL, so only processes can share it out among the cores.
    if is_reranked and len(queries) >= _FEWEST_FOR_WORKERS and job.signatures.nbytes <= _MOST_BYTES_FOR_WORKERS:
        results = (result for _, result in lab.workers.map(job, queries, len(queries)))
    else:
        results = (result for batch in in_parallel(job.run, batched(queries, job.batch_size)) for result in batch)
    found = []
    for result in track(results, f"Ranking with {name}", len(queries)):
        if isinstance(result, ImageError):
            raise CirecError(f"Ranking failed for {result}")
        if result:
            found.append(result)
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


@dataclass
class _Scoring(Job[int, list[tuple[int, Array]]]):
    """From a query's row to its scores: for each of its classes that has any right result, and then overall.

    Overall, a result is right if it shares any label with the query. As in a search, a picture and its copies are one
    result, which has the labels of all of them. Under a benchmark's own rules, they follow one another.
    """

    method: Method
    signatures: Array
    sketches: Sequence[bytes]
    has_label: Array
    protocol: Retrieval
    tops: Sequence[int]
    batch_size = 50

    @classmethod
    def of(cls, lab: Lab, model: Model, protocol: Retrieval, tops: Sequence[int]) -> Self:
        sketches = lab.store.sketches.of([lab.data.images[row].id for row in protocol.database])
        method = model.method if lab.rerank or not model.method.rerank else replace(model.method, rerank=None)
        return cls(method, lab.signatures(model), sketches, lab.data.labels > 0, protocol, tops)

    def run(self, items: Sequence[int]) -> list[list[tuple[int, Array]] | ImageError]:
        return list(map(self._query, items))

    def path(self, item: int) -> str:
        return f"query {item + 1:,}"

    @cached_property
    def _ranker(self) -> Ranker:
        database, signatures = self.protocol.database, self.signatures
        gallery = signatures if len(database) == len(signatures) else signatures[database]
        return Ranker(self.method, gallery, lambda rows: [self.sketches[row] for row in rows])

    @cached_property
    def _members(self) -> Array:
        """For each class, which places of the database have it."""
        return np.ascontiguousarray(self.has_label[self.protocol.database].T)

    @cached_property
    def _places(self) -> dict[int, list[int]]:
        return {row: [place] for place, row in enumerate(self.protocol.database.tolist())}

    def _query(self, row: int) -> list[tuple[int, Array]]:
        (classes,), protocol = self.has_label[row].nonzero(), self.protocol
        ranking = self._ranker.rank(self.signatures[row : row + 1], len(protocol.database), self._places.get(row, []))
        order, labelled = ranking.positions, self._members[classes]
        for first, copies in ranking.copies.items():
            if protocol.rules:
                order = np.insert(order, np.flatnonzero(order == first)[0] + 1, copies)
            else:
                labelled[:, first] |= labelled[:, copies].any(axis=1)
        right = labelled.take(order, axis=1)
        found = [
            (number, _scores(hits, self.tops, protocol))
            for number, hits in zip(classes.tolist(), right, strict=True)
            if hits.any()
        ]
        if found:
            found.append((-1, found[0][1] if len(found) == 1 else _scores(right.any(axis=0), self.tops, protocol)))
        return found


def _scores(right: Array, tops: Sequence[int], protocol: Retrieval) -> Array:
    """Precision at each top (the papers' equation 5), average precision, recall at each top, N-S, and the curve."""
    ranks = np.flatnonzero(np.append(True, right) if protocol.counts_query else right) + 1
    seen = np.arange(1, len(ranks) + 1)
    precisions, within = seen / ranks, np.searchsorted(ranks, [*tops, UKBENCH_VIEWS], side="right")
    average = precisions.mean()
    if protocol.rules == "holidays":  # each right result adds the mean of the precision before it and at it
        average = (average + np.where(ranks > 1, (seen - 1) / np.maximum(ranks - 1, 1), 1).mean()) / 2
    reached = np.maximum(np.ceil(_RECALLS * len(ranks) - 1e-9).astype(int) - 1, 0)
    curve = np.maximum.accumulate(np.maximum.reduceat(precisions, reached)[::-1])[::-1]  # the best from there on
    return np.concatenate([within[:-1] / tops, [average], within[:-1] / len(ranks), within[-1:], curve])
