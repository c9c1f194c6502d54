"""Every experiment, and looking at its run, on crops of real photos."""

import shutil
from pathlib import Path

import synthetic
from costs import CIREC, DATA, call, decode, run, show, start_up
from timing_commands import both_ways, decoding_all, real_index

import cirec_cli
from cirec_cli import Index

EXPERIMENTS = [
    (["precision"], lambda lab: lab.precision()),
    (["classify"], lambda lab: lab.classify()),
    (["confusion"], lambda lab: lab.confusion()),
    (["roc"], lambda lab: lab.roc()),
    (["robustness", "--noise", "25"], lambda lab: lab.robustness(distortions={"noise": [25]})),
    (["sweep", "rerank.alpha", "--values", "0.5,0.9"], lambda lab: lab.sweep("rerank.alpha", values=[0.5, 0.9])),
]


def _runs(count: int, db: Path) -> None:
    imports, kept = ("imports", start_up()), Path(shutil.copy(db, "runs.sqlite")).resolve()
    with Index.open(kept) as index:
        result, _ = (index.experiments(rerank=rerank).precision() for rerank in (True, False))
    for words, api in [
        (["runs", "list"], Index.runs),
        (["runs", "show", "1"], lambda index: cirec_cli.tabulate(index.run(1), "markdown")),
        (["runs", "show", "1", "--html", Path("run.html")], lambda index: index.write_page(result, "run.html")),
        (["runs", "show", "1", "--plot", Path("run.pdf")], lambda index: index.write_plot(result, "run.pdf")),
        (["runs", "compare", "1", "2"], lambda index: index.compare(1, 2)),
    ]:
        both_ways(count, kept, words, api, imports, 3)


def experiments() -> None:
    for count in (1000, 10_000):
        photos, db, _ = real_index(count)
        decoding = decoding_all(photos, count)
        for words, api in EXPERIMENTS:
            both_ways(count, db, ["experiment", *words], lambda index, api=api: api(index.experiments()), decoding)
        _runs(count, db)


def labelled() -> None:
    photos, seed, _ = real_index(10_000)
    db = synthetic.grow(seed, Path("labelled.sqlite").resolve(), 50_000)
    show(
        "50,000: precision, command", run([CIREC, "experiment", "precision", "--db", db]), *decoding_all(photos, 50_000)
    )


def papers() -> None:
    decoding = "Pillow's decode", decode(sorted((DATA / "corel").iterdir()))
    with Index.create("papers.sqlite", "grid") as index:
        index.add(DATA / "corel")
        show("Corel: papers, command", run([CIREC, "experiment", "papers", "--db", index.path]), *decoding)
        show("Corel: papers, API", call(index.experiments().papers), *decoding)
