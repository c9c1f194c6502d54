import threading
from typing import Annotated

import typer

import cirec_cli
from cirec_cli.commands import console, options


def serve(
    port: Annotated[
        int | None, typer.Option(min=0, max=65535, help="0 takes a free one. Default: 8731, or else a free one.")
    ] = None,
    no_browser: Annotated[bool, typer.Option("--no-browser", help="Only print the address.")] = False,
    read_only: Annotated[bool, typer.Option("--read-only", help="Save nothing in the index.")] = False,
    db: options.Db = None,
) -> None:
    """Open the index in a browser, to search, review duplicates and label."""
    path = options.required_index(db)

    def ready(address: str) -> None:
        print(address, flush=True)
        console.say(f"Serving {path} at that address, to this computer only. Ctrl-C stops it.")
        if not no_browser:
            import webbrowser

            threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()  # it may wait for the browser

    cirec_cli.serve(path, ready, port=port, read_only=read_only)
