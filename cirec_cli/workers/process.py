"""Calling functions in another Python process, over its standard input and output.

`multiprocessing` and loky do not suit a library. They start helper processes that import from the current folder, and
they refuse to run in a daemonic process, such as a worker of the caller's own pool.
"""

import importlib
import os
import pickle
import subprocess
import sys
import threading
import traceback
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager, nullcontext, suppress
from queue import SimpleQueue
from typing import IO, Any, TypeVar, cast

from cirec_cli import progress, threads
from cirec_cli.errors import CirecError, summary
from cirec_cli.workers.backend import WorkerLost, WorkerStartError, unpickled

T = TypeVar("T")

_READY = "CIREC's worker is ready"
_PROGRAM = f"""
import signal, sys
signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent, which saves its work and stops this process
sys.path[:], sys.stderr = sys.argv[2:], sys.stdout  # the parent reports a failure to start
from {__name__} import serve
serve(sys.argv[1])
"""


def call_in_process(function: Callable[..., T], *arguments: object) -> T:
    """Call a module's function in a new process, whose progress shows here. Arguments and result are pickled.

    All use of faiss goes this way. It and scikit-learn each bring an OpenMP, and on macOS two crash a process.
    """
    with closing(Process({})) as process:
        try:
            return process.call(function, *arguments)
        except WorkerLost as error:
            raise CirecError(f"A worker process died ({error}). It may have run out of memory.") from error


class Process:
    """A process that makes one call at a time. It ends when it is closed, or when its parent dies."""

    def __init__(self, environment: Mapping[str, str], module: str = "") -> None:
        """It imports `module`, if given, without waiting for a call."""
        # -P keeps the current folder off the import path, and so does leaving out entries such as ''.
        command = [sys.executable, "-P", "-c", _PROGRAM, module, *filter(os.path.isabs, sys.path)]
        try:
            child = subprocess.Popen(
                command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env={**os.environ, **environment}
            )
        except OSError as error:
            raise WorkerStartError(summary(error)) from error
        self._child, self._calls, self._replies = child, cast(IO[bytes], child.stdin), cast(IO[bytes], child.stdout)
        self._last_line = ""
        self.kill = child.kill

    def call(self, function: Callable[..., T], *arguments: object) -> T:
        """Raises what the function raised, or `WorkerLost`."""
        self._wait_until_ready()
        with ExitStack() as bar, ExitStack() as lock:
            self._send(pickle.dumps((function, arguments)))
            while True:
                match self._receive():
                    case "result", result:
                        return cast(T, result)
                    case "error", error:
                        raise error
                    case "task", title, total:
                        bar.close()
                        advance = bar.enter_context(progress.task(title, total))
                    case "advance", steps:
                        advance(steps)
                    case ("acquire",):
                        lock.enter_context(threads.much_memory())
                        self._send(b"")
                    case ("release",):
                        lock.close()

    def _wait_until_ready(self) -> None:
        """Passes over whatever Python prints as it starts. If it fails, the last line of that is the cause."""
        while not self._last_line.endswith(_READY):
            if not (line := self._replies.readline()):
                raise WorkerStartError(self._last_line) if self._last_line else self._lost()
            self._last_line = line.decode(errors="replace").strip() or self._last_line

    def _send(self, message: bytes) -> None:
        with suppress(OSError):  # the process is dead, as `_receive` will find
            pickle.dump(message, self._calls)
            self._calls.flush()

    def _receive(self) -> Any:
        try:
            return pickle.load(self._replies)
        except (EOFError, pickle.UnpicklingError) as error:
            raise self._lost() from error

    def _lost(self) -> WorkerLost:
        return WorkerLost(f"exit status {self._child.wait()}")

    def close(self) -> None:
        with suppress(OSError), self._child:  # closes the pipes, and waits
            self.kill()


def serve(module: str) -> None:
    """The child's side of `Process`."""
    print(_READY, flush=True)
    # The pipes move to other descriptors, so that nothing that a plugin prints or reads can mix with the messages.
    null, calls, replies = os.open(os.devnull, os.O_RDWR), os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(null, 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr = sys.__stderr__
    inbox: SimpleQueue[bytes] = SimpleQueue()

    def listen() -> None:
        try:
            while True:
                inbox.put(pickle.load(calls))
        finally:
            os._exit(1)  # the pipe has closed, so the parent is gone

    def send(*message: object) -> None:
        data = pickle.dumps(message)
        with suppress(OSError):  # `listen` ends the process
            replies.write(data)
            replies.flush()

    def display(title: str, total: int | None) -> nullcontext[progress.Advance]:
        send("task", title, total)
        return nullcontext(lambda steps: send("advance", steps))

    @contextmanager
    def parents_lock() -> Iterator[None]:
        send("acquire")
        inbox.get()
        try:
            yield
        finally:
            send("release")

    threading.Thread(target=listen, daemon=True).start()
    threads.much_memory = parents_lock
    with suppress(Exception):  # a call that needs the module will fail in the same way, and say so
        importlib.import_module(module)
    with progress.showing(display):
        while True:
            try:
                function, arguments = unpickled(inbox.get())
                send("result", function(*arguments))
            except Exception as error:
                if not isinstance(error, CirecError):
                    error.add_note(f"In the worker process:\n{traceback.format_exc()}")
                send("error", error)
