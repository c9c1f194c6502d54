"""Diffusion gives what its formula does, written out with whole matrices."""

import numpy as np
import pytest

from cirec_cli.search.diffusion import diffused_cosines, satellites_last
from cirec_cli.vectors import unit


@pytest.mark.parametrize(("count", "neighbours"), [(3, 1), (45, 15), (120, 4), (301, 20), (600, 200)])
def test_it_is_manifold_ranking_on_a_graph_without_links_between_satellites(count, neighbours):
    order, satellites = satellites_last(np.arange(count), neighbours)
    assert sorted(order) == list(range(count))
    vectors = unit(np.random.default_rng(0).normal(0.3, size=(count, 8)))
    similarities = vectors @ vectors.T

    places = (4 * np.eye(count) - similarities).argsort().argsort() + 1
    links = (places <= neighbours) * np.maximum(similarities, 0.01).astype(float) ** 4 / np.sqrt(places)
    links[count - satellites :, count - satellites :] = 0
    links = 0.9 * np.sqrt(links * links.T) + 0.1 * (links + links.T) / 2
    scale = links.sum(axis=1) ** -0.5
    rows = unit(np.linalg.inv(np.eye(count) - 0.95 * scale[:, None] * links * scale))

    found = diffused_cosines(similarities, 2, satellites, neighbours, 0.95)
    np.testing.assert_allclose(found, rows[:2] @ rows.T, atol=2e-3)
