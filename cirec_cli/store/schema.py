"""The index's tables: the migrations that make them, and the checksum that each of their rows carries."""

import contextlib
import sqlite3
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import xxhash

import cirec_schemas


def migrations() -> list[Path]:
    """Format version n is what the first n of these make."""
    return sorted((Path(cirec_schemas.__file__).parent / "migrations").glob("*.sql"))


def checksum(*values: object) -> int:
    """Of a row's other columns, in their order. SQL calls it by this name too, so it is part of the file format."""
    joined = b"\0".join([value if type(value) is bytes else str(value).encode() for value in values])
    return xxhash.xxh3_64_intdigest(joined) >> 32


def statements_from(version: int) -> Iterator[str]:
    """What takes this format to the latest, statement by statement, since `executescript` would commit."""
    for number, migration in enumerate(migrations()[version:], version + 1):
        statement = ""
        for line in migration.read_text("utf-8").splitlines(keepends=True):
            statement += line
            if sqlite3.complete_statement(statement):
                yield statement
                statement = ""
        yield f"PRAGMA user_version = {number}"


Layout = dict[str, dict[str, bool]]
"""For each table, its columns, and whether each is part of the primary key."""


def layout_of(connection: sqlite3.Connection) -> Layout:
    layout: Layout = {}
    for table, column, key in connection.execute(
        "SELECT t.name, c.name, c.pk FROM main.sqlite_master t, pragma_table_info(t.name, 'main') c "
        "WHERE t.type = 'table' AND t.name NOT LIKE 'sqlite%' ORDER BY t.name, c.cid"
    ):
        layout.setdefault(table, {})[column] = bool(key)
    return layout


@cache
def latest_layout() -> Layout:
    with contextlib.closing(sqlite3.connect(":memory:")) as empty:
        empty.create_function("checksum", -1, checksum)
        for statement in statements_from(0):
            empty.execute(statement)
        return layout_of(empty)


def checksum_triggers() -> Iterator[str]:
    """Statements that make a connection keep every checksum right. The triggers are temporary, so no file holds any.

    An update moves the checksum by as much as the row has changed, so that it never passes off damage as sound.
    """
    for table, layout in latest_layout().items():
        columns, keys = list(layout)[:-1], [column for column in layout if layout[column]] or ["rowid"]
        old, new = (f"checksum({', '.join(f'{row}.{column}' for column in columns)})" for row in ("OLD", "NEW"))
        where = " AND ".join(f"{key} = NEW.{key}" for key in keys)
        for name, event, value in [
            ("insert", "INSERT", new),
            ("update", f"UPDATE OF {', '.join(columns)}", f"OLD.checksum - {old} + {new}"),
        ]:
            yield (
                f"CREATE TEMP TRIGGER {table}_{name} AFTER {event} ON main.{table} "
                f"BEGIN UPDATE {table} SET checksum = {value} WHERE {where}; END"
            )
