"""Writing a report to standard output."""

import json
import os
import sys
from collections.abc import Iterable
from typing import TextIO

from cirec_cli.reports.report import Report, Row
from cirec_cli.reports.text import for_spreadsheet, one_line, printable


def show(report: Report, form: str) -> None:
    if form == "json":
        print(as_json(report, indent=2))
    elif form == "csv":
        write_csv(sys.stdout, report.fields, report.rows)
    elif form in ("markdown", "latex"):
        from cirec_cli.reports import manuscript

        print(manuscript.render(report.tables, form), end="")
    elif form in ("paths", "print0"):
        if form == "paths" and sys.stdout.isatty():
            sys.stdout.write("".join(printable(os.fspath(row["path"])) + "\n" for row in report.rows))
        else:
            sys.stdout.buffer.write(as_paths(report, exact=form == "print0"))
    else:
        from cirec_cli.reports import terminal

        terminal.print_tables(report.tables)


def as_json(report: Report, indent: int | None = None) -> str:
    return json.dumps({**report.extra, "rows": report.rows}, indent=indent, default=os.fspath, allow_nan=False)


def write_csv(file: TextIO, fields: Iterable[str], rows: Iterable[Row]) -> None:
    import csv

    writer = csv.DictWriter(file, list(fields), lineterminator="\n")
    writer.writeheader()
    writer.writerows({key: _csv_value(value) for key, value in row.items()} for row in rows)


def _csv_value(value: object) -> object:
    if isinstance(value, dict):
        value = [f"{key}={item}" for key, item in value.items()]
    if isinstance(value, list | tuple):
        if value and not isinstance(value[0], str):
            return " ".join(map(str, value))
        value = ";".join(value)
    if isinstance(value, bool):
        return str(value).lower()
    return for_spreadsheet(os.fspath(value)) if isinstance(value, str | os.PathLike) else value


def as_paths(report: Report, exact: bool) -> bytes:
    """A path on each line, or with `exact`, each ended by a NUL."""
    paths = (os.fspath(row["path"]) for row in report.rows)
    return b"".join(os.fsencode(path) + b"\0" if exact else one_line(path) + b"\n" for path in paths)
