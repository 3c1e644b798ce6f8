"""Reading an index folder of format 1 into the facts.

Such a folder has three layers, which apply in this order:

1. A snapshot: `state.json` and `.npy` arrays, with one row for each version of a post, comment or vote. It
   has titles and term counts, but no bodies.
2. A journal, `update-N.npz`: the rows that each later `update` changed, with their text.
3. `desk.sqlite`: the posts that the service received, assignments, limits and queues.

Its times are seconds since 1970. The files are read as plain JSON, NumPy and SQLite, so that no change to the
index's classes can break the migration.
"""

import json
import math
import sqlite3
import time
import uuid
import zipfile
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing
from datetime import datetime
from pathlib import Path
from tokenize import TokenError
from typing import Any, NamedTuple

import numpy as np
import orjson
from numpy.typing import NDArray

from askwho._util.progress import logger
from askwho.errors import InputError
from askwho.store.database import StoreError
from askwho.store.directory import MARKER, Directory
from askwho.store.facts import ROWS_PER_QUERY, Facts, fingerprint
from askwho.store.rows import latest_believable_time
from askwho.store.schema import (
    COMMENTS,
    NAMES,
    PEOPLE,
    POSTS,
    VOTES,
    Comment,
    Name,
    Person,
    Post,
    Row,
    Table,
    Vote,
    milliseconds,
)
from askwho.store.versions import Provenance, edited_at, forgotten_version, winning_version

Array = NDArray[Any]

_QUESTION, _REPLY, _COMMENT, _VOTE = range(4)
_ABSENT = -1
_COMMENT_PREFIX, _VOTE_PREFIX, _TAG_PREFIX = "\x1fcomment ", "\x1fvote ", "#"
_ARRAYS_PER_BATCH = 9
_DAY = 86_400_000
_SETTINGS = ("truth", "walk", "activity", "shortlist", "seed")
# What reading a truncated, overwritten or missing file raises.
_DAMAGE = (
    FileNotFoundError,
    ValueError,
    LookupError,
    TypeError,
    OverflowError,
    EOFError,
    TokenError,
    zipfile.BadZipFile,
    sqlite3.DatabaseError,
)


def copy_facts(directory: Directory, facts: Facts) -> None:
    """Copy a folder of format 1 into empty facts, in one transaction. The folder is only read."""
    try:
        manifest = json.loads((directory.path / MARKER).read_bytes())
        snapshot = _Snapshot(directory.path / Path(manifest["snapshot"]).name)
        with closing(_Desk(directory.path / "desk.sqlite")) as desk, facts.database.transaction():
            migration = _Migration(snapshot, desk, facts)
            migration.copy_snapshot()
            for number in range(manifest["updates"]):
                migration.replay(list(_journal(snapshot.path / f"update-{number}.npz")))
            for post in desk.posts_after(snapshot.settings["received"]):
                migration.replay([_Record(_REPLY if post.parent_id else _QUESTION, post)])
            migration.copy_people_and_votes()
            migration.copy_desk()
            migration.copy_state()
    except InputError:
        raise
    except _DAMAGE as error:
        cause = " ".join(str(error).partition(" with text ")[0].split())[:200]
        raise StoreError(
            f"{directory.name}: this index of an older format is damaged and cannot be migrated ({cause}); "
            "restore the folder from a backup, or index an export into a new folder"
        ) from error
    if migration.future_posts:
        logger.info(
            "%s: left out posts dated in the future (%s, first: id %r); "
            "correct the date and run `askwho update`.",
            directory.name,
            f"{len(migration.future_posts):,}",
            migration.future_posts[0],
        )


class _Record(NamedTuple):
    """A row of any kind. Format 1 kept comments and votes as posts without text, under prefixed ids."""

    kind: int
    post: Post
    # The author's self-description, which only the journal gives with a post.
    about: str = ""
    # Whether the snapshot holds a single version of it, which is neither closed nor deleted.
    is_untouched: bool = False


def _require(condition: Any, what: str) -> None:
    if not condition:
        raise ValueError(f"{what} are inconsistent")


