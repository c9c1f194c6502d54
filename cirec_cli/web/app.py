"""The addresses, and turning each failure into a status and a message."""

import json
from collections.abc import AsyncIterator, Awaitable, Callable
from importlib.resources import files
from string import Template

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import HTMLResponse, Response
from starlette.routing import Route

from cirec_cli import progress
from cirec_cli.errors import CirecError, ImageError, NotWritableError, summary
from cirec_cli.web import browsing, changing, finding, sorting
from cirec_cli.web.guard import allowing
from cirec_cli.web.parameters import Parameters
from cirec_cli.web.pictures import MOST_UPLOAD_BYTES
from cirec_cli.web.session import Session

View = Callable[[Session, Parameters], Response]
Endpoint = Callable[[Request], Awaitable[Response]]

READS: dict[str, View] = {
    "/api/info": browsing.info,
    "/api/status": browsing.status,
    "/api/folders": browsing.folders,
    "/api/ids": browsing.ids,
    "/api/images": browsing.images,
    "/api/runs": browsing.runs,
    "/api/run": browsing.run,
    "/api/upload": finding.uploaded,
    "/api/search": finding.search,
    "/api/match": finding.match,
    "/api/duplicates": finding.duplicates,
    "/api/cluster": sorting.cluster,
    "/api/clusters": sorting.clusters,
    "/api/classify": sorting.classify,
    "/api/audit": sorting.audit,
    "/picture": browsing.picture,
    "/difference": browsing.difference,
    "/report": browsing.run_page,
    "/spare-files": finding.spare_files,
}
WRITES: dict[str, View] = {
    "/api/label": changing.label,
    "/api/reject": changing.reject,
    "/api/keep": changing.keep,
    "/api/distinct": changing.distinct,
    "/api/forget": changing.forget,
    "/api/undo": changing.undo,
}
_MOST_JSON_BYTES = 20_000_000  # the ids of over two million images
_TYPES = {"js": "text/javascript", "css": "text/css", "svg": "image/svg+xml"}
_POLICY = (
    "default-src 'none'; script-src 'self' {import_map}; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "frame-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
)


def application(session: Session, token: str) -> Starlette:
    async def respond(view: View, values: dict[str, object]) -> Response:
        with progress.showing(session.task):
            return await run_in_threadpool(view, session, Parameters(values))

    def reading(view: View) -> Endpoint:
        return _explained(lambda request: respond(view, dict(request.query_params)))

    def writing(view: View) -> Endpoint:
        async def endpoint(request: Request) -> Response:
            if session.read_only:
                raise HTTPException(403, "Not saved: this server was started with --read-only.")
            return await respond(view, await _json_object(request))

        return _explained(endpoint)

    async def upload(request: Request) -> Response:
        name = await session.uploads.receive(_limited(request, MOST_UPLOAD_BYTES))
        return await respond(finding.uploaded, {"upload": name})

    return Starlette(
        routes=[
            *(Route(path, reading(view)) for path, view in READS.items()),
            *(Route(path, writing(view), methods=["POST"]) for path, view in WRITES.items()),
            Route("/api/upload", _explained(upload), methods=["POST"]),
            *_page(token),
        ]
    )


def _page(token: str) -> list[Route]:
    """The page and its files. An import map adds the token to the addresses by which the scripts import each other."""
    folder = files("cirec_cli.web") / "static"
    assets = {f"/static/{file.name}": file for file in folder.iterdir() if file.name.rpartition(".")[2] in _TYPES}
    import_map = json.dumps({"imports": {path: f"{path}?token={token}" for path in assets if path.endswith(".js")}})
    html = Template((folder / "page.html").read_text("utf-8")).substitute(token=token, import_map=import_map)
    policy = {"content-security-policy": _POLICY.format(import_map=allowing(import_map))}

    def asset(request: Request) -> Response:
        path = request.scope["path"]
        return Response(assets[path].read_bytes(), media_type=_TYPES[path.rpartition(".")[2]])

    return [Route("/", lambda request: HTMLResponse(html, headers=policy)), *(Route(path, asset) for path in assets)]


async def _limited(request: Request, most: int) -> AsyncIterator[bytes]:
    too_large, size = HTTPException(413, f"That is larger than the limit of {most // 10**6} MB."), 0
    if int(request.headers.get("content-length", 0)) > most:
        raise too_large
    async for chunk in request.stream():
        if (size := size + len(chunk)) > most:
            raise too_large
        yield chunk


async def _json_object(request: Request) -> dict[str, object]:
    try:
        return {**json.loads(b"".join([chunk async for chunk in _limited(request, _MOST_JSON_BYTES)]) or b"{}")}
    except (ValueError, TypeError, RecursionError) as error:
        raise HTTPException(400, "The body must be a JSON object.") from error


def _explained(endpoint: Endpoint) -> Endpoint:
    async def explained(request: Request) -> Response:
        try:
            return await endpoint(request)
        except HTTPException as error:
            status, message = error.status_code, error.detail
        except NotWritableError as error:
            status, message = 503, str(error)
        except CirecError as error:
            status, message = 422 if isinstance(error, ImageError) else 400, str(error)
        except ClientDisconnect:
            status, message = 400, "The request was cut short."
        except Exception as error:
            progress.log.error("A request for %s failed: %s", request.scope["path"], summary(error))
            status, message = 500, f"CIREC failed unexpectedly ({summary(error)})."
        return Response(json.dumps({"error": message}), status, media_type="application/json")

    return explained
