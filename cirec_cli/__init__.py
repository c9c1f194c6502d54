"""CIREC finds similar images and sorts images into categories. Start with `Index`."""

import importlib
from typing import TYPE_CHECKING

from cirec_cli.errors import CirecError, ImageError, MethodError, PluginError, StoreError
from cirec_cli.version import __version__

if TYPE_CHECKING:
    from cirec_cli.analysis.classification import Prediction
    from cirec_cli.analysis.overview import Entry, Info
    from cirec_cli.catalog import describe, inspect, methods, plot, plugins, tabulate
    from cirec_cli.collection.changes import Changes
    from cirec_cli.copies.duplicates import Duplicate
    from cirec_cli.demo import make_demo
    from cirec_cli.experiments.api import Experiments
    from cirec_cli.experiments.results import Measure, Result
    from cirec_cli.folder_index import open_folder
    from cirec_cli.index import Index
    from cirec_cli.search.queries import Hit

# Imported on first use, so that `cirec --help`, workers and plugins load only what they need.
_MODULES = {
    "Changes": "collection.changes",
    "Duplicate": "copies.duplicates",
    "Entry": "analysis.overview",
    "Experiments": "experiments.api",
    "Hit": "search.queries",
    "Index": "index",
    "Info": "analysis.overview",
    "Measure": "experiments.results",
    "Prediction": "analysis.classification",
    "Result": "experiments.results",
    "describe": "catalog",
    "inspect": "catalog",
    "make_demo": "demo",
    "methods": "catalog",
    "open_folder": "folder_index",
    "plot": "catalog",
    "plugins": "catalog",
    "tabulate": "catalog",
}

__all__ = [
    "Changes",
    "CirecError",
    "Duplicate",
    "Entry",
    "Experiments",
    "Hit",
    "ImageError",
    "Index",
    "Info",
    "Measure",
    "MethodError",
    "PluginError",
    "Prediction",
    "Result",
    "StoreError",
    "__version__",
    "describe",
    "inspect",
    "make_demo",
    "methods",
    "open_folder",
    "plot",
    "plugins",
    "tabulate",
]

if not TYPE_CHECKING:

    def __getattr__(name):
        if name not in _MODULES:
            raise AttributeError(f"module 'cirec_cli' has no attribute {name!r}")
        return getattr(importlib.import_module(f"cirec_cli.{_MODULES[name]}"), name)
