"""What a folder keeps beside its index, in SQLite, where it outlives a rebuild."""

import json
import os
import sqlite3
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from askwho.errors import InputError
from askwho.index.arrays import DAY
from askwho.index.batch import Batch
from askwho.index.history import fingerprint
from askwho.retrieval.workload.limits import Preferences

FILE = "desk.sqlite"
FORMAT = 1
_TABLES = {
    "sent": "question TEXT, person TEXT, time REAL, PRIMARY KEY (question, person)",
    "passed": "question TEXT, person TEXT, PRIMARY KEY (question, person)",
    "preferences": "person TEXT PRIMARY KEY, json TEXT",
    "choices": "name TEXT PRIMARY KEY, value",
    "forgotten": "fingerprint TEXT PRIMARY KEY",
    # The service's: posts as they came, webhooks seen, questions that await an answer, and notices to send.
    "received": "number INTEGER PRIMARY KEY, id TEXT, person TEXT, version REAL, json TEXT, batch BLOB",
    "deliveries": "key TEXT PRIMARY KEY, time REAL",
    "waiting": "question TEXT PRIMARY KEY, rounds INTEGER, due REAL",
    "outbox": "id TEXT PRIMARY KEY, question TEXT, person TEXT, made REAL, attempts INTEGER, due REAL",
}
_INDEXES = {"sent": "time", "received": "id", "deliveries": "time", "waiting": "due", "outbox": "due"}
_PERSONAL = ("sent", "passed", "preferences", "received", "outbox")


def emptied(question: dict[str, Any]) -> dict[str, Any]:
    """What stays of a forgotten person's question: answers to it still count, but it is sent to nobody."""
    kept = {name: question[name] for name in ("id", "created_at", "updated_at", "deleted_at")}
    return dict.fromkeys(question) | kept | {"closed_at": question["created_at"]}


class Desk:
    def __init__(self, folder: str | os.PathLike[str], patience: float = 600) -> None:
        """`patience` is how many seconds to wait for another writer."""
        self.path = Path(folder, FILE)
        with self._explained():
            self._connection = sqlite3.connect(self.path, timeout=patience, isolation_level=None)
            self.run("PRAGMA secure_delete = ON")
            if self.value("PRAGMA user_version") > FORMAT:
                raise InputError(f"{self.path}: a newer askwho wrote this file; upgrade askwho")
            if self.value("SELECT count(*) FROM sqlite_master WHERE type = 'table'") < len(_TABLES):
                with self.transaction():
                    for table, columns in _TABLES.items():
                        self.run(f"CREATE TABLE IF NOT EXISTS {table} ({columns})")
                    for table, column in _INDEXES.items():
                        self.run(f"CREATE INDEX IF NOT EXISTS {table}_by_{column} ON {table} ({column})")
                    self.run(f"PRAGMA user_version = {FORMAT}")

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            raise InputError(f"{self.path}: cannot be read or written ({error})") from error

    @classmethod
    @contextmanager
    def opened(cls, folder: str | os.PathLike[str]) -> Iterator["Desk"]:
        with closing(cls(folder)) as desk, desk._explained():
            yield desk

    @staticmethod
    def exists(folder: str | os.PathLike[str]) -> bool:
        return Path(folder, FILE).exists()

    def close(self) -> None:
        self._connection.close()

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Other writers wait. If the block ends well all of it is on disk, and otherwise none."""
        self.run("BEGIN IMMEDIATE")
        with self._connection:
            yield

    def run(self, statement: str, *values: Any) -> list[Any]:
        return self._connection.execute(statement, values).fetchall()

    def value(self, statement: str, *values: Any) -> Any:
        """The first cell, or None."""
        return next((row[0] for row in self.run(statement, *values)), None)

    def asked(self, question: str) -> list[str]:
        return [
            who for (who,) in self.run("SELECT person FROM sent WHERE question = ? ORDER BY rowid", question)
        ]

    def load(self, time: float, days: int = 1) -> Counter[str]:
        """How many questions each person has been sent on this UTC day, or in so many days up to it."""
        end = time - time % DAY + DAY
        counts = "SELECT person, count(*) FROM sent WHERE time >= ? AND time < ? GROUP BY person"
        return Counter(dict(self.run(counts, end - days * DAY, end)))

    def record(self, question: str, people: Iterable[str], time: float) -> None:
        for person in people:
            self.run("INSERT INTO sent VALUES (?, ?, ?)", question, person, time)

    def preferences(self) -> dict[str, Preferences]:
        rows = self.run("SELECT person, json FROM preferences")
        return {person: Preferences.from_json(json.loads(text)) for person, text in rows}

    def prefer(self, person: str, own: Preferences) -> None:
        self.run("DELETE FROM preferences WHERE person = ?", person)
        if own != Preferences():
            self.run("INSERT INTO preferences VALUES (?, ?)", person, json.dumps(own.as_json()))

    def daily_cap(self) -> int | None:
        """The service's, if one has run here."""
        cap: int | None = self.value("SELECT value FROM choices WHERE name = 'daily_cap'")
        return cap

    def batches_after(self, number: int) -> list[tuple[int, Batch]]:
        rows = self.run("SELECT number, batch FROM received WHERE number > ? ORDER BY number", number)
        return [(number, Batch.from_bytes(stored)) for number, stored in rows]

    def forgotten(self) -> list[str]:
        return [code for (code,) in self.run("SELECT fingerprint FROM forgotten ORDER BY fingerprint")]

    def keep_out(self, fingerprints: Iterable[str]) -> None:
        for code in set(fingerprints) - set(self.forgotten()):
            self.run("INSERT OR IGNORE INTO forgotten VALUES (?)", code)

    def holds(self, person: str) -> bool:
        return any(self.run(f"SELECT 1 FROM {table} WHERE person = ? LIMIT 1", person) for table in _PERSONAL)

    def forget(self, person: str) -> None:
        with self.transaction():
            self.keep_out([fingerprint(person)])
            self._empty_questions_of(person)
            for table in _PERSONAL:
                self.run(f"DELETE FROM {table} WHERE person = ?", person)

    def _empty_questions_of(self, person: str) -> None:
        """A rebuild finds them nowhere else, and without them other people's answers would not count."""
        theirs = "SELECT number, json, batch FROM received WHERE person = ?"
        for number, text, stored in self.run(theirs, person):
            if (row := json.loads(text))["parent_id"] is None:
                batch = Batch.from_bytes(stored).without(np.array([True]))
                values = json.dumps(emptied(row)), batch.to_bytes(), number
                self.run("UPDATE received SET person = NULL, json = ?, batch = ? WHERE number = ?", *values)
