"""One setting of a method, varied (2007 section III-A and Tables VI and VII; 2010 section 4.1)."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cirec_cli.errors import CirecError
from cirec_cli.experiments import classification, precision, published
from cirec_cli.experiments.lab import Lab
from cirec_cli.experiments.method_keys import Value, varied
from cirec_cli.experiments.published import LEAVE_ONE_OUT
from cirec_cli.experiments.results import Measure, Result
from cirec_cli.models.learner import Learner, RegionSample
from cirec_cli.plugin.kinds import Classifier
from cirec_cli.progress import track
from cirec_cli.signatures.codebook import learn_codebook
from cirec_cli.signatures.method import Channel, Method
from cirec_cli.signatures.method_files import Named
from cirec_cli.signatures.model import Model
from cirec_cli.threads import in_parallel

_LEVELLED_OFF = 0.05


class Parameter(NamedTuple):
    """The key that is varied, and the method and values that the papers tried, if they did."""

    key: str
    method: str | None = None
    values: tuple[int, ...] = ()
    keeps_codebooks: bool = False


PARAMETERS = {
    "grid": Parameter("partitioner.cells", "cirec-2007", (4, 8, 16, 24, 32), keeps_codebooks=True),
    "clusters": Parameter("channels.words", "grid", (4, 8, 16, 24, 32)),
    "neighbours": Parameter("partitioner.neighbours", "salient", (4, 8, 16, 24, 30, 32), keeps_codebooks=True),
    "distance": Parameter("partitioner.distance", "grid", (1, 2, 3, 4), keeps_codebooks=True),
    "colours": Parameter("descriptor.colours", "color-correlogram", (8, 16, 24, 32, 64, 128)),
    "doubling": Parameter("channels.words", "cirec-2007", (2, 4, 8, 16, 32, 64, 128, 256)),
}


def meaning(parameter: str, values: Sequence[Value]) -> Parameter:
    """One of the papers' sweeps by its name, or else a key of a method."""
    if parameter == "distance" and any(isinstance(value, str) and not value.isdecimal() for value in values):
        return Parameter("method.distance")  # such as l1, rather than a number of cells
    return PARAMETERS.get(parameter) or Parameter(parameter, keeps_codebooks=parameter.startswith("rerank."))


def sweep(
    lab: Lab, methods: Sequence[Named], parameter: str, values: Sequence[Value], chosen: Sequence[Classifier]
) -> Result:
    """The grid sweep of `cirec-2007` follows the 2007 protocol, and all else the 2010 one."""
    swept = meaning(parameter, values)
    if not (values := values or swept.values):
        raise CirecError(f"Give the values of {parameter!r} to try, such as --values 1,2,4.")
    variants = {named: _variants(named, swept.key, values) for named in methods}
    if parameter == "doubling":
        return doubling(lab, methods, sorted(map(int, values)))
    as_2007 = parameter == "grid" and [lab.paper_method(named) for named in methods] == ["cirec-2007"]
    as_2007 = as_2007 and not (lab.data.official or lab.data.benchmark)
    chosen = chosen if lab.data.is_exclusive else []
    folds = LEAVE_ONE_OUT if as_2007 and all(classifier.name == "knn" for classifier in chosen) else 5
    result = classification.protocol(lab, "sweep", f"Sweep of {parameter}", chosen, folds)
    tops = precision.usable_tops(lab, published.TOPS, as_2007, result.notes)
    result.settings |= {"parameter": parameter, "values": list(values), "include_query": as_2007}
    result.notes.append(precision.query_note(lab, as_2007))
    if swept.keeps_codebooks:
        result.notes.append("Every setting reuses the codebooks of the unchanged method.")

    for named, settings in variants.items():
        models = []
        for method, value in track(settings.items(), f"Sweep of {parameter}", len(settings)):
            lab.versions |= method.versions()  # a value may name another plugin
            model = lab.model(named.method if swept.keeps_codebooks else method)
            models.append(model := model if model.method == method else replace(model, method=method))
            rows = [row for row in precision.measure(lab, named.name, model, tops, as_2007) if row.label is None]
            rows += [classification.accuracy(lab, named.name, model, classifier, folds) for classifier in chosen]
            rows = [replace(row, setting=value) for row in rows]
            result.rows += lab.beside_published(named, published.Protocol(as_2007, folds, parameter), rows)
        if len(models) > 1 and all(_rank_alike(lab, models[0], other) for other in models[1:]):
            result.notes.append(f"{parameter} changes nothing in {named.name}: every value gives the same signatures.")
    return result


def _variants(named: Named, key: str, values: Sequence[Value]) -> dict[Method, Value]:
    """Each different method once, with the first value that gives it."""
    variants: dict[Method, Value] = {}
    for value in values:
        variants.setdefault(varied(named, key, value), value)
    return variants


def _rank_alike(lab: Lab, first: Model, second: Model) -> bool:
    same_search = (first.method.distance, first.method.rerank) == (second.method.distance, second.method.rerank)
    return same_search and np.array_equal(lab.signatures(first), lab.signatures(second))


def doubling(lab: Lab, methods: Sequence[Named], sizes: Sequence[int]) -> Result:
    """The 2007 rule: double k until the error of k-means falls by less than a threshold."""
    result = Result("sweep", "Codebook size by the doubling rule", settings={"parameter": "doubling", "values": sizes})
    for named in methods:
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

    whole, *errors = track(in_parallel(error, [1, *sizes]), channel.descriptor.name, len(sizes) + 1)
    return [each / (whole or 1) for each in errors]
