"""Requests for what the index holds: its images, folders, pictures and runs."""

import hashlib
import os
import re
import tempfile
from collections import Counter
from pathlib import Path

from starlette.exceptions import HTTPException
from starlette.responses import HTMLResponse, Response

from cirec_cli.analysis.overview import Entry
from cirec_cli.collection.selection import Indexed
from cirec_cli.index import Index
from cirec_cli.reports import listings
from cirec_cli.reports import runs as run_reports
from cirec_cli.web import pictures
from cirec_cli.web.answers import answer, rows
from cirec_cli.web.guard import allowing
from cirec_cli.web.parameters import Parameters, folder_key, wrong
from cirec_cli.web.session import Session
from cirec_cli.workers.process import call_in_process

MOST_ROWS = 5000


def info(session: Session, given: Parameters) -> Response:
    overview = listings.overview(session.index.info())
    return answer(overview, read_only=session.read_only, most_upload_bytes=pictures.MOST_UPLOAD_BYTES)


def status(session: Session, given: Parameters) -> Response:
    revision = hashlib.sha256(repr(session.index.revision().signatures).encode()).hexdigest()[:16]
    return rows(list(session.tasks.values()), revision=revision)


def folders(session: Session, given: Parameters) -> Response:
    """The sub-folders of `folder`, or of the one that holds everything, and the way from there to `folder`."""
    sizes = session.kept("folders", session.index.revision(), session.index.folders)
    top = Path(os.path.commonpath(sizes)) if len({each.anchor for each in sizes}) == 1 else None
    here = given.folder() or top
    children: Counter[Path] = Counter()
    for folder, size in sizes.items():
        if here is None:  # the images lie on several drives
            children[Path(folder.anchor)] += size
        elif folder != here and folder.parts[: len(here.parts)] == here.parts:
            children[here / folder.parts[len(here.parts)]] += size
    way = [each for each in (*reversed(here.parents), here) if not top or each.is_relative_to(top)] if here else []

    def named(folder: Path) -> dict[str, object]:
        return {"folder": folder_key(folder), "name": folder.name or str(folder)}

    return rows([named(each) | {"images": size} for each, size in children.items()], way=list(map(named, way)))


def chosen_ids(session: Session, given: Parameters) -> list[int]:
    if "id" in given:
        return given.numbers("id")
    return session.index.ids(within=given.folder(), label=given.text("label"), unlabelled=given.flag("unlabelled"))


def ids(session: Session, given: Parameters) -> Response:
    return rows(ids=chosen_ids(session, given))


def page(given: Parameters, usual: int = 100) -> slice:
    start = given.number("start", 0)
    return slice(start, start + given.number("limit", usual, MOST_ROWS))


def images(session: Session, given: Parameters) -> Response:
    every = chosen_ids(session, given)
    wanted = every[page(given, MOST_ROWS if "id" in given else 100)]
    entries = {entry.id: entry for entry in session.index.images(map(Indexed, wanted))}
    found = [entries[number] for number in wanted if number in entries]
    return answer(listings.entries(found), found, ("id", "bytes"), total=len(every))


def picture(session: Session, given: Parameters) -> Response:
    if not (area := pictures.AREAS.get(given.text("size") or "small")):
        raise wrong("size", " or ".join(pictures.AREAS))
    if upload := given.text("upload"):
        return _jpeg(session.thumbnails.get(session.uploads.path(upload), area))
    entry = _present(session, given.number("id", 0))
    return _jpeg(session.thumbnails.get(entry.path, min(area, max(entry.width * entry.height, 64 * 64))))


def difference(session: Session, given: Parameters) -> Response:
    first, second = (str(_present(session, given.number(name, 0)).path) for name in ("id", "other"))
    return _jpeg(session.decoders.call(pictures.difference_jpeg, first, second))


def _present(session: Session, image: int) -> Entry:
    """Another photo may have taken the path of one that is away, and must not be shown in its place."""
    entry = session.entry(image)
    if entry.away:
        raise HTTPException(404, f"{entry.path} is away. When it is back, run: cirec sync")
    return entry


def _jpeg(content: bytes) -> Response:
    return Response(content, media_type="image/jpeg", headers={"cache-control": "private, max-age=300"})


def runs(session: Session, given: Parameters) -> Response:
    return answer(run_reports.listing(session.index.runs()))


def run(session: Session, given: Parameters) -> Response:
    from cirec_cli.reports import experiment_tables

    return answer(experiment_tables.report(session.index.run(given.number("run", 0))))


def run_page(session: Session, given: Parameters) -> Response:
    """The page that `runs show --html` writes. It decodes images and draws charts, so another process makes it."""
    number = given.number("run", 0)
    html = session.kept("run", number, lambda: call_in_process(_run_page, session.index.path, number))
    styles = " ".join(map(allowing, re.findall(r"<style>(.*?)</style>", html, re.DOTALL)[:1]))
    policy = f"default-src 'none'; img-src data:; style-src {styles}; frame-ancestors 'self'; sandbox"
    return HTMLResponse(html, headers={"content-security-policy": policy})


def _run_page(path: Path, number: int) -> str:
    with Index.open(path, read_only=True) as index, tempfile.TemporaryDirectory() as folder:
        index.write_page(index.run(number), page := Path(folder, "run.html"))
        return page.read_text("utf-8")
