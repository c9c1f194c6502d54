import csv
import shutil
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from helpers import TINTS, picture, validate
from PIL import Image

from cirec_cli import CirecError
from cirec_cli.analysis.refusal import Images, Refusal, keys_of
from cirec_cli.plugin import Training
from cirec_cli.signatures.distances import distances

CENTRES = 10 * np.eye(12)


def cloud(random, centre, count, spread=1.0):
    return np.float32(CENTRES[centre] + random.normal(0, spread, (count, 12)))


def acceptance(categories, distance="l2"):
    """A function that gives the share of some points that is accepted. Keys follow the points loosely."""

    def sketches(points):
        return [np.uint8(np.resize(128 + 4 * point, 64)).tobytes() for point in points]

    points, sizes = np.vstack(categories), list(map(len, categories))
    labels = 2 * np.eye(len(sizes), dtype=np.int8).repeat(sizes, axis=0) - 1
    training = Training(points, labels, partial(distances, distance), distance, 0)
    refusal = Refusal(training, lambda rows: sketches(points[rows]))
    nothing, limits = np.empty(0, int), refusal.limits()

    def accepted(new):
        likeliest = labels[training.distance(new, points).argmin(axis=1)].argmax(axis=1)
        return refusal.accepts(Images(new, keys_of(sketches(new))), [nothing] * len(new), likeliest, limits).mean()

    return accepted


def test_a_small_mixed_bag_lets_no_stranger_into_another_category():
    random = np.random.default_rng(5)
    bag = np.vstack([cloud(random, centre, 1) for centre in (3, 4, 5)])
    accepted = acceptance([cloud(random, 0, 30), cloud(random, 1, 30), bag])
    strangers = 0.55 * cloud(random, 0, 100) + 0.45 * cloud(random, 7, 100)
    assert accepted(strangers) < 0.1 < 0.8 < accepted(cloud(random, 0, 100))


@pytest.mark.parametrize("distance", ["l1", "l2", "cosine", "chi-squared"])
def test_known_points_are_kept_and_others_refused_under_any_distance(distance):
    random = np.random.default_rng(0)
    accepted = acceptance([cloud(random, centre, 60, 2) for centre in range(3)], distance)
    assert 0.85 < accepted(np.vstack([cloud(random, centre, 200, 2) for centre in range(3)])) < 0.99
    assert accepted(cloud(random, 5, 200)) < 0.1


@pytest.mark.parametrize("jitter", [0, 0.03], ids=["copies", "bursts"])
def test_repeated_examples_do_not_tighten_the_limits(jitter):
    random = np.random.default_rng(1)
    shots = [cloud(random, centre, 15, 2).repeat(12, axis=0) for centre in range(3)]
    accepted = acceptance([np.float32(each + random.normal(0, jitter, each.shape)) for each in shots])
    assert accepted(np.vstack([cloud(random, centre, 100, 2) for centre in range(3)])) > 0.8
    assert accepted(cloud(random, 5, 200, 2)) < 0.3


def test_large_tight_categories_do_not_crowd_out_a_small_loose_one():
    random = np.random.default_rng(2)
    accepted = acceptance([*(cloud(random, centre, 1000, 0.3) for centre in range(4)), cloud(random, 4, 15, 1.5)])
    assert accepted(cloud(random, 4, 200, 1.5)) > 0.75 and accepted(cloud(random, 0, 200, 0.3)) > 0.9
    assert accepted(cloud(random, 7, 200)) < 0.05


def test_a_category_of_one_image_borrows_the_others_spread():
    random = np.random.default_rng(3)
    accepted = acceptance([cloud(random, 0, 50), cloud(random, 1, 50), cloud(random, 2, 1)])
    assert accepted(cloud(random, 2, 200)) > 0.7 and accepted(cloud(random, 5, 200)) < 0.05


def test_noise_and_blanks_are_refused_in_every_format(cirec, index):
    Path("new").mkdir()
    Image.fromarray(np.random.default_rng(0).integers(256, size=(128, 192, 3), dtype=np.uint8)).save("new/noise.png")
    Image.new("RGB", (192, 128), "white").save("new/blank.png")
    picture(40, TINTS["red"]).save("new/red.jpg")
    command = ["classify", "new", "--classifier", "knn"]
    document = cirec.json(*command)
    validate(document, "output", "classify")
    assert [(row["label"], row["labels"]) for row in document["rows"]] == [(None, []), (None, []), ("red", ["red"])]
    assert [row["label"] for row in cirec.rows(*command, "--always")] == [row["likeliest"] for row in document["rows"]]
    rows = csv.DictReader(cirec(*command, "--format", "csv").out.splitlines())
    assert [(row["label"], row["likeliest"] in TINTS) for row in rows] == [("", True), ("", True), ("red", True)]
    for text in (cirec(*command, "--html", "page.html").out, Path("page.html").read_text()):
        kept, refused = text.split("Like none of the categories")
        assert "red.jpg" in kept and "noise.png" in refused and "noise.png" not in kept


