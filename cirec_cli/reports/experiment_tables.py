"""Experiments' results, laid out like the papers' tables. A published value stands in brackets after ours."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import asdict, replace
from typing import TypeVar

from cirec_cli.experiments.method_keys import spelled
from cirec_cli.experiments.published import LEAVE_ONE_OUT
from cirec_cli.experiments.results import FIELDS, Measure, Result
from cirec_cli.experiments.statistics import Difference, between_methods
from cirec_cli.reports.report import Cell, Marked, Report, Row, Table

K = TypeVar("K", bound=Hashable)
_MOST_CLASSES_LISTED = 25
_MOST_CLASSES_IN_A_MATRIX = 26
_WORST = 3


def report(result: Result) -> Report:
    rows = [
        {name: getattr(row, name) for name in FIELDS} | ({"table": part.settings["table"]} if result.parts else {})
        for part in result.walk()
        for row in part.rows
    ]
    extra: dict[str, object] = {"run": result.run, "settings": result.settings, "seconds": round(result.seconds, 1)}
    extra |= {"notes": list(dict.fromkeys(note for part in result.walk() for note in part.notes))}
    extra["tests"] = list(map(difference_row, between_methods(result)))
    if result.parts:
        extra["claims"] = [asdict(claim) for claim in result.claims]
    everything = [table for part in [*result.parts, result] for table in tables(part)]
    return Report([*FIELDS, "table"] if result.parts else FIELDS, rows, everything, extra)


def tables(result: Result) -> list[Table]:
    """The result's own tables, with its notes under the last."""
    layouts = {"precision": _precision, "classify": _classify, "confusion": _confusion, "roc": _roc}
    layouts |= {"robustness": _robustness, "sweep": _sweep, "papers": _papers}
    laid_out = [replace(table, piped_width=80) for table in layouts[result.experiment](result)]
    notes = [laid_out[-1].note, *result.notes]
    if any(row.paper is not None for row in result.rows):
        # Only the 2007 paper counts the query, or leaves one out.
        is_2007 = result.settings.get("include_query") or result.settings.get("folds") == LEAVE_ONE_OUT
        notes.append(f"The {2007 if is_2007 else 2010} paper's values are in brackets.")
    laid_out[-1] = replace(laid_out[-1], note=" ".join(filter(None, notes)))
    pairs = [] if "table" in result.settings else list(filter(_is_headline, between_methods(result)))
    return [*laid_out, differences("Paired tests", ("first", "second"), pairs)] if pairs else laid_out


def _is_headline(pair: Difference) -> bool:
    row = pair.first
    return row.metric in ("map", "n-s", "accuracy", "auc", "ap") or (row.metric == "precision" and (row.top or 0) <= 10)


def differences(title: str, headings: tuple[str, str], pairs: Sequence[Difference], note: str = "") -> Table:
    cells = []
    for pair in pairs:
        (first, second), p = pair, pair.p_value
        methods, change = " / ".join(dict.fromkeys(map(_method, pair))), second.value - first.value
        given = [(key, value) for key, value in first.conditions() if value is not None]
        what = ", ".join(f"{key} {value}" if key in ("top", "k", "setting") else str(value) for key, value in given)
        texts = [
            number(replace(first, value=value, paper=None, by_seed=())) for value in (first.value, second.value, change)
        ]
        tested = "" if p is None else "<0.001" if p < 0.001 else f"{p:.3f}"
        cells.append([methods, what, *texts[:2], "+" * (change > 0) + texts[2], tested])
    note = f"p is from paired t-tests, and is not corrected for their number. {note}".strip()
    return Table(title, ["method", "measure", *headings, "change", "p"], cells, words=(0, 1), note=note, piped_width=80)


def difference_row(pair: Difference) -> Row:
    first, second = pair
    values = {"first": first.value, "second": second.value, "difference": second.value - first.value, "p": pair.p_value}
    return {**dict(first.conditions()), "method": first.method, "other_method": second.method, **values}


def grouped(rows: Iterable[Measure], key: Callable[[Measure], K]) -> dict[K, list[Measure]]:
    groups: dict[K, list[Measure]] = {}
    for row in rows:
        groups.setdefault(key(row), []).append(row)
    return groups


def classifier_name(row: Measure) -> str:
    name = (row.classifier or "").replace(":kernel=", ", ")
    return f"{name}, k={row.k}" if row.k else name


