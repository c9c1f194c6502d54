"""Reports on stored runs."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from cirec_cli.experiments.results import CONDITIONS, Result
from cirec_cli.reports import listings
from cirec_cli.reports.report import Report

if TYPE_CHECKING:
    from cirec_cli.experiments.statistics import Difference

_MOST_NAMED = 8


def listing(results: Sequence[Result]) -> Report:
    rows = [
        {
            "run": result.run,
            "created": result.created,
            "experiment": result.experiment,
            "methods": list(result.settings["methods"]),
            "seed": result.settings["seed"],
            "data": result.settings["data"]["fingerprint"],
        }
        for result in results
    ]
    return listings.plain(["run", "created", "experiment", "methods", "seed", "data"], rows)


def comparison(first: Result, second: Result, pairs: Sequence["Difference"]) -> Report:
    from cirec_cli.reports.experiment_tables import difference_row, differences

    differing = list(_differences(first.settings, second.settings, ""))
    named = differing[:_MOST_NAMED] + (["and more"] if len(differing) > _MOST_NAMED else [])
    note = f"The runs differ in: {'; '.join(named)}." if differing else "The runs have the same settings."
    table = differences("", (f"run {first.run}", f"run {second.run}"), pairs, note)
    fields = ["method", "other_method", *CONDITIONS, "first", "second", "difference", "p"]
    extra = {"runs": [first.run, second.run], "differing": differing}
    return Report(fields, list(map(difference_row, pairs)), [table], extra)


def _differences(first: object, second: object, where: str) -> Iterator[str]:
    """Each setting that differs, by its dotted path, with both values where they are short."""
    if isinstance(first, list) and isinstance(second, list) and len(first) == len(second):
        first, second = (dict(enumerate(items, 1)) for items in (first, second))
    if isinstance(first, dict) and isinstance(second, dict):
        for key in first | second:
            yield from _differences(first.get(key), second.get(key), f"{where}.{key}" if where else key)
    elif first != second:
        is_short = all(isinstance(value, str | int | float) for value in (first, second))
        yield f"{where} ({first} and {second})" if is_short else where
