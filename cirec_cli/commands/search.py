import os
import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cirec_cli.commands import options, output
from cirec_cli.errors import CirecError
from cirec_cli.reports import listings

if TYPE_CHECKING:
    from cirec_cli.search.queries import Region


def search(
    images: Annotated[
        list[Path] | None, typer.Argument(help="Example images; with --each, folders too.", readable=False)
    ] = None,
    each: Annotated[
        bool, typer.Option("--each", help="Search for each file, and each image in a folder, on its own.")
    ] = False,
    text: Annotated[
        list[str] | None, typer.Option(metavar="WORDS", help="What to look for, such as 'a dog on a beach'.")
    ] = None,
    not_text: Annotated[
        list[str] | None, typer.Option(metavar="WORDS", help="Push back what these words describe. Repeatable.")
    ] = None,
    top: Annotated[int, typer.Option(min=1, help="How many results.")] = 10,
    method: options.Method = None,
    unwanted: Annotated[
        list[Path] | None, typer.Option("--not", metavar="IMAGE", help="Push back what looks like this. Repeatable.")
    ] = None,
    region: Annotated[
        str | None, typer.Option(metavar="X,Y,W,H", help="Search for this part of the example, in its pixels.")
    ] = None,
    labels: Annotated[
        list[str] | None, typer.Option("--label", help="Only images with this label. Repeatable.")
    ] = None,
    folder: options.In = None,
    explain: Annotated[bool, typer.Option("--explain", help="Show each channel's own distance.")] = False,
    jobs: options.Jobs = None,
    format: options.PathsFormat = "table",
    print0: options.Print0 = False,
    html: options.Html = None,
    preview: options.Preview = False,
    db: options.Db = None,
) -> None:
    """Find the images that look most like the examples, or that words describe."""
    from cirec_cli.files import existing

    images, box = images or [], _box(region) if region else None
    if each and (not images or text or not_text or unwanted or region or explain):
        raise typer.BadParameter(
            "--each needs files or folders, and no --text, --not-text, --not, --region or --explain"
        )
    if not (images or text):
        raise typer.BadParameter("give an example image, or --text WORDS")
    words = " ".join(map(str, images))
    are_paths = any(os.path.lexists(image.expanduser()) or image.suffix or image.parent.name for image in images)
    if images and not (are_paths or each):
        raise CirecError(f"There is no file {words}. To search by words: cirec search --text {shlex.quote(words)}")
    existing([*images, *(unwanted or [])])
    if not each and (folders := [str(image) for image in images if image.expanduser().is_dir()]):
        command = f"cirec search --each {shlex.quote(folders[0])}"
        raise CirecError(f"{folders[0]} is a folder. To search for each image in it: {command}")
    with options.opened_in(db, folder, jobs, html, method, for_words=bool(text or not_text)) as (index, method, within):
        if each:
            hits = index.search_each(images, top, method=method, labels=labels or (), within=within, jobs=jobs)
        else:
            hits = index.search(
                images,
                top,
                text=text,
                unwanted_text=not_text,
                method=method,
                unwanted=unwanted or (),
                region=box,
                labels=labels or (),
                within=within,
                explain=explain,
                jobs=jobs,
            )
        report, form = listings.hits(hits, explain, each=each), "print0" if print0 else format
        output.show(index, hits, report, form, html, preview, () if each else images)


def _box(text: str) -> "Region":
    try:
        x, y, width, height = map(int, text.split(","))
    except ValueError as error:
        raise typer.BadParameter("--region takes four whole numbers, such as 100,50,300,200") from error
    return x, y, width, height
