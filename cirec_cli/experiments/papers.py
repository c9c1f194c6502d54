"""Every table of both papers that the data allows, and whether the papers' claims hold on it."""

import time
from collections.abc import Callable, Iterator, Sequence

from cirec_cli.errors import CirecError, PluginError
from cirec_cli.experiments import published
from cirec_cli.experiments.classification import classifiers, classify, confusion
from cirec_cli.experiments.lab import Lab
from cirec_cli.experiments.precision import precision
from cirec_cli.experiments.published import LEAVE_ONE_OUT
from cirec_cli.experiments.results import Claim, Measure, Result
from cirec_cli.experiments.robustness import MEAN, robustness
from cirec_cli.experiments.roc import roc
from cirec_cli.experiments.sweep import PARAMETERS, sweep
from cirec_cli.experiments.vectors import is_vector_file
from cirec_cli.progress import track
from cirec_cli.signatures.method_files import MethodLike, Named

_PASCAL = "2010 7"


def papers(lab: Lab, extra: Sequence[MethodLike]) -> Result:
    """`extra` methods are added to the tables that compare methods."""
    result = Result("papers", "Both papers")
    plan = _plan(lab, extra)
    for table, (title, run) in track(plan.items(), "Tables", len(plan)):
        start = time.monotonic()
        try:
            if table != _PASCAL and not lab.data.is_exclusive:
                raise CirecError("It needs one label for each image.")
            part = run()
        except PluginError:
            raise
        except CirecError as error:
            result.notes.append(f"{table} was not run. {error}")
            continue
        part.title, part.seconds = f"{table}: {title}", time.monotonic() - start
        part.settings["table"] = table
        result.parts.append(part)
    if not result.parts:
        raise CirecError(result.notes[0])
    return result


def _plan(lab: Lab, extra: Sequence[MethodLike]) -> dict[str, tuple[str, Callable[[], Result]]]:
    def among(*names: str) -> list[Named]:
        return lab.methods([*names, *extra])

    def pascal() -> Result:
        if not lab.data.official:
            raise CirecError("It needs data with its own splits, such as PASCAL VOC.")
        return roc(lab, among(*published.PASCAL_METHODS), ["knn", "svm"], 5)

    knn, svm, tops = classifiers(["knn"], published.KS), classifiers(["svm"], []), published.TOPS
    first, second = among("cirec-2007", "mpeg7", "color-correlogram"), among(*published.METHODS_2010)
    sturdy = lab.methods(["grid", "color-correlogram", *(spec for spec in extra if not is_vector_file(spec))])
    counts_query = not (lab.data.official or lab.data.benchmark)
    return {
        "2007 I-III": ("precision", lambda: precision(lab, first, tops, counts_query)),
        "2007 IV": ("accuracy", lambda: classify(lab, first, knn, LEAVE_ONE_OUT)),
        "2007 V": ("confusion", lambda: confusion(lab, first[:1], classifiers(["knn"], [7]), LEAVE_ONE_OUT)),
        "2007 VI-VII": ("grid size", lambda: sweep(lab, first[:1], "grid", PARAMETERS["grid"].values, knn)),
        "2010 3": ("precision", lambda: precision(lab, second, tops, False)),
        "2010 4": ("accuracy", lambda: classify(lab, second, knn, 5)),
        "2010 5": ("accuracy", lambda: classify(lab, among(*published.SVM_2010), svm, 5)),
        "2010 6": ("confusion", lambda: confusion(lab, second[:1], svm, 5)),
        _PASCAL: ("PASCAL", pascal),
        "2010 8-10": ("robustness", lambda: robustness(lab, sturdy, svm, published.SETTINGS)),
    }


def claims(parts: Sequence[Result]) -> Iterator[Claim]:
    done = {part.settings["table"]: part for part in parts}

    def best(table: str, **conditions: object) -> Measure | None:
        rows = done[table].where(**conditions) if table in done else []
        return max(rows, key=lambda row: row.value, default=None)

    def at_10(table: str, method: str, **conditions: object) -> Measure | None:
        return best(table, method=method, top=10, label=None, **conditions)

    def svm(method: str) -> Measure | None:
        return best("2010 5", method=method)

    def auc(method: str, classifier: str = "svm:kernel=linear") -> Measure | None:
        return best(_PASCAL, method=method, metric="auc", label=None, classifier=classifier)

    def under(method: str, distortion: str, level: float | None = None) -> Measure | None:
        return best("2010 8-10", method=method, distortion=distortion, level=level)

    sizes = [at_10("2007 VI-VII", "cirec-2007", setting=cells) for cells in (4, 8, 24, 32)]
    comparisons = {
        "2007: cluster correlogram beats colour correlogram": (
            at_10("2007 I-III", "cirec-2007"),
            at_10("2007 I-III", "color-correlogram"),
        ),
        "2007: cluster correlogram beats plain MPEG-7": (
            at_10("2007 I-III", "cirec-2007"),
            at_10("2007 I-III", "mpeg7"),
        ),
        "2007: 16 x 16 is the best grid": (
            at_10("2007 VI-VII", "cirec-2007", setting=16),
            max(filter(None, sizes), key=lambda row: row.value, default=None),
        ),
        "2010: grid beats colour correlogram": (at_10("2010 3", "grid"), at_10("2010 3", "color-correlogram")),
        "2010: grid beats plain MPEG-7": (at_10("2010 3", "grid"), at_10("2010 3", "mpeg7")),
        "2010: colour correlogram beats plain MPEG-7": (at_10("2010 3", "color-correlogram"), at_10("2010 3", "mpeg7")),
        "2010: grid beats salient points": (at_10("2010 3", "grid"), at_10("2010 3", "salient")),
        "2010: SVM beats k-NN": (svm("grid"), best("2010 4", method="grid")),
        "2010: correlogram beats histogram, on a grid": (svm("grid"), svm("grid-histogram")),
        "2010: correlogram beats histogram, on salient points": (svm("salient"), svm("salient-histogram")),
        "2010: grid stands distortion better than colour correlogram": (
            under("grid", MEAN),
            under("color-correlogram", MEAN),
        ),
        "2010: at noise 25, colour correlogram beats grid": (
            under("color-correlogram", "noise", 25),
            under("grid", "noise", 25),
        ),
        "PASCAL: salient points beat grid": (auc("salient-pascal"), auc("grid-pascal")),
        "PASCAL: correlogram beats histogram": (auc("grid-pascal"), auc("grid-histogram-pascal")),
        "PASCAL: grid beats colour correlogram": (auc("grid-pascal"), auc("color-correlogram")),
        "PASCAL: grid beats plain MPEG-7": (auc("grid-pascal"), auc("mpeg7")),
        "PASCAL: SVM beats k-NN": (auc("grid-pascal"), auc("grid-pascal", "knn")),
    }
    for text, (winner, loser) in comparisons.items():
        if winner and loser:
            yield Claim(text, winner.value > loser.value, f"{winner.metric} {winner.value:.3f} vs {loser.value:.3f}")
