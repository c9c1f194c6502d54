"""Output that several commands share."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from cirec_cli.commands import console
from cirec_cli.reports import formats, listings
from cirec_cli.reports.report import Report

if TYPE_CHECKING:
    from cirec_cli import Changes, Index, Result
    from cirec_cli.reports.galleries import Results

_SKIPPED_SHOWN = 20


def show(
    index: "Index | None",
    results: "Results",
    report: Report,
    form: str,
    html: Path | None,
    preview: bool,
    examples: Sequence[Path] = (),
) -> None:
    if html or preview:
        from cirec_cli.reports import galleries
    if html:
        galleries.write_page(results, examples, html, index.info().folders if index is not None else [])
    formats.show(report, form)
    if preview:
        galleries.preview(results, examples, beside_data=form != "table")


def show_result(index: "Index", result: "Result", form: str, html: Path | None, plot: Path | None) -> None:
    from cirec_cli.reports import experiment_tables

    if html:
        index.write_page(result, html)
    if plot:
        index.write_plot(result, plot)
    formats.show(experiment_tables.report(result), form)


def show_changes(changes: "Changes", total: int, form: str) -> None:
    for error in changes.skipped[:_SKIPPED_SHOWN]:
        console.say(f"Skipped {error.path}: {error.reason}")
    if len(changes.skipped) > _SKIPPED_SHOWN:
        console.say(f"Skipped {len(changes.skipped) - _SKIPPED_SHOWN:,} more. To list them: cirec info --skipped")
    formats.show(listings.changes(changes, total), form)
