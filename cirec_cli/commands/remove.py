from pathlib import Path
from typing import Annotated

import typer

from cirec_cli.commands import console, options
from cirec_cli.progress import counted


def remove(
    paths: Annotated[list[Path], typer.Argument(help="Images, and folders of them.", readable=False)],
    db: options.Db = None,
) -> None:
    """Take images out of the index, until they are added by name again. The files are not touched."""
    with options.opened(db, writes=True) as index:
        console.say(f"Removed {counted(index.remove(paths), 'image')} from the index.")
