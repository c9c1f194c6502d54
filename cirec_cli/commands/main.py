"""The entry point: builds the application, and turns failures into one message and an exit status."""

import functools
import gc
import glob
import importlib
import os
import re
import signal
import sys
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Annotated

import typer

from cirec_cli.commands import console, options
from cirec_cli.commands.guide import COMMANDS, ByJob, examples
from cirec_cli.errors import CirecError
from cirec_cli.version import __version__

_WINDOWS = os.name == "nt"


def _version(wanted: bool) -> None:
    if wanted:
        print(f"cirec {__version__}")
        raise typer.Exit


def _root(
    db: options.Db = None,
    version: Annotated[
        bool, typer.Option("--version", callback=_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Find similar images, and sort images into categories."""
    options.leading_db.set(db)


def _expanded(value: object) -> object:
    """Windows shells leave `~` and wildcards to the program. Only paths are expanded, never a pattern or a label."""
    if isinstance(value, Path):
        return Path(os.path.expanduser(value))
    if isinstance(value, list) and all(isinstance(item, Path) for item in value):
        return [Path(match) for path in value for match in _matches(os.path.expanduser(path))]
    return value


def _matches(name: str) -> list[str]:
    """Brackets are common in file names, so only `*` and `?`, which Windows forbids there, are wildcards."""
    return sorted(glob.glob(name.replace("[", "[[]"), recursive=True)) or [name]


def _guarded(command: Callable[..., None]) -> Callable[..., None]:
    @functools.wraps(command)
    def run(**arguments: object) -> None:
        if _WINDOWS:
            arguments = {name: _expanded(value) for name, value in arguments.items()}
        try:
            with console.reporting():
                command(**arguments)
                sys.stdout.flush()
        except (CirecError, OSError) as error:
            console.say(f"Error: {error}")
            raise typer.Exit(1) from error
        except MemoryError as error:
            console.say("Error: out of memory. Use fewer --jobs, or a method with smaller signatures.")
            raise typer.Exit(1) from error
        except KeyboardInterrupt as error:
            console.say("Stopped. Finished work is saved; run the same command to go on.")
            raise typer.Exit(130) from error

    return run


def _first_sentence(documented: object) -> str:
    """For the list of commands, which would otherwise cut it short."""
    return re.split(r"(?<=\.)\s", documented.__doc__ or "")[0]


def build(names: Collection[str] = COMMANDS) -> typer.Typer:
    """A module has either a function named after it, or a group of them in `SUBCOMMANDS`."""
    app = typer.Typer(cls=ByJob, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)
    app.callback()(_root)
    for name in names:
        module = importlib.import_module(f"cirec_cli.commands.{name}")
        if hasattr(module, "SUBCOMMANDS"):
            group = typer.Typer(no_args_is_help=True, help=module.__doc__, rich_markup_mode=None)
            for subcommand, function in module.SUBCOMMANDS.items():
                epilog = examples(name, subcommand)
                group.command(subcommand, short_help=_first_sentence(function), epilog=epilog)(_guarded(function))
            app.add_typer(group, name=name, short_help=_first_sentence(module), epilog=examples(name))
        else:
            function = getattr(module, name)
            app.command(name, short_help=_first_sentence(function), epilog=examples(name))(_guarded(function))
    return app


def main() -> None:
    """Sets up the whole process for a command. To run one inside another program, call what `build` returns."""
    gc.set_threshold(100_000)  # collecting while modules load takes a tenth of a search
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "20")  # its idle threads would spin for 0.1 s, taking workers' CPU
    os.environ.setdefault("VECLIB_MAXIMUM_THREADS", "1")  # threadpoolctl cannot limit Apple's Accelerate later
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    console.prepare_streams()
    # Building every command would take longer than many of them run.
    chosen = [name for name in sys.argv[1:2] if name in COMMANDS]
    try:
        build(chosen or COMMANDS)(prog_name="cirec", windows_expand_args=False)
    finally:
        gc.freeze()  # the collections at exit would add a twentieth to a search
