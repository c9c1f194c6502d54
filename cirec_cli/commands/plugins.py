import cirec_cli
from cirec_cli.commands import options
from cirec_cli.reports import formats, listings


def plugins(format: options.Format = "table") -> None:
    """List the installed plugins, with their parameters' defaults."""
    rows = [vars(entry) for entry in cirec_cli.plugins()]
    formats.show(listings.plain(["kind", "name", "version", "parameters"], rows), format)
