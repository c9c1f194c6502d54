import tomllib
from pathlib import Path
from typing import Annotated

import typer

from cirec_cli.commands import options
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
    format: options.Format = "table",
) -> None:
    """Print descriptors of a whole image at its own size. Needs no index."""
    from cirec_cli.catalog import describe_with

    specs = [_spec(text) for text in descriptor or _MPEG7]
    rows = [
        {"descriptor": spec["name"], "values": (values.astype(int) if (values % 1 == 0).all() else values).tolist()}
        for spec, values in zip(specs, describe_with(image, specs), strict=True)
    ]
    formats.show(listings.plain(["descriptor", "values"], rows), format)


def _spec(text: str) -> dict[str, object]:
    name, _, parameters = text.partition(":")
    try:
        return {**tomllib.loads(f"parameters = {{{parameters}}}")["parameters"], "name": name}
    except tomllib.TOMLDecodeError as error:
        raise typer.BadParameter(f"write {text!r} as NAME:KEY=VALUE,KEY=VALUE, with any text in quotes") from error
