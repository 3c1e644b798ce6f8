"""The tables of `facts.sqlite`, and their rows in Python. Times are milliseconds since 1970, in UTC.

The community's content is in versioned tables. A change appends a row under the next change number and sets
every column of the row that it replaces to NULL. So the rows after a change number are all that a cache
lacks, and SQLite never moves a row between pages, which could leave a copy of text that is deleted later.
"""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any, NamedTuple

FORMAT = 2
# Joins the parts of an id that is made of two.
ID_SEPARATOR = "\x1f"
# Begins the id of the document that indexes a line of the roster.
ROSTER_PREFIX = "askwho-roster:"


class Post(NamedTuple):
    """A row of the posts table, followed by what the store knows about it."""

    id: str
    parent_id: str | None
    author: str | None
    created_at: int
    title: str | None = None
    body: str | None = None
    tags: str | None = None  # a JSON array
    author_name: str | None = None
    url: str | None = None
    score: int | None = None
    accepted: int | None = None
    views: int | None = None
    comments: int | None = None
    favorites: int | None = None
    updated_at: int | None = None
    closed_at: int | None = None
    deleted_at: int | None = None
    word_counts: str | None = None  # a JSON object, which stands in for the text of a post from format 1
    received: int = 0  # 1 if the service received it, so that no export may exist
    former_author: str | None = None  # the author that it had before it was anonymised
    forgotten: int = 0  # 1 if its author is forgotten, so that it never takes text again
    absent: int = 0  # 1 if it is no longer part of the community, and only marks its id
    as_of: int = 0  # the time in the community's history as of which this version is known to hold


class Comment(NamedTuple):
    id: str
    post_id: str
    author: str | None
    created_at: int | None
    body: str | None = None
    former_author: str | None = None
    forgotten: int = 0
    absent: int = 0
    as_of: int = 0


class Document(NamedTuple):
    """One author's row of a document."""

    id: str  # the document's id and the author's, joined by `ID_SEPARATOR`
    document_id: str
    author: str
    created_at: int | None
    title: str | None = None
    body: str | None = None
    tags: str | None = None  # a JSON array
    url: str | None = None
    author_name: str | None = None
    absent: int = 0
    as_of: int = 0


class Person(NamedTuple):
    id: str
    name: str | None = None
    about: str | None = None
    reputation: int | None = None
    joined_at: int | None = None
    warnings: int | None = None
    grade: int | None = None
    device: str | None = None
    absent: int = 0
    as_of: int = 0


class Name(NamedTuple):
    """The name that a person is shown under: the latest from the people table or from their posts."""

    id: str
    name: str | None
    absent: int = 0
    as_of: int = 0


class Vote(NamedTuple):
    id: str  # made of the other columns, and a count that tells equal votes apart
    post_id: str
    kind: str
    created_at: int
    absent: int = 0
    as_of: int = 0


class Friendship(NamedTuple):
    id: str  # made of the two people's ids
    person: str
    friend: str
    created_at: int | None
    absent: int = 0
    as_of: int = 0


class Hold(NamedTuple):
    """A question that is indexed but must not be routed."""

    id: str
    reason: str | None  # None, in a source, lifts the hold
    absent: int = 0
    as_of: int = 0


Row = Any  # a row of any of the types above
Changes = dict["Table", list[Row]]


class Table(NamedTuple):
    """A versioned table. Its rows are in `NAME_versions`, and the view `NAME` shows the current ones."""

    name: str
    row: Any
    # The columns that are emptied when a row is deleted.
    text: tuple[str, ...] = ()
    # The columns that hold a person's id.
    people: tuple[str, ...] = ()

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(self.row._fields)

    @property
    def versions(self) -> str:
        return f"{self.name}_versions"

    def rows_from(self, values: Iterable[Iterable[Any]]) -> Iterator[Row]:
        """Make a row of each sequence of values, one for every column. This runs no Python code for a row."""
        return map(partial(tuple.__new__, self.row), values)

    def without_text(self, row: Row) -> Row:
        return row._replace(**dict.fromkeys(self.text))


POSTS = Table("posts", Post, ("title", "body", "tags", "url", "word_counts"), ("author", "former_author"))
COMMENTS = Table("comments", Comment, ("body",), ("author", "former_author"))
PEOPLE = Table("people", Person, ("name", "about", "device"), ("id",))
NAMES = Table("names", Name, ("name",), ("id",))
VOTES = Table("votes", Vote)
FRIENDSHIPS = Table("friendships", Friendship, (), ("person", "friend"))
DOCUMENTS = Table("documents", Document, ("title", "body", "tags", "url", "author_name"), ("author",))
HOLDS = Table("holds", Hold)
TABLES = (POSTS, COMMENTS, PEOPLE, NAMES, VOTES, FRIENDSHIPS, DOCUMENTS, HOLDS)

