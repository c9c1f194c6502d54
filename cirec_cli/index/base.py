"""An open index file, and what all of its calls share."""

from __future__ import annotations

import threading
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self

from cirec_cli.collection.selection import Indexed, ids_at
from cirec_cli.errors import NotWritableError
from cirec_cli.files import PathLike
from cirec_cli.iterables import listed
from cirec_cli.progress import counted, log
from cirec_cli.store import Store
from cirec_cli.store.database import WRITER_SECONDS, Database
from cirec_cli.workers.pool import Workers

if TYPE_CHECKING:
    from cirec_cli.search.snapshot import Snapshot, Snapshots
    from cirec_cli.signatures.method_files import MethodLike, Named

Paths = PathLike | Iterable[PathLike]
Images = PathLike | Indexed | Iterable[PathLike | Indexed]
Names = str | Iterable[str]


class Base:
    def __init__(self, store: Store) -> None:
        self._store, self._preparing = store, threading.Lock()

    @cached_property
    def _snapshots(self) -> Snapshots:
        from cirec_cli.search.snapshot import Snapshots

        return Snapshots(self._store)

    @classmethod
    def create(cls, path: PathLike, method: MethodLike | None = None) -> Self:
        """Make a new, empty index. An existing file is never overwritten."""
        from cirec_cli.models import catalogue

        return cls(catalogue.create(Path(path).expanduser().resolve(), catalogue.choose(method)))

    @classmethod
    def open(cls, path: PathLike, *, read_only: bool = False, wait: float = WRITER_SECONDS) -> Self:
        """Open an existing index. A foreign, damaged or newer file is refused and left as it is.

        With `read_only`, no call writes to the file. `wait` is how many seconds a write waits for another writer.
        """
        return cls(Store(Database.open(Path(path).expanduser().resolve(), read_only, wait)))

    @property
    def path(self) -> Path:
        """The index file."""
        return self._store.db.path

    def close(self) -> None:
        """Let go of the file. All work has been saved already."""
        self._store.db.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __len__(self) -> int:
        return self._store.images.count()

    def _ids(self, images: Images) -> list[int]:
        given = listed(images)
        paths = [each for each in given if not isinstance(each, Indexed)]
        by_id = self._store.images.existing([each.id for each in given if isinstance(each, Indexed)])
        return sorted({*by_id, *(ids_at(self._store, paths) if paths else ())})

    def _resolve(self, method: MethodLike | None, for_words: bool = False) -> Named | None:
        from cirec_cli.models import catalogue, words

        if for_words:
            return words.resolve(self._store, method)
        return None if method is None else catalogue.resolve(self._store, method)

    def _snapshot(self, named: Named | None, jobs: int | None = None) -> Snapshot:
        """The one place that decides to write before it reads: for a method that is behind, and never the default."""
        store = self._store
        if named is None:
            return self._snapshots.get(None)
        from cirec_cli.models import catalogue, on_demand

        if record := store.models.active(named.name):
            catalogue.require_same(record, named)
        if named.name != store.models.default_name():
            try:
                if on_demand.is_behind(store, named.name):
                    with self._preparing:  # another thread may be doing this very work
                        if on_demand.is_behind(store, named.name):
                            self._prepare(named, jobs)
            except NotWritableError:
                if not (record and record.learned_from):
                    raise
            self._warn_of_unsigned(named.name)
        return self._snapshots.get(named.name)

    def _prepare(self, named: Named, jobs: int | None, scheduler: str | None = None) -> None:
        from cirec_cli.models import on_demand

        if self._store.images.any():
            with Workers(jobs, scheduler) as workers, self._store.writing():
                on_demand.catch_up(self._store, named, workers)

    def _warn_of_unsigned(self, name: str) -> None:
        record = self._store.models.active(name)
        if record and (missing := len(self) - self._store.signatures.count(record.id)):
            log.warning("Left out: %s without a signature for the method %s.", counted(missing, "image"), name)
