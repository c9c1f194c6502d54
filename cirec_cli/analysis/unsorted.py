"""Which folders are waiting to be sorted. `add` labels images by their folder, but such a name is no category."""

import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from cirec_cli.collection.placeholders import is_placeholder
from cirec_cli.plugin.regions import Array
from cirec_cli.store import Store
from cirec_cli.store.ids import positions
from cirec_cli.store.labels import FolderLabel, LabelMatrix


def unsorted_folders(store: Store, labelled: LabelMatrix, paths: Sequence[str], asked: set[int]) -> list[FolderLabel]:
    """Those whose name says so, and those of whose images most are among the ids `asked` about.

    Asking about a whole collection is a check of its labels instead, in which its folders stay categories.
    """
    named, mostly_asked = list[FolderLabel](), list[FolderLabel]()
    for folder in store.labels.from_folders():
        signed = labelled.ids[positions(labelled.ids, folder.ids)].tolist()
        if signed and is_placeholder(store, store.folders.path(folder.folder)):
            named.append(folder)
        elif 2 * len(asked.intersection(signed)) > len(signed):
            mostly_asked.append(folder)
    if len({folder.label for folder in mostly_asked}) < 2:
        return named + mostly_asked
    others = labelled.values[~np.isin(labelled.ids, ids_in(named + mostly_asked))]
    roots = [Path(os.path.realpath(root.path)) for root in store.folders.watched() if not root.is_label]
    tops = [os.path.realpath(path) for path in paths if os.path.isdir(path)]
    is_whole = any(root.is_relative_to(top) for top in tops for root in roots)
    return named if is_whole or np.count_nonzero((others > 0).any(axis=0)) < 2 else named + mostly_asked


def ids_in(folders: Sequence[FolderLabel]) -> Array:
    return np.concatenate([np.empty(0, np.int64), *(folder.ids for folder in folders)])
