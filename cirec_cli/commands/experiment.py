"""Measure methods on the index's labelled images, by the papers' protocols. Each result is kept as a run."""

from collections.abc import Callable
from inspect import Signature, signature
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from cirec_cli.commands import options
from cirec_cli.commands.options import Db, Html, Jobs, Plot, Seed, TablesFormat
from cirec_cli.commands.output import show_result

if TYPE_CHECKING:
    from cirec_cli import Experiments, Result

Methods = Annotated[
    list[str] | None, typer.Option("--method", metavar="NAME|FILE", help="A method, or an .npz of vectors. Repeatable.")
]
Classifiers = Annotated[
    list[str] | None,
    typer.Option("--classifier", metavar="NAME[:KEY=VALUE]", help="Such as svm, knn or knn:k=3. Repeatable."),
]
Folds = Annotated[
    int, typer.Option(min=2, max=100, help="Where the data has no splits; or the draws of --train-per-class.")
]
LeaveOneOut = Annotated[bool, typer.Option("--leave-one-out", help="Instead of folds, as for the 2007 tables.")]
Levels = Annotated[list[str] | None, typer.Option(metavar="LEVEL,...", help="Test this distortion.")]


Experiment = Callable[["Experiments"], "Result"]


def _run(
    experiment: Experiment,
    seed: Seed = 0,
    seeds: Annotated[int, typer.Option(min=1, max=1000, help="Give means over so many seeds, from --seed on.")] = 1,
    no_rerank: Annotated[bool, typer.Option("--no-rerank", help="Rank every method by its plain distance.")] = False,
    learn_from: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Learn codebooks and projections from other images.")
    ] = None,
    train_per_class: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Train classifiers on repeated draws of N images a class.")
    ] = None,
    jobs: Jobs = None,
    format: TablesFormat = "table",
    html: Html = None,
    plot: Plot = None,
    db: Db = None,
) -> None:
    options.check_plot(plot)
    with options.opened(db, output=html) as index:
        experiments = index.experiments(
            seed=seed,
            seeds=seeds,
            rerank=not no_rerank,
            learn_from=learn_from,
            train_per_class=train_per_class,
            jobs=jobs,
        )
        show_result(index, experiment(experiments), format, html, plot)


def _command(choose: Callable[..., Experiment]) -> Callable[..., None]:
    """A command with the options of `choose`, followed by those that all experiments share."""
    own, (_, *shared) = signature(choose).parameters, signature(_run).parameters.values()

    def command(**given: Any) -> None:
        _run(choose(**{name: given.pop(name) for name in own}), **given)

    command.__name__, command.__doc__ = choose.__name__, choose.__doc__
    command.__signature__ = Signature([*own.values(), *shared])  # type: ignore[attr-defined]  # what Typer reads
    return command


def _numbers(texts: list[str] | None, option: str) -> list[float]:
    try:
        return [float(word) for text in texts or [] for word in text.split(",")]
    except ValueError as error:
        raise typer.BadParameter(f"{option} takes numbers with a decimal point, separated by commas") from error


def _whole(texts: list[str] | None, option: str) -> list[int]:
    if not all(number.is_integer() and number > 0 for number in _numbers(texts, option)):
        raise typer.BadParameter(f"{option} takes whole numbers from 1 up")
    return list(map(int, _numbers(texts, option)))


def precision(
    methods: Methods = None,
    top: Annotated[list[str] | None, typer.Option(metavar="N,...", help="Default: 10,20,30,40,50.")] = None,
    include_query: Annotated[
        bool, typer.Option("--include-query", help="Count the query among its results, as in 2007.")
    ] = False,
    recall: Annotated[bool, typer.Option("--recall", help="Also give recall at each --top.")] = False,
) -> Experiment:
    """Precision by class and overall, and mean average precision."""
    tops = _whole(top, "--top")
    return lambda run: run.precision(methods or (), top=tops, include_query=include_query, recall=recall)


