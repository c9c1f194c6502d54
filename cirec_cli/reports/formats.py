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
        print(json.dumps({**report.extra, "rows": report.rows}, indent=2, default=os.fspath, allow_nan=False))
    elif form == "csv":
        write_csv(sys.stdout, report.fields, report.rows)
    elif form in ("markdown", "latex"):
        from cirec_cli.reports import manuscript

        print(manuscript.render(report.tables, form), end="")
    elif form in ("paths", "print0"):
        _write_paths([os.fspath(row["path"]) for row in report.rows], form == "print0")
    else:
        from cirec_cli.reports import terminal

        terminal.print_tables(report.tables)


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


def _write_paths(paths: list[str], exact: bool) -> None:
    if exact:
        sys.stdout.buffer.write(b"".join(os.fsencode(path) + b"\0" for path in paths))
    elif sys.stdout.isatty():
        sys.stdout.write("".join(printable(path) + "\n" for path in paths))
    else:
        sys.stdout.buffer.write(b"".join(one_line(path) + b"\n" for path in paths))
