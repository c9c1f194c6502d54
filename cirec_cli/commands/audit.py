from typing import Annotated

import typer

from cirec_cli.commands import options, output
from cirec_cli.reports import listings


def audit(
    top: Annotated[
        int | None,
        typer.Option(min=1, help="The most rows of each finding. Default: a tenth of the images, and at least 100."),
    ] = None,
    method: options.Method = None,
    folder: options.In = None,
    jobs: options.Jobs = None,
    format: options.Format = "table",
    html: options.Html = None,
    preview: options.Preview = False,
    db: options.Db = None,
) -> None:
    """List the images whose label is probably wrong, and those that are unlike all the rest."""
    with options.opened_in(db, folder, jobs, html, method) as (index, method, within):
        options.heed_decisions(index, db)
        found = index.audit(top=top, method=method, within=within, jobs=jobs)
        output.show(index, found, listings.suspects(found, brief=top is None), format, html, preview)