def classify(
    methods: Methods = None,
    classifiers: Classifiers = None,
    folds: Folds = 5,
    leave_one_out: LeaveOneOut = False,
) -> Experiment:
    """Accuracy of k-NN at k = 1, 3, 5, 7, 9 and 19, and of the SVM."""
    count = 0 if leave_one_out else folds
    return lambda run: run.classify(methods or (), classifiers or (), folds=count)


def confusion(
    methods: Methods = None,
    classifiers: Classifiers = None,
    folds: Folds = 5,
    leave_one_out: LeaveOneOut = False,
) -> Experiment:
    """The confusion matrix, by default of the SVM."""
    count = 0 if leave_one_out else folds
    return lambda run: run.confusion(methods or (), classifiers or (), folds=count)


def roc(
    methods: Methods = None,
    classifiers: Classifiers = None,
    folds: Folds = 5,
) -> Experiment:
    """AUC and 11-point average precision by class. On VOC, by default for the six methods of the 2010 Table 7."""
    return lambda run: run.roc(methods or (), classifiers or (), folds=folds)


def robustness(
    methods: Methods = None,
    classifiers: Classifiers = None,
    noise: Levels = None,
    brighten: Levels = None,
    darken: Levels = None,
    blur: Levels = None,
    sharpen: Levels = None,
    saturate: Levels = None,
    twirl: Levels = None,
    ripple: Levels = None,
    jpeg: Levels = None,
    crop: Levels = None,
    scale: Levels = None,
    rotate: Levels = None,
    flip: Levels = None,
    distortion: Annotated[
        list[str] | None, typer.Option(metavar="NAME=LEVEL", help="Any distortion, such as a plugin's.")
    ] = None,
) -> Experiment:
    """Accuracy on distorted test images. With no distortion named, the paper's 24 settings run.

    By default it compares the index's method, grid and color-correlogram, with the SVM.
    """
    flags = {"noise": noise, "brighten": brighten, "darken": darken, "blur": blur, "sharpen": sharpen}
    flags |= {"saturate": saturate, "twirl": twirl, "ripple": ripple, "jpeg": jpeg, "crop": crop}
    flags |= {"scale": scale, "rotate": rotate, "flip": flip}
    levels = {name: _numbers(texts, f"--{name}") for name, texts in flags.items()}
    for name, _, text in (each.rpartition("=") for each in distortion or []):
        if not name:
            raise typer.BadParameter("--distortion takes NAME=LEVEL, such as noise=25")
        levels.setdefault(name, []).extend(_numbers([text], "--distortion"))
    return lambda run: run.robustness(methods or (), classifiers or (), distortions=levels)


def sweep(
    parameter: Annotated[
        str,
        typer.Argument(
            metavar="KEY",
            help="A key of the method, or one of the papers' sweeps: grid, clusters, neighbours, distance, colours, "
            "or doubling (the 2007 rule for a codebook's size).",
        ),
    ] = "grid",
    values: Annotated[
        list[str] | None,
        typer.Option(metavar="VALUE,...", help="Numbers, words, true or false. Default: those that the papers tried."),
    ] = None,
    methods: Methods = None,
    classifiers: Classifiers = None,
) -> Experiment:
    """Vary one setting: in the papers' sweeps by default of their method, and otherwise of the index's."""
    key, tried = parameter.lower(), [_value(word.strip()) for text in values or [] for word in text.split(",")]
    return lambda run: run.sweep(key, methods or (), classifiers or (), values=tried)


def _value(word: str) -> int | float | bool | str:
    try:
        number = float(word)
    except ValueError:
        return {"true": True, "false": False}.get(word.lower(), word)
    return int(number) if number.is_integer() else number


def papers(
    methods: Methods = None,
) -> Experiment:
    """Every table of both papers that the data allows, and whether their claims hold. --method adds a method."""
    return lambda run: run.papers(methods or ())


SUBCOMMANDS = {
    each.__name__: _command(each) for each in (precision, classify, confusion, roc, robustness, sweep, papers)
}
