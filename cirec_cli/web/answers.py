"""Reports as JSON answers."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from starlette.responses import Response

from cirec_cli.reports.formats import as_json
from cirec_cli.reports.report import Report, Row


def answer(report: Report, results: Sequence[Any] = (), more: Sequence[str] = ("id",), **extra: object) -> Response:
    """The command line's JSON. Each row also gets the fields in `more` from its result, and the whole gets `extra`."""
    rows = [
        {**row, **{field: getattr(result, field) for field in more}}
        for row, result in zip(report.rows, results, strict=bool(results))
    ]
    whole = replace(report, rows=rows or report.rows, extra={**report.extra, **extra})
    return Response(as_json(whole), media_type="application/json")


def rows(found: Sequence[Row] = (), **extra: object) -> Response:
    """For what no command prints."""
    return answer(Report((), found, ()), (), (), **extra)
