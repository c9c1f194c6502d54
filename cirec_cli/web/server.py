"""Listening on loopback until Ctrl-C."""

import contextlib
import secrets
import socket
from collections.abc import Callable

import uvicorn

from cirec_cli.errors import CirecError
from cirec_cli.files import PathLike
from cirec_cli.index import Index
from cirec_cli.web.app import application
from cirec_cli.web.guard import Guard
from cirec_cli.web.session import Session

_HOST, _USUAL_PORT = "127.0.0.1", 8731
_WRITER_SECONDS = 0.5  # the page says that a change is waiting, and sends it again


def serve(
    path: PathLike, ready: Callable[[str], object] = print, *, port: int | None = None, read_only: bool = False
) -> None:
    """Serve the index at `path` until Ctrl-C. `ready` is called with the address to open, which has the token.

    `port` 0 takes a free one. None takes the usual one, or a free one if that is in use.
    """
    with (
        Index.open(path, read_only=read_only, wait=_WRITER_SECONDS) as index,
        _listening(port) as listener,
        contextlib.closing(Session(index, read_only)) as session,
        contextlib.suppress(KeyboardInterrupt),
    ):
        token, port = secrets.token_urlsafe(24), listener.getsockname()[1]
        guarded = Guard(application(session, token), token, port)
        # There is no access log, since every address holds the token.
        settings = uvicorn.Config(
            guarded,
            log_config=None,
            log_level="critical",
            access_log=False,
            lifespan="off",
            ws="none",
            proxy_headers=False,
            server_header=False,
            timeout_graceful_shutdown=1,
        )
        ready(f"http://{_HOST}:{port}/?token={token}")
        uvicorn.Server(settings).run([listener])


def _listening(port: int | None) -> socket.socket:
    try:
        listener = socket.create_server((_HOST, _USUAL_PORT if port is None else port))
    except (OSError, OverflowError) as error:
        if port is None:
            return _listening(0)
        raise CirecError(f"Cannot listen on port {port} ({error}). Choose another, or 0 for a free one.") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each small answer would be held for 40 ms
    return listener
