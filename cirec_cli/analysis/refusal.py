"""Telling that an image is like none of the categories: open-set recognition, whatever the classifier.

An image's strangeness for a category is its mean distance to the nearest examples of it (Sun et al.,
"Out-of-distribution detection with deep nearest neighbors", 2022). The limits are quantiles of the examples' own
strangeness, each left out in turn, as in conformal prediction (Vovk, Gammerman and Shafer, 2005).

A method that learned from a few kinds of picture squeezes any other picture in among them. So distances also take in
the sketches' keys, which are histograms of colour and contrast that learn nothing.
"""

import zlib
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from cirec_cli.analysis.doubt import Doubt
from cirec_cli.images.sketch import keys_of
from cirec_cli.plugin.regions import Array
from cirec_cli.plugin.training_set import DistanceFunction, Training
from cirec_cli.search.contents import Sketches
from cirec_cli.signatures.distances import distances
from cirec_cli.signatures.method import Projection
from cirec_cli.vectors import unit

_KEPT = 0.93  # the share of the labelled images that the limits let through
_SPREAD = 0.9  # the quantile of strangeness that stands for a category's spread
_NEIGHBOURS = 10
_KEY_POWER = 0.25  # the keys count for far less than the signatures
_KEY_MARGIN = 1.25  # the keys alone refuse only what is far out, such as noise and blanks
_SURE_OF_GAP = 0.4  # however tight a category is, it reaches this share of the way to the next
_STRAY = 3  # times the median strangeness of its category
_RIDGE = 1.7  # times the weakest learned variance; at 1, new images still come out nearer than the rebuilt ones
_SMALL_SAMPLE = 300
_MOST_EXAMPLES = 200  # of each category, which bounds the work
# Examples are one burst if they lie within this share of their category's width, or of the way to other categories.
_BURST_OF_WIDTH, _BURST_OF_GAP = 0.15, 0.05

AsQueries = Callable[[Array, Array], Array]
"""From rows of the training set and their signatures, to the signatures that those images would have as queries."""


class Images(NamedTuple):
    signatures: Array
    keys: Array

    def only(self, rows: Array | slice) -> "Images":
        return Images(self.signatures[rows], self.keys[rows])


class _Category(NamedTuple):
    """Its examples, with their `rows` in the training set. An image within `burst` of one is another shot of it."""

    rows: Array
    examples: Images
    burst: float


class Refusal:
    """Every category needs an example. `sketches` gives those of rows of the training set."""

    def __init__(self, training: Training, sketches: Sketches) -> None:
        self._distance: DistanceFunction = training.distance
        chosen = [_sample(training.signatures, np.flatnonzero(column > 0)) for column in training.labels.T]
        found = [(rows, Images(training.signatures[rows], keys_of(sketches(rows.tolist())))) for rows in chosen]
        firsts = Images(np.stack([e.signatures[0] for _, e in found]), np.stack([e.keys[0] for _, e in found]))
        between = self._apart(firsts, firsts.only(slice(_MOST_EXAMPLES)))[0]
        np.fill_diagonal(between, np.inf)
        self._gaps = between.min(axis=1)  # roughly how far each category lies from the next
        self._categories = [self._without_bursts(*each, gap) for each, gap in zip(found, self._gaps, strict=True)]
        self._doubt = Doubt(training, [category.rows for category in self._categories])

    @property
    def is_possible(self) -> bool:
        """It takes two different examples of some category to tell how alike a category's images are."""
        return any(len(category.rows) > 1 for category in self._categories)

    def limits(self, as_queries: AsQueries | None = None) -> Array:
        """A row for each category: the most strangeness allowed, by both distances and by the keys alone."""
        pairs, doubts = [], []
        for number, (rows, examples, _) in enumerate(self._categories):
            queries = examples._replace(signatures=as_queries(rows, examples.signatures)) if as_queries else examples
            others = ~np.eye(len(rows), dtype=bool)
            apart = self._apart(queries, examples)[:, others].reshape(2, len(rows), -1)
            belongs = ~_are_strays(apart)
            doubts.append(self._doubt(queries.signatures, rows)[belongs, number])
            pairs.append(apart[:, belongs])
        measured = [each for each in pairs if each.size]

        def usual(count: int) -> Array:
            """The spread of the categories in general if they had so few examples, since fewer lie further apart."""
            enough = [_strangeness(each[:, :, :count]) for each in measured if each.shape[2] >= count]
            return _quantile(enough, _SPREAD)

        # Counts are rounded down to powers of two, so that thousands of categories share a few results.
        counts = [1 << (max(1, each.shape[2]).bit_length() - 1) for each in pairs]
        general = {count: usual(count) for count in set(counts)}
        limits, scaled = [], []
        for each, count, doubt in zip(pairs, counts, doubts, strict=True):
            if not each.size:
                limits.append(general[count])
                continue
            # A loose category keeps its own spread. A tight one may be so by chance, and meets the others half way.
            own = _quantile([strangeness := _strangeness(each)], _SPREAD)
            limits.append(np.maximum(np.maximum(own, (own + general[count]) / 2), 1e-12))
            scaled.append(strangeness / limits[-1][:, None] * doubt)
        # A new image is stranger than all of n others one time in n + 1, so few examples call for wider limits.
        allowance = 1 + 1 / sum(each.shape[1] for each in scaled)
        level = _KEPT * allowance
        factor = _quantile(scaled, min(level, 1))[0] * max(level, 1)
        table: Array = np.array(limits) * [factor, _KEY_MARGIN * allowance**2]
        table[:, 0] = np.maximum(table[:, 0], _SURE_OF_GAP * self._gaps)
        return table

    def accepts(self, queries: Images, itself: Sequence[Array], likeliest: Array, limits: Array) -> Array:
        """Whether each query is like some category. `itself` has its own training rows, which do not count.

        A small category speaks only for the queries whose `likeliest` it is. It may be a few unrelated images, such as
        a folder of backups, whose limits would let anything in.
        """
        accepted = np.zeros(len(itself), bool)
        owners, own_rows = np.arange(len(itself)).repeat(list(map(len, itself))), np.concatenate(itself)
        doubts = self._doubt(queries.signatures, np.array([rows[0] if len(rows) else -1 for rows in itself]))
        for number, (rows, examples, burst) in enumerate(self._categories):
            left = ~accepted & ((likeliest == number) | (len(rows) >= _NEIGHBOURS))
            if not left.any():
                continue
            is_itself, limit = np.zeros((len(itself), len(rows)), bool), limits[number]
            pairs, columns = np.nonzero(own_rows[:, None] == rows)
            is_itself[owners[pairs], columns] = True
            apart = np.where(is_itself[left], np.inf, self._apart(queries.only(left), examples))
            strangeness = _strangeness(apart)
            strangeness[0] *= doubts[left, number]
            accepted[left] = (strangeness <= limit[:, None]).all(axis=0) | (apart[0].min(axis=1) <= burst)
        return accepted

    def _apart(self, queries: Images, examples: Images) -> Array:
        """Two matrices: the method's distances weighted by those of the keys, and those of the keys alone."""
        by_key = distances("l2", queries.keys, examples.keys)
        by_signature = np.maximum(self._distance(queries.signatures, examples.signatures), 0)
        return np.stack([by_signature * by_key**_KEY_POWER, by_key])

    def _without_bursts(self, rows: Array, examples: Images, gap: float) -> _Category:
        """Copies and shots taken moments apart count once, or a category would seem far tighter than it is."""
        apart = self._apart(examples, examples)[0]
        burst = max(_BURST_OF_WIDTH * float(np.median(apart.max(axis=1))), _BURST_OF_GAP * gap)
        kept = np.zeros(len(rows), bool)
        for number, row in enumerate(apart):
            kept[number] = not (row[kept] <= burst).any()
        return _Category(rows[kept], examples.only(kept), burst)


