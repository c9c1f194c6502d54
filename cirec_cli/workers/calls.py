"""Single calls on single files, from many threads at once, such that a crash or a hang costs one call."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from queue import LifoQueue
from typing import TypeVar

from cirec_cli.errors import ImageError
from cirec_cli.threads import cores
from cirec_cli.workers.jobs import Job, Result, attempted
from cirec_cli.workers.pool import Workers

T = TypeVar("T")
_MOST_PROCESSES = 6  # a browser sends no more requests at once


class Calls:
    """Each call borrows a worker process of its own. The processes start when first needed, and then stay."""

    def __init__(self) -> None:
        self._all = [Workers(1) for _ in range(min(cores(), _MOST_PROCESSES))]
        self._idle: LifoQueue[Workers] = LifoQueue()
        for workers in self._all:
            self._idle.put(workers)

    def call(self, function: Callable[..., T], path: str, *arguments: object) -> T:
        """`function(path, *arguments)`. Raises `ImageError` if the file cannot be read, or crashes the process."""
        workers = self._idle.get()
        try:
            ((_, result),) = workers.map(_Calling(function, arguments), [path], 1)
        finally:
            self._idle.put(workers)
        if isinstance(result, ImageError):
            raise result
        return result

    def close(self) -> None:
        for workers in self._all:
            workers.__exit__()


@dataclass
class _Calling(Job[str, Result]):
    function: Callable[..., Result]
    arguments: Sequence[object]

    def run(self, items: Sequence[str]) -> list[Result | ImageError]:
        return attempted(lambda path: self.function(path, *self.arguments), items)

    def path(self, item: str) -> str:
        return item
