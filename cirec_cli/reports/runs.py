"""Reports on stored runs."""

from collections.abc import Sequence
from dataclasses import replace

from cirec_cli.experiments.api import Difference
from cirec_cli.experiments.results import Result
from cirec_cli.reports import listings
from cirec_cli.reports.experiment_tables import FIELDS, number
from cirec_cli.reports.report import Report, Table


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
    rows, cells = [], []
    for a, b in pairs:
        change = b.value - a.value
        rows.append(
            dict(a.conditions())
            | {"method": a.method, "other_method": b.method, "first": a.value, "second": b.value, "difference": change}
        )
        what = [
            a.metric,
            *(
                f"{key} {value}" if key in ("top", "k", "setting") else str(value)
                for key, value in a.conditions()[1:]
                if value is not None
            ),
        ]
        texts = [number(replace(a, value=value, paper=None)) for value in (a.value, b.value, change)]
        cells.append(
            [
                " / ".join(dict.fromkeys([a.method, b.method])),
                ", ".join(what),
                *texts[:2],
                "+" * (change > 0) + texts[2],
            ]
        )
    differing = [
        key for key in {**first.settings, **second.settings} if first.settings.get(key) != second.settings.get(key)
    ]
    note = f"The runs differ in: {', '.join(differing)}." if differing else "The runs have the same settings."
    header = ["method", "measure", f"run {first.run}", f"run {second.run}", "change"]
    fields = ["method", "other_method", "metric", *FIELDS[5:], "first", "second", "difference"]
    return Report(
        fields,
        rows,
        [Table("", header, cells, (0, 1), note, 80)],
        {"runs": [first.run, second.run], "differing": differing},
    )
