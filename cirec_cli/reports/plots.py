"""Charts, drawn with matplotlib's object interface, which needs no display and touches no global figure."""

import io
import math
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure, FigureBase

from cirec_cli.errors import CirecError
from cirec_cli.plugin.regions import Array
from cirec_cli.reports import files, region_plots
from cirec_cli.reports.pages import data_uri
from cirec_cli.reports.text import printable
from cirec_cli.signatures.inspection import ChannelView
from cirec_cli.threads import ignoring_warnings, shared

Drawing = tuple[str, str]
"""A data URI and its description."""
_STYLE: Any = {"text.parse_math": False, "font.size": 9, "axes.spines.top": False, "axes.spines.right": False}
_STYLE |= {"pdf.fonttype": 42, "svg.hashsalt": "cirec"}  # publishers refuse Type 3 fonts; a rerun gives the same bytes
_UNDATED: dict[str, dict[str, None]] = {"png": {}, "svg": {"Date": None}, "pdf": {"CreationDate": None}}
_MOST_IN_A_LEGEND = 20
_PANELS_ACROSS = 2


class Series(NamedTuple):
    """Values over numbers or names. Each of `errors` that is not None becomes an error bar."""

    places: Sequence[Any]
    values: Sequence[float]
    errors: Sequence[float | None] = ()

    def error_bars(self) -> list[float] | None:
        given = any(error is not None for error in self.errors)
        return [math.nan if error is None else error for error in self.errors] if given else None


class Chart(NamedTuple):
    """A picture that is yet to be drawn, alone or as a panel. Its size is in inches."""

    title: str
    width: float
    height: float
    draw: Callable[[FigureBase], None]


@contextmanager
def _figure(width: float, height: float) -> Iterator[Figure]:
    # matplotlib warns about scripts that its font lacks.
    with shared("matplotlib's style", lambda: matplotlib.rc_context(_STYLE)), ignoring_warnings():
        yield Figure((width, height), layout="constrained")


def embedded(chart: Chart) -> Drawing:
    saved = io.BytesIO()
    with _figure(chart.width, chart.height) as figure:
        chart.draw(figure)
        figure.savefig(saved, format="svg", metadata={"Date": None, "Creator": None})
    return data_uri("svg+xml", saved.getvalue()), chart.title


def kind_of(path: str | os.PathLike[str]) -> str:
    """The format that the name asks for. Call before any long work whose plot goes here."""
    kind = os.path.splitext(path)[1].lower().lstrip(".")
    if kind not in _UNDATED:
        raise CirecError(f"Cannot plot to {os.fspath(path)}. The name must end in .png, .svg or .pdf.")
    return kind


def write(charts: Sequence[Chart], path: str | os.PathLike[str]) -> None:
    """One figure, with a panel for each chart."""
    across, down = min(len(charts), _PANELS_ACROSS), math.ceil(len(charts) / _PANELS_ACROSS)
    width, height = max(chart.width for chart in charts), max(chart.height for chart in charts)
    with _figure(across * width, down * height) as figure:
        for chart, panel in zip(charts, figure.subfigures(down, across, squeeze=False).flat, strict=False):
            chart.draw(panel)
        _save(figure, path, dpi=200)


def _save(figure: Figure, path: str | os.PathLike[str], dpi: int) -> None:
    kind = kind_of(path)
    with files.writing(path) as file:
        figure.savefig(file, format=kind, dpi=dpi, metadata={"Title": files.MAKER, **_UNDATED[kind]})


def _name(text: str) -> str:
    return printable(text if len(text) <= 40 else text[:39] + "…")


def lines(title: str, across: str, up: str, curves: Mapping[str, Series], markers: bool = True) -> Chart:
    def draw(figure: FigureBase) -> None:
        axes, drawn = figure.subplots(), []
        for number, curve in enumerate(curves.values()):
            style = ("o" if markers else "") + ("-" if number < 10 else "--")
            drawn.append(axes.errorbar(*curve[:2], curve.error_bars(), fmt=style, markersize=3, capsize=2)[0])
        axes.set(title=printable(title), xlabel=printable(across), ylabel=up)
        axes.grid(alpha=0.25)
        if len(curves) <= _MOST_IN_A_LEGEND:
            axes.legend(drawn, list(map(_name, curves)), loc=(1.02, 0), frameon=False, fontsize=8)

    return Chart(title, 5.8, 3.8, draw)


def bars(title: str, up: str, series: Mapping[str, Series]) -> Chart:
    """A group of bars for each place, in the order in which the series name them."""
    groups = list(dict.fromkeys(place for each in series.values() for place in each.places))

    def draw(figure: FigureBase) -> None:
        axes, width, drawn = figure.subplots(), 0.8 / len(series), []
        for number, each in enumerate(series.values()):
            lefts = [groups.index(place) + number * width for place in each.places]
            drawn.append(axes.bar(lefts, each.values, width, yerr=each.error_bars(), error_kw={"linewidth": 0.8})[0])
        axes.set_xticks(np.arange(len(groups)) + 0.4 - width / 2, list(map(_name, groups)), rotation=45, ha="right")
        axes.set(title=printable(title), ylabel=up, ylim=(0, max(1, axes.dataLim.y1)))
        axes.legend(drawn, list(map(_name, series)), loc=(1.02, 0), frameon=False, fontsize=8)

    return Chart(title, max(5.8, 3 + 0.3 * len(groups)), 3.8, draw)


def heat_map(title: str, labels: Sequence[str], counts: Array) -> Chart:
    def draw(figure: FigureBase) -> None:
        axes = figure.subplots()
        shares = np.sqrt(counts / np.maximum(counts.sum(axis=1, keepdims=True), 1))  # so that a few mistakes show
        axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
        if len(labels) <= 30:
            axes.set_xticks(range(len(labels)), list(map(_name, labels)), rotation=45, ha="right")
            axes.set_yticks(range(len(labels)), list(map(_name, labels)))
            for row, column in np.argwhere(counts):
                colour = "white" if shares[row, column] > 0.6 else "black"
                axes.text(column, row, f"{counts[row, column]:.0f}", ha="center", va="center", color=colour, size=8)
        axes.set(title=printable(title), xlabel="predicted", ylabel="true")

    side = min(9, 3 + 0.25 * len(labels))
    return Chart(title, side, side, draw)


def write_channels(channels: Sequence[ChannelView], path: str | os.PathLike[str]) -> None:
    """For each channel: its regions, their words, and its part of the signature (2010 paper, Figs. 1 and 3)."""
    with _figure(11, 2.7 * len(channels)) as figure:
        for channel, panels in zip(channels, figure.subplots(len(channels), 3, squeeze=False), strict=True):
            region_plots.draw(channel, panels[0], panels[1])
            _draw_values(channel, panels[2])
        _save(figure, path, dpi=110)


def _draw_values(channel: ChannelView, axes: Axes) -> None:
    side = math.isqrt(len(channel.values))
    # A descriptor may be a correlogram by itself, as the colour correlogram is.
    is_raw_matrix = channel.words is None and side * side == len(channel.values) and side > 16
    if channel.encoding == "correlogram" or is_raw_matrix:
        axes.imshow(np.sqrt(abs(channel.values)).reshape(side, side), cmap="gray")
        axes.set_title("correlogram (square root)")
    else:
        axes.stairs(channel.values, fill=True)
        axes.set_title(channel.encoding)
