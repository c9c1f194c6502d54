"""A search ranks pictures, however many files each has."""

import shutil

import numpy as np
import pytest
from PIL import Image

from cirec_cli.images.sketch import KEY_BYTES, ORIENTATIONS, SKETCH_BYTES, THUMBNAIL_SIDE, oriented, sketch
from cirec_cli.search.ranking import Ranker
from cirec_cli.signatures import method_files

FUSION, GRID = (method_files.find(name).method for name in ("fusion", "grid"))


def clustered(count):
    random = np.random.default_rng(0)
    vectors = random.normal(size=(5, 64))[random.integers(5, size=count)] + random.normal(size=(count, 64))
    return (20 * vectors).clip(-127, 127).astype(np.int8)


def sketches_of(pictures):
    """For a gallery whose rows show the pictures with these numbers."""
    known = [np.random.default_rng(number).bytes(len(sketch(np.zeros((9, 9, 3), np.uint8)))) for number in pictures]
    return lambda rows: [known[row] for row in rows]


@pytest.mark.parametrize("method", [FUSION, GRID], ids=["fusion", "grid"])
@pytest.mark.parametrize("top", [10, 330, 1000])
def test_backups_change_neither_the_order_nor_the_distances(method, top):
    vectors = clustered(401).astype(np.int8 if method is FUSION else np.float32)
    query, gallery = vectors[:1], vectors[1:]
    once, five = (Ranker(method, np.tile(gallery, (times, 1))).rank(query, top) for times in (1, 5))
    assert five.positions.tolist() == once.positions.tolist()
    np.testing.assert_allclose(five.distances, once.distances, atol=1e-5)
    assert all(sorted(five.copies[row]) == list(range(row + 400, 2000, 400)) for row in five.positions)


def test_hundreds_of_resaves_are_one_result_and_do_not_steer_the_others():
    gallery = clustered(200)
    query, alone = gallery[:1], Ranker(FUSION, gallery).rank(gallery[:1], 10, [0]).positions
    resaves = (gallery[alone[0]] + np.random.default_rng(1).normal(0, 2, (700, 64))).astype(np.int8)
    shown = np.array([*range(200), *[alone[0]] * 700])
    flooded = Ranker(FUSION, np.vstack([gallery, resaves]), sketches_of(shown)).rank(query, 10, [0])
    assert len(set(shown[flooded.positions]) & set(alone)) >= 9
    assert sorted(len(flooded.copies.get(row, ())) for row in flooded.positions) == [0] * 9 + [700]


@pytest.mark.parametrize("orientation", range(ORIENTATIONS))
@pytest.mark.parametrize(("brighter", "copies"), [(1, {0: [100]}), (2, {})])
def test_a_resave_is_joined_however_it_is_turned_unless_its_thumbnail_differs(orientation, brighter, copies):
    gallery = clustered(100)
    gallery = np.vstack([gallery, gallery[0] // 2])
    known = np.random.default_rng(0).integers(0, 250, (101, SKETCH_BYTES), np.uint8)
    thumbnail = oriented(known[0, KEY_BYTES:].reshape(THUMBNAIL_SIDE, -1), orientation) + brighter
    known[100] = [*known[0, :KEY_BYTES], *thumbnail.ravel()]
    assert Ranker(FUSION, gallery, lambda rows: list(map(bytes, known[rows]))).rank(gallery[:1], 5).copies == copies


def test_a_ranking_does_not_depend_on_earlier_queries():
    originals = clustered(400)
    gallery = np.vstack([originals, originals[::3] // 2])
    sketches = sketches_of([*range(400), *range(0, 400, 3)])
    used = Ranker(FUSION, gallery, sketches)
    for row in range(0, 400, 20):
        again, fresh = (each.rank(gallery[row, None], 50, [row]) for each in (used, Ranker(FUSION, gallery, sketches)))
        np.testing.assert_equal(again, fresh)


@pytest.mark.parametrize("method", [FUSION, GRID], ids=["fusion", "grid"])
def test_different_pictures_with_one_signature_stay_apart(method):
    gallery = np.ones((4, 8), np.int8 if method is FUSION else np.float32)
    ranking = Ranker(method, gallery, sketches_of([0, 1, 0, 1])).rank(gallery[:1], 10)
    assert (ranking.positions.tolist(), ranking.copies) == ([0, 1], {0: [2], 1: [3]})


def test_a_result_counts_its_copies_and_shows_one_that_is_there(fusion_index, photos):
    original, query = photos / "red/0.jpg", Image.open(photos / "red/0.jpg").convert("RGB")
    shutil.copy(original, photos / "green/backup.jpg")
    query.point(lambda level: level + 1).save(photos / "blue/resaved.png")
    fusion_index.add(photos)

    def first(example=query, **limits):
        hit, *others = fusion_index.search(example, 99, **limits)
        assert not any(other.copies for other in others)
        return hit.path.name, hit.copies

    assert first() == ("0.jpg", 2)
    assert first(original) == ("backup.jpg", 1)
    assert first(labels="blue") == first(within=photos / "blue") == ("resaved.png", 0)
    original.unlink()
    fusion_index.sync()
    assert first() == ("backup.jpg", 2)


def test_the_experiment_counts_copies_as_a_search_does(index, photos):
    for number in range(4):
        shutil.copy(photos / "red/0.jpg", photos / f"red/backup{number}.jpg")
    index.add(photos)
    right = [hit.label == entry.label for entry in index.images() for hit in index.search(entry.path, 6)]
    (measured,) = index.experiments().precision(top=[6]).where(label=None, metric="precision")
    assert measured.value == pytest.approx(np.mean(right))


def test_the_experiment_scores_the_same_in_worker_processes(fusion_index, monkeypatch):
    on_threads = fusion_index.experiments().precision().rows
    monkeypatch.setattr("cirec_cli.experiments.precision._FEWEST_FOR_WORKERS", 1)
    assert fusion_index.experiments(jobs=1).precision().rows == on_threads
