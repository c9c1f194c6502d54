from pathlib import Path
from typing import Annotated

import typer

from cirec_cli.commands import options, output


def add(
    paths: Annotated[list[Path], typer.Argument(help="Images, and folders to look through.", readable=False)],
    labels: Annotated[
        str | None,
        typer.Option(
            metavar="RULE",
            help="auto, folders, corel, voc, none, or a CSV file of path,label. Default: as last time, or auto.",
        ),
    ] = None,
    exclude: Annotated[
        list[str] | None,
        typer.Option(
            metavar="PATTERN", help="Leave out what matches, such as '*.png'. Repeatable, and remembered; '' forgets."
        ),
    ] = None,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
    format: options.Format = "table",
    db: options.Db = None,
) -> None:
    """Index images. If it is interrupted, the same command resumes."""
    with options.opened(db, writes=True) as index:
        changes = index.add(paths, labels=labels, exclude=exclude or (), jobs=jobs, scheduler=scheduler)
        output.show_changes(changes, len(index), format)
