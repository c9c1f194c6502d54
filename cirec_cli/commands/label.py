from pathlib import Path
from typing import Annotated

import typer

from cirec_cli.commands import console, options
from cirec_cli.progress import counted
from cirec_cli.reports import formats, listings


def label(
    paths: Annotated[list[Path], typer.Argument(help="Indexed images, and folders of them.", readable=False)],
    replace: Annotated[
        list[str] | None, typer.Option("--set", metavar="LABEL", help="Replace all labels. Repeatable.")
    ] = None,
    add: Annotated[list[str] | None, typer.Option(metavar="LABEL", help="Add a label. Repeatable.")] = None,
    drop: Annotated[list[str] | None, typer.Option(metavar="LABEL", help="Take a label away. Repeatable.")] = None,
    clear: Annotated[bool, typer.Option("--clear", help="Take all labels away.")] = False,
    auto: Annotated[bool, typer.Option("--auto", help="Forget labels set here; the next `add` labels afresh.")] = False,
    format: options.Format = "table",
    db: options.Db = None,
) -> None:
    """Set labels by hand, which `add` and `sync` never replace. With no option, show the labels."""
    if auto and (replace or add or drop or clear):
        raise typer.BadParameter("--auto goes with no other change")
    changing = bool(replace or add or drop or clear or auto)
    with options.opened(db, writes=changing) as index:
        if not changing:
            formats.show(listings.entries(index.images(paths)), format)
        elif auto:
            console.say(f"The next `cirec add` of their folder labels {counted(index.unlabel(paths), 'image')} afresh.")
        else:
            count = index.label(paths, replace or (() if clear else None), add=add or (), drop=drop or ())
            console.say(f"Labelled {counted(count, 'image')}.")
