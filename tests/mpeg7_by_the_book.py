"""The four descriptors for one region, pixel by pixel, straight from their definitions. Only tables are shared."""

import math
from fractions import Fraction

import numpy as np

from cirec_plugins.edge_histogram import _REPRESENTATIVES
from cirec_plugins.scalable_color import _LIMITS, _OFFSETS


def hue_numerator(r, g, b):
    high, spread = max(r, g, b), max(r, g, b) - min(r, g, b)
    if r == high:
        return g - b if g > b else 6 * spread + g - b
    return 2 * spread + b - r if g == high else 4 * spread + r - g


def scalable_color(region):
    counts = np.zeros((4, 4, 16))
    for r, g, b in region.reshape(-1, 3).tolist():
        high, spread = max(r, g, b), max(r, g, b) - min(r, g, b)
        s, h = (255 * spread // high // 64, 85 * hue_numerator(r, g, b) // (2 * spread) // 16) if spread else (0, 0)
        counts[high // 64, s, h] += 1
    q = np.minimum(15, np.floor(15 * (np.floor(2047 * counts / counts.sum() + 0.49999) / 818.8) ** 0.4 + 0.5))
    differences = []
    for axis in (2, 1, 0, 2, 1, 0, 2, 2):
        even, odd = (np.moveaxis(np.moveaxis(q, axis, 0)[start::2], 0, axis) for start in (0, 1))
        q = even + odd
        differences.append((odd - even).ravel().tolist())
    third, fourth, fifth, sixth, seventh, eighth = differences[2:]
    values = [q.item(), seventh[0], *eighth, seventh[1], *fifth[:4], *sixth, *fifth[4:], *fourth, *third]
    return np.clip(values - _OFFSETS, -_LIMITS, _LIMITS)


def color_layout(region):
    for axis in (0, 1):
        region = region.repeat(8, axis) if region.shape[axis] < 8 else region
    r, g, b = np.moveaxis(region.astype(float), 2, 0)
    t = (0.299 * r + 0.587 * g + 0.114 * b) / 256
    rows, columns = (8 * np.arange(side) // side for side in t.shape)
    cosines = [[float(f"{math.cos((2 * j + 1) * u * math.pi / 16) / 2:.7g}") for j in range(8)] for u in range(8)]
    basis = np.array([[0.3535534] * 8, *cosines[1:]])
    codes = []
    for plane, kept in [
        (219 * t + 16.5, 6),
        (126.336 * (b / 256 - t) + 128.5, 3),
        (159.712 * (r / 256 - t) + 128.5, 3),
    ]:
        icon = np.floor([[np.floor(plane)[rows == y][:, columns == x].mean() for x in range(8)] for y in range(8)])
        f = np.floor(basis @ icon @ basis.T + 0.499999).astype(int)
        d = f[0, 0] // 8
        if kept == 6:
            pieces = [(192, 112, 4), (160, 96, 2), (96, 32, 1), (64, 16, 2), (0, 0, 4)]
        else:
            pieces = [(192, 63, 999), (160, 56, 4), (144, 48, 2), (112, 16, 1), (96, 8, 2), (64, 0, 4), (0, 0, 999)]
        value = next(base + (d - start) // step for start, base, step in pieces if d >= start)
        codes.append(value // 2 if kept == 6 else value)
        for place in [(0, 1), (1, 0), (2, 0), (1, 1), (0, 2)][: kept - 1]:
            a = max(-256, min(239, math.trunc(f[place] / 2) if kept == 6 else f[place]))
            m = abs(a)
            codes.append((132 + np.sign(a) * (m if m < 64 else 32 + m // 2 if m < 128 else 64 + m // 4)) // 8)
    return codes


def hmmd(r, g, b):
    """Subspace, hue level and sum level among 256 colours."""
    high, low = max(r, g, b), min(r, g, b)
    spread = high - low
    subspace = sum(spread >= start for start in (6, 20, 60, 110))
    start, hues, sums = [(0, 1, 32), (6, 4, 8), (20, 16, 4), (60, 16, 4), (110, 16, 4)][subspace]
    hue = (120 * hue_numerator(r, g, b) + spread) // (2 * spread) % 360 if spread else 0
    level = min(sums - 1, (2 * ((high + low + 1) // 2) - start) * sums // (2 * (255 - start)))
    return subspace, Fraction(hue * hues // 360, hues), Fraction(level, sums)


def color_structure_64(region):
    numbers = {}
    colours = np.array([[numbers.setdefault(hmmd(*pixel), len(numbers)) for pixel in row] for row in region.tolist()])
    windows = np.lib.stride_tricks.sliding_window_view(colours, np.minimum(8, colours.shape))
    places, counts = windows.shape[0] * windows.shape[1], [0] * 64
    for (subspace, hue, level), number in numbers.items():
        hues, sums, first = [(1, 8, 56), (4, 4, 40), (4, 4, 24), (8, 2, 8), (8, 1, 0)][subspace]
        counts[first + int(hue * hues) * sums + int(level * sums)] += (windows == number).any(axis=(2, 3)).sum()
    pieces = [(0.32, 1, 140, 116), (0.195, 0.32, 35, 81), (0.08, 0.195, 35, 46), (0.037, 0.08, 20, 26)]
    pieces += [(1e-12, 0.037, 25, 1), (0, 1, 0, 0)]
    shares = [min(count, places) / places for count in counts]
    return [next(min(255, int(base + (f - a) * (n / (b - a)))) for a, b, n, base in pieces if f >= a) for f in shares]


def edge_histogram(region):
    grey = region.astype(int).sum(axis=2) // 3
    height, width = grey.shape
    side = max(2, 2 * math.floor(math.sqrt(width * height // 1100) / 2))
    counts, blocks, half = np.zeros((16, 5)), np.zeros(16), side // 2
    for y in range(0, height - side + 1, side):
        for x in range(0, width - side + 1, side):
            tl, tr, bl, br = grey[y : y + side, x : x + side].reshape(2, half, 2, half).mean(axis=(1, 3)).ravel()
            strengths = [abs(tl + bl - tr - br), abs(tl + tr - bl - br), 2**0.5 * abs(tl - br), 2**0.5 * abs(tr - bl)]
            strengths.append(2 * abs(tl - tr - bl + br))
            part = 4 * (4 * y // height) + 4 * x // width
            blocks[part] += 1
            counts[part, np.argmax(strengths)] += max(strengths) >= 11
    return abs((counts / np.maximum(blocks, 1)[:, None])[:, :, None] - _REPRESENTATIVES).argmin(axis=2).ravel()
