"""Worker processes on this machine. loky's need no `__main__` guard in the caller, and can be killed."""

import contextlib
import os
import signal
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import BrokenExecutor, Future
from typing import Any

import loky
import psutil

from cirec_cli.workers.pool import WorkerLost

_ENVIRONMENT = {
    # There is already a process for each core.
    **dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"], "1"),
    # glibc would hand each image's temporary arrays back to the kernel, and faulting them in again costs a third.
    "MALLOC_MMAP_THRESHOLD_": str(32 << 20),
    "MALLOC_TRIM_THRESHOLD_": str(64 << 20),
    "LOKY_MAX_MEMORY_LEAK_SIZE": "2e9",  # loading a model is not a leak
    "PYTHONFAULTHANDLER": "",  # a crash is reported as a skipped file, not as a dump
}


class LocalBackend:
    def __init__(self, jobs: int | None) -> None:
        self._most: int = jobs or loky.cpu_count()
        self._is_chosen, self._count = jobs is not None, 0
        self._executor: Any = None

    def start(self, wanted: int, most: int | None = None) -> int:
        if most and not self._is_chosen:
            self._most = min(self._most, most)
        if min(wanted, self._most) > self._count or self._count > self._most:
            self.close()
            self._count = min(wanted, self._most)
        return self._count

    def verify(self, needs: object, path: str) -> None:
        """These workers have this process's plugins and files."""

    def submit(self, function: Callable[..., Any], *arguments: object) -> Future[Any]:
        if self._executor is None:
            self._executor = loky.ProcessPoolExecutor(
                self._count, initializer=_prepare, initargs=(os.getpid(),), env=_ENVIRONMENT
            )
        future: Future[Any] = Future()
        try:
            future = self._executor.submit(function, *arguments)
        except BrokenExecutor as error:
            future.set_exception(error)
        return future

    def result(self, ticket: Future[Any], timeout: float) -> Any:
        try:
            return ticket.result(timeout)
        except BrokenExecutor as error:
            raise WorkerLost from error

    def abandon(self, tickets: Sequence[Future[Any]]) -> None:
        self.close()

    def close(self) -> None:
        executor, self._executor = self._executor, None
        if executor is not None:
            executor.shutdown(kill_workers=True)


def _prepare(parent: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent, which saves its work and stops us
    threading.Thread(target=_exit_with, args=(parent,), daemon=True).start()


def _exit_with(parent: int) -> None:
    """A parent that is killed outright cannot stop its workers."""
    with contextlib.suppress(psutil.Error):
        process = psutil.Process(parent)
        while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.5)
    os._exit(1)
