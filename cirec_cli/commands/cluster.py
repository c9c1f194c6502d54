from typing import Annotated

import typer

from cirec_cli.commands import options, output
from cirec_cli.reports import listings


def cluster(
    count: Annotated[int | None, typer.Option(min=1, help="How many groups. Default: as many as fit best.")] = None,
    method: options.Method = None,
    folder: options.In = None,
    seed: options.Seed = 0,
    jobs: options.Jobs = None,
    format: options.Format = "table",
    html: options.Html = None,
    preview: options.Preview = False,
    db: options.Db = None,
) -> None:
    """Sort the images into groups that look alike. It needs no labels."""
    with options.opened_in(db, folder, jobs, html, method) as (index, method, within):
        found = index.cluster(count, method=method, within=within, seed=seed, jobs=jobs)
        output.show(index, found, listings.members(found), format, html, preview)
