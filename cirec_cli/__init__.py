"""CIREC finds similar images and sorts images into categories. Start with `Index`."""

import importlib
from typing import TYPE_CHECKING

from cirec_cli.errors import CirecError, ImageError, MethodError, PluginError, StoreError
from cirec_cli.version import __version__

if TYPE_CHECKING:
    from cirec_cli.catalog import describe, methods, plugins
    from cirec_cli.demo import make_demo
    from cirec_cli.index import Index
    from cirec_cli.indexing.changes import Changes
    from cirec_cli.indexing.overview import Info
    from cirec_cli.search.searching import Hit

# Imported on first use, so that `cirec --help`, workers and plugins load only what they need.
_MODULES = {
    "Changes": "indexing.changes",
    "Hit": "search.searching",
    "Index": "index",
    "Info": "indexing.overview",
    "describe": "catalog",
    "make_demo": "demo",
    "methods": "catalog",
    "plugins": "catalog",
}

__all__ = [
    "Changes",
    "CirecError",
    "Hit",
    "ImageError",
    "Index",
    "Info",
    "MethodError",
    "PluginError",
    "StoreError",
    "__version__",
    "describe",
    "make_demo",
    "methods",
    "plugins",
]

if not TYPE_CHECKING:

    def __getattr__(name):
        if name not in _MODULES:
            raise AttributeError(f"module 'cirec_cli' has no attribute {name!r}")
        return getattr(importlib.import_module(f"cirec_cli.{_MODULES[name]}"), name)
