"""The kind of plugin that compares signatures."""

from collections.abc import Callable
from typing import ClassVar

import numpy as np

from cirec_cli.plugin.contract import blaming, fault
from cirec_cli.plugin.kinds import Plugin
from cirec_cli.plugin.regions import Array


class Distance(Plugin):
    """How unlike two signatures are: 0 for equal ones, never negative, and the same either way round."""

    kind = "distance"
    angular: ClassVar[bool] = False
    """True if it grows with the angle between two signatures, and depends on nothing else."""

    def between(self, queries: Array, gallery: Array) -> Array:
        """Finite numbers of shape (len(queries), len(gallery)). Both have one or more float32 rows."""
        raise NotImplementedError("it has no method between")

    def scanner(self, gallery: Array) -> Callable[[Array], Array]:
        """Override this instead of `between` to prepare a gallery once for many queries, which threads may share.

        Queries have the gallery's type: float32, or int8 if the distance is `angular` and the method asks for it.
        """
        floats = gallery.astype(np.float32, copy=False)
        return lambda queries: self.between(queries.astype(np.float32, copy=False), floats)


class Scanner:
    """Distances from queries to every row of one gallery, from a plugin whose answers are checked."""

    def __init__(self, distance: Distance, gallery: Array) -> None:
        self._distance, self._gallery = distance, np.ascontiguousarray(gallery)
        with blaming(distance):
            self._scan = distance.scanner(self._gallery) if len(gallery) else None

    def __call__(self, queries: Array) -> Array:
        """A float32 matrix with a row for each query."""
        shape = len(queries), len(self._gallery)
        if not (self._scan and len(queries)):
            return np.zeros(shape, np.float32)
        queries = np.ascontiguousarray(queries, self._gallery.dtype)
        with blaming(self._distance):
            found = np.asarray(self._scan(queries), np.float32)
        if found.shape != shape:
            raise fault(self._distance, f"returned shape {found.shape}, where {shape} was due")
        if not np.isfinite(found).all():
            raise fault(self._distance, "returned NaN or infinity")
        return found if found.flags.writeable else found.copy()
