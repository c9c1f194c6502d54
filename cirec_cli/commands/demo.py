import shlex
import sys
from pathlib import Path
from typing import Annotated

import typer

import cirec_cli
from cirec_cli.commands import console, options, output
from cirec_cli.reports import listings


def demo(
    folder: Annotated[Path, typer.Argument(help="A new folder for the images and their index.")] = Path("cirec-demo"),
    format: options.Format = "table",
) -> None:
    """Make a small labelled collection, index it and search it. Downloads nothing."""
    photos, query = cirec_cli.make_demo(folder)
    path, page = folder / "db.sqlite", folder / "results.html"
    with cirec_cli.Index.open(path) if path.exists() else cirec_cli.Index.create(path) as index:
        index.add(photos)
        console.say(f"Indexed {len(index)} images in {path}. A search for a new crop of the temple:")
        console.say("  " + shlex.join([console.program(), "search", str(query), "--db", str(path)]))
        hits = index.search(query)
        output.show(index, hits, listings.hits(hits), format, page, sys.stdout.isatty() and format == "table", [query])
    sys.stdout.flush()
    console.say(f"See these results in {page.resolve().as_uri()}")
    console.say("Or browse, search and label them in your browser:")
    console.say("  " + shlex.join([console.program(), "serve", "--db", str(path)]))
