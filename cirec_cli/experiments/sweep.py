"""One setting of a method, varied (2007 section III-A and Tables VI and VII; 2010 section 4.1)."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cirec_cli.errors import CirecError
from cirec_cli.experiments import classification, precision, published
from cirec_cli.experiments.lab import Lab
from cirec_cli.experiments.published import LEAVE_ONE_OUT
from cirec_cli.experiments.results import Measure, Result
from cirec_cli.models.learner import Learner, RegionSample
from cirec_cli.plugin.kinds import Classifier
from cirec_cli.progress import track
from cirec_cli.signatures.codebook import learn_codebook
from cirec_cli.signatures.method import Channel, Method
from cirec_cli.signatures.method_files import Named
from cirec_cli.threads import in_parallel

_LEVELLED_OFF = 0.05


class Parameter(NamedTuple):
    """The key that is varied, and the method and values that the papers tried."""

    key: str
    method: str
    values: tuple[int, ...]


PARAMETERS = {
    "grid": Parameter("cells", "cirec-2007", (4, 8, 16, 24, 32)),
    "clusters": Parameter("words", "grid", (4, 8, 16, 24, 32)),
    "neighbours": Parameter("neighbours", "salient", (4, 8, 16, 24, 30, 32)),
    "distance": Parameter("distance", "grid", (1, 2, 3, 4)),
    "doubling": Parameter("words", "cirec-2007", (2, 4, 8, 16, 32, 64, 128, 256)),
}


def sweep(
    lab: Lab, methods: Sequence[Named], parameter: str, values: Sequence[int], chosen: Sequence[Classifier]
) -> Result:
    """The grid sweep of `cirec-2007` follows the 2007 protocol, and all else the 2010 one."""
    if parameter == "doubling":
        return doubling(lab, methods, sorted(values))
    key = PARAMETERS[parameter].key
    variants = [(named, value, _varied(named, key, value)) for named in methods for value in dict.fromkeys(values)]
    as_2007 = key == "cells" and [lab.paper_method(named) for named in methods] == ["cirec-2007"]
    as_2007 = as_2007 and not (lab.data.official or lab.data.benchmark)
    chosen = chosen if lab.data.is_exclusive else []
    folds = LEAVE_ONE_OUT if as_2007 and all(classifier.name == "knn" for classifier in chosen) else 5
    result = classification.protocol(lab, "sweep", f"Sweep of {parameter}", chosen, folds)
    tops = precision.usable_tops(lab, published.TOPS, as_2007, result.notes)
    result.settings |= {"parameter": parameter, "values": list(values), "include_query": as_2007}
    result.notes.append(precision.query_note(lab, as_2007))
    if key != "words":
        result.notes.append("Every setting reuses the codebooks of the unchanged method.")

    for named, value, method in track(variants, f"Sweep of {parameter}", len(variants)):
        model = lab.model(method if key == "words" else named.method)
        model = model if model.method == method else replace(model, method=method)
        rows = [row for row in precision.measure(lab, named.name, model, tops, as_2007) if row.label is None]
        rows += [classification.accuracy(lab, named.name, model, classifier, folds) for classifier in chosen]
        rows = [replace(row, setting=value) for row in rows]
        result.rows += lab.beside_published(named, published.Protocol(as_2007, folds, key), rows)
    return result


def _varied(named: Named, key: str, value: int) -> Method:
    table = named.method.table()
    holders = [channel if key == "words" else channel["partitioner"] for channel in table["channels"]]
    holders = [holder for holder in holders if holder.get(key)]
    if not holders:
        raise CirecError(f"The method {named.name!r} has no setting {key!r} to vary. Choose another with --method.")
    for holder in holders:
        holder[key] = value
    return Method.parse(table, f"The method {named.name!r}")


def doubling(lab: Lab, methods: Sequence[Named], sizes: Sequence[int]) -> Result:
    """The 2007 rule: double k until the error of k-means falls by less than a threshold."""
    result = Result("sweep", "Codebook size by the doubling rule", settings={"parameter": "doubling", "values": sizes})
    for named in methods:
        for size in sizes:
            _varied(named, "words", size)
        for number, regions in Learner(named.method, lab.sample(), lab.seed, lab.workers).regions().items():
            channel = named.method.channels[number]
            if channel.words:
                errors = _errors(channel, regions, sizes, lab.seed)
                drops = -np.diff([1, *errors])
                stop = next((n for n, drop in enumerate(drops) if drop < _LEVELLED_OFF), len(sizes) - 1)
                name = f"{number + 1} {channel.descriptor.name}"
                result.rows += [
                    Measure(named.name, "error", error, descriptor=name, setting=size)
                    for size, error in zip(sizes, errors, strict=True)
                ]
                result.rows.append(Measure(named.name, "count", sizes[stop], descriptor=name))
    result.notes.append(
        "The error is k-means' sum of squares, as a share of that for one centre. The rule stops at the first size "
        f"that lowers it by less than {_LEVELLED_OFF}; the paper does not state its threshold."
    )
    return result


def _errors(channel: Channel, regions: RegionSample, sizes: Sequence[int], seed: int) -> list[float]:
    def error(size: int) -> float:
        return float(learn_codebook(replace(channel, words=size), *regions, seed).error)

    whole, *errors = track(in_parallel(error, [1, *sizes], "sklearn.cluster"), channel.descriptor.name, len(sizes) + 1)
    return [each / (whole or 1) for each in errors]
