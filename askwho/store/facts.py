"""Reading and writing the rows of the versioned tables, and the store's own state."""

import hashlib
import json
import time
import uuid
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from askwho.store.database import Database, checksums
from askwho.store.rows import latest_believable_time
from askwho.store.schema import DOCUMENTS, POSTS, TABLES, Changes, Row, Table
from askwho.store.versions import Provenance, winning_version
from askwho.store.written_rows import WrittenRows

ROWS_PER_QUERY = 10_000
# Times in milliseconds that lie before and after all others.
EARLIEST, LATEST = -(2**62), 2**62
# The state that says which mail address has each id that several addresses could have.
ADDRESS_OWNERS = "address_owners"


def fingerprint(person: str) -> str:
    """The SHA-256 of a person's id, which is all that is kept of somebody who is forgotten."""
    return hashlib.sha256(person.encode(errors="replace")).hexdigest()


class Facts:
    """The facts in one database.

    Inside a transaction, `put` and `set_state` write at once. Outside of one they only stage their values,
    which `get` and `state` see and `publish` writes. So the slow part of an import holds no lock.
    """

    def __init__(self, database: Database) -> None:
        self.database = database
        self._staged_rows: dict[Table, dict[str, Row]] = {}
        self._staged_state: dict[str, Any] = {}
        self._staged_since = 0
        # When the latest post that has been staged was written.
        self._staged_until = 0
        # If this is set while the store is empty, `scan_by_time` reads from it for as long as it is complete.
        self.written: WrittenRows | None = None

    def __reduce__(self) -> tuple[object, ...]:
        """A cluster's worker opens the same file."""
        if self.database.path is None:
            raise TypeError("a temporary store cannot be copied: save the router first")
        return _opened, (self.database.path.resolve(),)

    def state(self, name: str, default: Any = None) -> Any:
        """A value of the `state` table."""
        if name in self._staged_state:
            return self._staged_state[name]
        rows = self.database.run_checked("SELECT name, json, checksum FROM state WHERE name = ?", name)
        return json.loads(rows[0][1]) if rows else default

    def set_state(self, name: str, value: Any) -> None:
        if self.database.in_transaction:
            self.database.put_checked("state", name, json.dumps(value))
        else:
            self._staged_state[name] = value

    @property
    def last_change(self) -> int:
        """The number of the latest change to any versioned table."""
        return int(self.state("last_change", 0))

    def last_post_at(self) -> int | None:
        """When the latest post that is not deleted was written."""
        latest = "SELECT created_at FROM posts WHERE deleted_at IS NULL ORDER BY created_at DESC LIMIT 1"
        written_at: int | None = self.database.value(latest)
        return written_at

    def known_until(self) -> int:
        """How far an export made so far can reach: to the latest post, even a deleted or forgotten one."""
        latest = "SELECT max(created_at) FROM posts_versions WHERE created_at <= ?"
        return max(self.database.value(latest, latest_believable_time(time.time())) or 0, self._staged_until)

    def last_event_at(self) -> int:
        """When the latest post, comment or document was written."""
        latest = "SELECT created_at FROM {} ORDER BY created_at DESC LIMIT 1"
        others = (self.database.value(latest.format(name)) or 0 for name in ("comments", "documents"))
        return max(self.last_post_at() or 0, *others)

    def forgotten(self) -> set[str]:
        """The fingerprints of the people who are forgotten."""
        return {code for (code,) in self.database.run_checked("SELECT fingerprint, checksum FROM forgotten")}

    def is_forgotten(self, person: str) -> bool:
        """Whether the account with this id is forgotten."""
        return bool(self.database.run("SELECT 1 FROM forgotten WHERE fingerprint = ?", fingerprint(person)))

    def has_documents(self, apart_from: Sequence[str] = ()) -> bool:
        """Whether anybody, or anybody but these accounts, has a document."""
        query = f"SELECT 1 FROM documents WHERE author NOT IN ({','.join('?' * len(apart_from))}) LIMIT 1"
        return bool(self.database.run(query, *apart_from))

    def has_somebody_to_ask(self, apart_from: Sequence[str] = ()) -> bool:
        """Whether anybody, or anybody but these accounts, has a document or an answer that counts."""
        main_id = "coalesce((SELECT value FROM json_each(?) WHERE key = {0}), {0})"
        answer = f"""SELECT 1 FROM posts AS reply JOIN posts AS question ON question.id = reply.parent_id
            WHERE reply.author NOT NULL AND reply.author NOT IN ({",".join("?" * len(apart_from))})
            AND {main_id.format("reply.author")} IS NOT {main_id.format("question.author")}
            AND reply.created_at >= question.created_at AND reply.deleted_at IS NULL
            AND question.deleted_at IS NULL LIMIT 1"""
        main_ids = json.dumps(self.state("main_ids", {}))
        return self.has_documents(apart_from) or bool(
            self.database.run(answer, *apart_from, main_ids, main_ids)
        )

    def select(self, table: Table, condition: str, *values: Any) -> list[Row]:
        """The written rows that meet an SQL condition, including those that are marked absent."""
        query = f"SELECT {', '.join(table.columns)}, checksum FROM {table.versions}"
        rows = self.database.run_checked(f"{query} WHERE id NOT NULL AND {condition}", *values)
        return list(table.rows_from(rows))

    def get(self, table: Table, ids: Collection[str]) -> dict[str, Row]:
        """The staged or written rows with these ids, including those that are marked absent."""
        found: dict[str, Row] = {}
        wanted = list(ids)
        for start in range(0, len(wanted), ROWS_PER_QUERY):
            part = wanted[start : start + ROWS_PER_QUERY]
            found |= {
                row.id: row for row in self.select(table, f"id IN ({','.join('?' * len(part))})", *part)
            }
        if staged := self._staged_rows.get(table):
            found |= {id: staged[id] for id in wanted if id in staged}
        return found

    def current(self, table: Table, ids: Collection[str]) -> dict[str, Row]:
        """As `get`, without the rows that are marked absent."""
        return {id: row for id, row in self.get(table, ids).items() if not row.absent}

    def current_rows(self, table: Table) -> Iterator[Row]:
        """The written rows that are not marked absent. The mark is tested once its checksum has been."""
        return (row for row in self.scan(table, "TRUE") if not row.absent)

    def scan(self, table: Table, condition: str, *values: Any) -> Iterator[Row]:
        """The written rows that meet a condition, in order of change, read in short transactions."""
        done, next_ones = 0, f"SELECT change FROM {table.versions} WHERE change > ? ORDER BY change LIMIT ?"
        while end := self.database.value(f"SELECT max(change) FROM ({next_ones})", done, ROWS_PER_QUERY):
            in_range = f"change > ? AND change <= ? AND ({condition}) ORDER BY change"
            yield from self.select(table, in_range, done, end, *values)
            done = end

    def all_rows(self, table: Table) -> Iterator[Row]:
        """Every written and staged row, including those that are marked absent."""
        staged = self._staged_rows.get(table, {})
        yield from (row for row in self.scan(table, "TRUE") if row.id not in staged)
        yield from staged.values()

    def staged(self, table: Table) -> list[Row]:
        return list(self._staged_rows.get(table, {}).values())

    def scan_by_time(
        self, table: Table, up_to_change: int, start: int = EARLIEST, end: int = LATEST
    ) -> Iterator[Row]:
        """The current posts, comments or documents from `start` up to `end`, in time order.

        They are read in short transactions. Rows written after `up_to_change` are left out, so
        `changes_after` gives exactly the rest.
        """
        if self.written and self.written.count == up_to_change:
            yield from self.written.between(table, start, end)
            return
        following = "(created_at, change) > (?, ?) AND created_at < ? AND +change <= ?"
        condition, last = f"{following} ORDER BY created_at, change LIMIT {ROWS_PER_QUERY}", (start, 0)
        while True:
            with self.database.transaction(writing=False):
                rows = self.select(table, condition, *last, end, up_to_change)
                if is_full := len(rows) == ROWS_PER_QUERY:
                    place = f"SELECT created_at, change FROM {table.versions} WHERE id = ?"
                    (last,) = self.database.run(place, rows[-1].id)
            yield from (row for row in rows if not row.absent)
            if not is_full:
                return

    def undated_documents(self, up_to_change: int) -> Iterator[Row]:
        """The current documents that `scan_by_time` leaves out, in order of change."""
        condition = "created_at IS NULL AND absent = 0 AND change <= ?"
        return self.scan(DOCUMENTS, condition, up_to_change)

    def time_boundaries(self, tables: Sequence[Table]) -> Iterator[int]:
        """Yield ascending times from `EARLIEST` to `LATEST`, with about one query's rows between each two."""
        later = (
            f"SELECT created_at FROM {{}} WHERE created_at > ? ORDER BY 1 LIMIT 1 OFFSET {ROWS_PER_QUERY - 2}"
        )
        time = EARLIEST
        while time != LATEST:
            yield time
            ends = (self.database.value(later.format(table.versions), time) for table in tables)
            time = min((end for end in ends if end is not None), default=LATEST)
        yield time

    def changes_after(self, change: int, tables: Iterable[Table]) -> tuple[Changes, int]:
        """The rows written after a change number, and the number of the latest change."""
        with self.database.transaction(writing=False):
            if (last := self.last_change) == change:
                return {}, last
            return {table: self.select(table, "change > ? ORDER BY change", change) for table in tables}, last

    def start_staging(self) -> None:
        """Call this before reading the rows that staged ones will replace, so conflicts can be told."""
        if not self._staged_rows:
            self._staged_since = self.last_change

    def put(self, table: Table, rows: Sequence[Row], are_new: bool = False) -> None:
        """Make these the current versions of their ids. `are_new` promises that none has a version yet."""
        if not rows:
            return
        if not self.database.in_transaction:
            self._staged_rows.setdefault(table, {}).update((row.id, row) for row in rows)
            if table is POSTS:
                self._staged_until = max(self._staged_until, *(row.created_at for row in rows))
            return
        first = self.last_change + 1
        if not are_new:
            self.wipe(table, self._written_among(table, [row.id for row in rows]))
        columns: dict[str, Sequence[Any]] = {
            "change": range(first, first + len(rows)),
            "checksum": checksums(map(tuple, rows)),
        }
        # Binding None is several times as slow as binding a value, so empty columns are left out.
        for name, values in zip(table.columns, zip(*rows, strict=True), strict=True):
            if values.count(None) < len(values):
                columns[name] = values
        self.database.insert(table.versions, columns)
        self.set_state("last_change", first + len(rows) - 1)
        if self.written:
            self.written.add(table, rows)

    def _written_among(self, table: Table, ids: list[str]) -> list[str]:
        parts = (ids[start : start + ROWS_PER_QUERY] for start in range(0, len(ids), ROWS_PER_QUERY))
        query = f"SELECT id FROM {table.versions} WHERE id IN"
        return [
            id
            for part in parts
            for (id,) in self.database.run(f"{query} ({','.join('?' * len(part))})", *part)
        ]

    def wipe(self, table: Table, ids: Sequence[str]) -> None:
        """Within a transaction: overwrite every column of these rows, ids included."""
        if ids:
            self.written = None
            nothing = ", ".join(f"{column} = NULL" for column in (*table.columns, "checksum"))
            self.database.run_many(f"UPDATE {table.versions} SET {nothing} WHERE id = ?", zip(ids))
            self.set_state("wiped_rows", self.state("wiped_rows", 0) + len(ids))

    @property
    def has_staged(self) -> bool:
        return bool(self._staged_rows or self._staged_state)

    def publish(self) -> None:
        """Write what is staged, in one transaction. What the service wrote meanwhile counts as later."""
        with self.database.transaction():
            theirs, _ = self.changes_after(self._staged_since, self._staged_rows)
            for table, staged in self._staged_rows.items():
                rows = dict(staged)
                for other in theirs.get(table, ()):
                    if other.id in rows:
                        rows[other.id] = winning_version(table, rows[other.id], other, Provenance.of(other))
                self.put(table, list(rows.values()))
            for name, value in self._staged_state.items():
                self.set_state(name, value)
        self._staged_rows, self._staged_state = {}, {}

    @property
    def edition(self) -> str | None:
        """A token that changes with each `index` and `forget`. A cache of another edition is rebuilt."""
        edition: str | None = self.state("edition")
        return edition

    def start_edition(self) -> None:
        self.set_state("edition", uuid.uuid4().hex)

    def compact(self) -> None:
        """Rewrite the file without its wiped rows, if most rows are wiped or somebody has been forgotten."""
        wiped = self.state("wiped_rows", 0)
        if wiped > ROWS_PER_QUERY and wiped > self.last_change - self.state("compacted_rows", 0) - wiped:
            with self.database.transaction():
                for table in TABLES:
                    self.database.run(f"DELETE FROM {table.versions} WHERE id IS NULL")
                self.set_state("compacted_rows", self.state("compacted_rows", 0) + self.state("wiped_rows"))
                self.set_state("wiped_rows", 0)
                self.set_state("vacuum_due", True)
        if self.state("vacuum_due"):
            self.database.run("VACUUM")
            with self.database.transaction():
                self.set_state("vacuum_due", False)

    def post(self, id: str) -> Row | None:
        """The current version of one post, which may be a deleted one."""
        return self.current(POSTS, [id]).get(id)


def _opened(path: Path) -> Facts:
    return Facts(Database(path))
