"""NumPy, imported on first use, for the modules that `info` and `runs` load without needing it.

Importing it would double their time. `importlib`'s lazy loader would also make the host program's NumPy lazy.
"""

import importlib
from typing import TYPE_CHECKING, Any

__all__ = ["Array", "np"]


class _NumPy:
    def __getattr__(self, name: str) -> Any:
        setattr(self, name, value := getattr(importlib.import_module("numpy"), name))
        return value


if TYPE_CHECKING:
    import numpy as np

    from cirec_cli.vectors import Array
else:
    np, Array = _NumPy(), Any
