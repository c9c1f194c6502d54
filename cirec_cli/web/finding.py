"""Requests that search: for similar images, for matches, and for duplicates."""

import tempfile
from pathlib import Path

from starlette.exceptions import HTTPException
from starlette.responses import Response

from cirec_cli.errors import ImageError
from cirec_cli.reports import formats, listings
from cirec_cli.search.queries import Example
from cirec_cli.web import pictures
from cirec_cli.web.answers import answer, rows
from cirec_cli.web.browsing import MOST_ROWS
from cirec_cli.web.parameters import Parameters
from cirec_cli.web.session import Session


def uploaded(session: Session, given: Parameters) -> Response:
    name = given.text("upload") or ""
    try:
        width, height = session.decoders.call(pictures.size_of, str(session.uploads.path(name)))
    except ImageError as error:
        raise HTTPException(422, f"That file cannot be read as an image: {error.reason}.") from error
    return rows(upload=name, width=width, height=height)


def search(session: Session, given: Parameters) -> Response:
    query: list[Example] = [*given.images("id")]
    region = given.region()
    if upload := given.text("upload"):
        query, region = [session.decoders.call(pictures.query_pixels, str(session.uploads.path(upload)), region)], None
    label = given.text("label")
    hits = session.index.search(
        [*query, *given.images("good")],
        given.number("top", 10, MOST_ROWS),
        text=given.text("text"),
        unwanted=given.images("bad"),
        region=region,
        method=session.method(given),
        labels=[label] if label else (),
        within=given.folder(),
    )
    return answer(listings.hits(hits), hits)


def match(session: Session, given: Parameters) -> Response:
    upload, region = given.text("upload"), given.region()
    itself = None if upload else given.number("id", 0)
    path = session.uploads.path(upload) if upload else session.entry(itself or 0).path
    with session.turn("match"), tempfile.TemporaryDirectory(dir=session.uploads.folder) as folder:
        if region:
            part = session.decoders.call(pictures.region_jpeg, str(path), region)
            (path := Path(folder, "region.jpg")).write_bytes(part)
        found = [each for each in session.index.match(path) if each.id is None or each.id != itself]
    return answer(listings.matches(found), found, ("id", "outline", "query_outline"))


def duplicates(session: Session, given: Parameters) -> Response:
    with session.turn("duplicates"):
        found = session.index.duplicates(edits=given.flag("edits"))
    return answer(listings.duplicates(found), found)


def spare_files(session: Session, given: Parameters) -> Response:
    with session.turn("duplicates"):
        report = listings.duplicates(session.index.duplicates(), only_spare=True)
    headers = {"content-disposition": 'attachment; filename="spare-files.txt"'}
    return Response(formats.as_paths(report, exact=given.flag("print0")), media_type="text/plain", headers=headers)
