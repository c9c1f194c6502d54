"""Worker processes on this machine, each driven by a thread."""

from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from queue import LifoQueue
from typing import Any

from cirec_cli.workers.backend import WorkerLost
from cirec_cli.workers.process import Process

_ENVIRONMENT = {
    # There is already a process for each core. VECLIB is Apple's Accelerate.
    **dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"], "1"),
    "OPENCV_FOR_THREADS_NUM": "1",
    # glibc would hand each image's temporary arrays back to the kernel, and faulting them in again costs a third.
    "MALLOC_MMAP_THRESHOLD_": str(32 << 20),
    "MALLOC_TRIM_THRESHOLD_": str(64 << 20),
    "PYTHONFAULTHANDLER": "",  # a crash is reported as a skipped file, not as a dump
}


class LocalBackend:
    """A process starts only when a task would otherwise have to wait."""

    def __init__(self, jobs: int | None) -> None:
        if jobs is None:
            from loky import cpu_count  # unlike the standard library's, it heeds a container's CPU quota

            jobs = cpu_count()
        self._most: int = jobs
        self._reset()

    def _reset(self) -> None:
        self._threads = ThreadPoolExecutor(self._most)
        self._processes: list[Process] = []
        self._idle: LifoQueue[Process] = LifoQueue()
        self._tasks: list[Future[Any]] = []

    def capacity(self, most: int | None = None) -> int:
        if most and most < self._most:
            self._most = most
            self.close()
        return self._most

    def verify(self, needs: object, path: str) -> None:
        """These workers have this process's plugins and files."""

    def warm_up(self, module: str) -> None:
        if not self._processes:
            self._start(module)

    def _start(self, module: str = "") -> None:
        self._processes.append(Process(_ENVIRONMENT, module))
        self._idle.put(self._processes[-1])

    def submit(self, function: Callable[..., Any], *arguments: object) -> Future[Any]:
        self._tasks = [task for task in self._tasks if not task.done()]
        if len(self._processes) < min(len(self._tasks) + 1, self._most):
            self._start()
        self._tasks.append(self._threads.submit(self._call, function, *arguments))
        return self._tasks[-1]

    def _call(self, function: Callable[..., Any], *arguments: object) -> Any:
        process = self._idle.get()
        try:
            return process.call(function, *arguments)
        finally:
            self._idle.put(process)

    def result(self, ticket: Future[Any], timeout: float) -> Any:
        try:
            return ticket.result(timeout)
        except CancelledError as error:  # another job's failure stopped all processes
            raise WorkerLost from error

    def abandon(self, tickets: Sequence[Future[Any]]) -> None:
        self.close()

    def close(self) -> None:
        for process in self._processes:
            process.kill()
        self._threads.shutdown(cancel_futures=True)
        for process in self._processes:
            process.close()
        self._reset()
