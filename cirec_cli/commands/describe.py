from pathlib import Path
from typing import Annotated

import typer

import cirec_cli
from cirec_cli.commands import console, options
from cirec_cli.reports import formats, listings

_MPEG7 = ["scalable-color", "color-layout", "color-structure", "edge-histogram"]


def describe(
    image: Annotated[Path, typer.Argument(help="The image.")],
    descriptor: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME[:KEY=VALUE,...]",
            help="Such as color-structure:bins=128. Repeatable. Default: the four MPEG-7 descriptors.",
        ),
    ] = None,
    plot: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Draw a method's regions, words and correlograms: .png, .svg or .pdf."),
    ] = None,
    method: options.Method = None,
    format: options.Format = "table",
    db: options.Db = None,
) -> None:
    """Print descriptors of a whole image at its own size, or draw what a method sees in it. Needs no index."""
    if plot:
        _plot(image, plot, method, db)
    elif method:
        raise typer.BadParameter("--method goes with --plot")
    if descriptor or not plot:
        rows = []
        for spec in descriptor or _MPEG7:
            values = cirec_cli.describe(image, spec)
            whole = values.astype(int) if (values % 1 == 0).all() else values
            rows.append({"descriptor": spec.partition(":")[0], "values": whole.tolist()})
        formats.show(listings.plain(["descriptor", "values"], rows), format)


def _plot(image: Path, file: Path, method: str | None, db: Path | None) -> None:
    if options.find_index(db):
        with options.opened(db, output=file) as index:
            if len(index):
                cirec_cli.plot(index.inspect(image, method=method), file)
                return
    console.say("No index with images is in use, so the words are learned from this image alone.")
    cirec_cli.plot(cirec_cli.inspect(image, method), file)
