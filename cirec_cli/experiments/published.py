"""The figures of both papers, as printed.

2007: Abdullah and Wiering, "CIREC: Cluster Correlogram Image Retrieval and Categorization using MPEG-7 Descriptors".
2010: Abdullah, Veltkamp and Wiering, "Fixed partitioning and salient points with MPEG-7 cluster correlograms for image
categorization". Rows for classes are in the papers' order.
"""

from collections.abc import Hashable, Sequence
from typing import NamedTuple

from cirec_cli.experiments.results import Measure

LEAVE_ONE_OUT = 0
"""As a number of folds."""

TOPS = (10, 20, 30, 40, 50)
KS = (1, 3, 5, 7, 9, 19)
DISTORTIONS: dict[str, tuple[float, ...]] = {
    "noise": (10, 25, 50),
    "brighten": (1.5, 2.0, 2.5),
    "darken": (0.8, 0.6, 0.4),
    "blur": (2, 3, 4),
    "sharpen": (2, 4, 6),
    "saturate": (1.5, 2.0, 2.5),
    "twirl": (1, 2, 3),
    "ripple": (15, 5, 1),
}
SETTINGS = [(name, float(level)) for name, levels in DISTORTIONS.items() for level in levels]
# Table 7's methods M1 to M6, each with its k.
PASCAL_METHODS = {
    "grid-pascal": 21,
    "salient-pascal": 35,
    "color-correlogram": 41,
    "mpeg7": 45,
    "grid-histogram-pascal": 49,
    "salient-histogram-pascal": 35,
}

Table = dict[tuple[Hashable, ...], float]


def _table(rows: Sequence[Hashable], columns: Sequence[Hashable], text: str, scale: float = 100) -> Table:
    values = [round(float(word) / scale, 4) for word in text.replace("/", " ").split()]
    return dict(zip([(row, column) for row in rows for column in columns], values, strict=True))


_CLASSES_AND_ALL = [*range(10), None]

# Tables I to III, by method: (class, top). The query is counted.
PRECISION_2007 = {
    "cirec-2007": _table(
        _CLASSES_AND_ALL,
        TOPS,
        """75 70 65 63 60 / 69 63 58 55 52 / 66 56 51 46 43 / 94 91 89 87 84 / 100 100 100 100 100 / 72 60 54 49 45
        96 93 91 89 87 / 96 92 90 88 84 / 72 66 62 59 57 / 84 78 75 71 66 / 82 77 74 71 68""",
    ),
    "mpeg7": _table(
        _CLASSES_AND_ALL,
        TOPS,
        """68 57 51 46 42 / 52 44 40 37 35 / 49 41 37 35 33 / 68 62 57 53 50 / 100 100 99 99 91 / 58 44 37 34 30
        88 81 78 74 70 / 86 78 72 67 63 / 47 40 34 32 29 / 58 49 44 40 38 / 67 60 55 52 48""",
    ),
    "color-correlogram": _table(
        _CLASSES_AND_ALL,
        TOPS,
        """78 69 65 62 59 / 53 44 41 38 36 / 63 55 49 45 42 / 69 61 57 55 52 / 100 100 100 100 100 / 68 55 49 44 41
        89 79 74 70 66 / 97 92 88 84 79 / 47 41 38 36 35 / 77 70 65 61 57 / 74 67 63 60 57""",
    ),
}
# Table IV: (method, k).
KNN_2007 = _table(
    ["cirec-2007", "mpeg7", "color-correlogram"],
    KS,
    "87.0 88.1 88.2 89.4 89.0 87.7 / 75.7 74.8 76.9 75.9 76.5 74.0 / 80.7 81.2 80.4 80.7 81.5 80.0",
)
# Table V: (class, predicted), for cirec-2007 with k = 7.
CONFUSION_2007 = _table(
    range(10),
    range(10),
    """81 1 4 0 1 6 2 2 1 2 / 4 82 1 0 0 0 0 1 12 0 / 6 4 81 0 0 3 4 0 1 1 / 0 1 0 98 0 0 0 1 0 0
    0 0 0 0 100 0 0 0 0 0 / 6 0 1 0 1 80 0 7 4 1 / 0 0 0 0 0 1 99 0 0 0 / 0 0 0 0 0 0 0 99 1 0
    1 7 2 0 1 3 1 1 84 0 / 2 0 1 0 4 1 0 1 1 90""",
    scale=1,
)
# Tables VI and VII: (cells, top) and (cells, k). The row for 8 comes from Tables I and IV.
GRID_PRECISION_2007 = _table(
    [4, 8, 16, 24, 32], TOPS, "77 72 68 65 62 / 82 77 74 71 68 / 84 78 74 71 68 / 82 77 72 69 66 / 82 76 72 68 65"
)
GRID_KNN_2007 = _table(
    [4, 8, 16, 24, 32],
    KS,
    """82.1 83.4 84.0 84.3 85.1 83.2 / 87.0 88.1 88.2 89.4 89.0 87.7 / 88.7 89.4 90.1 89.2 89.1 89.2
    87.9 88.1 89.3 88.9 88.8 87.7 / 86.7 87.2 87.7 87.6 87.7 87.1""",
)

