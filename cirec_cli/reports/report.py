"""The form that every result takes on its way to the screen or a file."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

Row = Mapping[str, Any]


class Marked(NamedTuple):
    """A cell that stands out, such as the best score in its row."""

    text: str


Cell = str | Marked


@dataclass(frozen=True)
class Table:
    """Results laid out for people. The columns named in `words` hold text, and the rest numbers."""

    title: str
    header: Sequence[str]
    cells: Sequence[Sequence[Cell]]
    words: Sequence[int] = (0,)
    note: str = ""
    piped_width: int = 100_000
    """Where there is no terminal to fit. By default nothing is folded, so that a path stays on one line."""


@dataclass(frozen=True)
class Report:
    """Programs get `rows`, with the keys in `fields`, and in JSON also `extra`. People get `tables`."""

    fields: Sequence[str]
    rows: Sequence[Row]
    tables: Sequence[Table]
    extra: Mapping[str, Any] = field(default_factory=dict)


def text_of(cell: Cell) -> str:
    return cell.text if isinstance(cell, Marked) else cell