_DEFINITIONS = {
    POSTS: """id TEXT, parent_id TEXT, author TEXT, created_at INTEGER, title TEXT, body TEXT, tags TEXT,
        author_name TEXT, url TEXT, score INTEGER, accepted INTEGER, views INTEGER, comments INTEGER,
        favorites INTEGER, updated_at INTEGER, closed_at INTEGER, deleted_at INTEGER, word_counts TEXT,
        received INTEGER, former_author TEXT, forgotten INTEGER""",
    COMMENTS: """id TEXT, post_id TEXT, author TEXT, created_at INTEGER, body TEXT, former_author TEXT,
        forgotten INTEGER""",
    PEOPLE: """id TEXT, name TEXT, about TEXT, reputation INTEGER, joined_at INTEGER, warnings INTEGER,
        grade INTEGER, device TEXT""",
    NAMES: "id TEXT, name TEXT",
    VOTES: "id TEXT, post_id TEXT, kind TEXT, created_at INTEGER",
    FRIENDSHIPS: "id TEXT, person TEXT, friend TEXT, created_at INTEGER",
    DOCUMENTS: """id TEXT, document_id TEXT, author TEXT, created_at INTEGER, title TEXT, body TEXT,
        tags TEXT, url TEXT, author_name TEXT""",
    HOLDS: "id TEXT, reason TEXT",
}

_PLAIN_TABLES = """
CREATE TABLE state (name TEXT PRIMARY KEY, json TEXT NOT NULL, checksum INTEGER NOT NULL);
CREATE TABLE forgotten (fingerprint TEXT PRIMARY KEY, checksum INTEGER NOT NULL);
CREATE TABLE limits (person TEXT PRIMARY KEY, json TEXT NOT NULL, checksum INTEGER NOT NULL);
CREATE TABLE assignments (
    question TEXT, person TEXT, assigned_at INTEGER NOT NULL, passed INTEGER NOT NULL DEFAULT 0,
    issued INTEGER NOT NULL DEFAULT 1, PRIMARY KEY (question, person));
CREATE INDEX assignments_by_time ON assignments (assigned_at);
CREATE TABLE arms (
    question TEXT PRIMARY KEY, held_out INTEGER NOT NULL, share REAL NOT NULL, drawn_at INTEGER NOT NULL);
CREATE TABLE roster (person TEXT PRIMARY KEY, json TEXT NOT NULL, checksum INTEGER NOT NULL);
CREATE TABLE rounds (
    question TEXT NOT NULL, decided_at INTEGER NOT NULL, outcome TEXT NOT NULL, reason TEXT,
    people INTEGER NOT NULL);
CREATE INDEX rounds_by_question ON rounds (question);
CREATE TABLE follow_ups (question TEXT PRIMARY KEY, rounds INTEGER NOT NULL, due_at INTEGER NOT NULL);
CREATE INDEX follow_ups_by_time ON follow_ups (due_at);
CREATE TABLE outbox (
    id TEXT PRIMARY KEY, question TEXT NOT NULL, person TEXT, created_at INTEGER NOT NULL,
    reason TEXT, message TEXT, cause TEXT, attempts INTEGER NOT NULL, due_at INTEGER NOT NULL);
CREATE INDEX outbox_by_time ON outbox (due_at);
CREATE TABLE failed_deliveries (
    id TEXT PRIMARY KEY, question TEXT NOT NULL, person TEXT, created_at INTEGER NOT NULL,
    attempts INTEGER NOT NULL, cause TEXT NOT NULL, failed_at INTEGER NOT NULL);
CREATE INDEX failed_deliveries_by_question ON failed_deliveries (question);
CREATE TABLE finished_deliveries (
    question TEXT NOT NULL, person TEXT, outcome TEXT NOT NULL, channel TEXT NOT NULL,
    finished_at INTEGER NOT NULL);
CREATE INDEX finished_deliveries_by_question ON finished_deliveries (question);
CREATE TABLE contacts (person TEXT PRIMARY KEY, address TEXT, slack_id TEXT);
CREATE TABLE webhook_deliveries (key TEXT PRIMARY KEY, received_at INTEGER NOT NULL);
CREATE INDEX webhook_deliveries_by_time ON webhook_deliveries (received_at)
"""


def statements() -> list[str]:
    """The SQL that sets up an empty database. A file is checked against it, to the letter."""
    sql = _PLAIN_TABLES.split(";")
    for table, columns in _DEFINITIONS.items():
        sql += [
            f"""CREATE TABLE {table.versions} (
                change INTEGER PRIMARY KEY, {columns}, absent INTEGER, as_of INTEGER, checksum INTEGER,
                CHECK ((id IS NULL) = (checksum IS NULL)))""",
            f"CREATE UNIQUE INDEX {table.name}_by_id ON {table.versions} (id)",
            f"CREATE VIEW {table.name} AS SELECT * FROM {table.versions} WHERE absent = 0",
        ]
    sql += [
        f"CREATE INDEX {table.name}_by_time ON {table.versions} (created_at)"
        for table in (POSTS, COMMENTS, DOCUMENTS)
    ]
    return sql


def milliseconds(seconds: float) -> int:
    """A time as the store keeps it."""
    return round(seconds * 1000)