def _post(row: dict[str, Any], is_live: bool, **columns: Any) -> Post:
    """A post from the numeric fields that snapshot and journal rows share, and its other columns.

    Only the latest of a post's times was kept, so that stands for its edit, closing and deletion.
    """
    created_at, version = milliseconds(row["time"]), milliseconds(row["version"])
    return Post(
        created_at=created_at,
        updated_at=version if is_live and version > created_at else None,
        closed_at=version if row["closed"] else None,
        deleted_at=None if is_live else version,
        score=None if math.isnan(row["score"]) else min(int(row["score"]), 2**63 - 1),
        accepted=int(row["accepted"]) if row["accepted"] or row["kind"] == _REPLY else None,
        **columns,
    )


def _dicts(rows: Array) -> Iterator[dict[str, Any]]:
    return (dict(zip(rows.dtype.names or (), row, strict=True)) for row in rows.tolist())


def _json_list(tags: Sequence[str] | None) -> str | None:
    return orjson.dumps(tags).decode() if tags else None


class _StringPool:
    """Numbered texts, stored as UTF-8 with a zero byte after each."""

    def __init__(self, stored: dict[str, Any]) -> None:
        self.starts = stored["starts"][: stored["count"] + 1]
        self.letters = stored["letters"][: self.starts[-1]].tobytes()
        ends = np.flatnonzero(np.frombuffer(self.letters, np.uint8) == 0) + 1
        _require(np.array_equal(ends, self.starts[1:]), "stored texts")

    def take(self, numbers: Array) -> list[Any]:
        """The texts with these numbers, and None for `_ABSENT`."""
        spans = zip(self.starts[numbers].tolist(), self.starts[numbers + 1].tolist(), strict=True)
        return [self.letters[start : end - 1].decode() if end else None for start, end in spans]


