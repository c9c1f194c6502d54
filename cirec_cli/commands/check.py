import typer

from cirec_cli.commands import console, options
from cirec_cli.reports import formats, listings


def check(format: options.Format = "table", db: options.Db = None) -> None:
    """Check that the index file is sound. Exits with status 1 if it is not."""
    with options.opened(db) as index:
        findings = index.check()
    formats.show(listings.plain(["check", "ok", "detail"], [finding._asdict() for finding in findings]), format)
    if not all(finding.ok for finding in findings):
        console.say(f"Error: {index.path} is damaged. cirec train rebuilds signatures. For the rest, restore a copy.")
        raise typer.Exit(1)
