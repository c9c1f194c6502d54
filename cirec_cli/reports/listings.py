"""Reports for the results of the everyday commands."""

from collections.abc import Sequence
from dataclasses import asdict
from itertools import groupby
from typing import TYPE_CHECKING

from cirec_cli.progress import counted
from cirec_cli.reports.report import Report, Row, Table
from cirec_cli.reports.text import short_path

if TYPE_CHECKING:
    from cirec_cli import Changes, Duplicate, Entry, Hit, Info, Match, Member, Prediction, Suspect


REFUSED = "Like none of the categories"
_CHANGES = {"left_out": "left out as removed", "unsigned": "not searchable until back"}
_MEMBERS_SHOWN, _SUSPECTS_SHOWN, _OUTLIERS_SHOWN = 5, 20, 10


def plain(fields: Sequence[str], rows: Sequence[Row]) -> Report:
    """Rows of text that people can read as they are."""
    cells = [[_words(row[field]) for field in fields] for row in rows]
    return Report(fields, rows, [Table("", fields, cells, words=range(len(fields)))])


def _rows(results: Sequence[object], fields: Sequence[str]) -> list[Row]:
    return [{field: getattr(each, field) for field in fields} for each in results]


def _words(value: object) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{key}={_words(item)}" for key, item in value.items())
    if isinstance(value, list | tuple):
        return " ".join(map(_words, value))
    if isinstance(value, bool):
        return "yes" if value else "no"
    return "" if value is None else f"{value:.6g}" if isinstance(value, float) else str(value)


def hits(found: Sequence["Hit"], explained: bool = False, *, each: bool = False) -> Report:
    fields = ["rank", "path", "label", "distance", "labels", "away", "copies", *["channels"] * explained]
    names = [short_path(h.path) + " (away)" * h.away + f" (+{h.copies:,} more)" * bool(h.copies) for h in found]
    cells = [
        [str(h.rank), name, ", ".join(h.labels), f"{h.distance:.4f}"] for h, name in zip(found, names, strict=True)
    ]
    tables = [Table("", fields[:4], cells, words=(1, 2))]
    if each:
        fields = ["query", *fields]
        cells = [[short_path(hit.query or ""), *line] for hit, line in zip(found, cells, strict=True)]
        tables = [Table("", fields[:5], cells, words=(0, 2, 3))]
    if readable := [(hit.rank, hit.channels) for hit in found if hit.channels]:
        lines = [[name, *(f"{channels[name]:.2f}" for _, channels in readable)] for name in readable[0][1]]
        tables.append(Table("Each channel's own distance, by rank", ["channel", *(str(n) for n, _ in readable)], lines))
    return Report(fields, _rows(found, fields), tables)


def matches(found: Sequence["Match"], *, missing: bool = False, only_paths: bool = False) -> Report:
    """A bare list of paths has the indexed images that matched, or with `missing`, the queries."""
    fields = ["query", "path", "kind", "score", "box"]
    if only_paths:
        paths = dict.fromkeys(each.query if missing else each.path for each in found)
        return Report(["path"], [{"path": path} for path in paths if path], [])
    cells = [
        [short_path(each.query), short_path(each.path), each.kind or "", f"{each.score:.2f}", _words(each.box)]
        if each.path
        else [short_path(each.query), "no match", "", "", ""]
        for each in found
    ]
    table = Table("", fields, cells, words=(0, 1, 2, 4)) if found else Table("No image is missing.", [], [])
    return Report(fields, _rows(found, fields), [table])


def duplicates(found: Sequence["Duplicate"], *, only_spare: bool = False) -> Report:
    """`only_spare` is for bare lists of paths, which people pipe to a command that deletes them."""
    cells = [
        [
            *(str(d.group), short_path(d.path), d.kind, f"{d.distance:.4f}", f"{d.width}x{d.height}", f"{d.bytes:,}"),
            f"yes: {d.reason}" if d.keep else "spare",
        ]
        for d in found
    ]
    spare = [each for each in found if not each.keep]
    header = ["group", "path", "kind", "distance", "pixels", "bytes", "keep"]
    table = Table("", header, cells, words=(1, 2, 6), note=spare_space(found))
    fields = ["group", "path", "distance", "width", "height", "bytes", "keep", "kind", "reason"]
    return Report(
        fields,
        _rows(spare if only_spare else found, fields),
        [table if found else Table("No duplicates were found.", [], [])],
        {"spare_bytes": sum(each.bytes for each in spare)},
    )


def spare_space(found: Sequence["Duplicate"]) -> str:
    from rich.filesize import decimal

    sizes = [each.bytes for each in found if not each.keep]
    return f"{counted(len(sizes), 'spare file')}, taking {decimal(sum(sizes))}."


