"""Measure methods on the index's labelled images, by the papers' protocols. Each result is kept as a run."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from cirec_cli.commands import options
from cirec_cli.commands.options import Db, Html, Jobs, Seed, TablesFormat
from cirec_cli.commands.output import show_result

if TYPE_CHECKING:
    from cirec_cli import Experiments, Result

Methods = Annotated[list[str] | None, typer.Option("--method", metavar="NAME|FILE", help="A method. Repeatable.")]
Classifiers = Annotated[
    list[str] | None,
    typer.Option("--classifier", metavar="NAME[:KEY=VALUE]", help="Such as svm, knn or knn:k=3. Repeatable."),
]
Folds = Annotated[int, typer.Option(min=2, max=100, help="For cross-validation, where the data has no splits.")]
LeaveOneOut = Annotated[bool, typer.Option("--leave-one-out", help="Instead of folds, as for the 2007 tables.")]
Levels = Annotated[list[str] | None, typer.Option(metavar="LEVEL,...", help="Test this distortion.")]


def _run(
    experiment: Callable[["Experiments"], "Result"],
    seed: int,
    jobs: int | None,
    form: str,
    html: Path | None,
    db: Path | None,
) -> None:
    with options.opened(db, output=html) as index:
        show_result(index, experiment(index.experiments(seed=seed, jobs=jobs)), form, html)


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
    seed: Seed = 0,
    jobs: Jobs = None,
    format: TablesFormat = "table",
    html: Html = None,
    db: Db = None,
) -> None:
    """Precision by class and overall, and mean average precision."""
    tops = _whole(top, "--top")
    _run(lambda run: run.precision(methods or (), top=tops, include_query=include_query), seed, jobs, format, html, db)


def classify(
    methods: Methods = None,
    classifiers: Classifiers = None,
    folds: Folds = 5,
    leave_one_out: LeaveOneOut = False,
    seed: Seed = 0,
    jobs: Jobs = None,
    format: TablesFormat = "table",
    html: Html = None,
    db: Db = None,
) -> None:
    """Accuracy of k-NN at k = 1, 3, 5, 7, 9 and 19, and of the SVM."""
    count = 0 if leave_one_out else folds
    _run(lambda run: run.classify(methods or (), classifiers or (), folds=count), seed, jobs, format, html, db)


def confusion(
    methods: Methods = None,
    classifiers: Classifiers = None,
    folds: Folds = 5,
    leave_one_out: LeaveOneOut = False,
    seed: Seed = 0,
    jobs: Jobs = None,
    format: TablesFormat = "table",
    html: Html = None,
    db: Db = None,
) -> None:
    """The confusion matrix, by default of the SVM."""
    count = 0 if leave_one_out else folds
    _run(lambda run: run.confusion(methods or (), classifiers or (), folds=count), seed, jobs, format, html, db)


def roc(
    methods: Methods = None,
    classifiers: Classifiers = None,
    folds: Folds = 5,
    seed: Seed = 0,
    jobs: Jobs = None,
    format: TablesFormat = "table",
    html: Html = None,
    db: Db = None,
) -> None:
    """AUC and 11-point average precision by class. On VOC, by default for the six methods of the 2010 Table 7."""
    _run(lambda run: run.roc(methods or (), classifiers or (), folds=folds), seed, jobs, format, html, db)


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
    seed: Seed = 0,
    jobs: Jobs = None,
    format: TablesFormat = "table",
    html: Html = None,
    db: Db = None,
) -> None:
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
    _run(lambda run: run.robustness(methods or (), classifiers or (), distortions=levels), seed, jobs, format, html, db)


def sweep(
    parameter: Annotated[
        Literal["grid", "clusters", "neighbours", "distance", "doubling"],
        typer.Argument(case_sensitive=False, help="What to vary; doubling is the 2007 rule for a codebook's size."),
    ] = "grid",
    values: Annotated[
        list[str] | None, typer.Option(metavar="N,...", help="Default: those that the papers tried.")
    ] = None,
    methods: Methods = None,
    classifiers: Classifiers = None,
    seed: Seed = 0,
    jobs: Jobs = None,
    format: TablesFormat = "table",
    html: Html = None,
    db: Db = None,
) -> None:
    """Vary one setting, by default of the method on which the papers varied it."""
    numbers = _whole(values, "--values")
    _run(
        lambda run: run.sweep(parameter, methods or (), classifiers or (), values=numbers), seed, jobs, format, html, db
    )


def papers(
    methods: Methods = None,
    seed: Seed = 0,
    jobs: Jobs = None,
    format: TablesFormat = "table",
    html: Html = None,
    db: Db = None,
) -> None:
    """Every table of both papers that the data allows, and whether their claims hold. --method adds a method."""
    _run(lambda run: run.papers(methods or ()), seed, jobs, format, html, db)


SUBCOMMANDS = {
    command.__name__: command for command in (precision, classify, confusion, roc, robustness, sweep, papers)
}
