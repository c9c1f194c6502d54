from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cirec_cli.commands import console, options
from cirec_cli.reports import formats, listings

if TYPE_CHECKING:
    from cirec_cli import Changes

_SKIPPED_SHOWN = 20


def add(
    paths: Annotated[list[Path], typer.Argument(help="Images, and folders to look through.", readable=False)],
    labels: Annotated[
        str | None,
        typer.Option(
            metavar="RULE",
            help="auto, folders, corel, voc, none, or a CSV file of path,label. Default: as last time, or auto.",
        ),
    ] = None,
    jobs: options.Jobs = None,
    format: options.Format = "table",
    db: options.Db = None,
) -> None:
    """Index images. If it is interrupted, the same command resumes."""
    with options.opened(db, writes=True) as index:
        show_changes(index.add(paths, labels=labels, jobs=jobs), len(index), format)


def show_changes(changes: "Changes", total: int, form: str) -> None:
    for error in changes.skipped[:_SKIPPED_SHOWN]:
        console.say(f"Skipped {error.path}: {error.reason}")
    if len(changes.skipped) > _SKIPPED_SHOWN:
        console.say(f"Skipped {len(changes.skipped) - _SKIPPED_SHOWN:,} more. To list them: cirec info --skipped")
    formats.show(listings.changes(changes, total), form)
