"""The public plugin API: all that a plugin, built in or not, imports from CIREC."""

from cirec_cli.errors import PluginError
from cirec_cli.files import cache_folder
from cirec_cli.plugin.distance import Distance
from cirec_cli.plugin.encoding import Assignment, Encoding
from cirec_cli.plugin.hooks import hookimpl
from cirec_cli.plugin.kinds import Classifier, Descriptor, Distortion, Partitioner, Random
from cirec_cli.plugin.regions import Array, Pixels, Regions, once_per_image
from cirec_cli.plugin.settings import Range
from cirec_cli.plugin.training_set import DistanceFunction, Training, folds, is_exclusive
from cirec_cli.plugin.weights import HubModel, hash_files
from cirec_cli.threads import in_parallel, one_blas_thread
from cirec_cli.vectors import unit

__all__ = [
    "Array",
    "Assignment",
    "Classifier",
    "Descriptor",
    "Distance",
    "DistanceFunction",
    "Distortion",
    "Encoding",
    "HubModel",
    "Partitioner",
    "Pixels",
    "PluginError",
    "Random",
    "Range",
    "Regions",
    "Training",
    "cache_folder",
    "folds",
    "hash_files",
    "hookimpl",
    "in_parallel",
    "is_exclusive",
    "once_per_image",
    "one_blas_thread",
    "unit",
]
