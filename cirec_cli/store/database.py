"""The SQLite connection: recognising the file, migrations, transactions, the writer's lock and plain errors.

The file keeps SQLite's rollback journal, not a write-ahead log. So it is complete whenever no commit is under way, and
can be read from a folder that cannot be written. The price is that readers and a commit wait for each other, so
transactions here are short.
"""

import contextlib
import os
import sqlite3
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
import safetensors.numpy

import cirec_schemas
from cirec_cli.errors import NotWritableError, StoreError, UnusableError
from cirec_cli.plugin.regions import Array
from cirec_cli.store.lock import locked

APPLICATION_ID = int.from_bytes(b"CIRC")
COMMIT_SECONDS = 2.0
_BUSY_SECONDS = 60
_WRITER_SECONDS = 5


def migrations() -> list[Path]:
    """Format version n is what the first n of these make."""
    return sorted((Path(cirec_schemas.__file__).parent / "migrations").glob("*.sql"))


class Database:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._is_writer = False
        with self._explained():
            self._connection = _connect(path, "mode=rw")
        self.run("PRAGMA foreign_keys = ON")
        self.run("PRAGMA trusted_schema = OFF")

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
            # Most of the file is large blobs, which then take a quarter of the reads.
            db.run("PRAGMA page_size = 16384")
            with db.transaction():
                db.run(f"PRAGMA application_id = {APPLICATION_ID}")
                db._migrate()
                fill(db)
            undo.pop_all()
        return db

    @classmethod
    def open(cls, path: Path) -> Self:
        if not path.is_file():
            raise StoreError(f"There is no index at {path}. Create one with: cirec init FILE")
        # Look first in a way that cannot write: merely opening another program's database may finish its journal.
        with contextlib.suppress(sqlite3.Error), contextlib.closing(_connect(path, "immutable=1")) as probe:
            _check_owner(path, probe.execute("PRAGMA application_id").fetchone()[0])
        with contextlib.ExitStack() as undo:
            db = cls(path)
            undo.callback(db.close)
            _check_owner(path, db.value("PRAGMA application_id"))
            version, latest = db.format(), len(migrations())
            if version > latest:
                raise UnusableError(f"{path} has format {version}, and this CIREC reads up to {latest}. Upgrade CIREC.")
            if version < latest:
                with db.writer(), db.transaction():
                    db._migrate()
            undo.pop_all()
        return db

    def _migrate(self) -> None:
        done = self.format()
        for version, migration in enumerate(migrations()[done:], done + 1):
            statement = ""
            for line in migration.read_text("utf-8").splitlines(keepends=True):  # executescript would commit
                statement += line
                if sqlite3.complete_statement(statement):
                    self.run(statement)
                    statement = ""
            self.run(f"PRAGMA user_version = {version}")

    def blob(self, table: str, column: str, row: int) -> bytes:
        """A large value, with one copy less than a query makes."""
        with self._explained(), self._connection.blobopen(table, column, row, readonly=True) as blob:
            return blob.read()

    def format(self) -> int:
        return int(self.value("PRAGMA user_version"))

    def close(self) -> None:
        self._connection.close()

    def run(self, sql: str, *values: object) -> int:
        """Execute one statement, and return the id of the row that it inserted."""
        try:
            return self._connection.execute(sql, values).lastrowid or 0
        except sqlite3.Error as error:
            raise self._explain(error) from error

    def run_many(self, sql: str, rows: Iterable[Sequence[object]]) -> None:
        with self._explained():
            self._connection.executemany(sql, rows)

    def all(self, sql: str, *values: object) -> list[Any]:
        try:
            return self._connection.execute(sql, values).fetchall()
        except sqlite3.Error as error:
            raise self._explain(error) from error

    def each(self, sql: str, *values: object) -> Iterator[Any]:
        """Rows one at a time. Writers wait until the last is taken."""
        with self._explained():
            yield from self._connection.execute(sql, values)

    def value(self, sql: str, *values: object) -> Any:
        rows = self.all(sql, *values)
        return rows[0][0] if rows else None

    def problems(self) -> list[str]:
        """What SQLite's own checks find."""
        found = [text for (text,) in self.all("PRAGMA integrity_check(5)") if text != "ok"]
        return found or [
            f"{row[0]} refers to a row missing from {row[2]}" for row in self.all("PRAGMA foreign_key_check")
        ]

    def revision(self) -> tuple[int, int]:
        """Changes whenever anyone changes the file."""
        return self.value("PRAGMA data_version"), self._connection.total_changes

    @contextlib.contextmanager
    def transaction(self, kind: str = "IMMEDIATE") -> Iterator[Callable[[], None]]:
        """All or nothing. Yields a function to call at safe points of a long job, which commits every few seconds."""
        if self._connection.in_transaction:
            yield lambda: None
            return
        started = time.monotonic()

        def checkpoint() -> None:
            nonlocal started
            if time.monotonic() - started > COMMIT_SECONDS:
                self.run("COMMIT")
                self.run(f"BEGIN {kind}")
                started = time.monotonic()

        try:
            self.run(f"BEGIN {kind}")
            yield checkpoint
            self.run("COMMIT")
        finally:
            if self._connection.in_transaction:
                self.run("ROLLBACK")

    def snapshot(self) -> contextlib.AbstractContextManager[object]:
        """Everything read inside comes from one moment."""
        return self.transaction("DEFERRED")

    @contextlib.contextmanager
    def writer(self) -> Iterator[None]:
        """Be the one writer, across many transactions."""
        if self._is_writer:
            yield
            return
        if not (os.access(self.path, os.W_OK) and os.access(self.path.parent, os.W_OK)):
            raise self._read_only()
        with contextlib.ExitStack() as held:
            try:
                held.enter_context(locked(f"{self.path}.lock", _WRITER_SECONDS))
            except TimeoutError as error:
                raise self._busy() from error
            except OSError as error:
                raise NotWritableError(f"Cannot lock {self.path} for writing: {error.strerror}.") from error
            self._is_writer = True
            try:
                yield
            finally:
                self._is_writer = False

    def damaged(self, detail: object) -> StoreError:
        return UnusableError(f"{self.path} is damaged ({detail}). Restore a copy, or make a new index with cirec init.")

    def pack(self, arrays: Mapping[str, Array]) -> bytes:
        return safetensors.numpy.save({name: np.asarray(array, order="C") for name, array in arrays.items()})

    def unpack(self, data: bytes) -> dict[str, Array]:
        try:
            return safetensors.numpy.load(data)
        except (safetensors.SafetensorError, KeyError, TypeError) as error:
            raise self.damaged("learned arrays cannot be read") from error

    def _busy(self) -> StoreError:
        return NotWritableError(f"Another command is writing to {self.path}. Try again when it has finished.")

    def _read_only(self) -> StoreError:
        return NotWritableError(f"{self.path} or its folder is read-only. Make it writable, or work on a copy.")

    @contextlib.contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            raise self._explain(error) from error

    def _explain(self, error: sqlite3.Error) -> StoreError:
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        if code in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR):
            return StoreError(
                f"Cannot write to {self.path}: the disk is full or failing ({error}). "
                "All that was saved before is intact. Free some space, and run the command again."
            )
        if code == sqlite3.SQLITE_BUSY:
            return self._busy()
        if code == sqlite3.SQLITE_READONLY:
            return self._read_only()
        if code == sqlite3.SQLITE_NOTADB:
            return _foreign(self.path)
        if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_ERROR, sqlite3.SQLITE_CONSTRAINT):
            return self.damaged(error)
        return StoreError(f"Cannot use {self.path}: {error}")


def _connect(path: Path, mode: str) -> sqlite3.Connection:
    return sqlite3.connect(f"{path.as_uri()}?{mode}", timeout=_BUSY_SECONDS, uri=True, isolation_level=None)


def _foreign(path: Path) -> StoreError:
    return UnusableError(f"{path} is not a CIREC index. Name another file, or create one with: cirec init FILE")


def _check_owner(path: Path, application_id: int) -> None:
    if application_id != APPLICATION_ID:
        raise _foreign(path)
