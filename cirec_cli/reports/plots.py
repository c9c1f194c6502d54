"""Charts, drawn with matplotlib's object interface, which needs no display and touches no global figure."""

import io
import math
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PatchCollection
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from cirec_cli.errors import CirecError
from cirec_cli.plugin.regions import Array
from cirec_cli.reports import files
from cirec_cli.reports.pages import data_uri
from cirec_cli.reports.text import printable
from cirec_cli.signatures.inspection import ChannelView
from cirec_cli.threads import ignoring_warnings, shared

Drawing = tuple[str, str]
"""A data URI and its description."""
Curves = Mapping[str, tuple[Sequence[Any], Sequence[float]]]
_STYLE: Any = {"text.parse_math": False, "font.size": 9, "axes.spines.top": False, "axes.spines.right": False}
_MOST_IN_A_LEGEND = 20


@contextmanager
def _figure(width: float, height: float) -> Iterator[Figure]:
    # matplotlib warns about scripts that its font lacks.
    with shared("matplotlib's style", lambda: matplotlib.rc_context(_STYLE)), ignoring_warnings():
        yield Figure((width, height), layout="constrained")


def _embedded(figure: Figure) -> str:
    saved = io.BytesIO()
    figure.savefig(saved, format="svg", metadata={"Date": None, "Creator": None})
    return data_uri("svg+xml", saved.getvalue())


def _name(text: str) -> str:
    return printable(text if len(text) <= 32 else text[:31] + "…")


def lines(title: str, across: str, up: str, curves: Curves, markers: bool = True) -> Drawing:
    with _figure(5.8, 3.8) as figure:
        axes = figure.subplots()
        drawn = [
            axes.plot(*points, marker="o" if markers else "", markersize=3, linestyle="-" if n < 10 else "--")[0]
            for n, points in enumerate(curves.values())
        ]
        axes.set(title=printable(title), xlabel=across, ylabel=up)
        axes.grid(alpha=0.25)
        if len(curves) <= _MOST_IN_A_LEGEND:
            figure.legend(drawn, list(map(_name, curves)), loc="outside right upper", frameon=False, fontsize=8)
        return _embedded(figure), title


def bars(title: str, groups: Sequence[str], series: Mapping[str, Sequence[float]]) -> Drawing:
    with _figure(max(4.5, 2 + 0.4 * len(groups)), 3.8) as figure:
        axes, width = figure.subplots(), 0.8 / len(series)
        drawn = [axes.bar(np.arange(len(groups)) + n * width, each, width)[0] for n, each in enumerate(series.values())]
        axes.set_xticks(np.arange(len(groups)) + 0.4 - width / 2, list(map(_name, groups)), rotation=45, ha="right")
        axes.set(title=printable(title), ylabel="accuracy", ylim=(0, 1))
        figure.legend(drawn, list(map(_name, series)), loc="outside lower center", ncols=3, frameon=False)
        return _embedded(figure), title


def heat_map(title: str, labels: Sequence[str], counts: Array) -> Drawing:
    side = min(9, 3 + 0.25 * len(labels))
    with _figure(side, side) as figure:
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
        return _embedded(figure), title


def write_channels(channels: Sequence[ChannelView], path: str | os.PathLike[str]) -> None:
    """For each channel: its regions, their words, and its part of the signature (2010 paper, Figs. 1 and 3)."""
    kind = os.path.splitext(path)[1].lower().lstrip(".")
    if kind not in ("png", "svg", "pdf"):
        raise CirecError(f"Cannot plot to {os.fspath(path)}. The name must end in .png, .svg or .pdf.")
    with _figure(11, 2.7 * len(channels)) as figure:
        for channel, panels in zip(channels, figure.subplots(len(channels), 3, squeeze=False), strict=True):
            _draw_regions(channel, panels[0], panels[1])
            _draw_values(channel, panels[2])
        with files.writing(path) as file:
            figure.savefig(file, format=kind, dpi=110, metadata={"Title": files.MAKER})


def _draw_regions(channel: ChannelView, outlines: Axes, words: Axes) -> None:
    order = np.argsort(-channel.boxes[:, 2], kind="stable")  # small patches on top
    boxes = [Rectangle((x - 0.5, y - 0.5), width, height) for x, y, width, height in channel.boxes[order]]
    for axes in (outlines, words):
        axes.imshow(channel.image)
        axes.set_axis_off()
    outlines.add_collection(PatchCollection(boxes, facecolor="none", edgecolor="yellow", linewidth=0.4))
    outlines.set_title(printable(f"{channel.partitioner}: {len(boxes)} regions"))
    words.set_title(printable(channel.descriptor))
    if channel.words is not None:
        colours = matplotlib.colormaps["turbo"]((channel.words[order] + 0.5) / channel.codebook_size)
        words.add_collection(PatchCollection(boxes, facecolor=colours, alpha=0.8))
        words.set_title(printable(f"{channel.descriptor}: {channel.codebook_size} words"))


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
