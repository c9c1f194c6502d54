"""Grouping images by k-means (Arthur and Vassilvitskii, 2007), with k chosen by silhouette (Rousseeuw, 1987)."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from cirec_cli.analysis.embedding import Embedding, files
from cirec_cli.errors import CirecError
from cirec_cli.progress import counted, task, track
from cirec_cli.store import Store
from cirec_cli.threads import in_parallel
from cirec_cli.vectors import Array, unit

if TYPE_CHECKING:
    from sklearn.cluster import KMeans

_SAMPLE = 3000
_MOST_CLUSTERS, _STEP = 200, 1.2  # each count that is tried is this much more than the last, or one more
_NO_STRUCTURE = 0.05  # a silhouette below this says that the images form no separate groups
_PENALTY = 0.3  # for each cluster per image. Silhouettes rise by themselves as clusters shrink to pairs
_FEWEST_AXES, _AXES_PER_CLUSTER = 16, 3
_TRIAL_STARTS, _FINAL_STARTS = 4, 30
_MOST_COMPARISONS = 10**9  # of a point with a centre, in the last run. It bounds the time of a huge `count`


@dataclass(frozen=True)
class Member:
    """An image in its cluster. Clusters are numbered from 1, largest first. `distance` is to the cluster's centre."""

    cluster: int
    path: Path
    distance: float
    labels: tuple[str, ...]
    id: int

    @property
    def label(self) -> str | None:
        return self.labels[0] if self.labels else None


def cluster(store: Store, embedding: Embedding, count: int | None, seed: int) -> list[Member]:
    points = embedding.points
    if count is not None and count > len(points):
        have = counted(len(points), "different image")
        raise CirecError(f"{count:,} clusters cannot be made of {have}. Ask for fewer, or leave the count out.")
    sample = np.random.default_rng(seed).permutation(len(points))[: max(_SAMPLE, count or 0)]
    chosen = count or _best_count(points[sample], seed)
    with task("Clustering"):
        ((groups, distances),) = in_parallel(lambda k: _assign(points, sample, k, seed), [chosen], "sklearn.cluster")
    groups, distances = groups[embedding.rows], distances[embedding.rows]
    numbers = np.argsort(np.argsort(-np.bincount(groups), kind="stable")) + 1
    members = [
        Member(int(numbers[groups[place]]), file.path, float(distances[place]), file.labels, file.id)
        for place, file in files(store, embedding.ids)
    ]
    return sorted(members, key=lambda member: (member.cluster, member.distance, member.path))


def _k_means(points: Array, count: int, starts: int, seed: int) -> "KMeans":
    """Many clusters get fewer starts, which then differ little."""
    from sklearn.cluster import KMeans

    starts = max(1, min(starts, 15 * starts // count))
    init = "k-means++" if count <= 1000 else "random"  # careful seeding takes a pass over the points for each centre
    return KMeans(count, init=init, n_init=starts, random_state=seed).fit(points)


def _whitened(points: Array, sample: Array) -> Array:
    """The points on the sample's principal axes, strongest first, half whitened (Jégou and Chum, 2012).

    Otherwise k-means would rather split one varied kind of image in two than tell two similar kinds apart.
    """
    variances, axes = np.linalg.eigh(np.atleast_2d(np.cov(sample.T)))
    scaled = (axes / np.maximum(variances, 1e-3 * variances[-1]) ** 0.25)[:, ::-1].astype(np.float32)
    return np.asarray((points - sample.mean(axis=0)) @ scaled)


def _directions(whitened: Array, count: int) -> Array:
    """A few axes are enough to tell a few clusters apart, and the rest are noise."""
    return unit(whitened[:, : max(_FEWEST_AXES, _AXES_PER_CLUSTER * count)])


def _best_count(sample: Array, seed: int) -> int:
    from sklearn.metrics import pairwise_distances, silhouette_score

    counts, most = [2], min(len(sample) // 2, _MOST_CLUSTERS)
    if most < 2:
        return 1
    while (following := max(counts[-1] + 1, int(counts[-1] * _STEP))) <= most:
        counts.append(following)
    ((apart, whitened),) = in_parallel(lambda rows: (pairwise_distances(rows), _whitened(rows, rows)), [sample])

    def silhouette(count: int) -> float:
        groups = _k_means(_directions(whitened, count), count, _TRIAL_STARTS, seed).labels_
        return float(silhouette_score(apart, groups, metric="precomputed")) if np.ptp(groups) else -1

    trials = in_parallel(silhouette, counts, "sklearn.cluster", most=4)
    scores = np.array(list(track(trials, "Choosing the number of clusters", len(counts))))
    if scores.max() < _NO_STRUCTURE:
        return round(math.sqrt(len(sample) / 2))  # the rule of thumb of Mardia, Kent and Bibby (1979)
    return counts[int(np.argmax(scores - _PENALTY * np.array(counts) / len(sample)))]


def _assign(points: Array, sample: Array, count: int, seed: int) -> tuple[Array, Array]:
    """Each point's cluster, and its squared distance to their mean. The centres start from those of `sample`'s rows."""
    from sklearn.cluster import KMeans

    if count == len(points):
        return np.arange(count), np.zeros(count)
    directions = _directions(_whitened(points, points[sample]), count)
    centres = _k_means(directions[sample], count, _FINAL_STARTS, seed).cluster_centers_
    rounds = int(np.clip(_MOST_COMPARISONS // (len(points) * count), 1, 50))
    groups = KMeans(count, init=centres, n_init=1, max_iter=rounds).fit(directions).labels_
    sums = np.zeros((count, points.shape[1]), np.float32)
    np.add.at(sums, groups, points)
    offsets = (sums / np.bincount(groups, minlength=count).clip(1).astype(np.float32)[:, None])[groups] - points
    return groups, np.vecdot(offsets, offsets)