def number(row: Measure, with_std: bool = False, brief: bool = False) -> str:
    """Accuracy in percent and the rest as fractions, as in the papers."""
    scale, digits = (100, 1) if row.metric == "accuracy" else (1, 0 if row.metric == "count" else 3 - brief)
    text = f"{row.value * scale:.{digits}f}"
    if (with_std or (row.by_seed and row.label is None)) and row.std is not None:
        text += f" ±{row.std * scale:.{digits}f}"
    if row.paper is not None:
        printed = f"{row.paper * scale:.{2 if row.metric in ('precision', 'ap') else digits}f}"
        printed = printed.replace("1.00", "1.0") if brief else printed
        text += f" ({printed.removeprefix('0') if row.metric in ('precision', 'auc', 'ap') else printed})"
    return text


def _pivot(
    title: str,
    corner: str,
    rows: Iterable[Measure],
    down: Callable[[Measure], str],
    across: Callable[[Measure], str],
    *,
    best: bool = False,
    std: bool = False,
    brief: bool = False,
) -> Table:
    """With `best`, the highest value of each line is marked."""
    rows = list(rows)
    columns, cells = list(grouped(rows, across)), []
    for name, line in grouped(rows, down).items():
        highest = max(row.value for row in line) if best and len(line) > 1 else None
        texts: dict[str, Cell] = {
            across(row): (Marked if row.value == highest else str)(number(row, std, brief)) for row in line
        }
        cells.append([name, *(texts.get(column, "") for column in columns)])
    return Table(title, [corner, *columns], cells)


def _top(row: Measure) -> str:
    return f"top {row.top}" if row.top else "N-S" if row.metric == "n-s" else "mAP"


def _query_rule(result: Result) -> str:
    return "query counted" if result.settings["include_query"] else "query left out"


def _method(row: Measure) -> str:
    return row.method + " (re-ranked)" * row.reranked


def _setting(row: Measure) -> str:
    return "chosen" if row.setting is None else spelled(row.setting)


def _has_many_classes(result: Result) -> bool:
    return len({row.label for row in result.rows} - {None}) > _MOST_CLASSES_LISTED


def _summary(title: str, rows: Sequence[Measure], across: Callable[[Measure], str]) -> Table:
    """A line for each method, with the 95% interval of the last figure."""
    table = _pivot(title, "method", rows, _method, across)
    lasts = [line[-1] for line in grouped(rows, _method).values()]
    ends = ["" if row.low is None else f"{row.low:.3f} to {row.high:.3f}" for row in lasts]
    cells = [[*line, end] for line, end in zip(table.cells, ends, strict=True)]
    return replace(table, header=[*table.header, f"95% interval\nof {across(lasts[0])}"], cells=cells)


def _precision(result: Result) -> Iterator[Table]:
    rows, counted = [row for row in result.rows if row.metric != "recall"], _query_rule(result)
    methods, overall = grouped(rows, _method), [row for row in rows if row.label is None]
    for method, own in {} if _has_many_classes(result) else methods.items():
        brief = any(row.paper and row.label for row in own)  # so that published values fit in 80 columns
        title = f"{result.title} of {method}, {counted}"
        yield _pivot(title, "class", own, lambda row: row.label or "(all)", _top, brief=brief)
    if "table" not in result.settings:
        if recalls := result.where(metric="recall"):
            yield _pivot("Recall", "method", recalls, _method, _top)
        yield _summary(f"{result.title}, {counted}", overall, _top)
    elif len(methods) > 1 or _has_many_classes(result):
        yield _pivot(f"{result.title}, {counted}", "", overall, _top, _method, best=True)


def _classifier_column(row: Measure) -> str:
    return f"k={row.k}" if row.classifier == "knn" and row.k else classifier_name(row)


def _classify(result: Result) -> Iterator[Table]:
    for classifier, rows in grouped(result.rows, lambda row: row.classifier).items():
        several = len({row.k for row in rows}) > 1
        title = f"{result.title} with {classifier} (%)"
        if several:  # turned from the papers' layout, which would not fit with published values
            yield _pivot(title, "k", rows, lambda row: str(row.k), _method)
        else:
            yield _pivot(title, "method", rows, _method, _classifier_column, std=True)