def test_a_labelled_stranger_is_not_kept_for_being_like_itself(index, photos):
    Image.new("RGB", (192, 128), "white").save(photos / "red/blank.png")
    index.add(photos)
    assert index.classify(photos / "red/blank.png", "knn")[0].label is None


def test_with_one_example_of_each_nothing_is_refused(cirec, index, photos):
    index.remove([path for tint in TINTS for path in sorted((photos / tint).iterdir())[1:]])
    Image.new("RGB", (192, 128), "white").save("blank.png")
    done = cirec("classify", "blank.png", "--classifier", "knn")
    assert "Every image gets a label" in done.err and "Like none" not in done.out


def test_only_that_very_file_has_an_id(index, photos):
    files = [photos / "red/0.jpg", photos / "red/1.jpg", shutil.copy(photos / "red/0.jpg", "copy.jpg")]
    first, second, copy = index.classify(files, "knn")
    assert [Path(image.path) for image in index._store.images.each([first.id, second.id])] in (files[:2], files[1::-1])
    assert copy.id is None and copy.label == "red"


def pile(index, photos, name):
    """A folder of mixed pictures, added as any album would be."""
    (folder := photos / name).mkdir(parents=True)
    for number in range(6):
        picture(50 + number, TINTS["red" if number % 2 else "blue"]).save(folder / f"{number}.jpg")
    index.add(photos)
    return folder


def answers(index, paths):
    return [each.likeliest for each in index.classify(paths, "knn:k=1")]


@pytest.mark.parametrize("name", ["Camera", "Camera/2020", "Camera/blue"])
def test_a_folder_that_is_being_sorted_is_no_category(cirec, index, photos, name):
    folder = pile(index, photos, name)
    assert answers(index, photos / "Camera") == ["blue", "red"] * 3
    assert answers(index, sorted(folder.iterdir())[:4]) == ["blue", "red"] * 2
    note = cirec("classify", folder, "--classifier", "knn").err
    assert f"6 images in the folder {folder.name!r}" in " ".join(note.split())


@pytest.mark.parametrize("name", ["Unsorted", "_to sort/2020"])
def test_a_folder_named_as_unsorted_is_never_the_answer(index, photos, name):
    file = pile(index, photos, name) / "0.jpg"
    shutil.copy(file, "copy.jpg")
    assert answers(index, file) == answers(index, "copy.jpg") == ["blue"]


def test_labels_by_hand_are_always_categories(index, photos):
    index.label(photos / "red", "Unsorted")
    assert answers(index, photos / "red") == ["Unsorted"] * 4


def test_a_collection_or_a_few_of_its_files_can_still_be_checked(index, photos, caplog):
    expected = [tint for tint in sorted(TINTS) for _ in range(4)]
    assert sorted(answers(index, photos)) == answers(index, sorted(photos.iterdir())) == expected
    assert answers(index, photos / "red/0.jpg") == ["red"] and "Left out" not in caplog.text


def test_sorting_needs_two_other_labels(index, photos):
    index.remove(photos / "green")
    with pytest.raises(CirecError, match="without the folder 'red', to be sorted, the index has only the label 'blue'"):
        index.classify(photos / "red")


@pytest.mark.parametrize(("method", "refused"), [("fusion", 0.75), ("neural", 0.85)])
def test_corel_with_six_classes_known(benchmarks, real_index, models, method, refused):
    means, whole = benchmarks("refusal").means, real_index("corel", method)
    many, few = means(method, 50, 10, whole), means(method, 5, 5)
    assert many["known kept"] >= 0.92 and many["others refused"] >= refused and few["known kept"] >= 0.85
    assert min(many["blank, noise refused"], few["blank, noise refused"]) > 0.9


def test_a_projection_that_learned_from_the_examples_alone_still_refuses(benchmarks):
    figures = benchmarks("refusal").means("fusion", 50, 3)
    assert figures["known kept"] >= 0.9 and figures["others refused"] >= 0.55
