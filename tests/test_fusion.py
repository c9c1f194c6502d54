import shutil
from pathlib import Path

import numpy as np
import pytest
from helpers import TINTS, make_collection, picture
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from cirec_cli import Index
from cirec_cli.images.sources import Source, digest_of
from cirec_cli.models.learner import Learner
from cirec_cli.models.signatures import Signing, sign_files
from cirec_cli.plugin import Regions
from cirec_cli.plugin.distance import Scanner
from cirec_cli.search.ranking import Ranker
from cirec_cli.signatures import encodings, method_files
from cirec_cli.signatures.distances import distance_named, nearest
from cirec_cli.signatures.method import Method, Projection
from cirec_cli.signatures.model import Model
from cirec_cli.signatures.projection import learn_projection
from cirec_cli.workers.pool import Workers
from cirec_plugins import pooling
from cirec_plugins.color_cells import ColorCells
from cirec_plugins.encodings import correlogram
from cirec_plugins.gradients import Gradients
from cirec_plugins.grid import Grid
from cirec_plugins.hsv_histogram import HsvHistogram
from cirec_plugins.local_patterns import LocalPatterns

FUSION = method_files.find("fusion").method


@pytest.mark.parametrize(
    "descriptor", [HsvHistogram(), ColorCells(), LocalPatterns(), Gradients()], ids=lambda d: d.name
)
def test_a_mirrored_region_has_the_same_vector(descriptor):
    image = np.asarray(picture(3)) + np.random.default_rng(0).integers(0, 20, (128, 192, 3), np.uint8)
    boxes = np.array([[8, 16, 32, 32], [100, 40, 16, 16], [0, 0, 192, 128]])
    mirrored = np.c_[192 - boxes[:, 0] - boxes[:, 2], boxes[:, 1:]]
    vectors = descriptor.describe(image, Regions(boxes))
    np.testing.assert_allclose(descriptor.describe(image[:, ::-1].copy(), Regions(mirrored)), vectors, atol=5e-3)
    assert abs(vectors[0] - vectors[1]).max() > 0.02


