# The public names. Type checkers and editors read this file, and so does `__init__.py`.

from .analysis.classification import Prediction as Prediction
from .analysis.overview import Entry as Entry
from .analysis.overview import Info as Info
from .catalog import classify as classify
from .catalog import describe as describe
from .catalog import inspect as inspect
from .catalog import methods as methods
from .catalog import plot as plot
from .catalog import plugins as plugins
from .catalog import tabulate as tabulate
from .collection.changes import Changes as Changes
from .copies.duplicates import Duplicate as Duplicate
from .copies.matches import Match as Match
from .demo import make_demo as make_demo
from .errors import CirecError as CirecError
from .errors import ImageError as ImageError
from .errors import MethodError as MethodError
from .errors import PluginError as PluginError
from .errors import StoreError as StoreError
from .experiments.api import Experiments as Experiments
from .experiments.results import Measure as Measure
from .experiments.results import Result as Result
from .folder_index import open_folder as open_folder
from .index import Index as Index
from .search.queries import Hit as Hit
from .version import __version__ as __version__
