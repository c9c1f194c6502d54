"""Answers the slow questions of `duplicates`: from the index if they were asked before, and otherwise by workers."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import islice, takewhile
from typing import Any, NamedTuple

import numpy as np
import xxhash

from cirec_cli.copies.candidates import Candidate, candidates
from cirec_cli.copies.decoded import File
from cirec_cli.copies.jobs import Choosing, Confirming, better, contents
from cirec_cli.copies.originals import OLDEST, Preference
from cirec_cli.copies.verification import Pair
from cirec_cli.errors import ImageError
from cirec_cli.progress import log
from cirec_cli.store import Store
from cirec_cli.store.findings import Comparison, Findings
from cirec_cli.store.images import Image
from cirec_cli.vectors import Array
from cirec_cli.version import __version__
from cirec_cli.workers.pool import Workers

VERSION = f"{__version__}-2"
"""Raise the last number with any change to which pairs are proposed, confirmed or matched, or which copy wins."""
_AT_A_TIME = 8  # files of a group that one task compares, so that a large group does not look like a hung decoder


class Question(NamedTuple):
    """Whether the content `second` is a copy of `first`. Where the search starts is part of it, as that may matter."""

    first: bytes
    second: bytes
    guess: str

    @classmethod
    def of(cls, whole: bytes, part: bytes, candidate: Candidate) -> "Question":
        return cls(whole, part, " ".join(map(str, (candidate.orientation, *candidate.window))))


class Choice(NamedTuple):
    """A file, and the reason for keeping it and not another."""

    file: File
    reason: str


class Judge:
    """Every answer depends on its question alone, so the results are the same whatever the index remembers."""

    def __init__(self, store: Store, workers: Workers) -> None:
        self._store, self._workers, self._findings = store, workers, Findings(store.db, VERSION)
        self._known = {Question(*each[:3]): each for each in self._findings.comparisons()}
        self._preferences: dict[frozenset[bytes], Preference] = {}
        for each in self._known.values():
            if not each.guess:
                self._note_preference(each)

    def candidates(self, sketches: Array) -> list[Candidate]:
        key = xxhash.xxh3_128_digest(sketches.data)
        rows = self._pairs(key, 7, lambda: ([(*each[:3], *each.window) for each in candidates(sketches)], True))
        return [Candidate(int(whole), int(part), int(turn), tuple(window)) for whole, part, turn, *window in rows]

    def edits(self, images: Iterable[Image]) -> list[tuple[bytes, bytes]]:
        """The pairs of these images' contents that share pixels."""
        from cirec_cli.copies.edits import edit_pairs

        present = [*{image.source.digest: image for image in images if image.source.is_intact()}.values()]
        digests = {image.id: image.source.digest for image in present}
        key = xxhash.xxh3_128_digest(repr(digests).encode())
        rows = self._pairs(key, 2, lambda: edit_pairs(self._store, self._workers, present))
        return [(digests[int(one)], digests[int(other)]) for one, other in rows]

    def _pairs(self, key: bytes, width: int, find: Callable[[], tuple[Sequence[Sequence[float]], bool]]) -> Any:
        """The rows kept under this key, or else new ones. `find` returns those, and whether they may be kept."""
        if (packed := self._findings.pairs(key)) is None:
            rows, is_complete = find()
            packed = np.array(rows, "<f8").tobytes()
            if is_complete:
                self._store.db.save_if_free(partial(self._findings.add_pairs, key, packed))
        return np.frombuffer(packed, "<f8").reshape(-1, width).tolist()

    def has_refused(self, question: Question) -> bool:
        return question in self._known and self._known[question].distance is None

    def distances(self, pairs: Mapping[Question, Pair]) -> dict[Question, float]:
        """Of the pairs that are alike. One that cannot be read is warned of, and tried again the next time."""
        new = [question for question in pairs if question not in self._known]

        def results() -> Iterator[Comparison]:
            verdicts = self._workers.map(Confirming(), map(pairs.__getitem__, new), len(new), "Checking pixels")
            for (_, verdict), question in zip(verdicts, new, strict=True):
                if isinstance(verdict, ImageError):
                    log.warning("%s", verdict)
                else:
                    self._known[question] = Comparison(*question, verdict.distance, *verdict.preference or (None, None))
                    yield self._known[question]

        self._store.db.save_as_they_come(results(), self._findings.add_comparisons, if_free=True)
        distances = {}
        for question in pairs:
            if (known := self._known.get(question)) and known.distance is not None:
                distances[question] = known.distance
                self._note_preference(known)
        return distances

    def originals(self, groups: Sequence[Sequence[File]]) -> list[Choice]:
        """For each group, the file to keep: the winner so far meets each of the others."""
        choices, waiting = [Choice(files[0], OLDEST) for files in groups], [deque(files[1:]) for files in groups]

        def results() -> Iterator[Comparison]:
            due = list(range(len(groups)))
            while True:
                for number in due:
                    choices[number] = self._advanced(choices[number], waiting[number])
                if not (due := [number for number in due if waiting[number]]):
                    return
                rounds = [self._next_round(choices[number].file, waiting[number]) for number in due]
                played = self._workers.map(Choosing(), rounds, len(due), "Finding originals")
                for (files, result), number in zip(played, due, strict=True):
                    if isinstance(result, ImageError):
                        log.warning("%s", result)
                        waiting[number] = deque(file for file in waiting[number] if file not in files)
                        continue
                    for pair, preference in result.items():
                        self._preferences.setdefault(pair, preference)
                        yield Comparison(min(pair), max(pair), "", None, *preference)

        self._store.db.save_as_they_come(results(), self._findings.add_comparisons, if_free=True)
        return choices

    def _note_preference(self, comparison: Comparison) -> None:
        if comparison.winner and comparison.reason:
            self._preferences[frozenset(comparison[:2])] = Preference(comparison.winner, comparison.reason)

    def _advanced(self, choice: Choice, waiting: deque[File]) -> Choice:
        """After meeting the waiting files, which it takes away, until a preference is not known."""
        while waiting and (preference := self._preferences.get(contents(choice.file, waiting[0]))):
            winner = better(choice.file, waiting.popleft(), preference)
            if winner is not choice.file or choice.reason == OLDEST:
                choice = Choice(winner, preference.reason)
        return choice

    def _next_round(self, best: File, waiting: deque[File]) -> list[File]:
        unmet = takewhile(lambda file: contents(best, file) not in self._preferences, waiting)
        return [best, *islice(unmet, _AT_A_TIME)]
