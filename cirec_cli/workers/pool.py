"""Runs a job over many files: in order, in bounded memory, and so that a crash or a hang costs one file."""

import os
import pickle
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any, Generic, Self

from cirec_cli.errors import CirecError, ImageError
from cirec_cli.progress import track
from cirec_cli.workers.backend import Backend, Ticket, WorkerLost, WorkerStartError, unpickled
from cirec_cli.workers.jobs import Item, Job, Result

_SMALL_JOB_BYTES = 100_000
_START_SECONDS = 60


class Workers:
    """`jobs` local processes, by default one for each core, or else a Dask cluster. They start when first needed."""

    def __init__(self, jobs: int | None = None, scheduler: str | None = None) -> None:
        if jobs and scheduler:
            raise CirecError("Give jobs or a scheduler, not both: a cluster has its own number of workers.")
        if jobs is not None and jobs < 1:
            raise CirecError(f"The number of jobs must be 1 or more, not {jobs}.")
        self._jobs, self._is_chosen = jobs, bool(jobs or scheduler)
        self._backend: Backend | None = None
        if scheduler:
            from cirec_cli.workers.cluster import ClusterBackend

            self._backend = ClusterBackend(scheduler)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        if self._backend:
            self._backend.close()

    def _started(self) -> Backend:
        if self._backend is None:
            from cirec_cli.workers.local import LocalBackend

            self._backend = LocalBackend(self._jobs)
        return self._backend

    def verify(self, needs: object, path: str) -> None:
        self._started().verify(needs, path)

    def warm_up(self, module: str) -> None:
        """Have one worker start and import a module now, so that it is ready for the first file."""
        self._started().warm_up(module)

    def parallel(self, total: int) -> int:
        """How many batches run at once, for a job on `total` items."""
        return min(total, self._started().capacity())

    def map(
        self, job: Job[Item, Result], items: Iterable[Item], total: int, title: str | None = None
    ) -> Iterator[tuple[Item, Result | ImageError]]:
        """Each of `total` items with its result. With a title, progress is shown."""
        if not total:
            return
        capacity = self._started().capacity(None if self._is_chosen else job.most_workers())
        results = _Run(self._started(), job, total, min(total, capacity)).results(iter(items))
        yield from results if title is None else track(results, title, total)


class _Run(Generic[Item, Result]):
    def __init__(self, backend: Backend, job: Job[Item, Result], total: int, parallel: int) -> None:
        self._backend, self._job, self._parallel = backend, job, parallel
        self._batch_size = max(1, min(job.batch_size, total // (4 * self._parallel)))
        self._payload, self._token = pickle.dumps(job), os.urandom(16)
        self._copies_due = 2 * self._parallel
        self._timeout = _timeout()

    def results(self, items: Iterator[Item]) -> Iterator[tuple[Item, Result | ImageError]]:
        window: deque[tuple[list[Item], Ticket]] = deque()
        try:
            while True:
                while len(window) < 4 * self._parallel and (batch := list(islice(items, self._batch_size))):
                    window.append((batch, self._submit(batch)))
                if not window:
                    return
                batch, ticket = window.popleft()
                try:
                    results = self._wait(batch, ticket)
                except (WorkerLost, TimeoutError):
                    self._backend.abandon([ticket, *(later for _, later in window)])
                    results = [self._alone(item) for item in batch]
                    window = deque((later, self._submit(later)) for later, _ in window)
                yield from zip(batch, results, strict=True)
        finally:
            if window:
                self._backend.abandon([ticket for _, ticket in window])

    def _submit(self, batch: list[Item]) -> Ticket:
        # A learned model can be megabytes, so workers keep the job, and it travels only until each has had it.
        with_job = self._copies_due > 0 or len(self._payload) < _SMALL_JOB_BYTES
        self._copies_due -= 1
        return self._backend.submit(_work, self._token, self._payload if with_job else None, batch)

    def _wait(self, batch: list[Item], ticket: Ticket) -> list[Result | ImageError]:
        results: list[Result | ImageError] | None = self._backend.result(ticket, self._timeout)
        if results is None:
            self._copies_due = self._parallel
            return self._wait(batch, self._submit(batch))
        return results

    def _alone(self, item: Item) -> Result | ImageError:
        """With nothing else running, a failure is this file's. It is tried twice, in case the worker was killed."""
        for _ in range(2):
            self._check_start()
            ticket = self._submit([item])
            try:
                return self._wait([item], ticket)[0]
            except WorkerLost:
                self._backend.abandon([ticket])
            except TimeoutError:
                self._backend.abandon([ticket])
                return ImageError(self._job.path(item), f"it took more than {self._timeout:g} s (see CIREC_TIMEOUT)")
        return ImageError(self._job.path(item), "it crashed the process that was reading it")

    def _check_start(self) -> None:
        """A worker that fails on an empty batch would otherwise have every file skipped."""
        ticket = self._backend.submit(_work, self._token, self._payload, [])
        try:
            self._backend.result(ticket, max(self._timeout, _START_SECONDS))
        except (WorkerLost, TimeoutError) as error:
            raise WorkerStartError(f"it failed before reading any file: {str(error) or 'no answer'}") from error


def _timeout() -> float:
    text = os.environ.get("CIREC_TIMEOUT") or "60"
    if not text.isdecimal() or int(text) < 1:
        raise CirecError(f"CIREC_TIMEOUT must be a whole number of seconds, not {text!r}.")
    return int(text)


_jobs: dict[bytes, Job[Any, Any]] = {}


def _work(token: bytes, payload: bytes | None, batch: list[Any]) -> list[Any] | None:
    """Runs in a worker. Returns None to ask for the job."""
    job = _jobs.get(token)
    if job is None:
        if payload is None:
            return None
        job = unpickled(payload)
        _jobs.clear()
        _jobs[token] = job
    return job.run(batch)
