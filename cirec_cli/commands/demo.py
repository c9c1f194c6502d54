import shlex
from pathlib import Path
from typing import Annotated

import typer

import cirec_cli
from cirec_cli.commands import console, options
from cirec_cli.reports import formats, listings


def demo(
    folder: Annotated[Path, typer.Argument(help="A new folder for the images and their index.")] = Path("cirec-demo"),
    format: options.Format = "table",
) -> None:
    """Make a small labelled collection, index it and search it. Downloads nothing."""
    photos, query = cirec_cli.make_demo(folder)
    path = folder / "db.sqlite"
    with cirec_cli.Index.open(path) if path.exists() else cirec_cli.Index.create(path) as index:
        index.add(photos)
        console.say(f"Indexed {len(index)} images in {path}. A search for a new crop of the temple:")
        console.say("  " + shlex.join(["cirec", "search", str(query), "--db", str(path)]))
        formats.show(listings.hits(index.search(query)), format)
