"""Who may ask, and what the browser may do with the answers."""

import base64
import hashlib
import hmac

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_HEADERS = {
    "content-security-policy": "default-src 'none'; frame-ancestors 'none'",
    "cache-control": "no-store",
    "referrer-policy": "same-origin",
    "x-content-type-options": "nosniff",
    "cross-origin-resource-policy": "same-origin",
    "cross-origin-opener-policy": "same-origin",
}
"""For every answer that does not set its own."""


class Guard:
    """Lets a request through only with the token, this server's own Host, and no foreign Origin.

    The token is never put in a cookie, since a browser sends those to every port of a host. Checking the Host stops a
    site that points its own name at 127.0.0.1 (DNS rebinding).
    """

    def __init__(self, app: ASGIApp, token: str, port: int) -> None:
        self._app, self._token = app, token.encode()
        self._hosts = {name + f":{port}" * (port != 80) for name in ("127.0.0.1", "localhost")}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        refusal = self._refusal(HTTPConnection(scope))
        await (PlainTextResponse(refusal, 403) if refusal else self._app)(scope, receive, send_with_headers)

    def _refusal(self, request: HTTPConnection) -> str | None:
        host = request.headers.get("host", "").lower()
        if host not in self._hosts or request.headers.get("origin", f"http://{host}") != f"http://{host}":
            return "CIREC answers only its own page, on this computer."
        given = request.query_params.get("token") or request.headers.get("authorization", "").removeprefix("Bearer ")
        if not hmac.compare_digest(given.encode(), self._token):
            return "Open the whole address that `cirec serve` printed. Its token is new each time that it starts."
        return None


def allowing(inline: str) -> str:
    """The words of a content security policy that allow exactly this inline script or style."""
    return f"'sha256-{base64.b64encode(hashlib.sha256(inline.encode()).digest()).decode()}'"
