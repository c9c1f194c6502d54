"""The public plugin API: all that a plugin, built in or not, imports from CIREC."""

from cirec_cli.errors import PluginError
from cirec_cli.plugin.hooks import hookimpl
from cirec_cli.plugin.kinds import Descriptor, Partitioner
from cirec_cli.plugin.regions import Array, Pixels, Regions, once_per_image
from cirec_cli.plugin.settings import Range

__all__ = [
    "Array",
    "Descriptor",
    "Partitioner",
    "Pixels",
    "PluginError",
    "Range",
    "Regions",
    "hookimpl",
    "once_per_image",
]
