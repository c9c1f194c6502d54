"""Self-contained HTML pages. They are made to be shared, so they hold relative paths and bare thumbnails."""

import base64
import io
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import cv2
import jinja2
import numpy as np
from PIL import Image

from cirec_cli.errors import ImageError
from cirec_cli.images.loader import ImageLike, load
from cirec_cli.plugin.regions import Pixels
from cirec_cli.reports import files
from cirec_cli.reports.report import Marked, Table
from cirec_cli.reports.text import printable
from cirec_cli.version import __version__

_THUMBNAIL_AREA = 300 * 200


@dataclass(frozen=True)
class Card:
    """`image` is a data URI, or None if the file cannot be read."""

    image: str | None
    title: str
    caption: str = ""
    badge: str = ""


@dataclass(frozen=True)
class Section:
    """`figures` are pairs of a data URI and a description."""

    title: str = ""
    tables: Sequence[Table] = ()
    figures: Sequence[tuple[str, str]] = ()
    cards: Sequence[Card] = ()
    note: str = ""


def data_uri(kind: str, content: bytes) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"


def jpeg(pixels: Pixels) -> bytes:
    """The pixels alone, so nothing of a file's metadata is passed on."""
    saved = io.BytesIO()
    Image.fromarray(pixels).save(saved, "JPEG", quality=82)
    return saved.getvalue()


def embedded(pixels: Pixels) -> str:
    return data_uri("jpeg", jpeg(pixels))


def thumbnail(image: ImageLike, outline: Sequence[tuple[float, float]] = ()) -> str | None:
    """`outline` is a polygon to draw on it, in shares of its width and height."""
    try:
        pixels = load(image, _THUMBNAIL_AREA).pixels.copy()
    except ImageError:
        return None
    if outline:
        corners = np.rint(np.multiply(outline, pixels.shape[1::-1])).astype(np.int32)
        for colour, thickness in (((0, 0, 0), 7), ((255, 220, 0), 3)):
            cv2.polylines(pixels, [corners], True, colour, thickness, cv2.LINE_AA)
    return embedded(pixels)


def shareable(paths: Iterable[str | os.PathLike[str]], roots: Iterable[str | os.PathLike[str]] = ()) -> dict[str, str]:
    """Each path from the folder that was added, or where there is none, its bare name."""
    tops = sorted((os.path.join(root, "") for root in roots), key=len)
    return {
        path: next((path.removeprefix(top) for top in tops if path.startswith(top)), os.path.basename(path))
        for path in map(str, paths)
    }


def write(path: str | os.PathLike[str], title: str, summary: str, sections: Sequence[Section]) -> None:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("cirec_cli.reports"),
        autoescape=True,
        finalize=lambda value: printable(value) if type(value) is str else value,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.tests["marked"] = lambda cell: isinstance(cell, Marked)
    page = environment.get_template("page.html").render(
        title=title, summary=summary, sections=sections, version=__version__
    )
    with files.writing(path) as file:
        file.write(page.encode())
