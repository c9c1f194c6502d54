"""Each protocol's figure, against a plain computation from exported signatures."""

import os
from pathlib import Path

import numpy as np
import pytest
from helpers import picture, validate
from scipy.spatial.distance import cdist

from cirec_cli import CirecError, Index
from cirec_cli.experiments import dataset, precision, statistics
from cirec_cli.experiments.lab import Lab
from cirec_cli.experiments.roc import _measure
from cirec_cli.experiments.vectors import Vectors
from cirec_cli.images.loader import load
from cirec_cli.search.ranking import Ranker
from cirec_cli.signatures import method_files
from cirec_cli.signatures.method_files import Named
from cirec_cli.workers.pool import Workers


def tint(number, kind):
    """Classes overlap, so that rankings have mistakes."""
    shade = np.random.default_rng(kind).uniform(90, 170, 3) + np.random.default_rng(99 + number).normal(0, 18, 3)
    return tuple(shade.astype(int).tolist())


def build(names, classes, **options):
    """An open index of one picture for each name, and the L1 distances between their exported signatures."""
    for number, (name, kind) in enumerate(zip(names, classes, strict=True)):
        (path := Path("data", name)).parent.mkdir(parents=True, exist_ok=True)
        picture(number, tint(number, kind), (96, 64)).save(path)
    index = Index.create("db.sqlite", "color-correlogram")
    Path(".cirec").write_text("db.sqlite")
    index.add("data", **options)
    index.export("out.npz")
    with np.load("out.npz") as exported:
        rows = [exported["paths"].tolist().index(str(Path("data", name).resolve())) for name in names]
        return index, cdist(*[exported["signatures"][rows]] * 2, "cityblock")


def right_by_rank(apart, classes, queries, database):
    classes = np.array(classes)
    return [classes[sorted(set(database) - {q}, key=apart[q].__getitem__)] == classes[q] for q in queries]


def average_precision(right):
    return np.mean([right[: rank + 1].mean() for rank in np.flatnonzero(right)])


def overall(result, metric, **conditions):
    (row,) = result.where(metric=metric, label=None, **conditions)
    return row


@pytest.mark.parametrize("given_by", ["csv", "folders"])
def test_the_datas_own_splits(given_by):
    classes, splits = [n % 3 for n in range(24)], ["train"] * 9 + ["val"] * 3 + ["test"] * 12
    if given_by == "csv":
        names = [f"{n}.png" for n in range(24)]
        lines = [f" {split.upper()};data/{name};c{c}" for name, c, split in zip(names, classes, splits, strict=True)]
        Path("labels.csv").write_text("\n".join(["Split;file;animal", *lines]))
    else:
        names = [f"{split}/c{c}/{n}.png" for n, (c, split) in enumerate(zip(classes, splits, strict=True))]
    index, apart = build(names, classes, labels="labels.csv" if given_by == "csv" else None)
    right = np.array(right_by_rank(apart, classes, range(12, 24), range(12)))
    result = index.experiments().precision(top=3, recall=True)
    assert 0 < overall(result, "precision").value == pytest.approx(right[:, :3].mean())
    assert 1 > overall(result, "map").value == pytest.approx(np.mean(list(map(average_precision, right))))
    assert overall(result, "recall").value == pytest.approx(right[:, :3].sum(axis=1).mean() / 4)
    precisions = np.cumsum(right, axis=1) / np.arange(1, 13)
    curve = [np.where(np.cumsum(right, 1) >= max(0.4 * n, 1), precisions, 0).max(axis=1).mean() for n in range(11)]
    assert result.details["precision_recall"]["color-correlogram"] == pytest.approx(curve)
    assert "test (12) searches train + val (12)" in " ".join(result.notes)
    assert overall(index.experiments().classify((), "knn:k=1"), "accuracy").value == pytest.approx(right[:, 0].mean())
    with pytest.raises(CirecError, match="include-query"):
        index.experiments().precision(include_query=True)


def test_queries_against_a_database_with_junk_and_distractors(cirec):
    classes, splits = [n % 3 for n in range(24)], ["query"] * 6 + ["database"] * 15 + ["junk"] * 3
    lines = [f"data/{n}.png,{'' if 18 <= n < 21 else f'c{n % 3}'},{splits[n]}" for n in range(24)]
    Path("labels.csv").write_text("\n".join(["path,label,split", *lines]))
    index, apart = build([f"{n}.png" for n in range(24)], classes, labels="labels.csv")
    right = right_by_rank(apart, [*classes[:18], *[-1] * 6], range(6), range(6, 21))
    result = index.experiments().precision(top=2)
    assert overall(result, "map").value == pytest.approx(np.mean(list(map(average_precision, right))))
    assert sorted(overall(result, "map").values) == pytest.approx(sorted(map(average_precision, right)))
    assert "junk: 3 images" in " ".join(result.notes)
    assert index.add("data").relabelled == 0
    Path("labels.csv").write_text("path,label,split\ndata/0.png,c0,holdout")
    assert "line 2: the split 'holdout'" in cirec.error("add", "data", "--labels", "labels.csv")


