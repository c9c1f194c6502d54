import shutil

import pytest

from cirec_cli import CirecError, Index


@pytest.fixture
def voc(real_index):
    with Index.open(shutil.copy(real_index("voc2007", "color-correlogram"), "db.sqlite")) as index:
        yield index


def test_labels_splits_and_difficult_marks_are_read(voc, data):
    marks = [
        line.split()[1]
        for line in (data / "voc2007/VOC2007/ImageSets/Main/person_trainval.txt").read_text().splitlines()
    ]
    _, categories, values = voc._store.labels.matrix()
    person = values[:, categories.index("person")].tolist()
    assert [person.count(mark) for mark in (1, 0, -1)] == [marks.count(mark) for mark in ("1", "0", "-1")]
    assert (len(voc), len(categories)) == (1993, 20)
    with pytest.raises(CirecError, match="experiment roc"):
        voc.experiments().classify()


def test_roc_uses_the_datas_own_splits(voc):
    result = voc.experiments().roc("grid-pascal")
    assert "train (996) against val (997)" in result.notes[0]
    knn, svm = result.where(metric="auc", label=None)
    assert (knn.k, svm.classifier, svm.paper) == (21, "svm:kernel=linear", None)
    assert svm.value > 0.7 and knn.value > 0.65
