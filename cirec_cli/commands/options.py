"""Options that several commands share, and finding the index."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

import cirec_cli
from cirec_cli.errors import CirecError
from cirec_cli.progress import counted, log

if TYPE_CHECKING:
    from cirec_cli import Index

POINTER = ".cirec"
_QUICK_METHOD = "color-correlogram"  # copies are found without signatures, and this method has nothing to learn
leading_db: ContextVar[Path | None] = ContextVar("db", default=None)
"""`--db` when it is typed before the command's name."""

Db = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="The index. Default: CIREC_DB, or the one named by the nearest .cirec file."),
]
Method = Annotated[
    str | None, typer.Option(metavar="NAME|FILE", help="A method's name or file. Default: the index's own.")
]
Jobs = Annotated[int | None, typer.Option(min=1, max=1024, help="Worker processes. Default: one for each core.")]
Scheduler = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Extract on this Dask cluster instead.")]
Seed = Annotated[int, typer.Option(min=0, max=2**32 - 1, help="The same seed gives the same result.")]
Format = Annotated[Literal["table", "json", "csv"], typer.Option(case_sensitive=False, help="How to print the result.")]
PathsFormat = Annotated[
    Literal["table", "json", "csv", "paths"], typer.Option(case_sensitive=False, help="How to print the result.")
]
TablesFormat = Annotated[
    Literal["table", "json", "csv", "markdown", "latex"],
    typer.Option(case_sensitive=False, help="How to print the result."),
]
Html = Annotated[Path | None, typer.Option(metavar="FILE", help="Also write a self-contained page with pictures.")]
In = Annotated[
    Path | None,
    typer.Option("--in", metavar="FOLDER", help="Use this folder with no set-up; with --db, that index's part of it."),
]
Plot = Annotated[Path | None, typer.Option(metavar="FILE", help="Also draw the main figure, as .pdf, .svg or .png.")]
Preview = Annotated[bool, typer.Option("--preview", help="Also draw thumbnails in the terminal.")]
Print0 = Annotated[bool, typer.Option("--print0", help="Print exact paths, each ended by a NUL, for xargs -0.")]


def named_index(db: Path | None) -> Path | None:
    """The index that the command line or the environment names."""
    return db or leading_db.get() or (Path(os.environ["CIREC_DB"]) if os.environ.get("CIREC_DB") else None)


def find_index(db: Path | None) -> Path | None:
    if named := named_index(db):
        return named
    for folder in (Path.cwd(), *Path.cwd().parents):
        if (folder / POINTER).is_file():
            return folder / os.fsdecode((folder / POINTER).read_bytes().rstrip(b"\r\n"))
    return None


def required_index(db: Path | None) -> Path:
    if path := find_index(db):
        return path
    raise CirecError(
        "No index is set for this folder. Create one with `cirec init db.sqlite`, or use --db. "
        "A search needs none with --in FOLDER."
    )


def heed_decisions(index: "Index", db: Path | None) -> None:
    """A folder's own index takes over what the user has decided in the index that is in use here."""
    if (path := find_index(db)) and path.expanduser().is_file() and path.expanduser().resolve() != index.path:
        with cirec_cli.Index.open(path, read_only=True) as own:
            if count := index.adopt_decisions(own):
                log.info("Following your decisions about %s, from %s.", counted(count, "image"), own.path)


def check_output(file: Path | None) -> None:
    """Refuse a bad output file before any work."""
    if file:
        from cirec_cli.reports.files import check_target

        check_target(file)


def check_plot(file: Path | None) -> None:
    if file:
        from cirec_cli.reports.plots import kind_of

        kind_of(file)
    check_output(file)


@contextmanager
def opened(db: Path | None, *, writes: bool = False, output: Path | None = None) -> Iterator["Index"]:
    """The index in use. `output` is a file that the command will write."""
    path = required_index(db)
    check_output(output)
    with cirec_cli.Index.open(path) as index:
        if writes:
            log.info("Index: %s", index.path)
        yield index


@contextmanager
def opened_in(
    db: Path | None,
    folder: Path | None,
    jobs: int | None,
    output: Path | None,
    method: str | None = _QUICK_METHOD,
    for_words: bool = False,
) -> Iterator[tuple["Index", str | None, Path | None]]:
    """The index that `--in` and `--db` mean, with the `method` and `within` to give its calls.

    A folder's own index needs neither, since it holds just that folder, with that method as its default.
    """
    check_output(output)
    if folder and not (db or leading_db.get()):
        with cirec_cli.open_folder(folder, method=method, for_words=for_words, jobs=jobs) as index:
            yield index, None, None
    else:
        with opened(db) as index:
            yield index, method, folder
