import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.cluster import KMeans

from cirec_cli.signatures.kmeans import kmeans


def error(points, centres):
    return np.square(points[:, None] - centres).sum(axis=2).min(axis=1).sum()


@pytest.mark.parametrize("offset", [0, 1000])
def test_it_clusters_as_well_as_scikit_learn(offset):
    points = (np.random.default_rng(0).exponential(size=(5000, 6)) + offset).astype(np.float32)
    reference = KMeans(20, n_init=1, max_iter=40, random_state=0).fit(points)
    assert error(points, kmeans(points, 20, 0)) == pytest.approx(reference.inertia_, rel=0.02)


def test_groups_that_lie_apart_by_hand():
    points = np.float32([[0], [2], [100], [104], [1000]])
    assert sorted(kmeans(points, 3, 0).ravel()) == pytest.approx([1, 102, 1000], abs=1e-3)


@settings(max_examples=30)
@given(seed=st.integers(0, 999), distinct=st.integers(1, 12), count=st.integers(1, 10), step=st.sampled_from([1, 1e-7]))
def test_few_or_nearly_equal_points_give_every_centre(seed, distinct, count, step):
    points = np.float32(1 + step * np.random.default_rng(seed).normal(size=(distinct, 3))).repeat(5, axis=0)
    centres = kmeans(points, count, seed)
    assert centres.shape == (count, 3) and centres.dtype == np.float32 and np.isfinite(centres).all()
    assert distinct > count or error(points, centres) == 0
