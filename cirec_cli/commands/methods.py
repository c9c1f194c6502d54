from typing import Annotated

import typer

import cirec_cli
from cirec_cli.commands import options
from cirec_cli.errors import MethodError
from cirec_cli.reports import formats, listings


def methods(
    name: Annotated[str | None, typer.Argument(help="Print this method's file, to start your own from.")] = None,
    format: options.Format = "table",
) -> None:
    """List the installed methods."""
    entries = {entry.name: entry for entry in cirec_cli.methods()}
    if name is None:
        rows = [{"name": entry.name, "description": entry.description} for entry in entries.values()]
        formats.show(listings.plain(["name", "description"], rows), format)
    elif name in entries:
        print(entries[name].path.read_text("utf-8"), end="")
    else:
        raise MethodError(f"There is no method {name!r}. Valid choices: {', '.join(entries)}.")
