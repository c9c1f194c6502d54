"""Reports on stored runs."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from cirec_cli.experiments.api import Difference
from cirec_cli.experiments.results import Measure, Result
from cirec_cli.reports import listings
from cirec_cli.reports.experiment_tables import FIELDS, number
from cirec_cli.reports.report import Report, Row, Table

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


def comparison(first: Result, second: Result, pairs: Sequence[Difference]) -> Report:
    differing = list(_differences(first.settings, second.settings, ""))
    named = differing[:_MOST_NAMED] + (["and more"] if len(differing) > _MOST_NAMED else [])
    note = f"The runs differ in: {'; '.join(named)}." if differing else "The runs have the same settings."
    header = ["method", "measure", f"run {first.run}", f"run {second.run}", "change"]
    table = Table("", header, [_cells(*pair) for pair in pairs], words=(0, 1), note=note, piped_width=80)
    fields = ["method", "other_method", "metric", *FIELDS[5:], "first", "second", "difference"]
    extra = {"runs": [first.run, second.run], "differing": differing}
    return Report(fields, [_row(*pair) for pair in pairs], [table], extra)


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


def _row(first: Measure, second: Measure) -> Row:
    values = {"first": first.value, "second": second.value, "difference": second.value - first.value}
    return {**dict(first.conditions()), "method": first.method, "other_method": second.method, **values}


def _cells(first: Measure, second: Measure) -> list[str]:
    methods, change = " / ".join(dict.fromkeys([first.method, second.method])), second.value - first.value
    given = [(key, value) for key, value in first.conditions() if value is not None]
    what = ", ".join(f"{key} {value}" if key in ("top", "k", "setting") else str(value) for key, value in given)
    texts = [number(replace(first, value=value, paper=None)) for value in (first.value, second.value, change)]
    return [methods, what, texts[0], texts[1], f"+{texts[2]}" if change > 0 else texts[2]]