@given(seed=st.integers(0, 999), side=st.sampled_from([1, 2, 4]))
def test_pooled_histograms_are_each_cells_own(seed, side):
    random = np.random.default_rng(seed)
    bins, weights = random.integers(0, 5, (30, 40), np.uint8), random.random((30, 40))
    regions = Regions(np.c_[random.integers(0, 15, (6, 2)), random.integers(1, 16, (6, 2))])
    grid = pooling.lattice(regions, bins.shape, side)
    for (x, y, w, h), found in zip(
        regions.boxes, (pooling.histograms(grid, 5, (bins, weights)) * grid.areas)[grid.cells], strict=True
    ):
        cells = [
            np.s_[y + h * i // side : y + h * (i + 1) // side, x + w * j // side : x + w * (j + 1) // side]
            for i, j in np.ndindex(side, side)
        ]
        np.testing.assert_allclose(
            found, [np.bincount(bins[c].ravel(), weights[c].ravel(), 5) for c in cells], atol=1e-4
        )


@given(seed=st.integers(0, 999), cells=st.integers(1, 6))
def test_certain_soft_words_give_the_hard_correlogram(seed, cells):
    regions = Grid(cells=cells).partition(np.zeros((12, 12, 3), np.uint8))
    words = np.random.default_rng(seed).integers(4, size=len(regions))
    hard = correlogram(words, regions, 4)
    np.testing.assert_allclose(correlogram(np.eye(4)[words], regions, 4), hard)
    assert encodings.fold(hard).sum() == pytest.approx(1)


@given(pairs=st.lists(st.tuples(st.integers(0, 4), st.integers(0, 4))), is_mutual=st.booleans())
def test_soft_words_count_any_pairs_as_hard_ones_do(pairs, is_mutual):
    regions = Regions(np.ones((5, 4), int), pairs + [pair[::-1] for pair in pairs if is_mutual])
    words = np.array([0, 1, 2, 3, 1])
    np.testing.assert_allclose(correlogram(np.eye(4)[words], regions, 4), correlogram(words, regions, 4))


@pytest.mark.parametrize("signature", ["int8", "float32"])
def test_a_signature_does_not_depend_on_its_batch(signature):
    random = np.random.default_rng(0)
    raw = [[random.random(48 * (48 if c.folded else 25), np.float32) for c in FUSION.channels] for _ in range(7)]
    method = Method.parse(FUSION.table() | {"signature": signature}, "The method")
    model = Model(method, [], {1: raw[0][1]}, random.standard_normal((50, 9504), np.float32))
    np.testing.assert_array_equal(model.signatures(raw), [model.signatures([each])[0] for each in raw])


@given(seed=st.integers(0, 999), distinct=st.integers(1, 40), copies=st.integers(1, 3), edited=st.booleans())
def test_a_projection_is_finite_or_absent_whatever_the_sample(seed, distinct, copies, edited):
    random = np.random.default_rng(seed)
    originals = random.normal(size=(distinct, 60)).astype(np.float32).repeat(copies, axis=0)
    changes = (random.normal(size=(1, 60)) * np.ones_like(originals) * edited).astype(np.float32)
    projection = learn_projection(Projection(dimensions=12, spare=2, components=30), originals, changes, 0)
    assert (projection is None) == (distinct < 10)
    assert projection is None or (projection.shape == (12, 60) and np.isfinite(projection).all())


@given(seed=st.integers(0, 999), count=st.integers(1, 3000), top=st.integers(1, 50))
def test_nearest_is_a_sort_that_ignores_the_order_of_rows(seed, count, top):
    random = np.random.default_rng(seed)
    values, signatures = random.integers(-5, 40, count).astype(np.float32), np.arange(count)[:, None]
    values[random.random(count) < 0.1] = np.inf
    found, shuffle = nearest(values, top, signatures), random.permutation(count)
    assert values[found].tolist() == sorted(values[np.isfinite(values)])[:top]
    assert shuffle[nearest(values[shuffle], top, signatures[shuffle])].tolist() == found.tolist()


@given(seed=st.integers(0, 999), rows=st.integers(1, 70), length=st.sampled_from([1, 3, 128, 9504]))
def test_int8_cosines_are_right_before_and_after_packing(seed, rows, length):
    gallery = np.random.default_rng(seed).integers(-127, 128, (rows, length), np.int8)
    units = gallery / np.maximum(np.linalg.norm(gallery, axis=1, keepdims=True), 1e-9)
    scanner = Scanner(distance_named("cosine"), gallery)
    before, (*_, after) = scanner(gallery[:1]), [scanner(gallery[:1]) for _ in range(12)]
    np.testing.assert_array_equal(before, after)
    np.testing.assert_allclose(scanner(gallery), 1 - units @ units.T, atol=1e-5)


@settings(max_examples=15)
@given(seed=st.integers(0, 999), count=st.integers(2, 500), copies=st.sampled_from([1, 40]))
def test_a_reranked_list_rises_has_the_copies_as_its_first_row_and_does_not_depend_on_top(seed, count, copies):
    random = np.random.default_rng(seed)
    gallery = (random.normal(size=(5, 32))[random.integers(5, size=count)] + random.normal(size=(count, 32))) * 20
    gallery = np.vstack([gallery[:1].repeat(copies, axis=0), gallery]).clip(-127, 127).astype(np.int8)
    ranker = Ranker(FUSION, gallery)
    whole = ranker.rank(gallery[:1], len(gallery), [0])
    assert sorted(whole.positions) == [1, *range(copies + 1, len(gallery))]
    assert (np.diff(whole.distances) >= 0).all() and np.isfinite(whole.distances).all()
    assert (whole.positions[0], whole.distances[0]) == (1, 0)
    assert sorted(whole.copies.get(1, [])) == list(range(2, copies + 1))
    assert ranker.rank(gallery[:1], 7, [0]).positions.tolist() == whole.positions[:7].tolist()


@pytest.mark.parametrize("count", [1, 5, 50])
def test_a_tiny_index_tells_a_copy_from_a_stranger(data, count):
    paths = [data / f"corel/{number}.jpg" for number in range(700, 700 - 13 * count, -13)]
    with Index.create("db.sqlite") as index:
        index.add(paths)
        assert index.info().method == "fusion"
        Image.open(paths[0]).resize((250, 166)).save("copy.jpg", quality=60)
        copy, stranger = index.search("copy.jpg")[0], index.search(data / "corel/950.jpg")[0]
    assert copy.path == paths[0]
    assert stranger.distance > 2 * copy.distance


@pytest.mark.slow
def test_duplicates_and_flat_images_do_not_spoil_learning(tmp_path):
    photos = make_collection(tmp_path / "photos", 45)
    for number in range(30):
        Image.new("RGB", (60, 40), (number % 3 * 100,) * 3).save(
            photos / f"flat{number}.png", compress_level=number % 10
        )
        (photos / f"same{number}.jpg").write_bytes((photos / "red/0.jpg").read_bytes() + bytes(number))
    with Index.create("db.sqlite") as index:
        index.add(photos)
        assert index.info().methods[0].signature_bytes == 128
        assert {hit.label for hit in index.search(picture(500, TINTS["blue"]), 5)} == {"blue"}
        assert index.search(Image.new("RGB", (9, 6)))[0].distance == 0
        for number in range(0, 45, 4):  # signatures that came out of learning are those that signing gives
            (hit,) = index.search(Image.open(photos / f"green/{number}.jpg"), 1)
            assert (hit.path, hit.distance) == (photos / f"green/{number}.jpg", 0)


@pytest.mark.slow
def test_learning_gives_all_that_signing_would_whatever_the_jobs(tmp_path):
    paths = sorted(map(str, make_collection(tmp_path / "photos", 45).rglob("*.jpg")))
    sample, models = [Source.of(path, digest_of(path)) for path in paths], []
    for jobs in (1, 2):
        with Workers(jobs) as workers:
            learner = Learner(FUSION, sample, 0, workers)
            models.append(learner.learn())
            for source, signed in sign_files(workers, Signing(models[-1:]), sample):
                np.testing.assert_equal(learner.signed[source.digest], signed)
    np.testing.assert_equal(models[0].arrays(), models[1].arrays())


def test_labels_never_reach_a_ranking(fusion_index, photos):
    with Index.create("unlabelled.sqlite") as unlabelled:
        unlabelled.add(photos, labels="none")
        first, second = (index.search(picture(9)) for index in (fusion_index, unlabelled))
    assert [(hit.path, hit.distance) for hit in first] == [(hit.path, hit.distance) for hit in second]
    assert all(hit.label for hit in first) and not any(hit.label for hit in second)


def test_a_users_method_can_mix_the_pieces(photos):
    Path("mix.toml").write_text(
        'distance = "cosine"\nprojection = { dimensions = 4, edits = [{ distortion = "jpeg", low = 20, high = 90 }] }\n'
        "channels = [\n"
        '  { partitioner = "sift", descriptor = "gradients", words = 5, encoding = "residuals", normalise = true },\n'
        '  { partitioner = "windows", descriptor = "color-layout", words = 6, softness = 1, encoding = "histogram" },\n'
        '  { partitioner = "surf", descriptor = "color-cells", words = 4, softness = 0.5, reduce = 3 },\n'
        "]\n"
    )
    with Index.create("db.sqlite", "mix.toml") as index:
        index.add(photos)
        assert index.info().methods[0].signature_bytes == 16
        assert index.search(photos / "green/0.jpg")[0].label == "green"


def test_accuracy_on_corel(corel_fusion, protocols, tmp_path):
    with Index.open(shutil.copy(corel_fusion, "db.sqlite")) as index:
        experiments = index.experiments()
        at_10, mean = experiments.precision(top=[10]).where(label=None)
        assert at_10.value >= 0.90 and mean.value >= 0.80
        assert experiments.classify(classifiers="svm").rows[0].value >= 0.96
        assert min(protocols.originals_first(index, step=7).values()) >= 0.98
        found = protocols.sources_found(index, 20)
        assert min(found.pop("black and white")[1], *(first for first, _ in found.values())) >= 0.9
        robust = experiments.robustness("fusion", distortions={"noise": [25], "twirl": [1]})
    assert robust.where(distortion="noise")[0].value >= 0.89
    assert robust.where(distortion="mean-unmet")[0].value == robust.where(distortion="twirl")[0].value
    assert any("met crop, noise, darken, brighten, blur" in note for note in robust.notes)
    assert abs(protocols.in_batches(tmp_path, "fusion") - at_10.value) <= 0.015


def test_accuracy_on_holidays(data, protocols, tmp_path):
    with Index.create("db.sqlite") as index:
        index.add(data / "holidays")
        assert index.experiments().precision().where(label=None, metric="map")[0].value >= 0.84
    assert protocols.unseen_scenes(tmp_path, "fusion") >= 0.76
