from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from scipy.spatial.distance import cdist
from sklearn.metrics.pairwise import additive_chi2_kernel

from cirec_cli.search.ranking import Ranker
from cirec_cli.signatures.distances import distances
from cirec_cli.signatures.method import Method

REFERENCES = {
    "l1": lambda a, b: cdist(a, b, "cityblock"),
    "l2": cdist,
    "chi-squared": lambda a, b: -additive_chi2_kernel(a, b) / 2,
    "cosine": lambda a, b: cdist(a, b, "cosine"),
}
CHANNEL = {"partitioner": "grid", "descriptor": "color-layout", "words": 4}


@pytest.mark.parametrize("name", REFERENCES)
def test_distances_equal_those_of_other_libraries(name):
    rows = np.random.default_rng(0).poisson(0.5, (300, 500)).astype(float)
    np.testing.assert_allclose(distances(name, rows[:3], rows), REFERENCES[name](rows[:3], rows), 1e-5, 1e-6)


def test_chi_squared_takes_negative_values():
    assert distances("chi-squared", np.array([[-1, 0, 3]]), np.array([[1, 0, 1], [-1, 0, 3]])).tolist() == [[1.5, 0]]


def test_a_search_ranks_by_the_methods_distance(cirec, index, photos):
    Path("mine.toml").write_text(cirec("methods", "grid").out.replace('"l1"', '"Chi-Squared"'))
    hits = index.search(photos / "red/0.jpg", 11, method="mine.toml")
    cirec("export", "mine.npz", "--method", "mine")
    with np.load("mine.npz") as arrays:
        signature = dict(zip(map(Path, arrays["paths"]), arrays["signatures"], strict=True))
    expected = REFERENCES["chi-squared"]([signature[photos / "red/0.jpg"]], [signature[hit.path] for hit in hits])[0]
    assert [hit.distance for hit in hits] == pytest.approx(sorted(expected), rel=1e-4)


@pytest.mark.parametrize("name", ["l1", "l2", "chi-squared"])
def test_reranking_follows_a_class_round_a_bend_in_any_unit(name):
    random = np.random.default_rng(0)
    angles, inner = random.uniform(0, np.pi, 400), np.arange(400) < 200
    arcs = np.column_stack([np.cos(angles), np.sin(angles)]) * np.where(inner, 1, 1.6)[:, None]
    gallery = (10 + arcs + random.normal(0, 0.04, arcs.shape)).astype(np.float32)

    def ranked(rows, **keys):
        method = Method.parse({"distance": name, "channels": [CHANNEL], **keys}, "The method")
        return Ranker(method, rows).rank(rows[:1], 150, [0])

    plain, reranked = ranked(gallery), ranked(gallery, rerank={})
    assert inner[plain.positions].mean() < 0.8 and inner[reranked.positions].mean() > 0.95
    assert reranked.positions[0] == plain.positions[0] and (np.diff(reranked.distances) >= 0).all()
    assert ranked(gallery * 1024, rerank={}).positions.tolist() == reranked.positions.tolist()


PLUGIN = """
import numpy as np
from cirec_cli.plugin import Distance, Encoding, hookimpl

class Quantile(Encoding):
    name, version, most_words = "quantile", "1", 0
    share: float = 0.5

    def length(self, words, values):
        return values

    def encode(self, assignment):
        return np.quantile(assignment.points, self.share, axis=0)

class Minkowski(Distance):
    name, version = "minkowski", "1"
    p: float = 2

    def between(self, queries, gallery):
        return np.linalg.norm(queries[:, None] - gallery, self.p, axis=2)

@hookimpl
def cirec_encodings():
    return [Quantile]

@hookimpl
def cirec_distances():
    return [Minkowski]
"""


def test_an_index_keeps_the_parameters_of_an_encoding_and_a_distance(cirec, install):
    install("custom", PLUGIN)
    Path("mine.toml").write_text(
        'distance = "minkowski:p=3"\n[[channels]]\npartitioner = { name = "grid", cells = 2 }\n'
        'descriptor = "hsv-histogram"\nencoding = { name = "quantile", share = 1 }\n'
    )
    image = Image.new("RGB", (384, 256), "red")
    image.save("red.png")
    image.paste("blue", (0, 0, 192, 128))
    image.paste("lime", (192, 0, 384, 128))
    image.save("three.png")
    cirec("init", "--method", "mine.toml")
    cirec("add", "three.png")
    # Two colours fill a region of one image, and are missing from the other.
    assert cirec.rows("search", "red.png")[0]["distance"] == pytest.approx(2 ** (1 / 3), abs=1e-4)
