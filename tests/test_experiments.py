import shutil
from contextlib import nullcontext
from pathlib import Path

import numpy as np
import pytest
from helpers import TINTS, descriptor_plugin, make_collection, method_file, picture, validate
from PIL import Image
from sklearn.metrics import average_precision_score

from cirec_cli import CirecError, Index, progress
from cirec_cli.experiments import published, roc
from cirec_cli.models import lifecycle


@pytest.fixture
def mixed(tmp_path, prebuilt_index):
    """Uneven classes that overlap, so that no score is perfect."""
    for number in range(30):
        label, tint = list(TINTS.items())[number % 7 % 3][0], list(TINTS.values())[(number % 7 + (number > 23)) % 3]
        (tmp_path / "mixed" / label).mkdir(parents=True, exist_ok=True)
        picture(number, tint).save(tmp_path / "mixed" / label / f"{number}.jpg")
    with prebuilt_index("mixed", tmp_path / "mixed") as index:
        yield index


def test_precision_is_what_search_gives(mixed):
    at_5, averages = [], []
    for path in Path("mixed").rglob("*.jpg"):
        right = [hit.label == path.parent.name for hit in mixed.search(path, top=99)]
        at_5.append(np.mean(right[:5]))
        averages.append(average_precision_score(right, -np.arange(len(right))))
    result = mixed.experiments().precision(top=[4, 5])
    assert 0.4 < np.mean(at_5) < 1
    assert result.where(label=None, top=5)[0].value == pytest.approx(np.mean(at_5))
    assert result.where(label=None, metric="map")[0].value == pytest.approx(np.mean(averages))
    counted = mixed.experiments().precision(top=[5], include_query=True).where(label=None, top=5)[0].value
    assert counted == pytest.approx((1 + 4 * result.where(label=None, top=4)[0].value) / 5)
    assert {row.paper for row in result.rows} == {None}


@pytest.mark.slow
def test_results_depend_on_seed_and_data_but_not_on_history(mixed):
    with Index.create("other.sqlite") as other:
        for path in sorted(Path("mixed").glob("*/*.jpg"), reverse=True)[:20:5]:
            other.add(path)
        other.add("mixed")
        other.train(seed=5)
        for experiment in ("precision", "classify"):
            assert (
                getattr(other.experiments(), experiment)().rows == getattr(mixed.experiments(jobs=2), experiment)().rows
            )
    assert mixed.experiments(seed=1).precision().rows != mixed.experiments().precision().rows


def test_confusion_adds_up_to_the_accuracy(mixed):
    result = mixed.experiments().confusion(classifiers="knn:k=3")
    counts = result.where(metric="count")
    assert {label: sum(row.value for row in counts if row.label == label) for label in TINTS} == mixed.info().labels
    (accuracy,) = mixed.experiments().classify(classifiers="knn:k=3").rows
    assert accuracy.value == pytest.approx(sum(row.value for row in counts if row.label == row.predicted) / 30)
    assert len(result.details["mistakes"][0]["images"]) == round(30 * (1 - accuracy.value)) > 0


def overall(result, **conditions):
    return {(row.metric, row.top, row.k): row.value for row in result.where(label=None, **conditions)}


@pytest.mark.parametrize(
    ("parameter", "values", "channel"),
    [
        ("clusters", (2, 8), 'partitioner = "grid"\nwords = VALUE'),
        ("distance", (1, 6), 'partitioner = { name = "grid", distance = VALUE }\nwords = 8'),
        ("neighbours", (1, 8), 'partitioner = { name = "surf", neighbours = VALUE }\nwords = 8'),
        # A sweep keeps the codebook when the cells change, which no method file can say. So this one has none.
        ("grid", (1, 16), 'partitioner = { name = "grid", cells = VALUE }\nencoding = "raw"'),
    ],
    ids=["clusters", "distance", "neighbours", "grid"],
)
def test_a_sweep_gives_what_a_method_file_with_each_value_gives(mixed, parameter, values, channel):
    def method(value):
        path = Path(f"with-{value}.toml")
        path.write_text('[[channels]]\ndescriptor = "color-layout"\n' + channel.replace("VALUE", str(value)))
        return path

    experiments = mixed.experiments()
    swept = experiments.sweep(parameter, method(3), "knn:k=3", values=values)
    first, second = (overall(swept, setting=value) for value in values)
    assert first != second
    methods = [method(value) for value in values]
    precision, accuracy = experiments.precision(methods), experiments.classify(methods, "knn:k=3")
    for found, path in zip((first, second), methods, strict=True):
        assert found == pytest.approx(overall(precision, method=path.stem) | overall(accuracy, method=path.stem))


