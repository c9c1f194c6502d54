from typing import Annotated

import typer

from cirec_cli.commands import options, output
from cirec_cli.reports import listings


def duplicates(
    exact: Annotated[bool, typer.Option("--exact", help="Only files with the same bytes.")] = False,
    jobs: options.Jobs = None,
    format: options.PathsFormat = "table",
    print0: options.Print0 = False,
    html: options.Html = None,
    preview: options.Preview = False,
    db: options.Db = None,
) -> None:
    """Group copies, best first: exact, resized, recompressed, mirrored, quarter-turned or lightly cropped."""
    with options.opened(db, output=html) as index:
        found = index.duplicates(exact=exact, jobs=jobs)
        output.show(index, found, listings.duplicates(found), "print0" if print0 else format, html, preview)