def _confusion(result: Result) -> Iterator[Table]:
    for (method, classifier), rows in grouped(result.rows, lambda row: (row.method, classifier_name(row))).items():
        *counts, accuracy = rows
        title = f"{result.title} of {method} with {classifier}: {number(accuracy)}% right"
        wrong = sorted((row for row in counts if row.label != row.predicted and row.value), key=lambda row: -row.value)
        labels = list(grouped(counts, lambda row: row.label))
        if len(labels) > _MOST_CLASSES_IN_A_MATRIX or len(counts) < len(labels) ** 2:
            cells = [[row.label or "", row.predicted or "", number(row)] for row in wrong[:20]]
            yield Table(title, ["class", "taken for", "images"], cells, (0, 1), "The 20 worst confusions.")
            continue
        worst = ", ".join(f"{row.label} as {row.predicted} ({row.value:.0f})" for row in wrong[:_WORST])
        note = "Rows are true classes, columns predicted ones." + (f" Worst, marked: {worst}." if worst else "")
        yield _matrix(title, labels, counts, lambda row: row.value, wrong[:_WORST], note)
        if counts[0].paper is not None:
            yield _matrix("As published", labels, counts, lambda row: row.paper or 0, [], "")


def _matrix(
    title: str,
    labels: Sequence[str | None],
    counts: Sequence[Measure],
    value: Callable[[Measure], float],
    marked: Sequence[Measure],
    note: str,
) -> Table:
    letters = [chr(ord("A") + n) for n in range(len(labels))]
    cells: list[list[Cell]] = [
        [f"{letter} {label}", *(Marked(f"{value(row):.0f}") if row in marked else f"{value(row):.0f}" for row in line)]
        for letter, (label, line) in zip(letters, grouped(counts, lambda row: row.label).items(), strict=True)
    ]
    return Table(title, ["", *letters], cells, note=note)


def _roc(result: Result) -> Iterator[Table]:
    if _has_many_classes(result):
        rows = [replace(row, method=f"{row.method}, {classifier_name(row)}") for row in result.where(label=None)]
        yield _summary("Means over the classes", rows, lambda row: row.metric.upper())
        return
    methods = list(grouped(result.rows, _method))
    short = {method: f"M{n}" if len(methods) > 3 else method for n, method in enumerate(methods, 1)}
    for metric, name in (("auc", "AUC"), ("ap", "11-point average precision")):
        for classifier, rows in grouped(
            result.where(metric=metric), lambda row: str(row.classifier).split(":")[0]
        ).items():
            variants = grouped(rows, lambda row: (row.method, classifier_name(row)))
            heading = {key: short[key[0]] + (f"\n{key[1]}" if len(variants) > len(methods) else "") for key in variants}
            renamed = [replace(row, method=heading[row.method, classifier_name(row)]) for row in rows]
            title = f"{result.settings.get('table', 'By class')}: {name}, {classifier}"
            table = _pivot(title, "class", renamed, lambda row: row.label or "(mean)", _method, best=True)
            keys = [
                f"{short[method]} = " * (short[method] != method) + f"{method} ({used})" for method, used in variants
            ]
            yield replace(table, note="; ".join(keys) + ".")


def setting_name(row: Measure) -> str:
    return f"{row.distortion} {row.level:g}" if row.level and row.distortion != "none" else row.distortion or ""


def _robustness(result: Result) -> Iterator[Table]:
    for classifier, rows in grouped(result.rows, classifier_name).items():
        title = f"{result.title} (%), {classifier}"
        yield _pivot(title, "distortion", rows, setting_name, _method, best=True, std=True)


def _sweep(result: Result) -> Iterator[Table]:
    parameter = result.settings["parameter"]
    for method, rows in grouped(result.rows, lambda row: row.method).items():
        title = f"{result.title}, {method}"
        if parameter == "doubling":
            yield _pivot(title, "words", rows, _setting, lambda row: row.descriptor or "")
            continue
        precisions = [row for row in rows if not row.classifier]
        rule = _query_rule(result) + ", re-ranked" * any(row.reranked for row in rows)
        yield _pivot(f"{title}: precision, {rule}", parameter, precisions, _setting, _top)
        if accuracies := [row for row in rows if row.classifier]:
            yield _pivot(f"{title}: accuracy (%)", "", accuracies, _classifier_column, _setting, best=True)


def _papers(result: Result) -> Iterator[Table]:
    times = [[part.title, f"{part.seconds:.1f}"] for part in result.parts] + [["in all", f"{result.seconds:.1f}"]]
    yield Table("Time taken", ["table", "seconds"], times, note="Later tables reuse the signatures of earlier ones.")
    claims: list[list[Cell]] = [[c.text, "yes" if c.held else Marked("no"), c.evidence] for c in result.claims]
    yield Table("The papers' claims", ["claim", "held", "here"], claims, words=(0, 1, 2))