def test_the_doubling_rule_by_hand():
    for number, colour in enumerate(["red", "lime", "blue", "white"] * 2):
        Path(f"flat/{colour}").mkdir(parents=True, exist_ok=True)
        Image.new("RGB", (60 + number, 40), colour).save(f"flat/{colour}/{number}.png")
    with Index.create("db.sqlite", "color-correlogram") as index:
        index.add("flat")
        result = index.experiments().sweep("doubling", method_file(descriptor="hsv-histogram"), values=[2, 4, 8, 16])
    # Each colour fills one bin. Of four such corners of a simplex, k centres leave (4 - k) / 3 of the error of one.
    errors = {row.setting: row.value for row in result.where(metric="error")}
    assert errors == pytest.approx({2: 2 / 3, 4: 0, 8: 0, 16: 0}, abs=1e-3)
    assert [row.value for row in result.where(metric="count")] == [8]


def test_roc_is_perfect_for_classes_that_lie_apart(index):
    result = index.experiments().roc(classifiers="knn:k=1", folds=2)
    expected = {(metric, label): 1 for metric in ("auc", "ap") for label in (*TINTS, None)}
    assert {(row.metric, row.label): row.value for row in result.rows} == pytest.approx(expected)


def test_random_labels_cannot_be_learned(tmp_path):
    for number in range(60):
        (tmp_path / f"noise/{number % 2}").mkdir(parents=True, exist_ok=True)
        picture(number).save(tmp_path / f"noise/{number % 2}/{number}.jpg")
    with Index.create("db.sqlite") as index:
        index.add("noise")
        assert all(row.value < 0.75 for row in index.experiments().classify(classifiers=["svm", "knn:k=1"]).rows)


def test_eleven_point_average_precision_by_hand():
    auc, ap, _ = roc._measure(np.array([True, False, True, False]), np.array([4, 3, 2, 1]))
    assert (auc, ap) == pytest.approx((0.75, (6 + 5 * 2 / 3) / 11))
    assert roc._measure(np.array([False, True]), np.array([2, 1]))[1] == 0.5


def test_robustness_learns_from_no_test_image(cirec, install, tmp_path):
    record = "open('seen', 'a').write(f'{image.sum()} '); return means"
    spy = """
    from cirec_cli.plugin import Distortion, hookimpl

    class Spy(Distortion):
        name, version = "spy", "1"
        def distort(self, image, level, random):
            open("tested", "a").write(f"{image.sum()} ")
            return image * level

    @hookimpl
    def cirec_distortions(): return [Spy]
    """
    install("custom", descriptor_plugin(record))
    install("spy", spy)
    cirec("init", "--method", "color-correlogram")
    cirec("add", make_collection(tmp_path / "photos", 10))
    arguments = ["--method", method_file(), "--distortion", "spy=0", "--classifier", "knn:k=1"]
    clean, blacked_out = cirec.rows("experiment", "robustness", *arguments)
    assert (clean["distortion"], clean["value"], blacked_out["value"]) == ("none", 1, pytest.approx(1 / 3))
    seen, tested = Path("seen").read_text().split(), Path("tested").read_text().split()
    # Signing describes each image once, and learning describes its own once more.
    assert len(tested) == 15 and {seen.count(image) for image in tested} == {1}
    assert {seen.count(image) for image in set(seen) - set(tested) - {"0"}} == {2}


@pytest.mark.parametrize(
    "arguments",
    [
        ["precision", "--method", "grid", "--method", "mpeg7"],
        ["classify"],
        ["classify", "--leave-one-out"],
        ["confusion"],
        ["roc"],
        ["robustness", "--noise", "10,25", "--flip", "1", "--method", "mpeg7"],
        ["sweep", "grid", "--values", "2,4"],
        ["sweep", "clusters", "--values", "2,4"],
        ["sweep", "neighbours", "--values", "2"],
        ["sweep", "distance", "--values", "1,3"],
        ["sweep", "doubling", "--values", "2,4,8"],
    ],
    ids=" ".join,
)
def test_each_experiment_is_stored_and_shown_again(cirec, index, photos, arguments):
    document = cirec.json("experiment", *arguments, "--html", "page.html")
    validate(document, "output", "experiment")
    if "--values" in arguments:
        assert {row["setting"] for row in document["rows"]} - {None} == set(map(int, arguments[-1].split(",")))
    assert document["rows"] and document["settings"]["data"]["images"] == 12
    assert "data:image/svg+xml" in Path("page.html").read_text()
    shutil.rmtree(photos)
    assert cirec.json("runs", "show", str(document["run"])) == document
    assert max(map(len, cirec("runs", "show", "1").out.splitlines())) <= 80


