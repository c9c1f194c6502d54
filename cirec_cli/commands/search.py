from pathlib import Path
from typing import Annotated

import typer

from cirec_cli.commands import options
from cirec_cli.reports import formats, listings


def search(
    image: Annotated[Path, typer.Argument(help="The example image.")],
    top: Annotated[int, typer.Option(min=1, help="How many results.")] = 10,
    method: options.Method = None,
    format: options.PathsFormat = "table",
    db: options.Db = None,
) -> None:
    """Find the indexed images that look most like an example."""
    with options.opened(db) as index:
        formats.show(listings.hits(index.search(image, top, method=method)), format)