class _Snapshot:
    """The snapshot's arrays, memory-mapped. Those of the trained models and the postings are not needed."""

    def __init__(self, path: Path) -> None:
        self.path = path
        state = json.loads((path / "state.json").read_bytes())["fields"]
        index = state["index"]["fields"]
        self.settings = state["settings"]["fields"]
        self.history = history = self._restore(index["history"])
        self.trained_until = milliseconds(history["known"][index["refreshed"] - 1])
        self.rows = history["posts"]
        self.ids, self.labels, self.people = (
            _StringPool(history[name]) for name in ("ids", "labels", "people")
        )
        self.spelling_of_term = self._shortest_spellings(history["analyser"])

        # For each id, the row of its newest version. An id that is only known as a parent has none.
        newest = history["links"][:, 0]
        numbers = np.flatnonzero(newest != _ABSENT)
        _require(np.array_equal(np.unique(self.rows["id"]), numbers), "the posts' ids")
        _require(np.array_equal(self.rows["id"][newest[numbers]], numbers), "the posts' ids")
        _require(np.array_equal(np.diff(history["texts"]["starts"]), self.rows["length"]), "the term counts")
        _require(history["texts"]["values"].all(), "the term counts")
        newest = np.sort(newest[numbers])
        self.newest = newest[np.argsort(self.rows["time"][newest], kind="stable")]
        self.versions = np.bincount(self.rows["id"])
        self.last_author = np.full(len(history["links"]), _ABSENT)
        signed = self.rows["author"] != _ABSENT
        self.last_author[self.rows["id"][signed]] = self.rows["author"][signed]

    def _restore(self, value: Any) -> Any:
        """A part of `state.json` as dicts and arrays. A growable array is cut to the length in use."""
        if not isinstance(value, dict):
            return value
        if "array" in value:
            return np.asarray(np.load(self.path / f"{Path(value['array']).name}.npy", mmap_mode="r"))
        fields = {name: self._restore(part) for name, part in value["fields"].items()}
        return fields["room"][: fields["size"]] if value.get("kind") == "Growing" else fields

    @staticmethod
    def _shortest_spellings(analyser: dict[str, Any]) -> Array:
        """For each term, the shortest word that the analyser mapped to it. A stem may not map to itself."""
        spellings = _StringPool(analyser["spellings"])
        longest_first = np.argsort(-np.diff(spellings.starts), kind="stable")
        # Stop words have the term -1, and land in the extra last place.
        shortest = np.full(analyser["terms"]["count"] + 1, _ABSENT)
        shortest[analyser["term_of"][longest_first]] = longest_first
        _require((shortest[:-1] != _ABSENT).all(), "the terms")
        return np.array(spellings.take(shortest[:-1]), object)

    def _word_counts(self, matrix: str, row: int) -> dict[str, int]:
        """One row of the CSR matrix `texts` or `descriptions`, by spelling."""
        stored = self.history[matrix]
        start, end = stored["starts"][row : row + 2].tolist()
        words = self.spelling_of_term[stored["keys"][start:end]].tolist()
        counts = dict(zip(words, stored["values"][start:end].tolist(), strict=True))
        _require(len(counts) == end - start, "the term counts")
        return counts

    def parts(self) -> Iterator[list[tuple[_Record, int]]]:
        """The newest version of each row with the digest of its text, in time order and in parts."""
        for start in range(0, len(self.newest), ROWS_PER_QUERY):
            numbers = self.newest[start : start + ROWS_PER_QUERY]
            rows = self.rows[numbers]
            is_anonymous = rows["author"] == _ABSENT
            names = np.full(len(rows), _ABSENT)
            names[~is_anonymous] = self.history["name_of"][rows["author"][~is_anonymous]]
            columns = {
                "id": self.ids.take(rows["id"]),
                "parent_id": self.ids.take(np.where(rows["kind"] == _QUESTION, _ABSENT, rows["thread"])),
                "author": self.people.take(rows["author"]),
                "former_author": self.people.take(
                    np.where(is_anonymous, self.last_author[rows["id"]], _ABSENT)
                ),
                "author_name": self.labels.take(names),
                "title": self.labels.take(rows["title"]),
                "url": self.labels.take(rows["url"]),
            }
            part = []
            for number, row, *values in zip(numbers.tolist(), _dicts(rows), *columns.values(), strict=True):
                given = dict(zip(columns, values, strict=True))
                if row["kind"] <= _REPLY:
                    counts = self._word_counts("texts", number)
                    given["word_counts"] = orjson.dumps(counts).decode()
                    if row["kind"] == _QUESTION:
                        given["tags"] = _json_list([word[1:] for word in counts if word[0] == _TAG_PREFIX])
                is_untouched = bool(self.versions[row["id"]] == 1 and row["live"] and not row["closed"])
                post = _post(row, row["live"], **given)
                part.append((_Record(row["kind"], post, is_untouched=is_untouched), row["digest"]))
            yield part

    def names(self) -> dict[str, str]:
        named = np.flatnonzero(self.history["name_of"] != _ABSENT)
        return dict(
            zip(self.people.take(named), self.labels.take(self.history["name_of"][named]), strict=True)
        )

    def descriptions(self) -> dict[str, str]:
        """Each self-description as its words, repeated by their counts."""
        rows = self.history["description_of"]
        described = np.flatnonzero(rows != _ABSENT)
        return {
            person: " ".join(Counter(self._word_counts("descriptions", row)).elements())
            for person, row in zip(self.people.take(described), rows[described].tolist(), strict=True)
        }


def _journal(path: Path) -> Iterator[_Record]:
    """The rows of one update. A batch is an array of numeric fields and eight arrays of zero-ended texts."""
    with path.open("rb") as stream, np.load(stream) as file:
        arrays = [file[f"arr_{number}"] for number in range(len(file))]
    for start in range(0, len(arrays), _ARRAYS_PER_BATCH):
        rows, *packed = arrays[start : start + _ARRAYS_PER_BATCH]
        ids, parents, authors, names, _, urls, texts, abouts = (
            [text or None for text in array.tobytes().decode().split("\0")[:-1]] for array in packed
        )
        for number, row in enumerate(_dicts(rows)):
            title, body, tags = texts[3 * number : 3 * number + 3]
            post = _post(
                row,
                math.isnan(row["deleted"]),
                id=ids[number],
                parent_id=parents[number],
                author=authors[number],
                author_name=names[number],
                url=urls[number],
                title=title,
                body=body,
                tags=_json_list(tags.split("\n") if tags else None),
            )
            yield _Record(row["kind"], post, abouts[3 * number + 1] or "")


