"""The Python API's main class. Each call hands its job to the package that does it.

That package is imported on use, so that a command starts quickly.
"""

from cirec_cli.index.annotations import Annotations
from cirec_cli.index.categories import Categories
from cirec_cli.index.contents import Contents
from cirec_cli.index.searches import Searches
from cirec_cli.index.studies import Studies


class Index(Contents, Annotations, Searches, Categories, Studies):
    """One index file. Get one from `Index.create` or `Index.open`. Threads may share it.

    Wherever a `method` is taken, it is a name or the path of a method file, and None means the index's default.
    `jobs` is the number of worker processes, by default one for each core; `scheduler` is the address of a Dask
    cluster to use instead. Expected failures raise `CirecError`.
    """
