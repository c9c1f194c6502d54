"""What the names of files and folders say about a data set: its splits, and whether it is a known benchmark."""

import os
import re
from collections import Counter
from collections.abc import Sequence
from typing import Literal

from cirec_cli.images.labels import split_named

Benchmark = Literal["holidays", "ukbench"]
_HOLIDAYS, _UKBENCH = (
    re.compile(r"(1\d{3})(\d\d)\.jpg", re.IGNORECASE),
    re.compile(r"ukbench(\d{5})\.jpg", re.IGNORECASE),
)
_LARGEST_HOLIDAYS_SCENE = 20  # the real largest has 13 photos, where a camera's numbering would give 100
UKBENCH_VIEWS = 4


def folder_split(path: str, labels: Sequence[str]) -> str | None:
    """For `train/cat/1.jpg`, and for `train/1.jpg` unless "train" is its label."""
    folder = os.path.dirname(path)
    above, name = os.path.basename(os.path.dirname(folder)), os.path.basename(folder)
    return (None if name in labels else split_named(name)) or split_named(above)


def benchmark(paths: Sequence[str]) -> tuple[Benchmark, list[str]] | None:
    """If these files are named as INRIA Holidays' or UKBench's are: which, and the scene or object of each."""
    names = [os.path.basename(path) for path in paths]
    if len(set(names)) < len(names) or not names:
        return None
    if all(map(_UKBENCH.fullmatch, names)):
        objects = [f"{int(name[7:12]) // UKBENCH_VIEWS:04}" for name in names]
        return "ukbench", objects
    if all(map(_HOLIDAYS.fullmatch, names)):
        scenes = Counter(name[:4] for name in names)
        has_queries = sum(map(is_holidays_query, names)) >= 0.9 * len(scenes)  # a few files may be missing
        if has_queries and max(scenes.values()) <= _LARGEST_HOLIDAYS_SCENE:
            return "holidays", [name[:4] for name in names]
    return None


def is_holidays_query(path: str) -> bool:
    return path[-6:-4] == "00"