METHODS_2010 = ("grid", "salient", "color-correlogram", "mpeg7")
# Table 3: (method, top). The query is left out.
PRECISION_2010 = _table(METHODS_2010, TOPS, "80 76 73 70 67 / 78 74 71 68 65 / 71 65 61 58 56 / 62 56 52 50 47")
# Table 4: (method, k).
KNN_2010 = _table(
    METHODS_2010,
    KS,
    """87.9 89.4 89.2 89.7 88.2 88.0 / 85.4 86.5 87.4 88.6 87.5 87.1 / 80.7 81.2 80.4 80.7 81.5 80.0
    71.4 74.8 74.8 74.5 73.7 72.8""",
)
# Table 5.
SVM_2010 = {"grid": 0.934, "salient": 0.918, "grid-histogram": 0.929, "salient-histogram": 0.908}
# Table 6: (class, predicted), for grid with the SVM. Two of its rows sum to 99.
CONFUSION_2010 = _table(
    range(10),
    range(10),
    """89 1 1 0 1 7 0 0 1 0 / 2 85 2 1 0 0 1 1 8 0 / 1 4 86 2 0 4 1 0 0 2 / 0 1 0 98 0 0 0 0 0 1
    0 0 0 0 100 0 0 0 0 0 / 1 0 1 0 0 94 0 3 1 0 / 0 0 0 0 0 0 99 0 0 1 / 0 1 0 0 0 0 0 99 0 0
    0 7 0 0 0 3 0 0 90 0 / 2 1 0 1 0 0 0 0 2 94""",
    scale=1,
)
_VOC_2006 = ["bicycle", "bus", "car", "cat", "cow", "dog", "horse", "motorbike", "person", "sheep", None]
# Table 7, by classifier: (class, method).
AUC_2010 = {
    "knn": _table(
        _VOC_2006,
        list(PASCAL_METHODS),
        """860 862 768 764 851 845 / 896 919 796 809 870 883 / 933 939 834 855 905 917 / 841 837 790 751 851 845
        878 881 839 787 892 899 / 784 798 723 717 803 817 / 814 773 717 670 808 773 / 848 898 740 762 838 874
        742 748 646 639 677 692 / 881 892 860 810 896 903 / 848 855 771 756 839 845""",
        scale=1000,
    ),
    "svm": _table(
        _VOC_2006,
        list(PASCAL_METHODS),
        """886 909 825 876 845 847 / 950 951 877 913 896 899 / 949 953 846 934 905 918 / 876 875 817 861 864 855
        908 911 860 896 881 885 / 817 814 752 810 816 807 / 845 850 742 837 789 784 / 924 940 839 894 854 868
        771 778 706 762 660 678 / 908 913 879 910 876 906 / 883 889 814 869 839 845""",
        scale=1000,
    ),
}
# The one figure for VOC 2007: (classifier, class, method).
AP_2010: Table = {("svm", "aeroplane", "salient-pascal"): 0.52}
# Tables 8 to 10: (method, (distortion, level)).
ROBUSTNESS_2010 = _table(
    ["grid", "color-correlogram"],
    [("none", 0.0), *SETTINGS],
    """92.4 / 81.8 50.2 39.6 / 76.4 65.6 59.8 / 52.4 26.2 16.0 / 86.8 72.0 53.4 / 87.0 82.6 80.2 / 86.6 82.8 78.4
    83.2 81.6 81.0 / 89.8 86.8 56.0
    88.2 / 71.0 64.6 47.2 / 60.4 48.0 38.4 / 37.0 11.6 10.0 / 58.2 15.8 11.8 / 68.6 64.2 58.6 / 70.0 55.8 43.0
    70.2 69.6 69.2 / 74.6 71.8 62.2""",
)


class Protocol(NamedTuple):
    """What the papers' tables differ in. `swept` is the name of a sweep."""

    include_query: bool = False
    folds: int | None = None
    swept: str | None = None


def value(data: str | None, method: str | None, protocol: Protocol, row: Measure, classes: list[str]) -> float | None:
    """The figure that a paper gives for exactly this measurement, if one does."""
    number, guess = (None if name is None else classes.index(name) for name in (row.label, row.predicted))
    if data in ("voc2006", "voc2007"):
        kinds = {("knn", PASCAL_METHODS.get(method or "")): "knn", ("svm:kernel=linear", None): "svm"}
        kind = kinds.get((row.classifier or "", row.k), "")
        if (data, row.metric) == ("voc2006", "auc"):
            return AUC_2010.get(kind, {}).get((row.label, method))
        return AP_2010.get((kind, row.label, method)) if (data, row.metric) == ("voc2007", "ap") else None
    if data != "corel":
        return None
    if row.distortion:
        return ROBUSTNESS_2010.get((method, (row.distortion, row.level))) if row.classifier == "svm" else None
    match protocol.swept, row.metric, row.classifier, protocol.folds:
        case None, "precision", _, _ if protocol.include_query:
            return PRECISION_2007.get(method or "", {}).get((number, row.top))
        case None, "precision", _, _ if row.label is None:
            return PRECISION_2010.get((method, row.top))
        case None, "accuracy", "knn", folds:
            return {5: KNN_2010, LEAVE_ONE_OUT: KNN_2007}.get(folds or 0, {}).get((method, row.k))
        case None, "accuracy", "svm", 5:
            return SVM_2010.get(method or "")
        case None, "count", "svm", 5 if method == "grid":
            return CONFUSION_2010[number, guess]
        case None, "count", "knn", 0 if (method, row.k) == ("cirec-2007", 7):
            return CONFUSION_2007[number, guess]
        case "grid", "precision", _, _ if protocol.include_query:
            return GRID_PRECISION_2007.get((row.setting, row.top))
        case "grid", "accuracy", "knn", 0:
            return GRID_KNN_2007.get((row.setting, row.k))
    return None
