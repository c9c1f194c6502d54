"""What marking results as good or bad gains, with a simulated user who knows the labels and makes no mistakes.

python benchmarks/feedback.py INDEX [--method NAME] [--step N] [--marks N] [--words]
"""

import argparse
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cirec_cli import Hit, Index
from cirec_cli.collection.selection import Indexed


class Gain(NamedTuple):
    """The mAP of the first ranking and of the refined one, both over the images that have not been marked."""

    first: float
    refined: float
    queries: int

    @property
    def share(self) -> float:
        """How much of the first ranking's shortfall from 1 was made up."""
        return (self.refined - self.first) / (1 - self.first)


def simulate(
    index: Index, method: str | None = None, *, step: int = 1, marks: int = 20, rounds: int = 2, words: bool = False
) -> Gain:
    """Every `step`-th labelled image is a query for its first label; with `words`, each label's name is.

    The user marks the best `marks` results and searches again, `rounds` times. A query counts unless every relevant
    image has been marked by then.
    """
    entries = [entry for entry in index.images() if entry.labels]
    if words:
        queries = [([], name, name) for name in index.info().labels]
    else:
        queries = [([entry.path], None, entry.labels[0]) for entry in entries[::step]]
    pairs = []
    for example, text, label in queries:
        first = hits = index.search(example, len(index), text=text, method=method)
        good, bad = [], []
        for _ in range(rounds):
            for hit in hits[:marks]:
                (good if label in hit.labels else bad).append(Indexed(hit.id))
            hits = index.search([*example, *good], len(index), text=text, unwanted=bad, method=method)
        # The two rankings may group copies differently, so they are scored on the images that both have.
        common = {hit.id for hit in first} & {hit.id for hit in hits}
        assert not common & {each.id for each in good + bad}
        if any(label in hit.labels for hit in hits if hit.id in common):
            pairs.append([_precision([hit for hit in each if hit.id in common], label) for each in (first, hits)])
    before, after = np.mean(pairs, axis=0)
    return Gain(float(before), float(after), len(pairs))


def _precision(hits: Sequence[Hit], label: str) -> float:
    """The average precision."""
    ranks = np.flatnonzero([label in hit.labels for hit in hits]) + 1
    return float(np.mean(np.arange(1, len(ranks) + 1) / ranks))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("index", help="an index of labelled images")
    parser.add_argument("--method")
    parser.add_argument("--step", type=int, default=1, help="take every so many images as queries")
    parser.add_argument("--marks", type=int, default=20, help="results marked in each of two rounds")
    parser.add_argument("--words", action="store_true", help="search by the labels' names")
    options = vars(parser.parse_args())
    with Index.open(options.pop("index")) as opened:
        gain = simulate(opened, **options)
    print(f"{gain.queries} queries: mAP {gain.first:.3f} to {gain.refined:.3f}, {gain.share:.0%} of the shortfall")
