"""Work on threads, and the process-wide settings that it borrows from the host program."""

import importlib
import os
import sys
import threading
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import cache, partial
from typing import Any, TypeVar

A = TypeVar("A")
B = TypeVar("B")

_lock, _memory_lock = threading.RLock(), threading.Lock()
_users: Counter[str] = Counter()
_restorers: dict[str, ExitStack] = {}


def _much_memory() -> AbstractContextManager[object]:
    return _memory_lock


much_memory = _much_memory
"""A lock to hold while taking gigabytes. A local worker replaces it by its parent's, so that all share one."""


@contextmanager
def shared(name: str, setting: Callable[[], AbstractContextManager[object]]) -> Iterator[None]:
    """A process-wide setting that the first thread in applies, and the last one out restores.

    If each thread saved and restored it, one that came second and left last would restore the first one's value.
    """
    with _lock:
        if not _users[name]:
            _restorers[name] = ExitStack()
            _restorers[name].enter_context(setting())
        _users[name] += 1
    try:
        yield
    finally:
        with _lock:
            _users[name] -= 1
            if not _users[name]:
                _restorers.pop(name).close()


def ignoring_warnings() -> AbstractContextManager[None]:
    """Those of CIREC's libraries, about damaged metadata, small classes and the like. The host's own still show."""
    return shared("warnings", _filtered)


@contextmanager
def _filtered() -> Iterator[None]:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module=r"(PIL|pillow_heif|sklearn|matplotlib|cirec_cli)\.")
        yield


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def in_parallel(
    function: Callable[[A], B], items: Iterable[A], library: str | None = None, most: int = 16
) -> Iterator[B]:
    """`map` on up to `most` threads, for functions that release the GIL. scikit-learn's warnings are ignored.

    Each call runs on one thread, since a sum that a library splits among threads rounds differently each time.
    `library` is a module that the function imports; its threads can be limited only once it is loaded.
    """
    from concurrent.futures import ThreadPoolExecutor

    import threadpoolctl

    if library:
        importlib.import_module(library)
    pools = threadpoolctl.ThreadpoolController()
    limit_openmp = partial(pools.select(user_api="openmp").limit, limits=1)
    # OpenMP's limit belongs to each thread, except on Windows. BLAS's belongs to the process.
    with ignoring_warnings(), limit_openmp(), one_blas_thread(pools), ExitStack() as stack:
        executor = ThreadPoolExecutor(min(cores(), most), initializer=limit_openmp)
        stack.callback(executor.shutdown, cancel_futures=True)
        yield from executor.map(function, items)


@contextmanager
def one_blas_thread(pools: Any = None) -> Iterator[None]:
    """Products then round as they do in workers and in `in_parallel`, and never wait for a core that is busy."""
    with ExitStack() as stack:
        for blas in (pools or _known_pools("scipy.linalg" in sys.modules)).lib_controllers:
            if blas.user_api == "blas":
                stack.enter_context(shared(blas.filepath, partial(_single_threaded, blas)))
        yield


@cache
def _known_pools(has_scipy: bool) -> Any:
    """NumPy's, and SciPy's once it is loaded. Listing them at every call would take as long as a search."""
    import threadpoolctl

    return threadpoolctl.ThreadpoolController()


@contextmanager
def _single_threaded(blas: Any) -> Iterator[None]:
    from threadpoolctl import OpenBLASController

    def limit(count: int) -> None:
        # threadpoolctl would ignore all threads but the first to set a limit, and another one may have to restore it.
        OpenBLASController.clear_controlling_thread(force=True)
        blas.set_num_threads(count)
        OpenBLASController.clear_controlling_thread()

    before = blas.num_threads
    limit(1)
    try:
        yield
    finally:
        limit(before)
