"""Error bars, means over seeds, and the paired test."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from cirec_cli.errors import CirecError
from cirec_cli.experiments.results import Measure, Result
from cirec_cli.plugin.regions import Array


class Difference(NamedTuple):
    """The same measurement of two methods, or in two runs."""

    first: Measure
    second: Measure

    @property
    def p_value(self) -> float | None:
        """Of the hypothesis that the two are equally good; None if they have no paired values.

        Queries of one class are not independent, nor are folds, so a paired t-test on those alone finds differences
        that are not there. This is the larger of that test's p-value and the same test's over the classes.
        """
        from scipy import stats

        one, other = self
        units = (one.by_seed, other.by_seed) if one.by_seed and other.by_seed else (one.values, other.values)
        found = []
        for a, b in (units, (one.by_class, other.by_class)):
            if len(a) == len(b) > 1:
                apart = np.subtract(a, b)
                is_constant = np.ptp(apart) < 1e-12  # which a t-test cannot take
                found.append(float(abs(apart[0]) < 1e-12 if is_constant else stats.ttest_rel(a, b).pvalue))
        return max(found, default=None)


def with_values(row: Measure, values: Sequence[float] | Array, by_class: Sequence[float] | Array = ()) -> Measure:
    """The row with its value for each query, fold or repeat, and each class's part of it."""
    return replace(row, values=_kept(values), by_class=_kept(by_class), **_interval(row.value, values))


def _kept(values: Sequence[float] | Array) -> tuple[float, ...]:
    return tuple(np.round(np.asarray(values, float), 8).tolist())


def _interval(mean: float, values: Sequence[float] | Array) -> dict[str, Any]:
    """Student's 95% interval of a mean."""
    from scipy.special import stdtrit

    if len(values) < 2:
        return {"low": None, "high": None}
    half = float(stdtrit(len(values) - 1, 0.975) * np.std(values, ddof=1) / len(values) ** 0.5)
    return {"low": mean - half, "high": mean + half}


def over_seeds(results: Sequence[Result]) -> Result:
    """One experiment's results for several seeds, as one. Its pictures are those of the first."""
    if len(results) == 1:
        return results[0]
    same: dict[object, list[Measure]] = {}
    for row in (row for result in results for row in result.rows):
        same.setdefault((row.method, row.conditions()), []).append(row)
    parts = [over_seeds(each) for each in zip(*(result.parts for result in results), strict=True)]
    merged = replace(results[0], rows=[_mean(rows, len(results)) for rows in same.values()], parts=parts)
    merged.seconds = sum(result.seconds for result in results)
    if curves := merged.details.get("precision_recall"):
        for name in curves:
            curves[name] = np.mean([each.details["precision_recall"][name] for each in results], axis=0).tolist()
    merged.notes.append(f"Means over {len(results)} seeds; deviations and intervals are over the seeds too.")
    return merged


def _mean(rows: Sequence[Measure], seeds: int) -> Measure:
    by_seed = [row.value for row in rows] + [0.0] * (seeds - len(rows))  # a large confusion matrix lists no zeros
    mean, std = float(np.mean(by_seed)), float(np.std(by_seed, ddof=1))
    values, by_class = (
        np.mean(each, axis=0) if len({*map(len, each)}) == 1 else ()
        for each in ([row.values for row in rows], [row.by_class for row in rows])
    )
    row = with_values(rows[0], values, by_class)
    return replace(row, value=mean, std=std, by_seed=tuple(by_seed), **_interval(mean, by_seed))


def between_methods(result: Result) -> list[Difference]:
    """Each overall figure of the first method, with the same of every other method."""
    firsts: dict[object, Measure] = {}
    pairs = [Difference(firsts.setdefault(row.conditions(), row), row) for row in result.where(label=None)]
    return [pair for pair in pairs if pair.first.method != pair.second.method and pair.p_value is not None]


def between_runs(first: Result, second: Result) -> list[Difference]:
    """Rows of the same conditions and method; or of any methods, if the runs have none in common."""
    names = [{row.method for part in result.walk() for row in part.rows} for result in (first, second)]
    by_method, same_data = bool(names[0] & names[1]), first.settings["data"] == second.settings["data"]
    others: dict[object, list[Measure]] = {}
    for part in second.walk():
        for row in part.rows:
            other = row if same_data else replace(row, values=(), by_class=(), by_seed=())  # nothing to pair
            others.setdefault((part.settings.get("table"), by_method and row.method, row.conditions()), []).append(
                other
            )
    pairs = [
        Difference(row, other)
        for part in first.walk()
        for row in part.rows
        for other in others.get((part.settings.get("table"), by_method and row.method, row.conditions()), [])
    ]
    if not pairs:
        raise CirecError(
            f"Runs {first.run} ({first.experiment}) and {second.run} ({second.experiment}) measured nothing in common."
        )
    return pairs
