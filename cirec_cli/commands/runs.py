"""Look at the experiments that the index has kept."""

from typing import Annotated

import typer

from cirec_cli.commands import options
from cirec_cli.commands.output import show_result
from cirec_cli.reports import formats

Run = Annotated[int, typer.Argument(help="A run's number, from `cirec runs list`.")]


def list_runs(format: options.Format = "table", db: options.Db = None) -> None:
    """List the runs."""
    from cirec_cli.reports import runs

    with options.opened(db) as index:
        formats.show(runs.listing(index.runs()), format)


def show(
    run: Run,
    format: options.TablesFormat = "table",
    html: options.Html = None,
    plot: options.Plot = None,
    db: options.Db = None,
) -> None:
    """Print a run again, without computing."""
    options.check_plot(plot)
    with options.opened(db, output=html) as index:
        show_result(index, index.run(run), format, html, plot)


def compare(first: Run, second: Run, format: options.TablesFormat = "table", db: options.Db = None) -> None:
    """Set two runs side by side."""
    from cirec_cli.reports import runs

    with options.opened(db) as index:
        one, other = index.run(first), index.run(second)
        formats.show(runs.comparison(one, other, index.compare(one, other)), format)


SUBCOMMANDS = {"list": list_runs, "show": show, "compare": compare}
