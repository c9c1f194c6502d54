"""Arguments of the Python API that may be one thing or many."""

from collections.abc import Iterable
from typing import Any

import numpy as np


def listed(items: object) -> list[Any]:
    """One thing or many, as a list. Text and arrays can be iterated, but are one thing."""
    return list(items) if isinstance(items, Iterable) and not isinstance(items, str | bytes | np.ndarray) else [items]
