"""Figures and tables for a manuscript."""

import re
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest
from PIL import Image

from cirec_cli import CirecError, Measure, Result, tabulate
from cirec_cli.reports.experiment_plots import write_plot

EXPERIMENTS = {
    "precision": (lambda run: run.precision(top=[2, 4]), ["images retrieved", "grid"]),
    "classify": (lambda run: run.classify(classifiers="knn:k=1"), ["accuracy", "knn, k=1"]),
    "confusion": (lambda run: run.confusion(classifiers="knn:k=1"), ["predicted", "red", "4"]),
    "roc": (lambda run: run.roc(classifiers="knn:k=1"), ["false positive rate", "grid, knn, k=1", "AUC"]),
    "robustness": (lambda run: run.robustness("mpeg7", "knn:k=1", distortions={"flip": 1}), ["flip 1"]),
    "sweep": (lambda run: run.sweep("power", "mpeg7", "knn:k=1", values=[0.5, 1]), ["power", "0.5", "mAP"]),
}


def words(path):
    """matplotlib draws text as outlines, each after a comment that holds the text."""
    return set(re.findall(r"<!-- (.*?) -->", Path(path).read_text()))


def accuracies(std):
    return Result("classify", "Accuracy", [Measure("mine", "accuracy", 0.5, std, classifier="svm")])


@pytest.mark.slow
@pytest.mark.parametrize("experiment", EXPERIMENTS)
def test_every_experiment_has_a_figure(index, experiment):
    run, expected = EXPERIMENTS[experiment]
    write_plot(run(index.experiments()), "figure.svg")
    assert words("figure.svg") >= set(expected)


def test_an_error_bar_reaches_one_deviation_either_way():
    write_plot(accuracies(0.1), "with.svg")
    write_plot(accuracies(None), "without.svg")
    assert "LineCollection" not in Path("without.svg").read_text()
    drawn = Path("with.svg").read_text()
    low, high = map(float, re.search(r'LineCollection_1">\s*<path d="M \S+ (\S+)\s+L \S+ (\S+)', drawn).groups())
    bar = re.search(r'<path d="M \S+ (\S+)\s+L [^L]*L \S+ (\S+)[^>]*fill: #1f77b4', drawn)
    base, top = map(float, bar.groups())
    assert [0.5 * (base - end) / (base - top) for end in (low, high)] == pytest.approx([0.4, 0.6], abs=1e-3)


def test_the_precision_recall_curve_is_drawn_when_the_result_has_one():
    result = Result("precision", "Precision", [Measure("mine", "precision", 0.5, top=10)])
    write_plot(result, "without.svg")
    write_plot(replace(result, details={"precision_recall": {"mine": [1 - n / 20 for n in range(11)]}}), "with.svg")
    assert "interpolated precision" in words("with.svg") - words("without.svg")


@pytest.mark.parametrize(("name", "start"), [("a.pdf", b"%PDF"), ("a.SVG", b"<?xml"), ("a.png", b"\x89PNG")])
def test_the_extension_chooses_the_format_and_a_rerun_gives_the_same_file(name, start):
    write_plot(accuracies(0.1), name)
    first = Path(name).read_bytes()
    write_plot(accuracies(0.1), name)
    assert first.startswith(start) and Path(name).read_bytes() == first and b"/Type3" not in first


def test_a_plot_never_replaces_a_photo_and_needs_a_known_extension():
    Image.new("RGB", (8, 8)).save("photo.png")
    for name, message in (("photo.png", "never overwrites"), ("a.eps", r"must end in \.png")):
        with pytest.raises(CirecError, match=message):
            write_plot(accuracies(None), name)
    assert Image.open("photo.png").size == (8, 8) and not Path("a.eps").exists()


def labels(latex):
    return re.findall(r"\\label\{(.*)\}", latex)


def test_labels_differ_from_table_to_table_but_not_from_run_to_run():
    def confusion(accuracy):
        values = {"count": 1, "accuracy": accuracy}
        rows = [
            Measure(method, metric, value, classifier="svm", label="x", predicted="x")
            for method in ("a_b", "a-b")
            for metric, value in values.items()
        ]
        return labels(tabulate(Result("confusion", "Confusion", rows), "latex"))

    assert confusion(0.5) == confusion(0.9) == ["tab:confusion-of-a-b-with-svm", "tab:confusion-of-a-b-with-svm:2"]


@pytest.fixture
def typeset():
    if not shutil.which("pdflatex"):
        pytest.fail("This test needs pdflatex and booktabs, as in Debian's texlive-latex-recommended.", pytrace=False)

    def compile_twice(body):
        """The log of the second pass, which resolves references."""
        preamble = r"\documentclass{article}\usepackage{booktabs,graphicx}"
        Path("paper.tex").write_text(f"{preamble}\n\\begin{{document}}\n{body}\n\\end{{document}}\n")
        for _ in range(2):
            command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "-no-shell-escape", "paper.tex"]
            done = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
            assert done.returncode == 0, done.stdout
        return done.stdout

    return compile_twice


def test_tex_compiles_every_table_of_the_papers_and_the_figure(cirec, index, photos, typeset):
    (photos / "red").rename(photos / "[r&d]_50% #1 {$x^2$}~<é>|\\")
    index.add(photos)
    result = index.experiments().papers()
    assert any("r&d" in (row.label or "") for part in result.parts for row in part.rows)
    write_plot(result, "figure.pdf")
    tables = cirec("runs", "show", str(result.run), "--format", "latex").out
    assert len(set(labels(tables))) == tables.count(r"\begin{table}") > 15
    references = " ".join(rf"\ref{{{label}}}" for label in labels(tables))
    log = typeset(references + r" \includegraphics[height=15cm]{figure.pdf}" + "\n\n" + tables)
    assert "undefined" not in log and "multiply" not in log and Path("paper.pdf").stat().st_size > 10_000
