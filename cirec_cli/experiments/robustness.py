"""Train on clean images and test on distorted ones (2010 section 4.4, Tables 8 to 10)."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from cirec_cli.errors import CirecError
from cirec_cli.experiments import published
from cirec_cli.experiments.classification import conditions
from cirec_cli.experiments.lab import Lab
from cirec_cli.experiments.results import Measure, Result
from cirec_cli.experiments.statistics import with_values
from cirec_cli.images.sources import Source
from cirec_cli.models.signatures import Signing
from cirec_cli.plugin import contract
from cirec_cli.plugin.kinds import Classifier, Distortion
from cirec_cli.plugin.regions import Array, Pixels
from cirec_cli.plugin.registry import registry
from cirec_cli.progress import counted, track
from cirec_cli.signatures.augmentation import distorted
from cirec_cli.signatures.method_files import Named

REPEATS = 5
CLEAN = ("none", 0.0)
MEAN, MEAN_UNMET = "mean", "mean-unmet"
_TESTS_FOR_EACH_CLASS = 10


def robustness(
    lab: Lab, methods: Sequence[Named], chosen: Sequence[Classifier], settings: Sequence[tuple[str, float]]
) -> Result:
    wanted = list(dict.fromkeys((_distortion(lab, name, level), float(level)) for name, level in settings))
    truth, result = lab.data.targets(), Result("robustness", "Accuracy under distortion")
    learnable, splits = _splits(lab, result.notes)
    tested = np.unique(np.concatenate([test for _, test in splits]))
    models = [lab.model(named.method, learnable) for named in methods]
    lab.sign_all(models)
    trainings = [lab.training(model) for model in models]
    jobs = [(n, classifier, repeat) for n in range(len(models)) for classifier in chosen for repeat in range(REPEATS)]
    fitted = {
        (n, classifier, repeat): contract.fit(classifier, trainings[n].only(splits[repeat][0]))
        for n, classifier, repeat in track(jobs, "Training classifiers", len(jobs))
    }

    accuracies: dict[tuple[int, Classifier], dict[tuple[str, float], list[float]]] = {}

    def score(setting: tuple[str, float], signatures: Sequence[Array]) -> None:
        for (n, classifier, repeat), model in fitted.items():
            test = splits[repeat][1]
            scores = contract.scores(classifier, model, signatures[n][np.searchsorted(tested, test)], trainings[n])
            share = float((scores.argmax(axis=1) == truth[test]).mean())
            accuracies.setdefault((n, classifier), {}).setdefault(setting, []).append(share)

    score(CLEAN, [training.signatures[tested] for training in trainings])
    for distortion, level in track(wanted, "Distortions", len(wanted)):
        job = Signing(models, edit=partial(_distorted, distortion, level, lab.seed))
        score((distortion.name, level), lab.sign(job, tested, f"{distortion.name} {level:g}"))

    for (n, classifier), found in accuracies.items():
        lab.note(classifier)
        result.rows += _rows(lab, methods[n], classifier, found)
    result.notes += [
        f"While learning, {named.name} met {', '.join(met)}; {MEAN_UNMET} is over the other distortions."
        for named in methods
        if (met := named.method.distortions_met())
    ]
    result.settings = {
        "classifiers": [classifier.table() for classifier in chosen],
        "distortions": [[distortion.name, level] for distortion, level in wanted],
        "repeats": REPEATS,
    }
    result.details["sample"] = lab.data.images[tested[0]].path
    return result


def _distortion(lab: Lab, name: str, level: float) -> Distortion:
    distortion = registry().create(Distortion, name, "The distortion")
    contract.check_level(distortion, level)
    lab.note(distortion)
    return distortion


def _splits(lab: Lab, notes: list[str]) -> tuple[Array, list[tuple[Array, Array]]]:
    """The rows that are never tested, and each repeat's training and test rows.

    Test images come from at most half of each class, so that one round of learning on the rest serves every repeat.
    """
    data, random = lab.data, np.random.default_rng(lab.seed)
    everything, truth = np.arange(len(data)), data.targets()
    tests: list[list[int]] = [[] for _ in range(REPEATS)]
    for number in range(len(data.categories)):
        members = np.flatnonzero(truth == number)
        count = min(_TESTS_FOR_EACH_CLASS, max(1, len(members) // 10))
        pool = random.permutation(np.intersect1d(members, data.official.test) if data.official else members)
        pool = pool if data.official else pool[: len(pool) // 2]
        for test, rows in zip(tests, np.resize(pool, (REPEATS, min(count, len(pool)))), strict=True):
            test += rows.tolist()
    if not tests[0]:
        raise CirecError("Every class has just one image, so there is nothing to test on.")
    if lonely := data.small_classes(2):
        notes.append(f"Never tested: {counted(len(lonely), 'label')} with one image.")
    trainable = data.official.training if data.official else everything
    # A copy of a test image is a test image too.
    tested = {data.images[row].source.digest for test in tests for row in test}
    learnable = np.array([row for row in trainable if data.images[row].source.digest not in tested], np.intp)
    if not len(learnable):
        raise CirecError("Every image is a copy of a test image, so there is nothing to learn from.")
    notes.append(
        f"Mean and deviation of {REPEATS} repeats, each testing {counted(len(tests[0]), 'distorted image')} after "
        f"training on {data.official.training_name if data.official else 'the other images'}, clean."
    )
    notes.append(lab.learning_note(learnable))
    return learnable, [(np.setdiff1d(trainable, test), np.sort(test)) for test in tests]


def _rows(lab: Lab, named: Named, classifier: Classifier, found: dict[tuple[str, float], list[float]]) -> list[Measure]:
    def row(name: str, level: float | None, settings: Sequence[tuple[str, float]]) -> Measure:
        repeats = np.mean([found[setting] for setting in settings], axis=0)
        mean, deviation = float(repeats.mean()), float(repeats.std(ddof=1))
        fields = {"distortion": name, "level": level, **conditions(classifier)}
        return with_values(Measure(named.name, "accuracy", mean, deviation, **fields), repeats)

    rows = lab.beside_published(named, published.Protocol(), [row(*setting, [setting]) for setting in found])
    papers = {setting: each.paper for setting, each in zip(found, rows, strict=True) if each.paper is not None}
    changed, met = list(found)[1:], named.method.distortions_met()
    unmet = [setting for setting in changed if met and setting[0] not in met]
    for name, settings in [(MEAN, changed), (MEAN_UNMET, unmet)]:
        if settings and len(changed) > 1:
            paper = round(float(np.mean([papers[s] for s in settings])), 4) if papers.keys() >= {*settings} else None
            rows.append(replace(row(name, None, settings), paper=paper))
    return rows


def _distorted(distortion: Distortion, level: float, seed: int, image: Pixels, source: Source) -> Pixels:
    # Another stream than learning's, so that a test never repeats the chance of an edit that was learned.
    return distorted(image, distortion, level, source.random(seed + 2**32))
