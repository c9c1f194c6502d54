"""What the server keeps between requests. All of it is bounded."""

import threading
from collections.abc import Callable, Hashable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple, TypeVar

import cachetools
from starlette.exceptions import HTTPException

from cirec_cli import progress
from cirec_cli.analysis.overview import Entry
from cirec_cli.collection.review import Annotation
from cirec_cli.collection.selection import Indexed
from cirec_cli.index import Index
from cirec_cli.web.parameters import Parameters
from cirec_cli.web.pictures import Thumbnails, Uploads
from cirec_cli.workers.calls import Calls

T = TypeVar("T")
_UNDO_STEPS = 50


class Step(NamedTuple):
    """One change, for undoing it."""

    before: Mapping[int, Annotation]
    after: Mapping[int, Annotation]


class Session:
    """Requests run on threads, and share this."""

    def __init__(self, index: Index, read_only: bool) -> None:
        self.index, self.read_only = index, read_only
        self.decoders, self.uploads = Calls(), Uploads()
        self.thumbnails = Thumbnails(self.decoders)
        self.steps: cachetools.FIFOCache[int, Step] = cachetools.FIFOCache(_UNDO_STEPS)
        self.tasks: dict[object, dict[str, Any]] = {}
        self._turns: dict[str, threading.Lock] = {}
        self._kept: dict[str, tuple[Hashable, Any]] = {}

    def close(self) -> None:
        self.decoders.close()
        self.uploads.close()

    def turn(self, job: str) -> threading.Lock:
        """A lock that lets one request at a time do this job."""
        return self._turns.setdefault(job, threading.Lock())

    def kept(self, job: str, key: Hashable, compute: Callable[[], T]) -> T:
        """A slow job's last result if its key is the same, and otherwise a new one."""
        with self.turn(job):
            if job not in self._kept or self._kept[job][0] != key:
                self._kept.pop(job, None)
                self._kept[job] = key, compute()
            result: T = self._kept[job][1]
            return result

    @contextmanager
    def task(self, title: str, total: int | None) -> Iterator[progress.Advance]:
        """A display of progress, which the page asks for while it waits."""
        key, state = object(), dict[str, Any](title=title, total=total, done=0)
        self.tasks[key] = state
        try:
            yield lambda steps: state.update(done=state["done"] + steps)
        finally:
            del self.tasks[key]

    def entry(self, image: int) -> Entry:
        for found in self.index.images(Indexed(image)):
            return found
        raise HTTPException(404, f"The index has no image with the id {image}. It may have been removed.")

    def method(self, given: Parameters) -> str | None:
        """Only one that the index holds, so that a request can neither name a file nor start a download."""
        name = given.text("method")
        if name is not None:
            held = self.kept("methods", self.index.revision().signatures, lambda: self.index.info().methods)
            if name not in (names := [method.name for method in held]):
                raise HTTPException(400, f"The index has no method {name!r}. It has: {', '.join(names)}.")
        return name
