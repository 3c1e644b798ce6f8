"""The one path by which posts reach the facts: from `index`, `update`, the API and the webhooks."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import islice
from operator import itemgetter

from askwho.store.facts import ROWS_PER_QUERY, Facts, fingerprint
from askwho.store.own_posts import is_own_reply, own_accounts
from askwho.store.roster import roster_lines
from askwho.store.schema import (
    COMMENTS,
    DOCUMENTS,
    HOLDS,
    ID_SEPARATOR,
    NAMES,
    POSTS,
    ROSTER_PREFIX,
    TABLES,
    Changes,
    Hold,
    Name,
    Post,
    Row,
    Table,
)
from askwho.store.versions import Provenance, edited_at, forgotten_version, winning_version

# A post is edited when one of these changes. A new score or a closing leaves the postings as they are.
_CONTENT = ("parent_id", "author", "created_at", "title", "body", "tags", "word_counts")
_COLUMNS_OF_A_SOURCE = Post._fields.index("word_counts")
_without_as_of = itemgetter(slice(-1))


@dataclass
class Incoming:
    """The rows of one source. Ids are unique within each table."""

    # Each table's rows can be read once.
    tables: Mapping[Table, Iterable[Row]]
    # The times of its first and last post.
    first_post_at: int = 0
    last_post_at: int = 0
    # Some of its posts, evenly spread.
    sample: Sequence[Post] = ()
    # The id prefix of each site of which it is a whole dump, with the prefixes of the folder's other sites.
    whole_sites: Mapping[str, tuple[str, ...]] = field(default_factory=dict)

    @classmethod
    def of_post(cls, post: Post, seen_at: int | None = None, hold: Hold | None = None) -> "Incoming":
        """One post. `seen_at` is the present, for a webhook that tells how the post stands now."""
        names = [Name(post.author, post.author_name)] if post.author and post.author_name else []
        return cls(
            {POSTS: [post], NAMES: names, HOLDS: [hold] if hold else []},
            post.created_at,
            seen_at or post.created_at,
        )


@dataclass
class IngestCounts:
    """What became of a source's posts.

    `missing` counts held posts from the source's period that it lacks and that were kept all the same.
    `ignored` counts the posts of forgotten people. `documents` counts the documents that were new or
    changed, and is None if the source had no documents. `own` counts the notifications that askwho itself
    has posted, which are left out.
    """

    new: int = 0
    edited: int = 0
    deleted: int = 0
    repeated: int = 0
    missing: int = 0
    ignored: int = 0
    own: int = 0
    documents: int | None = None

    def __str__(self) -> str:
        posts = (
            f"{self.new:,} new, {self.edited:,} edited, {self.deleted:,} deleted, {self.repeated:,} repeated"
        )
        return posts if self.documents is None else f"{posts}; documents new or changed: {self.documents:,}"

    def add(self, held: Post | None, winner: Post) -> None:
        was_live = held is not None and not held.absent and held.deleted_at is None
        if winner.forgotten:
            self.ignored += 1
        elif winner is held:
            self.repeated += 1
        elif winner.deleted_at is not None:
            self.deleted += was_live or held is None
            self.repeated += not (was_live or held is None)
        elif held is None or held.absent:
            self.new += 1
        elif any(getattr(held, name) != getattr(winner, name) for name in _CONTENT):
            self.edited += 1
        else:
            self.repeated += 1


def update_facts(facts: Facts, incoming: Incoming) -> tuple[IngestCounts, Changes]:
    """Add a source to the facts. Returns the counts of its posts, and the rows that changed."""
    facts.start_staging()
    is_export = _repeats_held_posts(facts, incoming.sample)
    # A list of changes is news, whatever its dates: it holds as of just after everything that is known.
    as_of = incoming.last_post_at if is_export else max(incoming.last_post_at, facts.known_until() + 1)
    changes: Changes = {}
    writer = _Writer(facts, Provenance(incoming.last_post_at, as_of, is_export), changes)
    writer.write(incoming)
    if DOCUMENTS in incoming.tables:
        writer.drop_former_authors()
        writer.counts.documents = len({row.document_id for row in changes.get(DOCUMENTS, ())})
    for prefix, other_prefixes in incoming.whole_sites.items():
        writer.drop_what_a_dump_lacks(prefix, other_prefixes)
    if writer.known_posts > 1 and not incoming.whole_sites:
        writer.count_missing(incoming.first_post_at)
    return writer.counts, changes


def replace_facts(facts: Facts, incoming: Incoming, same_community: bool, covers_until: int) -> bool:
    """Make a source the whole truth up to `covers_until`, and keep what the facts know of later times.

    If the source is another community than the one that is held, only the later posts that the service
    received are kept, since they may exist nowhere else. A document that the source lacks is never kept,
    unless it is a line of the roster. Returns whether the facts now equal the source.
    """
    facts.start_staging()
    is_empty = facts.last_change == 0
    reaches = incoming.last_post_at
    writer = _Writer(facts, Provenance(reaches, reaches, True, True), same_community=same_community)
    writer.write(incoming)

    on_roster = {line.person for line in roster_lines(facts)}

    def is_kept(row: Row) -> bool:
        if isinstance(row, DOCUMENTS.row):
            return bool(row.id.startswith(ROSTER_PREFIX) and row.author in on_roster)
        if isinstance(row, Name) and row.id in on_roster:
            return True
        time = getattr(row, "created_at", None)
        is_received = isinstance(row, Post) and row.received == 1
        return (same_community or is_received) and bool((time or row.as_of) > covers_until)

    for table in () if is_empty else TABLES:
        writer.drop(table, writer.lacking(table, "absent = 0"), keep=is_kept)
    return writer.is_exact


def _repeats_held_posts(facts: Facts, sample: Sequence[Post]) -> bool:
    """Whether a source is an overlapping export: a good part of it is held, or edited since."""
    if len(sample) < 2:
        return False
    held = facts.get(POSTS, [post.id for post in sample])
    # Nothing is left of a forgotten person's posts to compare them with.
    compared = [post for post in sample if post.id not in held or not held[post.id].forgotten]
    repeats = sum(post.id in held and _is_repeat(held[post.id], post) for post in compared)
    return repeats >= max(2, len(compared) / 4)


def _is_repeat(held: Post, given: Post) -> bool:
    if edited_at(held) > edited_at(given):
        return True
    if held.word_counts is not None:
        # Format 1 kept little else as it was given.
        return (held.author, held.created_at, held.title) == (given.author, given.created_at, given.title)
    return held[:_COLUMNS_OF_A_SOURCE] == given[:_COLUMNS_OF_A_SOURCE]


def _in_parts(rows: Iterable[Row]) -> Iterator[list[Row]]:
    rest = iter(rows)
    while part := list(islice(rest, ROWS_PER_QUERY)):
        yield part


class _Writer:
    """Writes one source's rows. With `changes`, it collects the rows that changed there."""

    def __init__(
        self, facts: Facts, source: Provenance, changes: Changes | None = None, same_community: bool = True
    ) -> None:
        self.facts, self.source, self.changes = facts, source, changes
        self.same_community = same_community
        self.counts = IngestCounts()
        # Whether every row was taken as given, and no other was kept.
        self.is_exact = True
        # The ids of the source's rows that were held already, and how many of its posts are among them.
        self._repeated_ids: dict[Table, set[str]] = {table: set() for table in TABLES}
        # The ids of the source's rows of each document.
        self._rows_of_document: dict[str, set[str]] = {}
        self._written_after = facts.last_change
        self._is_empty = self._written_after == 0 and not facts.has_staged
        forgotten = facts.forgotten()
        self._is_forgotten = cache(lambda person: fingerprint(person) in forgotten) if forgotten else None

    @property
    def known_posts(self) -> int:
        return len(self._repeated_ids[POSTS])

    def write(self, incoming: Incoming) -> None:
        for table, rows in incoming.tables.items():
            wanted = self._without_own_replies(rows) if table is POSTS else rows
            for part in _in_parts(self._without_forgotten(table, wanted)):
                held = {} if self._is_empty else self.facts.get(table, [row.id for row in part])
                self._repeated_ids[table].update(held)
                if table is HOLDS:
                    # Most questions have never been held, and need no row to say so.
                    part = [row for row in part if row.reason or row.id in held]
                if table is POSTS and not self.source.is_truth:
                    part = self._under_their_questions(part)
                if table is DOCUMENTS and not self.source.is_truth:
                    for row in part:
                        self._rows_of_document.setdefault(row.document_id, set()).add(row.id)
                self._put(table, self._changed_rows(table, held, part), are_new=not held)

    def _changed_rows(self, table: Table, held: dict[str, Row], given: list[Row]) -> list[Row]:
        """Decide between each given row and the held one of its id. Returns the winners that are not held."""
        # Another community's rows merely share an id with ours.
        rivals = {
            id: row for id, row in held.items() if self.same_community or getattr(row, "forgotten", False)
        }
        winners = [winning_version(table, rivals.get(row.id), row, self.source) for row in given]
        self.is_exact = self.is_exact and list(map(_without_as_of, winners)) == list(
            map(_without_as_of, given)
        )
        if table is POSTS:
            for winner in winners:
                self.counts.add(rivals.get(winner.id), winner)
        return [row for row in winners if row is not held.get(row.id)]

    def _put(self, table: Table, rows: list[Row], are_new: bool = False) -> None:
        self.facts.put(table, rows, are_new)
        if self.changes is not None:
            self.changes.setdefault(table, []).extend(rows)

    def _without_own_replies(self, posts: Iterable[Post]) -> Iterator[Post]:
        accounts = own_accounts(self.facts)
        for post in posts:
            if is_own_reply(post, accounts):
                self.counts.own += 1
                self.is_exact = False
            else:
                yield post

    def _without_forgotten(self, table: Table, rows: Iterable[Row]) -> Iterable[Row]:
        return rows if self._is_forgotten is None else self._anonymised(table, rows, self._is_forgotten)

    def _anonymised(self, table: Table, rows: Iterable[Row], is_forgotten: Callable) -> Iterator[Row]:
        for row in rows:
            people = filter(None, (getattr(row, column) for column in table.people))
            if not any(map(is_forgotten, people)):
                yield row
                continue
            self.is_exact = False
            if table in (POSTS, COMMENTS):
                yield forgotten_version(table, row)

    def _under_their_questions(self, posts: list[Post]) -> list[Post]:
        """Point replies to held replies at the question, as reading does within one source."""
        parents = self.facts.get(POSTS, {post.parent_id for post in posts if post.parent_id})
        questions = {id: parent.parent_id for id, parent in parents.items() if parent.parent_id}
        return [
            post._replace(parent_id=question)
            if (question := questions.get(post.parent_id or "", post.id)) != post.id
            else post
            for post in posts
        ]

    def lacking(self, table: Table, condition: str, *values: object) -> Iterator[Row]:
        """The rows that were held before this source, meet a condition, and are not in the source."""
        rows = self.facts.scan(table, f"change <= ? AND {condition}", self._written_after, *values)
        return (row for row in rows if row.id not in self._repeated_ids[table])

    def drop(self, table: Table, rows: Iterable[Row], keep: Callable[[Row], bool]) -> None:
        """Mark rows as absent, apart from those to keep. An older export cannot restore them."""
        for rows_lacking in _in_parts(rows):
            part = [row for row in rows_lacking if not keep(row)]
            self.is_exact &= len(part) == len(rows_lacking)
            self._put(
                table, [table.without_text(row)._replace(absent=1, as_of=self.source.as_of) for row in part]
            )
            self.counts.deleted += len(part) if table is POSTS else 0

    def drop_former_authors(self) -> None:
        """Drop the rows of the source's documents whose author it no longer names."""
        after_separator = chr(ord(ID_SEPARATOR) + 1)
        rows = {row.id: row for row in self.facts.staged(DOCUMENTS)}
        for id in self._rows_of_document:
            written = self.facts.select(
                DOCUMENTS, "id > ? AND id < ?", id + ID_SEPARATOR, id + after_separator
            )
            rows.update((row.id, row) for row in written if row.id not in rows)
        former = [
            row
            for row in rows.values()
            if not row.absent and row.id not in self._rows_of_document.get(row.document_id, [row.id])
        ]
        self.drop(DOCUMENTS, former, keep=lambda row: False)

    def drop_what_a_dump_lacks(self, prefix: str, other_prefixes: tuple[str, ...]) -> None:
        """A whole-site dump shows that the posts and comments that it lacks have been deleted."""

        def lacking(table: Table, condition: str) -> list[Row]:
            rows = self.lacking(table, f"{condition} AND created_at <= ?", self.source.reaches)
            return [
                row for row in rows if row.id.startswith(prefix) and not row.id.startswith(other_prefixes)
            ]

        posts = lacking(POSTS, "absent = 0 AND deleted_at IS NULL")
        # An excerpt in the dump's format is not the whole site.
        if len(posts) > self.known_posts:
            self.counts.missing += len(posts)
            return
        self.drop(POSTS, posts, keep=lambda post: post.as_of > self.source.reaches)
        if self._repeated_ids[COMMENTS]:
            self.drop(
                COMMENTS, lacking(COMMENTS, "absent = 0"), keep=lambda row: row.as_of > self.source.reaches
            )

    def count_missing(self, first_post_at: int) -> None:
        """Count the held posts that the source lacks, if it has most of those from its period."""
        in_period = """SELECT id FROM posts WHERE created_at BETWEEN ? AND ? AND +change <= ?
            AND deleted_at IS NULL AND forgotten = 0 LIMIT ?"""
        most = 2 * self.known_posts
        ids = self.facts.database.run(
            in_period, first_post_at, self.source.reaches, self._written_after, most + 1
        )
        if len(ids) <= most:
            self.counts.missing = sum(id not in self._repeated_ids[POSTS] for (id,) in ids)
