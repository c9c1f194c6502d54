import shutil
from pathlib import Path

import pytest
from helpers import everything, picture, state

from cirec_cli import CirecError, Index
from cirec_cli.collection import label_csv

EXPECTED = {"a.jpg": ("cat",), "sub/b c.jpg": ("dog", "café")}


@pytest.fixture
def files(tmp_path):
    Path("sub").mkdir()
    for name in EXPECTED:
        Path(name).touch()
    return tmp_path


def read(text, encoding="utf-8"):
    Path("labels.csv").write_text(text, encoding, newline="")
    found = label_csv.read(str(Path("labels.csv").resolve()))
    return {Path(path).relative_to(Path.cwd()).as_posix(): each.labels for path, each in found.items()}


@pytest.mark.parametrize(
    "text",
    [
        "path,label\na.jpg,cat\nsub/b c.jpg,dog\nsub/b c.jpg,café\n",
        "a.jpg,cat\nsub/b c.jpg,dog,café",
        "\ufeffPath;Label\r\na.jpg;cat\r\nsub\\b c.jpg;dog;café\r\n",
        'sep=;\nMy labels;\n;\n\nFile name;Class\n\na.jpg;cat\n;\nsub/b c.jpg;"dog;café"\n',
        "label\tpath\rcat\ta.jpg\rdog\tsub/b c.jpg\rcafe\u0301\t./sub/b c.jpg\r",
        'id, path, label, note\n1, "a.jpg", cat , x\n2, SUB/B C.JPG, dog; café, y\n3,gone.jpg,cow,z\n',
        "path|label\na.jpg|cat\npath|label\nsub/b c.jpg|dog\nsub/b c.jpg|café\na.jpg|CAT\na.jpg|cat\n",
        "path,label\na.jpg,cat\nsub/b c.jpg,dog;café\n",
    ],
)
def test_label_files_as_people_save_them(files, text):
    assert read(text) == EXPECTED


@pytest.mark.parametrize(
    ("text", "encoding", "message"),
    [
        ("a.jpg,café\n", "cp1252", "CSV UTF-8"),
        ("a.jpg,cat\n", "utf-16", "CSV UTF-8"),
        ("", "utf-8", "no row"),
        ("a.jpg\nb.jpg\n", "utf-8", "no row"),
        ("x.jpg,cat\n", "utf-8", "'x.jpg' on line 1"),
        ("path,animal,place\na.jpg,cat,home\n", "utf-8", "heading 'label'"),
        ('a.jpg,"cat\nsub/b c.jpg,dog\n', "utf-8", "never closed"),
    ],
)
def test_an_unclear_label_file_names_the_cause(files, text, encoding, message):
    with pytest.raises(CirecError, match=message):
        read(text, encoding)


def test_a_label_file_relabels_unchanged_images_and_is_remembered(index, photos):
    Path("labels.csv").write_text("path,label\nphotos/red/0.jpg,warm\nphotos/red/0.jpg,first\nphotos/new.jpg,late\n")
    index.add(photos, labels="labels.csv")
    assert everything(index, picture(0))["photos/red/0.jpg"].labels == ("warm", "first")
    picture(60).save(photos / "new.jpg")
    index.add(photos)
    assert index.info().labels == {"first": 1, "late": 1, "warm": 1}


@pytest.mark.parametrize("rule", ["other.csv", "missing.csv", "voc", "corel"])
def test_a_rule_that_fits_nothing_changes_nothing(index, photos, rule):
    picture(0).save("elsewhere.jpg")
    Path("other.csv").write_text("elsewhere.jpg,x\n")
    (photos / "link.csv").symlink_to("../other.csv")
    for path in list(photos.rglob("*.jpg")):
        path.rename(path.with_stem(f"x{path.stem}"))
    with pytest.raises(CirecError):
        index.add(photos, labels=rule)
    index.add(photos)
    assert index.info().labels == {"blue": 4, "green": 4, "red": 4}


def test_voc_2006_layout(data):
    top = Path(shutil.copytree(data / "voc2006-labels/VOC2006", "VOC2006", copy_function=shutil.copyfile))
    top.chmod(0o755)
    marks = {
        (path.stem.split("_")[0], line.split()[0]): line.split()[1]
        for path in top.glob("ImageSets/*_*.txt")
        for line in path.read_text().splitlines()
    }
    names = sorted({name for _, name in marks})[:12]
    for folder in ("PNGImages", "SegmentationClass"):
        (top / folder).mkdir()
        for name in names:
            picture(int(name)).save(top / folder / f"{name}.png")
    with Index.create("db.sqlite", "color-correlogram") as index:
        assert index.add(".").added == len(names)
        for hit in index.search(picture(0), top=99):
            assert set(hit.labels) == {c for (c, name), mark in marks.items() if name == hit.path.stem and mark == "1"}
        assert {image.split for image in index._store.images.each()} == {"train", "val"}


def test_a_folders_name_is_a_label_unless_it_is_the_top_of_a_collection(index, photos):
    picture(80).save(photos / "red/new.jpg")
    picture(81).save(photos / "top.jpg")
    index.add(photos / "red")
    assert state(index)["photos/red/new.jpg"] == ("red",)
    with Index.create("siblings.sqlite", "color-correlogram") as siblings:
        siblings.add([photos / "red", photos / "green", photos / "top.jpg"])
        siblings.add(photos / "blue")
        picture(82).save(photos / "green/late.jpg")
        siblings.sync()
        assert siblings.info().labels == {"blue": 4, "green": 5, "red": 5}
