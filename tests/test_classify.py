import os
import sqlite3
from contextlib import closing
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from helpers import TINTS, make_collection, picture, validate
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.preprocessing import MinMaxScaler
from sklearn.svm import SVC, LinearSVC

from cirec_cli import CirecError, Index
from cirec_cli.plugin import Training, folds
from cirec_cli.signatures.distances import distances
from cirec_plugins import svm_solvers
from cirec_plugins.knn import Knn
from cirec_plugins.svm import Svm

L1 = partial(distances, "l1")


def training(points, classes, count=None):
    labels = np.where(np.array(classes)[:, None] == np.arange(count or max(classes) + 1), 1, -1).astype(np.int8)
    return Training(np.array(points, np.float32), labels, L1, "l1", 0)


def clouds(seed, classes, each, spread=1.0):
    random = np.random.default_rng(seed)
    targets = np.arange(classes).repeat(each)
    return training(random.normal(size=(classes, 6))[targets] + random.normal(0, spread, (len(targets), 6)), targets)


def test_knn_ties_go_to_the_lowest_category():
    examples = training([[0], [1], [2], [3], [50]], [2, 2, 1, 1, 0])
    scores = Knn(k=4).scores(Knn().fit(examples), np.float32([[0]]), L1)
    assert scores.tolist() == [[0, 0.5, 0.5]] and scores.argmax() == 1


def test_knn_leaves_one_out():
    examples = training([[0], [1], [10]], [0, 1, 2])
    assert Knn(k=1).held_out_scores(examples, np.arange(3)).argmax(axis=1).tolist() == [1, 0, 1]


@settings(max_examples=8)
@given(seed=st.integers(0, 999), classes=st.integers(2, 6), kernel=st.sampled_from(["rbf", "linear"]))
def test_the_stored_arrays_predict_as_libsvm_does(seed, classes, kernel):
    examples = clouds(seed, classes, 12)
    model, queries = Svm(kernel=kernel).fit(examples), np.random.default_rng(seed).normal(size=(200, 6))
    assert model["cost"] in svm_solvers.COSTS and (kernel == "linear" or model["gamma"] in svm_solvers.GAMMAS)
    scaler = MinMaxScaler((-1, 1), clip=True).fit(examples.signatures)
    svc = SVC(C=float(model["cost"]), kernel=kernel, gamma=float(model["gamma"]) or 1)
    expected = svc.fit(scaler.transform(examples.signatures), examples.labels.argmax(axis=1)).predict(
        scaler.transform(queries)
    )
    assert (Svm().scores(model, queries, L1).argmax(axis=1) == expected).mean() >= 0.99