def _digest(post: Post) -> int:
    """The number by which format 1 told a post's texts apart: a weighted sum of their FNV-1a hashes."""

    def fnv1a(text: str | None) -> int:
        code = 0xCBF29CE484222325
        for byte in (text or "").replace("\0", " ").encode(errors="replace"):
            code = (code ^ byte) * 0x100000001B3 & 0xFFFFFFFFFFFFFFFF
        return code

    title, tags = (None, None) if post.parent_id else (post.title, "\n".join(json.loads(post.tags or "[]")))
    return (fnv1a(title) + 3 * fnv1a(post.body) + 5 * fnv1a(tags) + 7 * fnv1a(post.parent_id)) % 2**64


class _Desk:
    """One consistent state of `desk.sqlite`. A folder that was never served or assigned from has none."""

    def __init__(self, path: Path) -> None:
        self._connection = sqlite3.connect(path if path.exists() else "", timeout=600, isolation_level=None)
        try:
            self._connection.execute("BEGIN")
            self._is_empty = not self._connection.execute("SELECT 1 FROM sqlite_master").fetchall()
            _require(self._is_empty or [*self.rows("PRAGMA integrity_check(1)")] == [("ok",)], "its tables")
        except (sqlite3.DatabaseError, ValueError) as error:
            self.close()
            raise ValueError(f"{path.name}: {error}") from error

    def close(self) -> None:
        self._connection.close()

    def rows(self, query: str, *values: Any) -> Iterator[Any]:
        return iter(()) if self._is_empty else self._connection.execute(query, values)

    def posts_after(self, number: int) -> Iterator[Post]:
        """The received posts with a higher number, in order of arrival."""
        return self._posts("number > ? ORDER BY number", number)

    def versions_of(self, id: str) -> list[Post]:
        """The received versions of one post, the latest first."""
        return list(self._posts("id = ? ORDER BY version DESC, number DESC", id))

    def _posts(self, condition: str, value: Any) -> Iterator[Post]:
        for (text,) in self.rows(f"SELECT json FROM received WHERE {condition}", value):
            row = json.loads(text)
            for name in ("created_at", "updated_at", "closed_at", "deleted_at"):
                row[name] = row[name] and milliseconds(datetime.fromisoformat(row[name]).timestamp())
            row["tags"] = _json_list(row["tags"])
            row["accepted"] = None if row["accepted"] is None else int(row["accepted"])
            yield Post(**row, received=1)


