from pathlib import Path
from typing import Annotated

import typer

from cirec_cli.commands import options, output
from cirec_cli.reports import listings


def duplicates(
    paths: Annotated[
        list[Path] | None, typer.Argument(help="Only groups with a file at or beneath these.", readable=False)
    ] = None,
    folder: options.In = None,
    exact: Annotated[bool, typer.Option("--exact", help="Only files with the same bytes.")] = False,
    edits: Annotated[bool, typer.Option("--edits", help="Also group edits and bursts, which are never spare.")] = False,
    keep: Annotated[
        list[Path] | None, typer.Option(metavar="FOLDER", help="No file in this folder is spare. Repeatable.")
    ] = None,
    jobs: options.Jobs = None,
    format: options.PathsFormat = "table",
    print0: options.Print0 = False,
    html: options.Html = None,
    preview: options.Preview = False,
    db: options.Db = None,
) -> None:
    """Group copies, original first, and say which are spare. --print0 and --format paths print only those."""
    from cirec_cli.files import existing

    existing([*(keep or [])])
    with options.opened_in(db, folder, jobs, html) as (index, _, within):
        options.heed_decisions(index, db)
        found = index.duplicates(paths or (), exact=exact, within=within, edits=edits, keep=keep or (), jobs=jobs)
        form = "print0" if print0 else format
        report = listings.duplicates(found, only_spare=form in ("paths", "print0"))
        output.show(index, found, report, form, html, preview)
