"""`cluster` and `audit`."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from helpers import TINTS, make_collection, picture, validate
from PIL import Image

from cirec_cli import CirecError, Index

FIRST, SECOND, THIRD = TINTS


def quick_method(distance):
    (path := Path("quick.toml")).write_text(
        f'distance = "{distance}"\n[[channels]]\npartitioner = {{ name = "grid", cells = 1 }}\n'
        'descriptor = "hsv-histogram"\nencoding = "raw"\n'
    )
    return path


@pytest.fixture
def album(tmp_path, built_once, prebuilt_index):
    """An index of twenty images in each of three labelled folders."""
    folder = shutil.copytree(built_once("album", lambda folder: make_collection(folder, 20)), tmp_path / "album")
    with prebuilt_index("album-quick", folder, quick_method("l1")) as index:
        yield index


def found(index, finding, **options):
    return [each for each in index.audit(**options) if each.finding == finding]


def test_clusters_are_the_kinds_of_image_largest_first_and_from_the_centre_out(album, cirec):
    album.remove([f"album/{FIRST}/{n}.jpg" for n in range(6)] + [f"album/{THIRD}/{n}.jpg" for n in range(3)])
    document = cirec.json("cluster")
    validate(document, "output", "cluster")
    rows = document["rows"]
    assert [(row["cluster"], row["label"]) for row in rows] == [(1, SECOND)] * 20 + [(2, THIRD)] * 17 + [
        (3, FIRST)
    ] * 14
    assert rows == sorted(rows, key=lambda row: (row["cluster"], row["distance"]))
    assert rows[0]["distance"] < rows[19]["distance"]
    assert "51 images in 3 clusters" in cirec("cluster").out
    assert {row["cluster"] for row in cirec.rows("cluster", "--count", "5")} == {1, 2, 3, 4, 5}


def test_clusters_ignore_labels_and_repeat(album):
    before = [(each.cluster, each.id, each.distance) for each in album.cluster(7)]
    album.label("album", "same")
    assert [(each.cluster, each.id, each.distance) for each in album.cluster(7)] == before


def test_a_wrong_label_is_found_and_a_clean_collection_is_not_accused(album, cirec):
    assert "No label was found wrong" in cirec("audit").out
    cirec("label", f"album/{FIRST}/3.jpg", "--set", SECOND)
    document = cirec.json("audit")
    validate(document, "output", "audit")
    first = document["rows"][0]
    assert first["path"] == str(Path(f"album/{FIRST}/3.jpg").absolute())
    assert (first["finding"], first["label"], first["suggested"]) == ("mislabelled", SECOND, FIRST)
    assert "Probably mislabelled: 1 image" in cirec("audit").out
    assert [row["finding"] for row in cirec.rows("audit", "--top", "1")] == ["mislabelled", "outlier"]


def test_identical_copies_do_not_vouch_for_each_other(album):
    copies = [Path(shutil.copy(f"album/{FIRST}/0.jpg", f"album/{SECOND}/copy{n}.jpg")).absolute() for n in range(12)]
    album.add("album", jobs=1)
    assert {each.path for each in found(album, "mislabelled") if each.score > 0.5} == set(copies)


def test_several_labels_are_wrong_only_together_and_a_lone_label_is_not_judged(album):
    album.label(f"album/{THIRD}/0.jpg", [SECOND, THIRD])
    album.label(f"album/{FIRST}/1.jpg", [SECOND, THIRD])
    album.label(f"album/{SECOND}/2.jpg", "lone")
    assert [(each.path.name, each.suggested) for each in found(album, "mislabelled") if each.score > 0.5] == [
        ("1.jpg", FIRST)
    ]


@pytest.mark.parametrize("labels", [[], ["one"]])
def test_a_clump_of_strangers_is_found_without_labels(album, labels):
    random = np.random.default_rng(0)
    for number in range(10):
        Image.fromarray(random.integers(256, size=(128, 192, 3), dtype=np.uint8)).save(f"album/noise{number}.png")
    album.add("album", jobs=1)
    album.label("album", labels)
    assert [(each.finding, each.path.suffix) for each in album.audit(top=10)] == [("outlier", ".png")] * 10


def test_away_images_and_other_folders_are_left_out(index, cirec):
    Path(f"photos/{FIRST}/0.jpg").unlink()
    index.sync()
    assert len(index.cluster(2)) == 11
    rows = cirec.rows("cluster", "--db", index.path, "--in", f"photos/{FIRST}")
    assert sorted(Path(row["path"]).name for row in rows) == ["1.jpg", "2.jpg", "3.jpg"]
    with pytest.raises(CirecError, match="None of these images is available"):
        index.audit(within=f"photos/{FIRST}/0.jpg")


@pytest.mark.parametrize(
    ("distance", "seeds"), [("l1", [0] * 6), ("l1", [0, 1]), ("cosine", [0]), ("cosine", range(5))]
)
def test_tiny_and_identical_collections(distance, seeds):
    for number, seed in enumerate(seeds):
        (folder := Path("few", "ab"[number % 2])).mkdir(parents=True, exist_ok=True)
        picture(seed).save(folder / f"{number}.png")
    with Index.create("few.sqlite", quick_method(distance)) as index:
        index.add("few", jobs=1)
        members, different = index.cluster(), len(set(seeds))
        assert len(members) == len(seeds)
        assert members[-1].cluster == max(1, different // 2)
        assert index.cluster(different)[-1].cluster == different
        assert not [each for each in found(index, "mislabelled") if each.score > 0.5]
        with pytest.raises(CirecError, match=f"cannot be made of {different} different image"):
            index.cluster(different + 1)


def test_bad_numbers_are_refused(index):
    with pytest.raises(CirecError, match="count must be 1 or more"):
        index.cluster(0)
    with pytest.raises(CirecError, match="top must be 1 or more"):
        index.audit(top=0)


def test_pages_and_previews_show_every_section(album, cirec, monkeypatch):
    album.label(f"album/{FIRST}/3.jpg", SECOND)
    cirec("audit", "--html", "audit.html", "--top", "2")
    page = Path("audit.html").read_text()
    assert f"{SECOND}, or {FIRST}?" in page
    assert "Least like the rest" in page
    monkeypatch.setattr("cirec_cli.reports.galleries._MOST_IN_A_TERMINAL", 6)
    out = cirec("cluster", "--count", "3", "--preview", "--html", "groups.html").out
    assert "Cluster 3" in out
    assert Path("groups.html").read_text().count("data:image/") >= 60


def test_accuracy_on_corel(corel_fusion, benchmarks):
    sorting = benchmarks("sorting")
    assert sorting.agreement(corel_fusion, 10, 0)[0] >= 0.82
    assert sorting.agreement(corel_fusion, None, 0)[0] >= 0.75
    assert sorting.changed_labels(corel_fusion, 0)[0] >= 0.82
    assert sorting.planted_strangers(corel_fusion, 0) >= 8
    assert sorting.planted_strangers(corel_fusion, 0, ["document"]) >= 8
    with Index.open(corel_fusion) as index:
        assert found(index, "mislabelled")[0].score < 0.5
