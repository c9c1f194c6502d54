"""A channel's regions, drawn over its image: once as outlines, and once in the colours of their words."""

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PatchCollection
from matplotlib.patches import Rectangle

from cirec_cli.plugin.regions import Array
from cirec_cli.reports.text import printable
from cirec_cli.signatures.inspection import ChannelView

_OUTLINE, _LINE_WIDTH, _OPACITY = "yellow", 0.4, 0.8


def draw(channel: ChannelView, outlines: Axes, words: Axes) -> None:
    for axes in (outlines, words):
        axes.imshow(channel.image)
        axes.set_axis_off()
    outlines.set_title(printable(f"{channel.partitioner}: {len(channel.boxes)} regions"))
    words.set_title(printable(channel.descriptor))
    colours = None
    if channel.words is not None:
        colours = matplotlib.colormaps["turbo"]((channel.words + 0.5) / channel.codebook_size)
        words.set_title(printable(f"{channel.descriptor}: {channel.codebook_size} words"))
    if channel.labels is None:
        _draw_boxes(channel.boxes, colours, outlines, words)
    else:
        _draw_segments(channel.labels, colours, outlines, words)


def _draw_boxes(boxes: Array, colours: Array | None, outlines: Axes, words: Axes) -> None:
    order = np.argsort(-boxes[:, 2], kind="stable")  # small patches on top
    shapes = [Rectangle((x - 0.5, y - 0.5), width, height) for x, y, width, height in boxes[order]]
    outlines.add_collection(PatchCollection(shapes, facecolor="none", edgecolor=_OUTLINE, linewidth=_LINE_WIDTH))
    if colours is not None:
        words.add_collection(PatchCollection(shapes, facecolor=colours[order], alpha=_OPACITY))


def _draw_segments(labels: Array, colours: Array | None, outlines: Axes, words: Axes) -> None:
    # One line that is broken by NaN draws far faster than a line for each side of a pixel.
    upright = np.argwhere(labels[:, :-1] != labels[:, 1:])[:, None, ::-1] + [(0.5, -0.5), (0.5, 0.5), (np.nan, np.nan)]
    level = np.argwhere(labels[:-1] != labels[1:])[:, None, ::-1] + [(-0.5, 0.5), (0.5, 0.5), (np.nan, np.nan)]
    borders = np.concatenate([upright, level]).reshape(-1, 2)
    outlines.plot(*borders.T, color=_OUTLINE, linewidth=_LINE_WIDTH, scalex=False, scaley=False)
    if colours is not None:
        painted = colours[labels]
        painted[..., 3] = _OPACITY * (labels >= 0)
        words.imshow(painted, interpolation="nearest")
