from pathlib import Path
from typing import Annotated

import typer

import cirec_cli
from cirec_cli.commands import options, output
from cirec_cli.reports import listings


def classify(
    paths: Annotated[list[Path], typer.Argument(help="Images, and folders of them.", readable=False)],
    categories: Annotated[
        list[str] | None,
        typer.Option("--as", metavar="LABEL", help="Sort by these words, with no examples. Repeatable."),
    ] = None,
    always: Annotated[
        bool, typer.Option("--always", help="Give the likeliest label even to an image like none of the categories.")
    ] = False,
    classifier: Annotated[str, typer.Option(metavar="NAME[:KEY=VALUE]", help="Such as svm, knn or knn:k=3.")] = "svm",
    method: options.Method = None,
    jobs: options.Jobs = None,
    format: options.Format = "table",
    html: options.Html = None,
    preview: options.Preview = False,
    db: options.Db = None,
) -> None:
    """Label images from the index's labelled ones, or by words. An indexed file does not vote for itself."""
    if categories and not options.find_index(db):
        options.check_output(html)
        found = cirec_cli.classify(paths, categories, method=method, jobs=jobs)
        output.show(None, found, listings.predictions(found), format, html, preview)
        return
    with options.opened(db, output=html) as index:
        found = index.classify(paths, classifier, categories=categories or (), always=always, method=method, jobs=jobs)
        output.show(index, found, listings.predictions(found), format, html, preview)
