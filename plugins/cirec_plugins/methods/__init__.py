"""The built-in methods: the TOML files beside this one."""

from pathlib import Path

from cirec_cli.plugin import hookimpl


@hookimpl
def cirec_methods() -> list[Path]:
    return sorted(Path(__file__).parent.glob("*.toml"))
