"""The SQLite connection: recognising the file, transactions, the writer's lock, checked reads and plain errors.

The file keeps SQLite's rollback journal, not a write-ahead log. So it is complete whenever no commit is under way, and
can be read from a folder that cannot be written. The price is that readers and a commit wait for each other, so
transactions here are short.
"""

import contextlib
import json
import os
import sqlite3
import threading
import time
import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path, PurePath
from typing import Any, Self, TypeVar

from cirec_cli import files
from cirec_cli.errors import NotWritableError, StoreError, UnusableError
from cirec_cli.store import schema
from cirec_cli.store.lock import locked

T = TypeVar("T")
APPLICATION_ID = int.from_bytes(b"CIRC")
_FAILURES = sqlite3.Error, UnicodeDecodeError  # the second, where SQLite's message quotes damaged bytes
_REBUILT_BY_TRAINING = "signatures", "classifiers", "model_states", "failures"
_COMMIT_SECONDS, _BUSY_SECONDS, _BRIEF_MILLISECONDS = 2, 60, 100
WRITER_SECONDS = 5


class Database:
    """Threads may share one. They take turns, a statement or a transaction at a time.

    `generation` rises whenever what was read earlier may no longer hold for a reason that this connection's own
    statements do not show: another process has written, or a transaction was rolled back.
    """

    def __init__(self, path: Path, wait: float = WRITER_SECONDS) -> None:
        self.path, self.generation, self._wait = path, 0, wait
        self._lock = threading.RLock()
        self._writer: int | None = None
        self._refusal: StoreError | None = None
        self._data_version, self._has_triggers = None, False
        with self._explained():
            self._connection = _connect(uri(path, "mode=rw"))
        files.open_indexes.append(str(path))
        self._unlist = weakref.finalize(self, files.open_indexes.remove, str(path))

    @classmethod
    def create(cls, path: Path, fill: Callable[[Self], None]) -> Self:
        """Make a new file. It gets its schema, and whatever `fill` writes, in one step."""
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.touch(exist_ok=False)
        except OSError as error:
            if path.exists():
                raise StoreError(f"{path} already exists, and is never overwritten. Choose another name.") from error
            raise StoreError(f"Cannot create {path}: {error.strerror}.") from error
        with contextlib.ExitStack() as undo:
            undo.callback(path.unlink)
            db = cls(path)
            undo.callback(db.close)
            db.all("PRAGMA page_size = 16384")  # most of the file is large blobs, which then take fewer reads
            with db.transaction():
                db.all(f"PRAGMA application_id = {APPLICATION_ID}")
                db._migrate()
                fill(db)
            undo.pop_all()
        return db

    @classmethod
    def open(cls, path: Path, read_only: bool = False, wait: float = WRITER_SECONDS) -> Self:
        """`wait` is how many seconds a write waits for another writer."""
        if not path.is_file():
            raise StoreError(f"There is no index at {path}. Create one with: cirec init FILE")
        # Look first in a way that cannot write: merely opening another program's database may finish its journal.
        with contextlib.suppress(*_FAILURES), contextlib.closing(_connect(uri(path, "immutable=1"))) as probe:
            _check_owner(path, probe.execute("PRAGMA application_id").fetchone()[0])
        with contextlib.ExitStack() as undo:
            db = cls(path, wait)
            undo.callback(db.close)
            if read_only:
                db._refusal = NotWritableError(f"{path} was opened read-only, so nothing can be saved in it.")
            _check_owner(path, db.value("PRAGMA application_id"))
            version, latest = db.format(), len(schema.migrations())
            if version > latest:
                raise UnusableError(f"{path} has format {version}, and this CIREC reads up to {latest}. Upgrade CIREC.")
            if version < latest:
                db._upgrade()
            undo.pop_all()
        return db

    def _upgrade(self) -> None:
        """A file that cannot be written now stays as it is, and is read through a migrated, temporary copy."""
        try:
            with self.writer(), self.transaction():
                for problem in self.problems("quick_check"):  # checksums must not be put on damage
                    raise self.damaged(problem)
                self._migrate()
        except NotWritableError as error:
            with self._explained(), contextlib.closing(self._connection) as original:
                self._connection = _connect("")
                original.backup(self._connection)
            self._refusal = None
            with self.transaction():
                self._migrate()
            self._refusal = error

    def _migrate(self) -> None:
        for statement in schema.statements_from(self.format()):
            self.all(statement)

    def format(self) -> int:
        return int(self.value("PRAGMA user_version"))

    def changes(self) -> tuple[int, int]:
        """Numbers that differ after any write, whether by another connection or by this one."""
        with self._lock:
            return self.value("PRAGMA data_version"), self._connection.total_changes

    def close(self) -> None:
        with self._lock:
            self._connection.close()
        self._unlist()

    def run(self, sql: str, *values: object) -> int:
        """Execute a statement that writes, inside a transaction, and return the id of the row that it inserted."""
        try:
            return self._for_writing().execute(sql, values).lastrowid or 0
        except _FAILURES as error:
            raise self._explain(error) from error

    def run_many(self, sql: str, rows: Iterable[Sequence[object]]) -> None:
        with self._explained():
            self._for_writing().executemany(sql, rows)

    def _for_writing(self) -> sqlite3.Connection:
        assert self._connection.in_transaction, "the index is written only inside a transaction"
        if not self._has_triggers:
            for statement in schema.checksum_triggers():
                self._connection.execute(statement)
            self._has_triggers = True
        return self._connection

    def all(self, sql: str, *values: object) -> list[Any]:
        try:
            with self._lock:
                return self._connection.execute(sql, values).fetchall()
        except _FAILURES as error:
            raise self._explain(error) from error

    def value(self, sql: str, *values: object) -> Any:
        rows = self.all(sql, *values)
        return rows[0][0] if rows else None

    def rows(self, table: str, where: str = "1", *values: object) -> Iterator[Any]:
        """Whole rows of a table, each checked against its checksum, which is left off. Take them all, and promptly."""
        with self._lock, self._explained():
            for *row, stored in self._connection.execute(f"SELECT * FROM {table} WHERE {where}", values):
                if schema.checksum(*row) != stored:
                    raise self.damaged(f"a row of the table {table!r} does not match its checksum", table)
                yield row

    @contextlib.contextmanager
    def transaction(self, kind: str = "IMMEDIATE") -> Iterator[Callable[[], None]]:
        """All or nothing. Yields a function to call at safe points of a long job, which commits every few seconds."""
        with self._lock:
            if self._connection.in_transaction:
                yield lambda: None
                return
            if self._refusal and kind == "IMMEDIATE":
                raise self._refusal.with_traceback(None)
            started, had_triggers = time.monotonic(), self._has_triggers

            def checkpoint() -> None:
                nonlocal started, had_triggers
                if time.monotonic() - started > _COMMIT_SECONDS:
                    self.all("COMMIT")
                    started, had_triggers = time.monotonic(), self._has_triggers
                    self.all(f"BEGIN {kind}")

            try:
                self.all(f"BEGIN {kind}")
                before, self._data_version = self._data_version, self.value("PRAGMA data_version")
                self.generation += before != self._data_version
                yield checkpoint
                self.all("COMMIT")
            except BaseException:
                self.generation, self._has_triggers = self.generation + 1, had_triggers
                if self._connection.in_transaction:
                    self.all("ROLLBACK")
                raise

    def reading(self) -> contextlib.AbstractContextManager[object]:
        """Everything read inside comes from one moment."""
        return self.transaction("DEFERRED")

    def save_if_free(self, save: Callable[[], None]) -> None:
        """Call `save` in a transaction, unless the file is read-only, full or busy. For what can be made again."""
        with contextlib.suppress(NotWritableError), self.writer(wait=0), self._lock:
            self.all(f"PRAGMA busy_timeout = {_BRIEF_MILLISECONDS}")
            try:
                with self.transaction():
                    save()
            finally:
                self.all(f"PRAGMA busy_timeout = {1000 * _BUSY_SECONDS}")

    def save_as_they_come(self, results: Iterable[T], save: Callable[[list[T]], None], if_free: bool = False) -> None:
        """Hand slow results to `save` every few seconds, in a transaction each time, and also after Ctrl-C."""
        kept: list[T] = []
        last = time.monotonic()

        def flush() -> None:
            batch, kept[:] = kept.copy(), []
            if batch and if_free:
                self.save_if_free(lambda: save(batch))
            elif batch:
                with self.transaction():
                    save(batch)

        try:
            for result in results:
                kept.append(result)
                if time.monotonic() - last > _COMMIT_SECONDS:
                    flush()
                    last = time.monotonic()
        finally:
            flush()

    @contextlib.contextmanager
    def writer(self, wait: float | None = None) -> Iterator[None]:
        """Be the one writer, among processes and threads, across many transactions."""
        if self._writer == threading.get_ident():
            yield
            return
        if self._refusal:
            raise self._refusal.with_traceback(None)
        if not (os.access(self.path, os.W_OK) and os.access(self.path.parent, os.W_OK)):
            raise self._read_only()
        with contextlib.ExitStack() as held:
            try:
                held.enter_context(locked(f"{self.path}.lock", self._wait if wait is None else wait))
            except TimeoutError as error:
                raise self._busy() from error
            except OSError as error:
                raise NotWritableError(f"Cannot lock {self.path} for writing: {error.strerror}.") from error
            self._writer, self.generation = threading.get_ident(), self.generation + 1
            try:
                yield
            finally:
                self._writer = None

    def parsed(self, text: str) -> Any:
        """A value that is stored as JSON."""
        try:
            return json.loads(text)
        except (ValueError, TypeError) as error:
            raise self.damaged("stored JSON cannot be read") from error

    def problems(self, pragma: str = "integrity_check") -> Iterator[str]:
        """What SQLite's own checks find."""
        yield from (text for (text,) in self.all(f"PRAGMA {pragma}(5)") if text != "ok")
        yield from (f"{row[0]} refers to a row missing from {row[2]}" for row in self.all("PRAGMA foreign_key_check"))

    def has_all_tables(self) -> bool:
        with self._lock:
            return schema.layout_of(self._connection).items() >= schema.latest_layout().items()

    def damaged(self, detail: object, table: str = "") -> StoreError:
        mend = "Restore a copy, or make a new index with cirec init"
        if table in _REBUILT_BY_TRAINING:
            mend = "Rebuild the method's signatures with cirec train, which keeps all labels"
        return UnusableError(f"{self.path} is damaged ({detail}). {mend}.")

    def _busy(self) -> StoreError:
        return NotWritableError(f"Another command is writing to {self.path}. Try again when it has finished.")

    def _read_only(self) -> StoreError:
        return NotWritableError(f"{self.path} or its folder is read-only. Make it writable, or work on a copy.")

    @contextlib.contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except _FAILURES as error:
            raise self._explain(error) from error

    def _explain(self, error: Exception) -> StoreError:
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        if code in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR):
            return NotWritableError(
                f"Cannot use {self.path}: the disk is full or failing ({error}). "
                "All that was saved before is intact. Free some space, and run the command again."
            )
        if code == sqlite3.SQLITE_BUSY:
            return self._busy()
        if code == sqlite3.SQLITE_READONLY:
            return self._read_only()
        if code == sqlite3.SQLITE_NOTADB:
            return _foreign(self.path)
        if code == sqlite3.SQLITE_CORRUPT or "utf-8" in str(error).lower() or self._lacks_tables(code):
            return self.damaged(error)
        return StoreError(f"Cannot use {self.path}: {error}.")

    def _lacks_tables(self, code: int) -> bool:
        """SQLite has one code for a missing table or column, which is damage, and for much else that is not."""
        with contextlib.suppress(*_FAILURES):
            return code == sqlite3.SQLITE_ERROR and not self.has_all_tables()
        return False


def uri(path: PurePath, options: str) -> str:
    """SQLite refuses a host after "file://", so a Windows network path goes whole after an empty one."""
    place = path.as_uri().removeprefix("file://")
    return f"file://{'' if place.startswith('/') else '//'}{place}?{options}"


def _connect(address: str) -> sqlite3.Connection:
    connection = sqlite3.connect(address, _BUSY_SECONDS, uri=True, isolation_level=None, check_same_thread=False)
    connection.create_function("checksum", -1, schema.checksum, deterministic=True)
    connection.executescript("PRAGMA foreign_keys = ON; PRAGMA trusted_schema = OFF")
    return connection


def _foreign(path: Path) -> StoreError:
    return UnusableError(f"{path} is not a CIREC index. Name another file, or create one with: cirec init FILE")


def _check_owner(path: Path, application_id: int) -> None:
    if application_id != APPLICATION_ID:
        raise _foreign(path)
