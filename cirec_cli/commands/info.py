from typing import Annotated

import typer

from cirec_cli.commands import options
from cirec_cli.reports import formats, listings


def info(
    skipped: Annotated[bool, typer.Option("--skipped", help="List the files that could not be read, and why.")] = False,
    format: options.Format = "table",
    db: options.Db = None,
) -> None:
    """Show what the index holds."""
    with options.opened(db) as index:
        if skipped:
            rows = [{"path": error.path, "reason": error.reason} for error in index.skipped()]
            formats.show(listings.plain(["path", "reason"], rows), format)
        else:
            formats.show(listings.overview(index.info()), format)