def test_holidays_is_scored_by_its_own_rules():
    scenes = [n // 3 for n in range(18)]
    index, apart = build([f"{100000 + 100 * (n // 3) + n % 3}.jpg" for n in range(18)], scenes)

    def by_trapezoids(right):
        ranks = np.flatnonzero(right)
        return np.mean([((n / rank if rank else 1) + (n + 1) / (rank + 1)) / 2 for n, rank in enumerate(ranks)])

    right = right_by_rank(apart, scenes, range(0, 18, 3), range(18))
    expected = np.mean(list(map(by_trapezoids, right)))
    assert expected != pytest.approx(np.mean(list(map(average_precision, right))))
    assert overall(index.experiments().precision(), "map").value == pytest.approx(expected)


def test_ukbench_is_scored_by_its_own_rules(cirec):
    objects = [n // 4 for n in range(20)]
    _, apart = build([f"ukbench{n:05}.jpg" for n in range(20)], objects)
    expected = 1 + np.array(right_by_rank(apart, objects, range(20), range(20)))[:, :3].sum(axis=1).mean()
    validate(document := cirec.json("experiment", "precision"), "output", "experiment")
    assert 4 > next(row["value"] for row in document["rows"] if row["metric"] == "n-s") == pytest.approx(expected)


def test_training_images_are_drawn_for_each_class():
    classes = [0] * 14 + [1] * 6 + [2] * 4
    names = [f"c{c}/{n}.png" for n, c in enumerate(classes)]
    index, apart = build(names, classes)
    data = dataset.load(index._store)
    numbers, draws = np.array([int(Path(image.path).stem) for image in data.images]), []
    for train, test in Lab(index._store, data, 0, Workers(), per_class=2).splits(5).pairs:
        assert np.bincount(np.array(classes)[numbers[train]]).tolist() == [2, 2, 2]
        assert sorted([*train, *test]) == list(range(24))
        right = np.array(right_by_rank(apart, classes, numbers[test], numbers[train]))[:, 0]
        draws.append(np.mean([right[np.array(classes)[numbers[test]] == c].mean() for c in range(3)]))
    row = overall(index.experiments(train_per_class=2).classify((), "knn:k=1"), "accuracy")
    assert (row.value, row.std) == pytest.approx((np.mean(draws), np.std(draws, ddof=1)))
    with pytest.raises(CirecError, match="'c2' has 4 images"):
        index.experiments(train_per_class=4).classify()
    with pytest.raises(CirecError, match="classify, confusion and roc only"):
        index.experiments(train_per_class=2).precision()


def test_exported_vectors_score_as_their_method_does_without_reranking(cirec):
    classes = [n % 3 for n in range(45)]
    index, _ = build([f"c{c}/{n}.png" for n, c in enumerate(classes)], classes)
    Path("mine.toml").write_text(
        'distance = "cosine"\nsignature = "int8"\n[rerank]\n[[channels]]\npartitioner = "grid"\n'
        'descriptor = "color-layout"\nwords = 8\n'
    )
    index.export("theirs.npz", method="mine.toml")
    both = ["--method", "mine.toml", "--method", "theirs.npz"]
    for experiment in (["precision", "--no-rerank"], ["classify"], ["roc"]):
        rows = cirec.rows("experiment", *experiment, *both)
        ours, theirs = ([row["value"] for row in rows if row["method"] == name] for name in ("mine", "theirs"))
        assert ours == theirs
        assert ours
        assert not any(row["reranked"] for row in rows)
    assert cirec.rows("experiment", "precision", "--method", "out.npz") == [
        row | {"method": "out"} for row in cirec.rows("experiment", "precision")
    ]
    assert {(row["method"], row["reranked"]) for row in cirec.rows("experiment", "precision", *both)} == {
        ("mine", True),
        ("theirs", False),
    }
    text = cirec("experiment", "precision", *both).out
    assert "mine (re-ranked)" in text
    assert "Paired tests" in text
    assert "anew" in cirec.error("experiment", "robustness", "--method", "theirs.npz")


def test_faults_in_a_vector_file_are_named(cirec, index):
    paths = np.array([os.path.relpath(entry.path, "sub") for entry in index.images()])
    good, with_nan = np.eye(12), np.eye(12)
    with_nan[0, 3] = np.nan
    Path("sub").mkdir()
    for arrays, words in [
        ({"paths": paths[1:], "signatures": good[1:]}, "no signature for 1 image, such as"),
        ({"paths": paths, "signatures": good[1:]}, "12 paths but 11 signatures"),
        ({"paths": paths, "signatures": with_nan}, "NaN or infinity for 1 image"),
        ({"paths": paths, "signatures": np.array([[1], [1, 2]], object)}, "of one length"),
        ({"paths": paths, "vectors": good}, "It has: paths, vectors"),
        ({"paths": paths, "signatures": good, "distance": "nearness"}, "nearness"),
    ]:
        np.savez("sub/mine.npz", **arrays)
        assert words in cirec.error("experiment", "precision", "--method", "sub/mine.npz")
    np.savez("sub/mine.npz", paths=paths, signatures=good)
    assert cirec.rows("experiment", "precision", "--method", "sub/mine.npz")[0]["method"] == "mine"


def test_seeds_and_learning_from_another_folder(cirec):
    classes = [n % 3 for n in range(12)]
    index, _ = build([f"c{c}/{n}.png" for n, c in enumerate(classes)], classes)
    Path("other").mkdir()
    for number in range(4):
        picture(100 + number, (200, 40 * number, 90)).save(f"other/{number}.png")
    Path("mine.toml").write_text('[[channels]]\npartitioner = "grid"\ndescriptor = "color-layout"\nwords = 6\n')
    alone = [overall(index.experiments(seed=n).precision("mine.toml"), "map").value for n in (1, 2, 3)]
    result = index.experiments(seed=1, seeds=3).precision("mine.toml")
    row, half = overall(index.run(result.run), "map"), 4.3027 * np.std(alone, ddof=1) / 3**0.5
    assert len(set(alone)) > 1
    assert (row.value, row.std) == pytest.approx((np.mean(alone), np.std(alone, ddof=1)))
    assert (row.low, row.high) == pytest.approx((row.value - half, row.value + half), abs=1e-4)

    with Index.create("other.sqlite", "mine.toml") as other:  # it learns from `other`, and then signs the data
        other.add("other")
        model = other._snapshot(None).model
    signatures = [model.sign(load(f"data/c{c}/{n}.png").pixels) for n, c in enumerate(classes)]
    right = right_by_rank(cdist(signatures, signatures, "cityblock"), classes, range(12), range(12))
    result = index.experiments(learn_from="other").precision("mine.toml")
    assert overall(result, "map").value == pytest.approx(np.mean(list(map(average_precision, right))))
    assert "the folder other, which has none of these images" in " ".join(result.notes)
    validate(document := cirec.json("runs", "compare", "1", "2"), "output", "compare")
    assert all((row["p"] is None) == (row["label"] is not None) for row in document["rows"])


def test_tied_scores_count_image_by_image():
    _, ap, _ = _measure(np.array([True, False, False, True]), np.ones(4))
    assert ap == pytest.approx((6 * 1 + 5 * 0.5) / 11)


@pytest.mark.slow
def test_the_paired_test_keeps_its_level_and_finds_a_real_difference():
    classes = [n % 8 for n in range(48)]
    index, _ = build([f"c{c}/{n}.png" for n, c in enumerate(classes)], classes)
    data, random = dataset.load(index._store), np.random.default_rng(0)
    lab = Lab(index._store, data, 0, Workers())

    def p_values(noises):
        methods = []
        for name, noise in zip("ab", noises, strict=True):
            rows = (random.normal(size=(8, 8))[data.targets()] + random.normal(0, noise, (48, 8))).astype(np.float32)
            methods.append(Named(name, Vectors(distance="cosine", digest=str(rows.sum()), rows=rows), name))
        return [pair.p_value for pair in statistics.between_methods(precision.precision(lab, methods, [5], False))]

    assert (np.less([p_values((1, 1)) for _ in range(400)], 0.05).mean(axis=0) <= 0.08).all()
    assert np.less([p_values((0.5, 1.5)) for _ in range(20)], 0.05).mean() > 0.9


def test_a_plot_is_written_in_the_format_of_its_name(cirec, index):
    cirec("experiment", "precision", "--top", "2,3", "--plot", "figure.pdf")
    cirec("runs", "show", "1", "--plot", "figure.svg")
    assert Path("figure.pdf").read_bytes().startswith(b"%PDF")
    assert "<svg" in Path("figure.svg").read_text()
    assert ".pdf" in cirec.error("experiment", "precision", "--plot", "figure.doc")
    assert len(index.runs()) == 1


def test_a_whole_ranking_is_the_one_that_a_search_begins():
    random = np.random.default_rng(0)
    gallery = random.integers(-2, 3, (700, 6)).astype(np.int8)  # full of ties and of equal signatures
    ranker = Ranker(method_files.find("fusion").method, gallery)
    for query in range(0, 700, 100):
        whole, begun = (ranker.rank(gallery[query : query + 1], top, [query]).positions for top in (700, 600))
        assert 600 < len(whole) < 699
        assert whole[:600].tolist() == begun.tolist()
