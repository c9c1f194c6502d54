"""Tables for the terminal. Every cell is plain text: nothing in it is read as markup."""

import sys
from collections.abc import Iterator, Sequence

import rich.box
import rich.table
from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from cirec_cli.reports.report import Cell, Marked, Table
from cirec_cli.reports.text import printable


def print_tables(tables: Sequence[Table]) -> None:
    for number, table in enumerate(tables):
        console = Console(highlight=False, width=None if sys.stdout.isatty() else table.piped_width)
        prose = min(console.width, 100 if console.is_terminal else 80)
        header = [Text("\n".join(map(printable, name.split("\n")))) for name in table.header]
        lines = [list(map(_text, line)) for line in table.cells]
        if number:
            console.print()
        if table.title:
            console.print(Text(printable(table.title), "bold"), width=prose)
        for count, columns in enumerate(_parts(table, [header, *lines], console.width) if header else ()):
            grid = rich.table.Table(box=rich.box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
            for column in columns:
                grid.add_column(header[column], justify="left" if column in table.words else "right", overflow="fold")
            for line in lines:
                grid.add_row(*(line[column] for column in columns))
            if count:
                console.print()
            console.print(grid)
        if table.note:
            console.print(Text(printable(table.note), "dim"), width=prose)


def _text(cell: Cell) -> Text:
    return Text(f"*{printable(cell.text)}", "bold") if isinstance(cell, Marked) else Text(printable(cell))


def _parts(table: Table, lines: Sequence[Sequence[Text]], width: int) -> Iterator[list[int]]:
    """Too wide a table of numbers is cut into several, each with the first column."""
    part = [0]
    for column in range(1, len(table.header)):
        if tuple(table.words) == (0,) and len(part) > 1 and _width(lines, [*part, column]) > width:
            yield part
            part = [0]
        part.append(column)
    yield part


def _width(lines: Sequence[Sequence[Text]], columns: Sequence[int]) -> int:
    return sum(2 + max(cell_len(row) for line in lines for row in line[n].plain.split("\n")) for n in columns) - 2
