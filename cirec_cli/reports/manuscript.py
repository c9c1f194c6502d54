"""Tables as Markdown and as LaTeX (with the booktabs package)."""

import re
from collections.abc import Callable, Sequence

from cirec_cli.reports.report import Cell, Marked, Table, text_of
from cirec_cli.reports.text import printable

_LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "±": r"$\pm$"}
_LATEX |= {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "*": "{*}"}
_LATEX |= {character: "\\" + character for character in "&%$#_{}"}


def render(tables: Sequence[Table], form: str) -> str:
    return "\n".join(map({"markdown": _markdown, "latex": _latex}[form], tables))


def _for_markdown(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&~$!#]", r"\\\g<0>", printable(text))


def _for_latex(text: str) -> str:
    return printable(text).translate(str.maketrans(_LATEX))


def _line(cells: Sequence[Cell], escape: Callable[[str], str], bold: str) -> list[str]:
    return [bold % escape(cell.text) if isinstance(cell, Marked) else escape(text_of(cell)) for cell in cells]


def _header(table: Table) -> list[str]:
    return [name.replace("\n", " ") for name in table.header]


def _markdown(table: Table) -> str:
    lines = [_line(cells, _for_markdown, "**%s**") for cells in [_header(table), *table.cells]]
    lines.insert(1, ["---" if column in table.words else "--:" for column in range(len(table.header))])
    body = "\n".join(f"| {' | '.join(line)} |" for line in lines)
    title = table.title and f"**{_for_markdown(table.title)}**"
    return "\n\n".join(filter(None, [title, body, _for_markdown(table.note)])) + "\n"


def _latex(table: Table) -> str:
    header, *body = (
        " & ".join(_line(cells, _for_latex, r"\textbf{%s}")) + r" \\" for cells in [_header(table), *table.cells]
    )
    columns = "".join("l" if column in table.words else "r" for column in range(len(table.header)))
    caption = _for_latex(". ".join(filter(None, [table.title, table.note])))
    lines = [r"\begin{table}", r"\centering", rf"\caption{{{caption}}}", rf"\begin{{tabular}}{{{columns}}}"]
    return "\n".join(
        [*lines, r"\toprule", header, r"\midrule", *body, r"\bottomrule", r"\end{tabular}", r"\end{table}", ""]
    )