def entries(found: Sequence["Entry"]) -> Report:
    fields = ["path", "label", "labels", "source", "width", "height", "away"]
    cells = [[short_path(each.path) + " (away)" * each.away, ", ".join(each.labels), each.source] for each in found]
    return Report(fields, _rows(found, fields), [Table("", ["path", "labels", "source"], cells, words=(0, 1, 2))])


def predictions(found: Sequence["Prediction"]) -> Report:
    fields = ["path", "label", "score", "labels", "likeliest"]
    kept = [[short_path(p.path), ", ".join(p.labels), f"{p.score:.3f}"] for p in found if p.label is not None]
    refused = [[short_path(p.path), p.likeliest, f"{p.score:.3f}"] for p in found if p.label is None]
    tables = [
        Table("", fields[:3], kept, words=(0, 1)),
        Table(REFUSED, ["path", "likeliest", "score"], refused, words=(0, 1), note="To label these too: --always"),
    ]
    return Report(fields, _rows(found, fields), [table for table in tables if table.cells])


def members(found: Sequence["Member"]) -> Report:
    """The table has only the most typical images of each cluster."""
    fields, cells = ["cluster", "path", "label", "distance"], []
    clusters = [list(some) for _, some in groupby(found, lambda each: each.cluster)]
    for some in clusters:
        for place, each in enumerate(some[:_MEMBERS_SHOWN]):
            heading = ["", ""] if place else [str(each.cluster), f"{len(some):,}"]
            cells.append([*heading, short_path(each.path), ", ".join(each.labels), f"{each.distance:.4f}"])
    note = f"{counted(len(found), 'image')} in {counted(len(clusters), 'cluster')}."
    note += " These are the most typical; --format csv lists all." * (len(cells) < len(found))
    table = Table("", ["cluster", "images", *fields[1:]], cells, words=(2, 3), note=note)
    return Report(fields, _rows(found, fields), [table])


def suspects(found: Sequence["Suspect"], *, brief: bool) -> Report:
    """`brief` tables have only the first few of each finding, and no label that is more likely right than wrong."""
    fields = ["finding", "path", "label", "suggested", "score"]
    doubted, outliers = ([each for each in found if each.finding == kind] for kind in ("mislabelled", "outlier"))
    title = "Possibly mislabelled"
    if brief:
        doubted, outliers = [each for each in doubted if each.score > 0.5], outliers[:_OUTLIERS_SHOWN]
        title, doubted = f"Probably mislabelled: {counted(len(doubted), 'image')}", doubted[:_SUSPECTS_SHOWN]
    labels = [[short_path(s.path), s.label or "", s.suggested or "", f"{s.score:.2f}"] for s in doubted]
    odd = [[short_path(s.path), s.label or "", f"{s.score:.2f}"] for s in outliers]
    more = len(found) - len(labels) - len(odd)
    note = f"--format csv or --html lists {more:,} more, which are less sure." * bool(more)
    tables = [
        Table(title, fields[1:], labels, words=(0, 1, 2)) if labels else Table("No label was found wrong.", [], []),
        Table("Least like the rest", ["path", "label", "score"], odd, words=(0, 1), note=note)
        if odd
        else Table("No image stands out.", [], [], note=note),
    ]
    return Report(fields, _rows(found, fields), tables)


def changes(made: "Changes", total: int) -> Report:
    row = {**vars(made), "skipped": len(made.skipped), "images": total}
    shown = {what: count for what, count in row.items() if what != "images" and (count or what == "added")}
    parts = [f"{count:,} {_CHANGES.get(what, what)}" for what, count in shown.items()]
    return Report(list(row), [row], [Table(f"{', '.join(parts)}; {total:,} in the index.", [], [])])


def overview(info: "Info") -> Report:
    row = asdict(info)
    facts = [
        ["images", f"{info.images:,}"],
        ["away", f"{info.away:,}"],
        *[[_CHANGES["unsigned"], f"{info.unsigned:,}"]] * bool(info.unsigned),
        ["skipped files", f"{info.skipped:,}"],
        ["size", f"{info.bytes / 1e6:,.1f} MB, format {info.format}"],
        *(["folder", str(folder)] for folder in info.folders),
    ]
    methods = [
        [
            m.name + " (default)" * (m.name == info.method) + ", due to train" * m.stale,
            f"{m.signatures:,}",
            _words(m.signature_bytes),
            f"{m.learned_from:,}",
        ]
        for m in info.methods
    ]
    tables = [
        Table("", ["index", str(info.path)], facts, words=(0, 1)),
        Table("", ["method", "signatures", "bytes each", "learned from"], methods),
    ]
    if info.labels:
        tables.append(Table("", ["label", "images"], [[label, f"{n:,}"] for label, n in info.labels.items()]))
    summary = {key: value for key, value in row.items() if key != "methods"}
    return Report(list(summary), [summary], tables, {"methods": row["methods"]})