def test_the_search_goes_as_far_from_the_usual_gamma_as_the_data_needs():
    points = np.random.default_rng(0).uniform(-1, 1, (600, 2))
    chessboard = training(points, (points // 0.5).sum(axis=1).astype(int) % 2)
    assert Svm().fit(chessboard)["gamma"] == svm_solvers.GAMMAS[-1]


def test_several_labels_are_learned_one_against_rest_ignoring_difficult_marks():
    points = np.random.default_rng(0).uniform(-1, 1, (300, 2)).astype(np.float32)
    labels = np.where(points > 0, 1, -1).astype(np.int8)
    labels[(points[:, 0] < -0.5), 0] = 0
    model = Svm().fit(Training(points, labels, L1, "l1", 0))
    scores = Svm().scores(model, np.float32([[0.4, 0.4], [0.4, -0.4], [-0.3, -0.4]]), L1)
    assert (scores > 0.5).tolist() == [[True, True], [True, False], [False, False]]


@pytest.mark.slow
@pytest.mark.parametrize("kernel", ["rbf", "linear"])
def test_the_solver_for_many_images_agrees_with_the_exact_one(monkeypatch, kernel):
    examples = clouds(1, 3, 900, 0.7)
    train, test = examples.without(np.arange(0, 2700, 5)), examples.signatures[::5]
    svm = Svm(kernel=kernel)
    exact = svm.scores(svm.fit(train), test, L1).argmax(axis=1)
    monkeypatch.setattr(svm_solvers, "EXACT_LIMIT", 2000)
    model = svm.fit(train)
    assert "counts" not in model
    assert (svm.scores(model, test, L1).argmax(axis=1) == exact).mean() > 0.95


@pytest.mark.parametrize("cost", [0.1, 100])
def test_the_solver_for_many_images_finds_liblinears_machines(cost):
    examples = clouds(2, 3, 200)
    points, labels = examples.signatures, examples.labels.copy()
    labels[::7, 0] = 0
    weights, intercepts = svm_solvers._linear_machines(np.split(points, 3), np.split(labels, 3), cost)
    for column, found, intercept in zip(labels.T, weights, intercepts, strict=True):
        # A large `intercept_scaling` keeps LIBLINEAR from penalising the intercept.
        svc = LinearSVC(C=cost, dual=False, intercept_scaling=100, tol=1e-8).fit(
            points[column != 0], column[column != 0]
        )
        assert [*found, intercept] == pytest.approx([*svc.coef_[0], *svc.intercept_], abs=0.02)


@pytest.mark.parametrize("classifier", [Knn(), Svm()], ids=["knn", "svm"])
def test_classes_with_one_or_no_examples(classifier):
    examples = training([[0, 0], [9, 9]], [0, 2], count=4)
    assert classifier.scores(classifier.fit(examples), np.float32([[1, 0], [8, 9]]), L1).argmax(axis=1).tolist() == [
        0,
        2,
    ]
    assert classifier.held_out_scores(examples, np.arange(2)).argmax(axis=1).tolist() == [2, 0]


@given(sizes=st.lists(st.integers(1, 12), min_size=2, max_size=6), count=st.integers(2, 6), seed=st.integers(0, 9))
def test_folds_cover_every_row_once_and_spread_each_class(sizes, count, seed):
    targets = np.arange(len(sizes)).repeat(sizes)
    parts = folds(training(targets[:, None], targets).labels, count, seed)
    assert sorted(np.concatenate(parts)) == list(range(len(targets))) and all(map(len, parts))
    assert np.ptp([np.bincount(targets[part], minlength=len(sizes)) for part in parts], axis=0).max() <= 1


@pytest.mark.parametrize("classifier", ["svm", "knn", "knn:k=3"])
def test_classify_labels_a_folder(cirec, index, tmp_path, classifier):
    make_collection(tmp_path / "new", 1, start=30)
    Path("new/broken.jpg").touch()
    document = cirec.json("classify", "new", "--classifier", classifier)
    validate(document, "output", "classify")
    assert [(Path(row["path"]).parent.name, row["label"]) for row in document["rows"]] == [
        (n, n) for n in sorted(TINTS)
    ]
    assert all(0.5 < row["score"] <= 1 for row in document["rows"])
    assert len(index) == 12


@pytest.mark.parametrize("classifier", ["svm", "knn:k=1"])
def test_an_indexed_file_does_not_vote_for_itself(index, photos, classifier):
    (photos / "odd").mkdir()
    picture(40, TINTS["red"]).save(photos / "odd/a.jpg")
    (photos / "odd/link.jpg").symlink_to("a.jpg")
    index.add(photos)
    assert [each.label for each in index.classify(photos / "odd/a.jpg", classifier)] == ["red"]


def test_the_trained_model_is_kept_and_refreshed(index, photos):
    def stored():
        with closing(sqlite3.connect(index.path)) as connection:
            return connection.execute("SELECT key FROM classifiers").fetchall()

    picture(40, TINTS["red"]).save("query.jpg")
    assert index.classify("query.jpg")[0].label == "red"
    first, written = stored(), os.stat(index.path).st_mtime_ns
    index.classify("query.jpg")
    assert len(first) == 1 and os.stat(index.path).st_mtime_ns == written
    (photos / "red").rename(photos / "crimson")
    index.add(photos)
    assert index.classify("query.jpg")[0].label == "crimson"
    assert len(stored()) == 1 and stored() != first


def test_one_extra_label_leaves_the_scores_meaningful(index, photos):
    index.add(make_collection(photos, 8, start=4))
    index.label(photos / "red/0.jpg", add="favourite")
    found = index.classify(make_collection(Path("new"), 2, start=50), always=True)
    assert all(each.label == each.path.parent.name and each.score > 0.5 for each in found)


def test_classify_needs_two_labels(photos):
    with Index.create("db.sqlite", "color-correlogram") as index:
        index.add(photos / "red")
        with pytest.raises(CirecError, match="no labels"):
            index.classify(photos / "blue")


def test_a_plugin_classifier_with_wrong_scores_is_named(cirec, index, install):
    source = """
    from cirec_cli.plugin import Classifier, hookimpl

    class Short(Classifier):
        name, version = "short", "1"
        def fit(self, training): return {"mean": training.signatures.mean(axis=0)}
        def scores(self, model, signatures, distance): return distance(signatures, model["mean"][None])

    @hookimpl
    def cirec_classifiers(): return [Short]
    """
    install("short", source)
    assert "'short' returned scores of shape" in cirec.error("classify", "photos", "--classifier", "short")