def as_if_unseen(sample: Array, settings: Projection) -> Callable[[Array], Array]:
    """For the `sample` that a projection learned from: makes each signature as if it were not in it.

    A projection keeps what is peculiar to each image of its sample, and drops what is peculiar to a new one. So its
    sample lies further apart than new images do (Abrahamsen and Hansen, "A cure for variance inflation in high
    dimensional kernel principal component analysis", 2011). Their cure rebuilds each image from the others. Here that
    is a ridge regression, which takes the variance of the weakest learned direction for what is peculiar.
    """
    scatter = unit(sample).T.astype(float) @ unit(sample)
    weakest = max(np.linalg.eigvalsh(scatter)[-min(settings.dimensions - settings.spare, len(scatter))], 1e-6)
    # In a larger sample, ever less of that variance is peculiar to one image. The rate was found by trial.
    ridge = _RIDGE * weakest * min(1, _SMALL_SAMPLE / len(sample)) ** 3.5
    inverse = np.linalg.inv(scatter + ridge * np.eye(len(scatter)))

    def rebuilt(signatures: Array) -> Array:
        points = unit(signatures)
        solved = points @ inverse
        from_others = solved @ scatter - np.vecdot(solved, points)[:, None] * points
        scaled: Array = unit(from_others) * np.linalg.norm(signatures, axis=1, keepdims=True)
        return scaled

    return rebuilt


def _sample(signatures: Array, rows: Array) -> Array:
    """A row for each of some different signatures, chosen and ordered by content, so that history does not matter."""
    by_hash = {zlib.crc32(signatures[row].tobytes()): row for row in rows.tolist()}
    return np.array([by_hash[key] for key in sorted(by_hash)[:_MOST_EXAMPLES]], np.intp)


def _strangeness(apart: Array) -> Array:
    """The mean of the smallest distances along the last axis, and never of more than half of them."""
    count = min(_NEIGHBOURS, max(1, apart.shape[-1] // 2))
    means: Array = np.partition(apart, count - 1)[..., :count].mean(axis=-1)
    return means


def _are_strays(apart: Array) -> Array:
    """Which examples do not belong. Among a few, one would widen the limits to let anything in."""
    if not apart.size:
        return np.zeros(apart.shape[1], bool)
    strangeness = _strangeness(apart)[0]
    return np.asarray(strangeness > _STRAY * np.median(strangeness))


def _quantile(categories: Sequence[Array], level: float) -> Array:
    """Along the last axis, over all the categories' values. A large category counts no more than one of ten images."""
    weights = np.concatenate([np.full(each.shape[-1], min(1, _NEIGHBOURS / each.shape[-1])) for each in categories])
    found: Array = np.quantile(np.hstack(categories), level, axis=-1, weights=weights, method="inverted_cdf")
    return found
