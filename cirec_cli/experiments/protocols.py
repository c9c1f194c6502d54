"""Which images play which part. Each protocol carries its own caption, so a table cannot claim another one."""

from typing import NamedTuple

import numpy as np

from cirec_cli.errors import CirecError
from cirec_cli.experiments.dataset import Dataset
from cirec_cli.experiments.layouts import Benchmark, is_holidays_query
from cirec_cli.experiments.published import LEAVE_ONE_OUT
from cirec_cli.plugin.regions import Array
from cirec_cli.plugin.training_set import folds
from cirec_cli.progress import counted


class Retrieval(NamedTuple):
    """Rows of the data. A query that is in the database is left out of its own results, unless `counts_query`."""

    queries: Array
    database: Array
    counts_query: bool
    caption: str
    rules: Benchmark | None = None


class Splits(NamedTuple):
    """Pairs of training and test rows; none for leave-one-out. `by_class` says that each class weighs the same."""

    pairs: list[tuple[Array, Array]]
    caption: str
    by_class: bool = False


def retrieval(data: Dataset, include_query: bool) -> Retrieval:
    everything = np.arange(len(data))
    if data.benchmark == "ukbench":
        caption = "UKBench's rules: all against all, the query counted. N-S is how many of the best 4 are right."
        return Retrieval(everything, everything, True, caption, "ukbench")
    own = data.split(["database"], ["query"]) or data.split(["database"], ["test"]) or data.official
    if include_query and (own or data.benchmark):
        raise CirecError("In this data's protocol the query is never among its own results. Drop --include-query.")
    if data.benchmark == "holidays":
        queries = np.flatnonzero([is_holidays_query(image.path) for image in data.images])
        caption = (
            f"Holidays' rules: each scene's first photo ({len(queries):,}) against all the others, with average "
            "precision by trapezoids."
        )
        return Retrieval(queries, everything, False, caption, "holidays")
    if own:
        return Retrieval(
            own.test, own.training, False, f"The data's own splits: {own.test_name} searches {own.training_name}."
        )
    counts = "counted among" if include_query else "left out of"
    return Retrieval(everything, everything, include_query, f"All against all. The query is {counts} its own results.")


def splits(data: Dataset, count: int, seed: int, per_class: int | None) -> Splits:
    """`count` folds, or draws of `per_class` training images; or else the data's own splits."""
    everything = np.arange(len(data))
    if per_class:
        return _draws(data, count, seed, per_class)
    if own := data.official:
        return Splits(
            [(own.training, own.test)], f"The data's own splits: {own.training_name} against {own.test_name}."
        )
    if count == LEAVE_ONE_OUT:
        return Splits([], "Leave-one-out.")
    tests = folds(data.labels, count, seed)
    return Splits(
        [(np.setdiff1d(everything, test), test) for test in tests], f"Stratified {len(tests)}-fold cross-validation."
    )


def _draws(data: Dataset, count: int, seed: int, per_class: int) -> Splits:
    """The protocol of Caltech-101 and 15 Scenes."""
    if count == LEAVE_ONE_OUT:
        raise CirecError("Give --leave-one-out or --train-per-class, not both.")
    own, truth, random = data.official, data.targets(), np.random.default_rng(seed)
    pool = own.training if own else np.arange(len(data))
    members = [pool[truth[pool] == number] for number in range(len(data.categories))]
    for name, rows in zip(data.categories, members, strict=True):
        if len(rows) < per_class + (not own):
            left = "" if own else " and leave one to test"
            raise CirecError(
                f"The class {name!r} has {counted(len(rows), 'image')}, too few to train on {per_class}{left}."
            )
    drawn = [
        np.sort(np.concatenate([random.choice(rows, per_class, replace=False) for rows in members]))
        for _ in range(count)
    ]
    source, rest = (f" from {own.training_name}", own.test_name) if own else ("", "all the rest")
    caption = f"{count} draws of {counted(per_class, 'training image')} for each class{source}, against {rest}. "
    pairs = [(rows, own.test if own else np.setdiff1d(pool, rows)) for rows in drawn]
    return Splits(pairs, caption + "Accuracy is the mean over the classes.", by_class=True)
