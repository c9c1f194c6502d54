from typing import Annotated

import typer

from cirec_cli.commands import options, output


def sync(
    prune: Annotated[
        bool, typer.Option("--prune", help="Delete the images that are gone, unless their disk may be unplugged.")
    ] = False,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
    format: options.Format = "table",
    db: options.Db = None,
) -> None:
    """Pick up new, changed, moved and deleted files. A missing file is marked away, and keeps all it has."""
    with options.opened(db, writes=True) as index:
        output.show_changes(index.sync(prune=prune, jobs=jobs, scheduler=scheduler), len(index), format)