def test_runs_list_compare_and_manuscript_tables(cirec, photos):
    (photos / "red").rename(photos / "r&d_50%|x")
    cirec("init", "--method", "grid")
    cirec("add", photos)
    first, second = (cirec.rows("experiment", "precision", "--method", name)[-1] for name in ("grid", "mpeg7"))
    listed, compared = cirec.json("runs", "list"), cirec.json("runs", "compare", "1", "2")
    validate(listed, "output", "runs")
    validate(compared, "output", "compare")
    assert [row["methods"] for row in listed["rows"]] == [["grid"], ["mpeg7"]]
    assert compared["rows"][-1]["difference"] == pytest.approx(second["value"] - first["value"])
    assert r"r\&d\_50\%\textbar{}x &" in cirec("runs", "show", "1", "--format", "latex").out
    assert r"| r\&d\_50%\|x |" in cirec("runs", "show", "1", "--format", "markdown").out
    assert "no run 9" in cirec.error("runs", "show", "9")


@pytest.mark.slow
def test_papers_runs_what_the_data_allows(cirec, index):
    document = cirec.json("experiment", "papers")
    validate(document, "output", "experiment")
    assert len({row["table"] for row in document["rows"]}) == 9
    assert any(note.startswith("2010 7 was not run") for note in document["notes"])
    assert len(document["claims"]) == 12
    assert max(map(len, cirec("runs", "show", "1").out.splitlines())) <= 80


def test_no_labels_or_one_class_is_explained(photos):
    with Index.create("db.sqlite", "color-correlogram") as index:
        index.add(photos / "red")
        with pytest.raises(CirecError, match="no labelled images"):
            index.experiments().precision()
        index.add(photos / "blue/0.jpg")
        with pytest.raises(CirecError, match="only the class 'blue'"):
            index.experiments().classify()


def test_unlabelled_missing_and_lone_images_are_accounted_for(index, photos):
    picture(50).save(photos / "unlabelled.jpg")
    (photos / "lone").mkdir()
    picture(51).save(photos / "lone/a.jpg")
    index.add(photos)
    (photos / "red/0.jpg").unlink()
    experiments = index.experiments()
    for result in (
        experiments.precision(top=[2]),
        experiments.classify(classifiers="svm"),
        experiments.robustness("mpeg7", distortions={"blur": [1]}),
    ):
        notes = " ".join(result.notes)
        assert result.settings["data"]["images"] == 12
        assert all(
            words in notes for words in ("1 image whose file is missing", "1 image without a label", "1 label with one")
        )
    assert experiments.classify(classifiers="knn:k=1").rows[0].value == pytest.approx(11 / 12)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["robustness", "--darken", "3"], "from 0 to 1"),
        (["robustness", "--distortion", "melt=1"], "noise"),
        (["classify", "--classifier", "svm", "--leave-one-out"], "--classifier knn"),
        (["sweep", "neighbours", "--method", "grid"], "no setting 'neighbours'"),
        (["precision", "--html", "photos/red/0.jpg"], "never overwrites"),
        (["precision", "--html", "db.sqlite"], "never overwrites"),
    ],
)
def test_wrong_requests_name_the_cause(cirec, index, arguments, message):
    assert message in cirec.error("experiment", *arguments)


def test_published_figures_agree_with_the_papers_own_totals():
    assert np.mean([published.ROBUSTNESS_2010["grid", each] for each in published.SETTINGS]) == pytest.approx(
        0.690, abs=5e-4
    )
    assert sum(published.CONFUSION_2007[n, n] for n in range(10)) == 894
    assert sum(published.CONFUSION_2010[n, n] for n in range(10)) == 934
    for table in published.PRECISION_2007.values():
        for top in published.TOPS:
            assert np.mean([table[n, top] for n in range(10)]) == pytest.approx(table[None, top], abs=0.01)


def test_a_plot_is_drawn_with_or_without_an_index_and_never_over_a_photo(cirec, photos, request):
    query = photos / "red/0.jpg"
    cirec("describe", query, "--plot", "plot.png", "--method", "salient")
    assert Image.open("plot.png").width > 1000
    without_index = Path("plot.png").read_bytes()
    request.getfixturevalue("fusion_index")
    cirec("describe", query, "--plot", "plot.png")
    assert Image.open("plot.png").width > 1000 and Path("plot.png").read_bytes() != without_index
    picture(1).save("mine.png")
    assert "never overwrites" in cirec.error("describe", query, "--plot", "mine.png")


def test_a_sweep_signs_the_images_that_a_projection_learned_from_anew(index):
    Path("projected.toml").write_text(
        'projection = { dimensions = 4 }\nchannels = [{ partitioner = "grid", descriptor = "gradients", words = 8 }]\n'
    )
    rows = index.experiments().sweep("distance", "projected.toml", values=[1, 9]).where(metric="map")
    assert rows[0].value != rows[1].value


def test_a_model_from_an_earlier_way_of_learning_is_not_reused(mixed, monkeypatch):
    def tasks():
        titles = []
        with progress.showing(lambda title, total: titles.append(title) or nullcontext(lambda steps: None)):
            mixed.experiments().precision()
        return titles

    assert "Learning codebooks" not in tasks()
    monkeypatch.setattr(lifecycle, "_LEARNING_VERSION", 1000)
    assert "Learning codebooks" in tasks()
