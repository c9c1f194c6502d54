"""What `Workers` needs from the local processes, or from a cluster."""

import pickle
from collections.abc import Callable, Sequence
from typing import Any, Protocol

from cirec_cli.errors import CirecError, summary

Ticket = Any
"""A backend's handle for a task."""


class WorkerLost(Exception):
    """A worker died."""


class WorkerStartError(CirecError):
    """Takes the cause. No file is to blame, so none is skipped."""

    def __str__(self) -> str:
        return f"A worker process cannot start ({self.args[0]}). Check the installation of CIREC and its plugins."


def unpickled(data: bytes) -> Any:
    """In a worker: a call or a job. This imports the modules that it needs, which may fail."""
    try:
        return pickle.loads(data)
    except CirecError:
        raise
    except Exception as error:
        raise WorkerStartError(summary(error)) from error


class Backend(Protocol):
    def capacity(self, most: int | None = None) -> int:
        """How many tasks can run at once. `most` lowers that from now on."""

    def verify(self, needs: object, path: str) -> None:
        """Raise unless every worker can rebuild `needs` from its own plugins, and can read this file."""

    def warm_up(self, module: str) -> None:
        """Start a worker, if none is running, and have it import this module."""

    def submit(self, function: Callable[..., Any], *arguments: object) -> Ticket: ...

    def result(self, ticket: Ticket, timeout: float) -> Any:
        """Raises `WorkerLost`, or `TimeoutError`, or what the task raised."""

    def abandon(self, tickets: Sequence[Ticket]) -> None:
        """Stop these tasks, even if they are stuck."""

    def close(self) -> None: ...
