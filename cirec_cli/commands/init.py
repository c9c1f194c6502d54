import os
from pathlib import Path
from typing import Annotated

import typer

import cirec_cli
from cirec_cli.commands import console, options
from cirec_cli.errors import CirecError


def init(
    file: Annotated[Path | None, typer.Argument(help="The index file. Default: --db, CIREC_DB or db.sqlite.")] = None,
    method: Annotated[
        str | None, typer.Option(metavar="NAME|FILE", help="The index's default method; see `cirec methods`.")
    ] = None,
    existing: Annotated[bool, typer.Option("--existing", help="Create nothing: switch to an existing index.")] = False,
    db: options.Db = None,
) -> None:
    """Create an index, and make it the one that commands in this folder use."""
    path = file or options.named_index(db) or Path("db.sqlite")
    if existing and method:
        raise typer.BadParameter("to change an existing index's method, use: cirec train --method M --default")
    if not existing and path.exists():
        raise CirecError(f"{path} already exists, and is never overwritten. Choose another name, or add --existing.")
    with cirec_cli.Index.open(path) if existing else cirec_cli.Index.create(path, method) as index:
        console.say(f"{'Using' if existing else 'Created'} {index.path}, with the method {index.info().method}.")
    if not (existing or method):
        console.say("Also on offer: --method neural finds subjects (a 22 MB download), and text understands words.")
    here = Path.cwd()
    target = index.path.relative_to(here) if index.path.is_relative_to(here) else index.path
    try:
        (here / options.POINTER).write_bytes(os.fsencode(target) + b"\n")
    except OSError as error:
        console.say(f"Warning: cannot write {options.POINTER} here ({error.strerror}), so name the index with --db.")
    if (other := os.environ.get("CIREC_DB")) and Path(other).resolve() != index.path:
        console.say(f"Warning: while CIREC_DB is set, commands use {other} instead.")
