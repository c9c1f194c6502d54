"""Writing a report to standard output."""

import csv
import json
import os
import sys
from collections.abc import Iterable
from typing import TextIO

from cirec_cli.reports.report import Marked, Report, Row, Table
from cirec_cli.reports.text import for_spreadsheet, one_line, printable


def show(report: Report, form: str) -> None:
    if form == "json":
        print(json.dumps({**report.extra, "rows": report.rows}, indent=2, default=os.fspath, allow_nan=False))
    elif form == "csv":
        write_csv(sys.stdout, report.fields, report.rows)
    elif form in ("markdown", "latex"):
        from cirec_cli.reports import manuscript

        print("\n".join(map(getattr(manuscript, form), report.tables)), end="")
    elif form in ("paths", "print0"):
        _write_paths([os.fspath(row["path"]) for row in report.rows], form == "print0")
    else:
        for number, table in enumerate(report.tables):
            _print_table(table, first=number == 0)


def write_csv(file: TextIO, fields: Iterable[str], rows: Iterable[Row]) -> None:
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


def _print_table(table: Table, first: bool) -> None:
    import rich.box
    import rich.table
    from rich.console import Console
    from rich.text import Text

    console = Console(highlight=False, width=None if sys.stdout.isatty() else table.piped_width)
    grid = rich.table.Table(box=rich.box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for column, name in enumerate(table.header):
        heading = Text("\n".join(map(printable, name.split("\n"))))
        grid.add_column(heading, justify="left" if column in table.words else "right", overflow="fold")
    for row in table.cells:
        grid.add_row(
            *(Text(f"*{printable(c.text)}", "bold") if isinstance(c, Marked) else Text(printable(c)) for c in row)
        )
    if not first:
        console.print()
    prose = min(console.width, 100 if console.is_terminal else 80)
    if table.title:
        console.print(Text(printable(table.title), "bold"), width=prose)
    if table.header:
        console.print(grid)
    if table.note:
        console.print(Text(printable(table.note), "dim"), width=prose)
