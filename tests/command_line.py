"""The `cirec` command as the tests run it."""

import contextlib
import contextvars
import functools
import json
import os
import subprocess
import tempfile

import typer
from helpers import CIREC

from cirec_cli.commands.main import build

_PYTHONPATH_AT_START = os.environ.get("PYTHONPATH")


class Cli:
    """Runs a command, checks its exit status, and returns its output as bytes (`stdout`) and text (`out`, `err`).

    It runs in this process, since starting one costs more than most commands do. It gets a process of its own when
    given options for `subprocess.run`, when the test has changed PYTHONPATH (as `install` does), and through `process`.
    """

    def __init__(self, own_process=False):
        self._own_process = own_process

    @property
    def process(self):
        """The same, always in a new process: `cirec.process("sync")`, `cirec.process.rows("info")`."""
        return Cli(own_process=True)

    def __call__(self, *arguments, status=0, **options):
        arguments = [*map(os.fspath, arguments)]
        if self._own_process or options or os.environ.get("PYTHONPATH") != _PYTHONPATH_AT_START:
            done = subprocess.run([CIREC, *arguments], capture_output=True, **{"timeout": 180} | options)
        else:
            done = _run_here(arguments)
        done.out, done.err = (stream.decode(errors="surrogateescape") for stream in (done.stdout, done.stderr))
        assert "Traceback" not in done.err, done.err
        assert done.returncode == status, done.err
        return done

    def json(self, *arguments, **options):
        return json.loads(self(*arguments, "--format", "json", **options).out)

    def rows(self, *arguments, **options):
        return self.json(*arguments, **options)["rows"]

    def error(self, *arguments, **options):
        """The one message of a command that fails."""
        done = self(*arguments, status=1, **options)
        (message,) = [line for line in done.err.splitlines() if line.startswith("Error: ")]
        assert not done.out
        return message


@functools.cache
def application():
    return typer.main.get_command(build())


def _run_here(arguments):
    status = 0
    with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
        with _stream_to(out, 1, contextlib.redirect_stdout), _stream_to(err, 2, contextlib.redirect_stderr):
            try:
                # An empty context, so that nothing one command sets reaches the next.
                contextvars.Context().run(application().main, arguments, prog_name="cirec")
            except SystemExit as stop:
                status = stop.code or 0
        out.seek(0)
        err.seek(0)
        return subprocess.CompletedProcess(arguments, status, out.read(), err.read())


@contextlib.contextmanager
def _stream_to(file, descriptor, redirect):
    """Redirects the descriptor as well as Python's stream, to catch what workers and C libraries print."""
    original = os.dup(descriptor)
    os.dup2(file.fileno(), descriptor)
    try:
        with (
            open(descriptor, "w", buffering=1, encoding="utf-8", errors="backslashreplace", closefd=False) as stream,
            redirect(stream),
        ):
            yield
    finally:
        os.dup2(original, descriptor)
        os.close(original)
