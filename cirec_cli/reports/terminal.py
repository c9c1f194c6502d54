"""Tables for the terminal. Every cell is plain text: nothing in it is read as markup.

Rich's own tables are not used, since they take 0.3 ms a row, and a result may have a hundred thousand.
"""

import shutil
import sys
import textwrap
from collections.abc import Iterator, Sequence
from itertools import zip_longest

import typer
from rich.cells import cell_len, chop_cells

from cirec_cli.reports.report import Cell, Marked, Table
from cirec_cli.reports.text import printable

_GAP = "  "


def print_tables(tables: Sequence[Table]) -> None:
    blocks = []
    for table in tables:
        width = shutil.get_terminal_size().columns if sys.stdout.isatty() else table.piped_width
        prose = min(width, 100 if sys.stdout.isatty() else 80)
        title = [typer.style(line, bold=True) for line in _folded(printable(table.title), prose) if line]
        note = [typer.style(line, dim=True) for line in _folded(printable(table.note), prose) if line]
        grids = ["\n\n".join(_grids(table, width))] if table.header else []
        blocks.append("\n".join([*title, *grids, *note]))
    typer.echo("\n\n".join(blocks))  # which drops the styles unless it writes to a terminal


def _grids(table: Table, width: int) -> Iterator[str]:
    header = [list(map(printable, name.split("\n"))) for name in table.header]
    texts = [list(map(_text, line)) for line in table.cells]
    widest = [max(map(cell_len, [*name, *(line[n] for line in texts)])) for n, name in enumerate(header)]
    for columns in _parts(table, widest, width):
        widths, height = _fitted({n: widest[n] for n in columns}, width), max(len(header[n]) for n in columns)
        lines = _row(table, widths, [[""] * (height - len(name)) + name for name in header], [True] * len(header))
        lines.append(("─" if sys.stdout.encoding.lower().startswith("utf") else "-") * _total(list(widths.values())))
        for line, cells in zip(texts, table.cells, strict=True):
            lines += _row(table, widths, [[text] for text in line], [isinstance(cell, Marked) for cell in cells])
        yield "\n".join(lines)


def _row(table: Table, widths: dict[int, int], cells: Sequence[Sequence[str]], bold: Sequence[bool]) -> list[str]:
    """`widths` has the columns to show, and each of `cells` is a list of lines."""
    folded = [[part for line in cells[n] for part in _folded(line, room)] for n, room in widths.items()]

    def padded(text: str, column: int) -> str:
        gap, text = " " * (widths[column] - cell_len(text)), typer.style(text, bold=True) if bold[column] else text
        return text + gap if column in table.words else gap + text

    return [_GAP.join(map(padded, line, widths)) for line in zip_longest(*folded, fillvalue="")]


def _text(cell: Cell) -> str:
    return f"*{printable(cell.text)}" if isinstance(cell, Marked) else printable(cell)


def _folded(text: str, room: int) -> list[str]:
    if cell_len(text) <= room:
        return [text]
    return [part for line in textwrap.wrap(text, room, break_on_hyphens=False) for part in chop_cells(line, room)]


def _total(widths: Sequence[int]) -> int:
    return sum(widths) + len(_GAP) * (len(widths) - 1)


def _parts(table: Table, widest: Sequence[int], width: int) -> Iterator[list[int]]:
    """Too wide a table of numbers is cut into several, each with the first column."""
    part = [0]
    for column in range(1, len(widest)):
        if tuple(table.words) == (0,) and len(part) > 1 and _total([widest[n] for n in (*part, column)]) > width:
            yield part
            part = [0]
        part.append(column)
    yield part


def _fitted(widths: dict[int, int], width: int) -> dict[int, int]:
    """The widest columns are narrowed until all fit."""
    for most in range(min(max(widths.values()), width), 2, -1):
        if _total([min(each, most) for each in widths.values()]) <= width:
            return {n: min(each, most) for n, each in widths.items()}
    return widths
