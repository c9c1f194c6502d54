"""Numerical work on all cores, with results that do not depend on how many there are."""

import importlib
import os
import warnings
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

A = TypeVar("A")
B = TypeVar("B")


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def in_parallel(
    function: Callable[[A], B], items: Iterable[A], library: str | None = None, most: int = 16
) -> Iterator[B]:
    """`map` on up to `most` threads, for functions that release the GIL.

    Each call runs on one thread, since a sum that a library splits among threads rounds differently each time.
    `library` is a module that the function imports; its threads can be limited only once it is loaded.
    """
    from concurrent.futures import ThreadPoolExecutor

    import threadpoolctl

    if library:
        importlib.import_module(library)
    controller = threadpoolctl.ThreadpoolController()
    # OpenMP's limit belongs to each thread, and BLAS's to the process.
    executor = ThreadPoolExecutor(min(cores(), most), initializer=lambda: controller.limit(limits=1, user_api="openmp"))
    with controller.limit(limits=1), warnings.catch_warnings(action="ignore", category=UserWarning):
        try:
            yield from executor.map(function, items)
        finally:
            executor.shutdown(cancel_futures=True)