class _Migration:
    """Writes the layers into the facts. Nothing about a forgotten person is written, even for a moment."""

    def __init__(self, snapshot: _Snapshot, desk: _Desk, facts: Facts) -> None:
        self.snapshot, self.desk, self.facts = snapshot, desk, facts
        # A `forget` that was killed has reached only the desk.
        self.forgotten = {code for (code,) in desk.rows("SELECT fingerprint FROM forgotten")}
        self.forgotten.update(snapshot.history.get("forgotten", ()))
        self.received = {id for (id,) in desk.rows("SELECT id FROM received")}
        self.names, self.descriptions = snapshot.names(), snapshot.descriptions()
        # When each vote became known, by its old id.
        self.votes: dict[str, int] = {}
        self.future_posts: list[str] = []
        self.now = milliseconds(time.time())
        self.latest_time = latest_believable_time(time.time())
        rows = snapshot.rows
        is_past_post = rows["live"] & (rows["kind"] <= _REPLY) & (rows["time"] <= self.latest_time / 1000)
        # The time of the last post so far, which is the `as_of` of the rows that are written.
        self.clock = milliseconds(rows["time"].max(initial=0, where=is_past_post))

    def _is_forgotten(self, person: str | None) -> bool:
        return bool(self.forgotten and person and fingerprint(person) in self.forgotten)

    def copy_snapshot(self) -> None:
        for part in self.snapshot.parts():
            rows: dict[Table, list[Row]] = {POSTS: [], COMMENTS: []}
            for (kind, post, _, is_untouched), digest in part:
                if post.id in self.received:
                    post = self._with_received_text(post, digest)
                for table, row in self._rows_of(kind, post):
                    # Any export that has such a post may fill in its text: there is no change to undo.
                    is_fillable = is_untouched and table is POSTS and row.word_counts is not None
                    rows[table].append(row._replace(as_of=row.created_at) if is_fillable else row)
            for table, part_of_table in rows.items():
                self.facts.put(table, part_of_table)

    def _with_received_text(self, post: Post, digest: int) -> Post:
        """A snapshot's post with the text that the service received, unless an update has changed it."""
        versions = self.desk.versions_of(post.id)
        if post.author is None and post.former_author is None:
            post = post._replace(former_author=next((each.author for each in versions if each.author), None))
        for version in versions:
            if _digest(version) == digest:
                columns = ("title", "body", "tags", "views", "comments", "favorites")
                post = post._replace(word_counts=None, **{name: getattr(version, name) for name in columns})
                return post._replace(closed_at=post.closed_at and (version.closed_at or post.closed_at))
        return post

    def _rows_of(self, kind: int, post: Post) -> Iterator[tuple[Table, Row]]:
        """The table and row for a post or comment. It sets votes aside, and leaves out future dates."""
        if post.created_at > self.latest_time:
            self.future_posts += [post.id] if kind <= _REPLY and post.deleted_at is None else []
        elif kind == _VOTE:
            self.votes[post.id] = post.created_at
        elif kind == _COMMENT:
            id = post.id.removeprefix(_COMMENT_PREFIX)
            comment = Comment(
                id, post.parent_id or "", post.author, post.created_at, None, post.former_author
            )
            yield COMMENTS, self._without_forgotten(COMMENTS, comment._replace(as_of=self.clock))
        else:
            times = ("updated_at", "closed_at", "deleted_at")
            mistaken: dict[str, Any] = {
                name: self.now for name in times if (getattr(post, name) or 0) > self.latest_time
            }
            post = post._replace(received=int(post.id in self.received), as_of=self.clock, **mistaken)
            post = self._without_forgotten(POSTS, post)
            yield POSTS, post if post.deleted_at is None else POSTS.without_text(post)

    def _without_forgotten(self, table: Table, row: Row) -> Row:
        if not self.forgotten:
            return row
        # Format 1 kept a forgotten person's question as a closed one with neither author nor text.
        was_emptied = (
            table is POSTS
            and row.closed_at is not None
            and not (row.parent_id or row.author or row.title or row.body)
            and row.word_counts in (None, "{}")
        )
        is_theirs = was_emptied or self._is_forgotten(row.author) or self._is_forgotten(row.former_author)
        return forgotten_version(table, row) if is_theirs else row

    def replay(self, records: list[_Record]) -> None:
        """Apply one update of the journal, or one received post, with the outcome that it had in format 1."""
        times = (
            post.created_at for kind, post, _, _ in records if kind <= _REPLY and post.deleted_at is None
        )
        self.clock = max([self.clock, *(each for each in times if each <= self.latest_time)])
        # Format 1's rule has picked the winner, so the store's rule is only to keep track of authorship.
        decided = Provenance(reaches=2**62, as_of=self.clock, is_truth=True)
        for kind, post, about, _ in records:
            for table, row in self._rows_of(kind, post):
                held = self.facts.get(table, [row.id]).get(row.id)
                if table is POSTS:
                    row = self._post_in_force(held, row)
                    held = held and held._replace(word_counts=None)
                if row is None:
                    continue
                self.facts.put(table, [winning_version(table, held, row, decided)])
                if post.author and post.author_name:
                    self.names[post.author] = post.author_name
                if post.author and about:
                    self.descriptions[post.author] = about

    def _post_in_force(self, held: Post | None, given: Post) -> Post | None:
        """The post after format 1 took in a version, or None if it ignored that version.

        The later edit time won. Between equals the later arrival won, unless the post was deleted.
        """
        if given.parent_id and (parent := self.facts.get(POSTS, [given.parent_id]).get(given.parent_id)):
            given = given._replace(parent_id=parent.parent_id or parent.id)
        if held is None or given.forgotten:
            return given
        if edited_at(given) < edited_at(held) + (held.deleted_at is not None):
            return None
        if given.deleted_at is not None:
            return POSTS.without_text(held)._replace(deleted_at=edited_at(given))
        return given._replace(
            score=held.score if given.score is None else given.score, url=given.url or held.url
        )

    def copy_people_and_votes(self) -> None:
        names = [Name(id, name, as_of=self.clock) for id, name in self.names.items()]
        people = [
            Person(id, self.names.get(id), about, as_of=self.clock) for id, about in self.descriptions.items()
        ]
        self.facts.put(NAMES, [row for row in names if not self._is_forgotten(row.id)])
        self.facts.put(PEOPLE, [row for row in people if not self._is_forgotten(row.id)])
        votes, equals = [], Counter[str]()
        for old_id, known_at in self.votes.items():
            post_id, kind, _ = old_id.removeprefix(_VOTE_PREFIX).rsplit(" ", 2)
            # A vote that was dated only to the day became known at the next midnight.
            created_at = known_at if known_at % _DAY else known_at - _DAY
            key = f"{post_id} {kind} {created_at}"
            votes.append(Vote(f"{key} {equals[key]}", post_id, kind, created_at, as_of=self.clock))
            equals[key] += 1
        self.facts.put(VOTES, votes)

    def copy_desk(self) -> None:
        database, rows = self.facts.database, self.desk.rows
        sent = """SELECT question, person, time, passed.rowid NOT NULL FROM sent
            LEFT JOIN passed USING (question, person) ORDER BY sent.rowid"""
        database.run_many(
            "INSERT INTO assignments (question, person, assigned_at, passed) VALUES (?, ?, ?, ?)",
            [
                (question, person, milliseconds(at), passed)
                for question, person, at, passed in rows(sent)
                if not self._is_forgotten(person)
            ],
        )
        database.run_many(
            "INSERT INTO follow_ups (question, rounds, due_at) VALUES (?, ?, ?)",
            [
                (question, rounds, milliseconds(due))
                for question, rounds, due in rows("SELECT * FROM waiting")
            ],
        )
        database.run_many(
            "INSERT INTO outbox (id, question, person, created_at, attempts, due_at) "
            "VALUES (?, ?, ?, ?, ?, ?)",
            [
                (id, question, person, milliseconds(made), attempts, milliseconds(due))
                for id, question, person, made, attempts, due in rows("SELECT * FROM outbox ORDER BY rowid")
                if not self._is_forgotten(person)
            ],
        )
        database.run_many(
            "INSERT INTO webhook_deliveries (key, received_at) VALUES (?, ?)",
            [(key, milliseconds(at)) for key, at in rows("SELECT key, time FROM deliveries")],
        )
        for person, limits in rows("SELECT person, json FROM preferences"):
            if not self._is_forgotten(person):
                database.put_checked("limits", person, json.dumps(json.loads(limits)))
        for code in sorted(self.forgotten):
            database.put_checked("forgotten", code)

    def copy_state(self) -> None:
        facts, snapshot = self.facts, self.snapshot
        settings = {name: snapshot.settings[name] for name in _SETTINGS}
        facts.set_state("settings", {"language": snapshot.history["analyser"]["language"], **settings})
        facts.set_state("sites", [list(site) or [""] * 5 for site in snapshot.settings["sites"]])
        is_believable = snapshot.trained_until <= self.latest_time
        facts.set_state("trained_until", snapshot.trained_until if is_believable else self.clock)
        for (cap,) in self.desk.rows("SELECT value FROM choices WHERE name = 'daily_cap'"):
            facts.set_state("daily_cap", cap)
        facts.set_state("store_id", uuid.uuid4().hex)
        facts.start_edition()
