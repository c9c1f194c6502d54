"""Tables as Markdown and as LaTeX (with the booktabs package)."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence

from cirec_cli.reports.report import Cell, Marked, Table, text_of
from cirec_cli.reports.text import printable

_LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "±": r"$\pm$"}
_LATEX |= {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "*": "{*}"}
_LATEX |= {"≤": r"$\leq$", "≥": r"$\geq$", "\N{MINUS SIGN}": "$-$"}
_LATEX |= {character: "\\" + character for character in "&%$#_{}"}


def render(tables: Sequence[Table], form: str) -> str:
    written = {"markdown": map(_markdown, tables), "latex": map(_latex, tables, _labels(tables))}
    return "\n".join(written[form])


def _labels(tables: Sequence[Table]) -> Iterator[str]:
    """Made from the titles, so that a manuscript's references survive a rerun. Repeats are numbered after a colon."""
    seen: Counter[str] = Counter()
    for table in tables:
        title = re.sub(r": [\d.]+%.*", "", table.title)  # a score in a title changes from run to run
        name = "-".join(re.findall("[a-z0-9]+", title.lower())) or "results"
        seen[name] += 1
        yield f"tab:{name}" + (f":{seen[name]}" if seen[name] > 1 else "")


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


def _latex(table: Table, label: str) -> str:
    header, *body = (
        " & ".join(_line(cells, _for_latex, r"\textbf{%s}")) + r" \\" for cells in [_header(table), *table.cells]
    )
    columns = "".join("l" if column in table.words else "r" for column in range(len(table.header)))
    caption = _for_latex(". ".join(filter(None, [table.title, table.note])))
    lines = [r"\begin{table}", r"\centering", rf"\caption{{{caption}}}", rf"\label{{{label}}}"]
    lines += [rf"\begin{{tabular}}{{{columns}}}", r"\toprule", header, r"\midrule", *body, r"\bottomrule"]
    return "\n".join([*lines, r"\end{tabular}", r"\end{table}", ""])
