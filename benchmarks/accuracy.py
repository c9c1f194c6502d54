"""Accuracy on the real data sets.

python benchmarks/accuracy.py METHOD...    the main figures for each method, over five seeds (--seeds)
python benchmarks/accuracy.py --full M     also 24 distortions, edited copies and queries, and growth
python benchmarks/accuracy.py --ablation   fusion, with one piece left out at a time
"""

import argparse
import json
import shutil
import tempfile
import tomllib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import protocols
from costs import DATA
from protocols import COREL, HOLIDAYS

import cirec_cli
from cirec_cli import Index

Table = dict[str, Any]


def retrieval(index: Index, folder: Path, method: str | Path, seed: int = 0) -> dict[str, float]:
    at_10, mean = index.experiments(seed=seed).precision(top=[10]).where(label=None)
    with _indexed(folder, HOLIDAYS, method) as holidays:
        (scenes,) = holidays.experiments(seed=seed).precision().where(label=None, metric="map")
    return {"Corel precision at 10": at_10.value, "Corel mAP": mean.value, "Holidays mAP": scenes.value}


def plainer_retrieval(index: Index, folder: Path, method: str, seed: int) -> dict[str, float]:
    """Without the two things that flatter a method: re-ranking, and learning from the test images."""
    (plain,) = index.experiments(seed=seed, rerank=False).precision().where(label=None, metric="map")
    with _indexed(folder, HOLIDAYS, method) as holidays:
        (scenes,) = holidays.experiments(seed=seed, learn_from=COREL).precision().where(label=None, metric="map")
    return {"Corel mAP, not re-ranked": plain.value, "Holidays mAP, learned on Corel": scenes.value}


def _indexed(folder: Path, images: Path, method: str | Path) -> Index:
    path = folder / f"{images.name}.sqlite"
    index = Index.open(path) if path.exists() else Index.create(path, method)
    index.add(images)
    return index


def figures(folder: Path, method: str, seed: int, full: bool) -> Iterator[tuple[str, float]]:
    with _indexed(folder, DATA / "voc2007", method) as index:
        for row in index.experiments(seed=seed).roc(method, "svm").where(metric="ap", label=None):
            yield "VOC mean AP", row.value
        if method == "text":
            yield "VOC mAP by class names", protocols.by_class_names(index, method)
    with _indexed(folder, COREL, method) as index:
        yield from retrieval(index, folder, method, seed).items()
        yield from plainer_retrieval(index, folder, method, seed).items()
        experiments = index.experiments(seed=seed)
        yield "Corel SVM", experiments.classify(classifiers="svm").rows[0].value
        for row in experiments.robustness(method, distortions=None if full else {"noise": [25]}).rows:
            if row.level in (None, 0, 25):
                yield f"Corel SVM, distortion {row.distortion} {row.level or ''}", row.value
        if seed or not full:
            return
        for name, share in protocols.originals_first(index).items():
            yield f"Corel original first, {name}", share
    with Index.open(shutil.copy(folder / "voc2007.sqlite", folder / "edited.sqlite")) as index:
        protocols.add_edited_strangers(index, folder / "strangers")
        for name, shares in protocols.sources_found(index).items():
            yield from zip((f"VOC source first, {name}", f"VOC source in the top ten, {name}"), shares, strict=True)
    yield "Corel precision at 10, added in batches", protocols.in_batches(folder, method)
    yield "Holidays mAP, scenes not learned from", protocols.unseen_scenes(folder, method)


def _channels(keep: Callable[[Table], bool] = lambda channel: True, **changes: object) -> Callable[[Table], object]:
    return lambda table: table.update(channels=[each | changes for each in table["channels"] if keep(each)])


ABLATIONS: dict[str, Callable[[Table], object]] = {
    "nothing": lambda table: None,
    **{
        name: _channels(lambda channel, name=name: channel["descriptor"] != name)
        for name in ("hsv-histogram", "color-cells", "local-patterns", "gradients")
    },
    "correlograms": _channels(lambda channel: channel["encoding"] != "correlogram"),
    "residuals": _channels(lambda channel: channel["encoding"] != "residuals"),
    "soft words": _channels(softness=0),
    "vertical position": _channels(position=0),
    "brightness scaling": lambda table: table["prepare"].update(brightness=False),
    "edited copies": lambda table: table["projection"].update(edits=[]),
    "spare dimensions": lambda table: table["projection"].update(spare=0),
    "re-ranking": lambda table: table.pop("rerank"),
}


def _toml(value: object) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key} = {_toml(item)}" for key, item in value.items()) + "}"
    return f"[{', '.join(map(_toml, value))}]" if isinstance(value, list) else json.dumps(value)


def ablated(folder: Path, piece: str) -> Iterator[tuple[str, float]]:
    table = tomllib.loads(next(entry.path for entry in cirec_cli.methods() if entry.name == "fusion").read_text())
    ABLATIONS[piece](table)
    method = folder / "ablated.toml"
    method.write_text("".join(f"{key} = {_toml(value)}\n" for key, value in table.items()))
    with Index.create(folder / "corel.sqlite", method) as index:
        index.add(COREL)
        yield from retrieval(index, folder, method).items()
        yield "distorted", protocols.distorted_precision(index)
    if piece in ("nothing", "spare dimensions"):
        yield "in batches", protocols.in_batches(folder, method)
        yield "unseen scenes", protocols.unseen_scenes(folder, method)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("methods", nargs="*")
    parser.add_argument("--full", action="store_true")
    parser.add_argument("--ablation", action="store_true")
    parser.add_argument("--seeds", type=int, default=5)
    arguments = parser.parse_args()
    for method in arguments.methods:
        with tempfile.TemporaryDirectory() as folder:
            runs = [dict(figures(Path(folder), method, seed, arguments.full)) for seed in range(arguments.seeds)]
        for name in runs[0]:
            values = [run[name] for run in runs if name in run]
            spread = f"± {np.std(values, ddof=1):.4f}" if len(values) > 1 else "(one run)"
            print(f"{method:8} {name:50} {np.mean(values):.4f} {spread}", flush=True)
    for piece in ABLATIONS if arguments.ablation else ():
        with tempfile.TemporaryDirectory() as folder:
            found = ", ".join(f"{name} {value:.3f}" for name, value in ablated(Path(folder), piece))
        print(f"without {piece}: {found}", flush=True)


if __name__ == "__main__":
    main()
