"""The connection to `facts.sqlite`: transactions, checksums, and errors that name their cause."""

import sqlite3
import weakref
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any

import orjson

from askwho.errors import InputError
from askwho.store import schema

# Errors that say nothing about the file's content.
_ENVIRONMENT_ERRORS = ("FULL", "IOERR", "READONLY", "CANTOPEN", "PERM", "NOMEM")
_ROWS_PER_INSERT = 100


class StoreError(InputError):
    """The facts cannot be read or written."""


class BusyError(StoreError):
    """Another process is in the middle of a transaction."""


def checksums(rows: Iterable[tuple[Any, ...]]) -> list[int]:
    """The CRC-32 of each row's values, written as a compact JSON array."""
    return list(map(zlib.crc32, map(orjson.dumps, rows)))


class Database:
    """One connection to a file, or without a path to a private temporary database."""

    def __init__(self, path: Path | None = None, create: bool = False) -> None:
        self.path = path
        self.name = str(path or "the temporary store")
        if path is not None and not create and not path.is_file():
            raise self.damaged("the file is missing")
        with self._translating_errors():
            self._connection = sqlite3.connect(path or "", isolation_level=None, check_same_thread=False)
        self.close = weakref.finalize(self, self._connection.close)
        self.wait_for_writers(600)
        self.run("PRAGMA secure_delete = ON")
        version = self.value("PRAGMA user_version")
        if version > schema.FORMAT:
            raise StoreError(f"{self.name}: a newer askwho wrote this file; upgrade askwho")
        if version == 0 and (create or path is None):
            with self.transaction():
                for statement in schema.statements():
                    self.run(statement)
                self.run(f"PRAGMA user_version = {schema.FORMAT}")
        elif version != schema.FORMAT:
            raise self.damaged("it has no format version")
        definitions = {"".join(str(sql).split()) for (sql,) in self.run("SELECT sql FROM sqlite_master")}
        if not definitions.issuperset("".join(sql.split()) for sql in schema.statements()):
            raise self.damaged("its tables are not askwho's")

    def wait_for_writers(self, seconds: float) -> None:
        """Set how long a statement waits for another process's transaction before it fails."""
        self.run(f"PRAGMA busy_timeout = {round(seconds * 1000)}")

    def damaged(self, cause: str) -> StoreError:
        return StoreError(
            f"{self.name}: the facts are damaged ({cause}); restore the folder from a backup, "
            "or index an export into a new folder"
        )

    @contextmanager
    def _translating_errors(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.ProgrammingError:
            raise
        except (sqlite3.DatabaseError, UnicodeDecodeError) as error:
            code = getattr(error, "sqlite_errorname", "")
            if "BUSY" in code or "LOCKED" in code:
                raise BusyError(f"{self.name}: another process is writing it; try again") from error
            if any(fault in code for fault in _ENVIRONMENT_ERRORS):
                raise StoreError(
                    f"{self.name}: cannot be read or written ({error}); check the disk's free space and "
                    "the folder's permissions, and try again"
                ) from error
            # SQLite quotes the text of a cell that it cannot decode.
            raise self.damaged(str(error).partition(" with text ")[0]) from error

    @property
    def in_transaction(self) -> bool:
        return self._connection.in_transaction

    @contextmanager
    def transaction(self, writing: bool = True) -> Iterator[None]:
        """If the block ends well all of its writes are on disk, and otherwise none. Blocks may be nested.

        Other writers wait. With `writing` false, the block only reads one consistent state.
        """
        if self.in_transaction:
            yield
            return
        self.run("BEGIN IMMEDIATE" if writing else "BEGIN")
        with self._translating_errors(), self._connection:
            yield

    def run(self, statement: str, *values: Any) -> list[Any]:
        """Execute one statement, and return its rows."""
        with self._translating_errors():
            return self._connection.execute(statement, values).fetchall()

    def run_many(self, statement: str, rows: Iterable[Sequence[Any]]) -> None:
        with self._translating_errors():
            self._connection.executemany(statement, rows)

    def insert(self, table: str, columns: Mapping[str, Sequence[Any]]) -> None:
        """Insert rows, given by column. A statement takes many at once, which halves the time."""
        values, width = list(chain.from_iterable(zip(*columns.values(), strict=True))), len(columns)
        head, marks = f"INSERT INTO {table} ({', '.join(columns)}) VALUES ", f"({','.join('?' * width)})"
        for start in range(0, len(values), _ROWS_PER_INSERT * width):
            part = values[start : start + _ROWS_PER_INSERT * width]
            self.run(head + ",".join([marks] * (len(part) // width)), *part)

    def value(self, statement: str, *values: Any) -> Any:
        """The first cell of a query's result, or None."""
        return next((row[0] for row in self.run(statement, *values)), None)

    def put_checked(self, table: str, *values: Any) -> None:
        """Insert or replace a row of a table whose last column is the checksum of the others."""
        marks = "?, " * len(values)
        self.run(f"INSERT OR REPLACE INTO {table} VALUES ({marks}?)", *values, *checksums([values]))

    def run_checked(self, statement: str, *values: Any) -> list[Any]:
        """Run a query whose last column is the checksum of the others, and return the rows without it."""
        rows = self.run(statement, *values)
        bare = [row[:-1] for row in rows]
        try:
            if checksums(bare) == [row[-1] for row in rows]:
                return bare
        except TypeError:
            pass  # A cell has turned into a blob.
        raise self.damaged("a row does not match its checksum")

    def check_integrity(self) -> None:
        """Have SQLite check the whole file's structure, so that a full read cannot miss rows unnoticed."""
        if self.value("PRAGMA integrity_check(1)") != "ok":
            raise self.damaged("SQLite's integrity check fails")
