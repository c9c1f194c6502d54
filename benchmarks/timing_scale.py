"""Up to a million images, with perturbed real signatures and sketches."""

import sys
from pathlib import Path

import numpy as np
import synthetic
import threadpoolctl
from costs import bare_walk, call, run, show
from timing_commands import decoding_all, everyday, real_index, whole_index

from cirec_cli import Index
from cirec_cli.copies.candidates import candidates
from cirec_cli.plugin.distance import Scanner
from cirec_cli.signatures.distances import distance_named, nearest


def scan(count: int, db: Path) -> None:
    import faiss

    with Index.open(db) as index, threadpoolctl.threadpool_limits(1):
        vectors = index._snapshot(None).gallery.vectors
        units = vectors.astype(np.float32)
        faiss.normalize_L2(units)
        flat = faiss.IndexFlatIP(units.shape[1])
        flat.add(units)
        scanner, rows = Scanner(distance_named("cosine"), vectors), range(0, count, count // 50)

        def ours() -> list[np.ndarray]:
            return [nearest(scanner(vectors[row : row + 1])[0], 10, vectors) for row in rows]

        def theirs() -> list[np.ndarray]:
            return [flat.search(units[row : row + 1], 10)[1][0] for row in rows]

        same = np.mean([len(np.intersect1d(a, b)) / 10 for a, b in zip(ours(), theirs(), strict=True)])
        what = f"{count:,}: 50 scans, one thread, {same:.1%} the same"
        show(what, call(ours), "faiss's flat index", call(theirs).wall)


def find_candidates(db: str) -> str:
    with Index.open(db) as index:
        ids, sketches = index._store.sketches.distinct()
    pairs = {tuple(sorted(ids[[each.whole, each.part]].tolist())) for each in candidates(sketches)}
    copies = range(10_000 + synthetic.COPY_EVERY, len(ids) + 1, synthetic.COPY_EVERY)
    return f"{len(pairs):,} pairs, {np.mean([(number - 1, number) in pairs for number in copies]):.1%} of copies"


def scale() -> None:
    photos, seed, _ = real_index(10_000)
    for count in (100_000, 1_000_000):
        db = synthetic.grow(seed, Path(f"grown{count}.sqlite").resolve(), count)
        everyday(count, db, [photos, db.with_suffix("")])
        if count == 100_000:
            whole_index(count, db, db.with_suffix(""), decoding_all(photos, count))
        scan(count, db)
        cost = run([sys.executable, __file__, db, "candidates.txt"])  # in its own process, for its own memory
        what = f"{count:,}: duplicates' candidates: {Path('candidates.txt').read_text()}"
        show(what, cost, "bare walk", bare_walk(db.with_suffix("")))


if __name__ == "__main__":
    Path(sys.argv[2]).write_text(find_candidates(sys.argv[1]))
