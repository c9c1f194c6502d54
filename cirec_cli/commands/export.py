from pathlib import Path
from typing import Annotated

import typer

from cirec_cli.commands import console, options
from cirec_cli.progress import counted


def export(
    file: Annotated[Path, typer.Argument(help="The file to write: .npz or .csv.")],
    method: options.Method = None,
    db: options.Db = None,
) -> None:
    """Write the signatures, with their paths and labels."""
    with options.opened(db) as index:
        console.say(f"Wrote {counted(index.export(file, method=method), 'signature')} to {file}.")
