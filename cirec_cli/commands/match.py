from pathlib import Path
from typing import Annotated

import typer

from cirec_cli.commands import options, output
from cirec_cli.reports import listings


def match(
    paths: Annotated[list[Path], typer.Argument(help="Images, and folders of them.", readable=False)],
    folder: options.In = None,
    missing: Annotated[
        bool, typer.Option("--missing", help="List only the images that have no identical file or copy there.")
    ] = False,
    jobs: options.Jobs = None,
    format: options.PathsFormat = "table",
    print0: options.Print0 = False,
    html: options.Html = None,
    preview: options.Preview = False,
    db: options.Db = None,
) -> None:
    """Say which indexed images share pixels with each image: its source, its copies and its edits."""
    from cirec_cli.files import existing

    existing(paths)
    with options.opened_in(db, folder, jobs, html) as (index, _, within):
        found = index.match(paths, within=within, missing=missing, jobs=jobs)
        form = "print0" if print0 else format
        report = listings.matches(found, missing=missing, only_paths=form in ("paths", "print0"))
        output.show(index, found, report, form, html, preview)
