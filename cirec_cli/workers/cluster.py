"""The workers of an existing Dask cluster, which must have the same CIREC and plugins, and see the same files."""

import asyncio
import os
import pickle
import time
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from typing import Any

from cirec_cli.errors import CirecError, ImageError, summary
from cirec_cli.version import __version__
from cirec_cli.workers.backend import WorkerLost

_CONNECT_SECONDS = 10


class ClusterBackend:
    def __init__(self, address: str) -> None:
        try:
            import distributed
        except ImportError:
            raise CirecError("A scheduler needs Dask. Install CIREC with its 'dask' extra.") from None
        self._dask, self._address = distributed, address
        try:
            with ThreadPoolExecutor(1) as thread:  # a notebook's own thread already runs an event loop
                thread.submit(asyncio.run, _greet(address)).result()
            self._client: Any = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise CirecError(
                f"The Dask scheduler at {address} does not answer ({summary(error)}). "
                "Check the address, such as tcp://host:8786, and that `dask scheduler` is running."
            ) from error

    def _threads(self) -> int:
        try:
            self._client.wait_for_workers(1, timeout=_CONNECT_SECONDS)
            return int(sum(self._client.nthreads().values()))
        except (TimeoutError, self._dask.exceptions.WorkerStartTimeoutError) as error:
            raise CirecError(
                f"The Dask scheduler at {self._address} has no workers. Start some with `dask worker`."
            ) from error
        except (OSError, RuntimeError) as error:
            raise self._lost() from error

    def _lost(self) -> CirecError:
        return CirecError(
            f"The Dask scheduler at {self._address} stopped answering. Finished work is saved; run the command again."
        )

    def capacity(self, most: int | None = None) -> int:
        return self._threads()

    def verify(self, needs: object, path: str) -> None:
        """Every worker is asked, since a wrong one might otherwise get its first task only hours later."""
        self._threads()
        answers = self._client.run(_verify, __version__, pickle.dumps(needs), path, on_error="return")
        names = {
            address: info["name"] for address, info in self._client.scheduler_info(n_workers=-1)["workers"].items()
        }
        for address, answer in sorted(answers.items()):
            if isinstance(answer, BaseException):
                answer = f"It cannot run CIREC ({summary(answer)}). Install it there."
            if answer:
                raise CirecError(f"{_worker(names.get(address, address), address)}: {answer}")

    def warm_up(self, module: str) -> None:
        """A cluster's workers are running already."""

    def submit(self, function: Callable[..., Any], *arguments: object) -> Any:
        try:
            # As one opaque value, or Dask would search the arguments for tasks of its own.
            key = f"cirec-{os.urandom(12).hex()}"
            return self._client.submit(_named, key.encode(), pickle.dumps((function, arguments)), key=key)
        except Exception as error:  # its error for a closed client has no class of its own
            raise self._lost() from error

    def result(self, ticket: Any, timeout: float) -> Any:
        while True:
            try:
                worker, results = ticket.result(timeout)
                break
            except self._dask.KilledWorker as error:  # Dask has already tried the task on other workers
                raise WorkerLost from error
            except TimeoutError:
                self._threads()
                if self._restart_the_stuck(ticket, timeout):  # waiting for a busy cluster is not a hang
                    raise
            except (CancelledError, OSError) as error:
                raise self._lost() from error
        for result in results or ():
            if isinstance(result, ImageError) and result.unreachable and os.access(result.path, os.R_OK):
                raise CirecError(f"{worker}: {_unseen(result.path)}")
        return results

    def _restart_the_stuck(self, ticket: Any, timeout: float) -> bool:
        """Nothing else frees a thread, and a few bad files would take them all. Says whether this task was stuck."""
        overdue = self._client.run(_overdue, timeout, on_error="ignore")
        workers = self._client.scheduler_info(n_workers=-1)["workers"]
        stuck = [address for address, keys in overdue.items() if keys and address in workers]
        for address in stuck:
            if not workers[address]["nanny"]:
                raise CirecError(
                    f"{_worker(workers[address]['name'], address)} is stuck on a file, and has no nanny to restart it. "
                    "Start it again without --no-nanny, and run the command again."
                )
        is_stuck = any(ticket.key.encode() in overdue[address] for address in stuck)
        if is_stuck:
            ticket.cancel()  # or Dask would hand the task to the next worker
        if stuck:
            self._client.restart_workers(stuck, raise_for_error=False)
        return is_stuck

    def abandon(self, tickets: Sequence[Any]) -> None:
        for ticket in tickets:
            ticket.release()

    def close(self) -> None:
        self._client.close()


async def _greet(address: str) -> None:
    """Dask's own timeout ends once it is connected, so a port that accepts and says nothing would hang its client."""
    import distributed
    from distributed.comm.core import connect

    arguments = distributed.Security().get_connection_args("client")
    connection = await asyncio.wait_for(connect(address, **arguments), _CONNECT_SECONDS)
    await connection.close()


def _worker(name: object, address: str) -> str:
    return f"The Dask worker {address}" if name == address else f"The Dask worker {name} ({address})"


def _unseen(path: str) -> str:
    return f"It cannot read {path}. Every worker must see the same files at the same paths."


def _verify(version: str, needs: bytes, path: str) -> str | None:
    if version != __version__:
        return f"It has CIREC {__version__}, not {version}. Install the same version everywhere."
    try:
        pickle.loads(needs)
    except CirecError as error:
        return str(error)
    return None if os.access(path, os.R_OK) else _unseen(path)


_started: dict[bytes, float] = {}
"""On a worker: since when each task has been running, even one that nobody waits for any more."""


def _overdue(seconds: float) -> list[bytes]:
    return [key for key, start in _started.copy().items() if time.monotonic() - start > seconds]


def _named(key: bytes, call: bytes) -> tuple[str, Any]:
    """Runs on a worker, and says which."""
    import distributed

    here = distributed.get_worker()
    function, arguments = pickle.loads(call)
    _started[key] = time.monotonic()
    try:
        return _worker(here.name, here.address), function(*arguments)
    except CirecError as error:
        raise CirecError(f"{_worker(here.name, here.address)}: {error}") from None
    finally:
        _started.pop(key, None)
