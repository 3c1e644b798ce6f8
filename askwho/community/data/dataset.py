"""A community's posts as arrays, with counters that give their state as of any time."""

from functools import cached_property
from itertools import count
from typing import cast

import numpy as np
import polars as pl

from askwho._util.arrays import Array
from askwho.community.data.closings import closing_reasons
from askwho.community.data.ego_network import ContactGraph
from askwho.community.data.erasure import IS_TOMBSTONE
from askwho.community.data.event_counter import NOBODY, EventCounter
from askwho.community.data.hashed_text import HashedTexts, QuestionPostings
from askwho.errors import InputError
from askwho.sources import Posts
from askwho.sources.answers import IS_QUESTION, eligible_replies
from askwho.sources.merged_accounts import main_ids_in, with_merged_accounts

_VOTES = ("up", "down", "accept", "favorite", "spam")
# Stack Exchange used to write this into a question on closing it, so it gives the label away.
_DUPLICATE_NOTICE = (
    r"(?s)\A\s*(?:<blockquote>\s*<p><strong>Possible Duplicates?:.*?</blockquote>"
    r"|> \*\*Possible Duplicates?:[^\n]*\n(?:>[^\n]*\n)*)\s*"
    r"(?:<!-- End of automatically inserted text -->\s*)?"
)
_MOBILE = "(?i)mobile|phone|tablet|android|ios|ipad"


def seconds_of(times: pl.Series) -> Array:
    """Convert datetimes to seconds since the epoch, with NaN for a missing one."""
    return times.dt.epoch("ms").cast(pl.Float64).to_numpy() / 1000


def as_floats(values: pl.Series) -> Array:
    return values.cast(pl.Float64).to_numpy()


def _positions_of(ids: pl.Series, known: pl.Series) -> Array:
    """Return the position of each id in `known`, or `NOBODY` if it is not there."""
    positions = pl.int_range(len(known), eager=True)
    return ids.replace_strict(known, positions, default=NOBODY, return_dtype=pl.Int64).to_numpy()


class Dataset:
    """The posts of a community as parallel arrays, with one row for each post in time order.

    People are numbered in the order of their first post, and a missing person is `NOBODY`. Times are
    seconds since the epoch, and a missing number is NaN.

    Attributes:
        table: The posts table, with merged accounts under their main id.
        leaky: Whether features may use the export's final scores and counts. Those leak the future, so only
            the paper protocol allows them.
        people: The id of each person.
        person: The author of each post.
        thread: The row of each post's question, or `NOBODY` if the source lacks it.
        asker: The author of that question.
        is_answer: Whether the post is a reply in a known thread. Any such reply can be deleted or voted down,
            so this includes the asker's own replies and anonymous ones, unlike `is_eligible_reply`.
        is_tombstone: Whether the post is what remains of a forgotten person's question.
        removed: When the post was first closed or deleted. On an issue tracker, a closing counts only if
            its reason is a rejection, such as "duplicate".
        is_unexplained: Whether the post was closed on an issue tracker, and the source does not say why.
        end: The time of the last post.
    """

    def __init__(self, posts: Posts, leaky: bool = False) -> None:
        self.table = table = cast(
            Posts, with_merged_accounts(posts).filter(pl.col("created_at").is_not_null())
        )
        if table.is_empty():
            raise InputError("the source holds no dated post")
        self.leaky = leaky
        self._filled = {column.name for column in table if column.null_count() < len(table)}
        self.people = table["author"].drop_nulls().unique(maintain_order=True)
        self.person = _positions_of(table["author"], self.people)
        self.time = seconds_of(table["created_at"])
        self.end = float(self.time[-1])
        self.is_question = table.select(IS_QUESTION).to_series().to_numpy()
        self.is_tombstone = table.select(IS_TOMBSTONE).to_series().to_numpy()
        self.thread = _positions_of(table["parent_id"].fill_null(table["id"]), table["id"])
        self.is_answer = ~self.is_question & (self.thread != NOBODY)
        self.asker = np.where(self.thread == NOBODY, NOBODY, self.person[self.thread])
        self.score, self.accepted, self.views = map(as_floats, table["score", "accepted", "views"])
        self.closed, self.deleted = map(seconds_of, table["closed_at", "deleted_at"])
        is_done, self.is_unexplained = closing_reasons(table)
        self.removed = np.fmin(np.where(is_done | self.is_unexplained, np.nan, self.closed), self.deleted)

    def has(self, column: str) -> bool:
        """Return whether any post has a value in this column."""
        return column in self._filled

    def require(self, column: str, of: str, need: str) -> None:
        """Raise `InputError` unless some of the "questions" or "answers" (`of`) have this column.

        `need` is the clause of the message that says what the column is for.
        """
        values = self.table[column].filter(self.is_question if of == "questions" else self.is_answer)
        if values.null_count() == len(values):
            raise InputError(f"this source has no {of} with `{column}`, and {need}: export that column too")

    def texts(self, column: str, rows: Array) -> list:
        """Return a text column's values at these rows. Bodies have no "Possible Duplicate" notice."""
        return self._text_columns[column][rows].to_list()

    @cached_property
    def _text_columns(self) -> dict[str, pl.Series]:
        table = self.table.with_columns(pl.col("body").str.replace(_DUPLICATE_NOTICE, ""))
        return {name: table[name].rechunk() for name in ("id", "title", "body", "tags", "author", "url")}

    @cached_property
    def is_eligible_reply(self) -> Array:
        """Whether each post is an answer to somebody else, by the rule that routing uses."""
        return self.table["id"].is_in(eligible_replies(self.table)["id"].implode()).to_numpy()

    @cached_property
    def row_of(self) -> dict[str, int]:
        return dict(zip(self.table["id"], count()))

    @cached_property
    def person_of(self) -> dict[str, int]:
        numbers, main_ids = dict(zip(self.people, count())), main_ids_in(self.table)
        return numbers | {account: numbers[main] for account, main in main_ids.items() if main in numbers}

    @cached_property
    def names(self) -> pl.Series:
        """Each person's latest display name, or their id if they have none."""
        named = self.table.drop_nulls(["author", "author_name"]).unique("author", keep="last")
        return self.people.replace(named["author"], named["author_name"])

    @cached_property
    def posts(self) -> EventCounter:
        """The counter of posts, keyed by author."""
        return EventCounter(self.person, self.time, answers=~self.is_question, questions=self.is_question)

    @cached_property
    def replies(self) -> EventCounter:
        """The counter of replies, keyed by the question's row."""
        by_asker = (self.person == self.asker) & (self.person != NOBODY)
        return EventCounter(np.where(self.is_answer, self.thread, NOBODY), self.time, by_asker=by_asker)

    def pairs(self, persons: Array, others: Array) -> Array:
        """Combine each person with a thread or tag into one key for an `EventCounter`."""
        return np.where((persons == NOBODY) | (others == NOBODY), NOBODY, others * len(self.people) + persons)

    @cached_property
    def own_replies(self) -> EventCounter:
        """The counter of replies, keyed by the pair of author and question."""
        return EventCounter(self.pairs(self.person, np.where(self.is_answer, self.thread, NOBODY)), self.time)

    @cached_property
    def removals(self) -> EventCounter:
        """The counter of closed or deleted posts, keyed by author."""
        return EventCounter(self.person, self.removed)

    @cached_property
    def tag_of(self) -> dict[str, int]:
        return dict(zip(self.table["tags"].explode().drop_nulls().unique(maintain_order=True), count()))

    def tags_of(self, lists: list[list[str] | None]) -> tuple[Array, Array]:
        """Flatten lists of tags into two arrays: the position of each tag's list, and the tag's number."""
        known = self.tag_of
        found = [
            (position, known.get(tag, NOBODY)) for position, tags in enumerate(lists) for tag in tags or ()
        ]
        positions, tags = np.array(found, np.int64).reshape(-1, 2).T
        return positions, tags

    @cached_property
    def _tagged(self) -> tuple[Array, Array]:
        rows = np.flatnonzero(self.thread != NOBODY)
        positions, tags = self.tags_of(self.texts("tags", self.thread[rows]))
        return rows[positions], tags

    @cached_property
    def tag_uses(self) -> EventCounter:
        """The counter of the posts in each tag's threads, keyed by tag."""
        rows, tags = self._tagged
        return EventCounter(tags, self.time[rows])

    @cached_property
    def tag_answers(self) -> EventCounter:
        """The counter of answers, keyed by the pair of author and tag."""
        rows, tags = self._tagged
        return EventCounter(
            self.pairs(self.person[rows], np.where(self.is_answer[rows], tags, NOBODY)), self.time[rows]
        )

    @cached_property
    def has_votes(self) -> bool:
        """Whether votes can be features: they are dated, or the dataset is leaky and has scores."""
        return self.table.side.votes["kind"].is_in(_VOTES).any() or (self.leaky and self.has("score"))

    @cached_property
    def has_closing_reasons(self) -> bool:
        """Whether the source says of any closed question that it was resolved or rejected."""
        return self.table.side.votes["kind"].is_in(["resolve", "reject"]).any()

    @cached_property
    def _votes(self) -> tuple[Array, Array, dict[str, Array]]:
        """The row, time and amounts of every vote.

        In a leaky dataset each post has one event instead, which holds its totals and is dated just before
        it.
        """
        # A vote dated only to the day is known from the next midnight.
        time = pl.col("created_at")
        known_at = pl.when(time == time.dt.truncate("1d")).then(time.dt.offset_by("1d")).otherwise(time)
        votes = self.table.side.votes.with_columns(created_at=known_at)
        rows, times = _positions_of(votes["post_id"], self.table["id"]), seconds_of(votes["created_at"])
        amounts = {kind: as_floats(votes["kind"] == kind) for kind in _VOTES}
        if not self.leaky:
            return rows, times, amounts
        known = rows != NOBODY
        sums = {kind: np.bincount(rows[known], amounts[kind][known], len(self.time)) for kind in _VOTES}
        down = np.fmax(sums["down"], -self.score)
        sums |= {
            "up": np.where(np.isnan(self.score), sums["up"], self.score + down),
            "down": down,
            "accept": np.fmax(sums["accept"], self.accepted),
            "favorite": np.fmax(sums["favorite"], as_floats(self.table["favorites"])),
        }
        return np.arange(len(self.time)), self.time - 1e-3, sums

    @cached_property
    def votes(self) -> EventCounter:
        """The counter of votes, keyed by the post's row."""
        rows, times, amounts = self._votes
        return EventCounter(rows, times, **amounts)

    @cached_property
    def answer_votes(self) -> EventCounter:
        """The counter of votes on answers, keyed by the question's row."""
        rows, times, amounts = self._votes
        return EventCounter(
            np.where((rows != NOBODY) & self.is_answer[rows], self.thread[rows], NOBODY), times, **amounts
        )

    @cached_property
    def received(self) -> EventCounter:
        """The counter of votes, keyed by the post's author.

        It also sums how many of the author's posts are scored above zero (`liked`) and below it
        (`disliked`).
        """
        rows, times, amounts = self._votes
        order = self.votes.events
        rows, times = rows[order], times[order]
        amounts = {kind: amount[order] for kind, amount in amounts.items()}
        net = amounts["up"] - amounts["down"]
        running = np.cumsum(net)
        after = running - (running - net)[rows.searchsorted(rows)]
        return EventCounter(
            self.person[rows],
            times,
            **amounts,
            on_answers=net * self.is_answer[rows],
            liked=(after > 0) * 1.0 - (after - net > 0),
            disliked=(after < 0) * 1.0 - (after - net < 0),
        )

    def reception(self, counter: EventCounter, owners: Array, times: Array) -> dict[str, Array]:
        """Sum a counter of votes before each time, and add the net `score`. All are NaN without votes."""
        sums = counter.before(owners, times)
        sums["score"] = sums["up"] - sums["down"]
        return sums if self.has_votes else dict.fromkeys(sums, np.full(len(owners), np.nan))

    @cached_property
    def _comments(self) -> EventCounter:
        comments = self.table.side.comments
        return EventCounter(
            _positions_of(comments["post_id"], self.table["id"]), seconds_of(comments["created_at"])
        )

    def comments(self, rows: Array, times: Array) -> Array:
        """Count each post's comments before its time. All are NaN if the source has no comments."""
        if self.leaky and self.has("comments"):
            return as_floats(self.table["comments"])[rows]
        counts = self._comments.count(rows, times)
        return counts if len(self._comments.events) else counts * np.nan

    @cached_property
    def profiles(self) -> dict[str, Array]:
        """The columns of the people table, indexed by person. Each ends in a NaN, which `NOBODY` selects."""
        people = self.table.side.people
        rows = pl.DataFrame({"id": pl.concat([self.people, pl.Series([None], dtype=pl.String)])})
        rows = rows.join(people, on="id", how="left", maintain_order="left")
        undated = 1 if self.leaky else np.nan
        return {
            "joined": seconds_of(rows["joined_at"]),
            "grade": as_floats(rows["grade"]),
            "mobile": as_floats(rows["device"].str.contains(_MOBILE)),
            "reputation": as_floats(rows["reputation"]) * undated,
            "warnings": as_floats(rows["warnings"]) * undated,
        }

    @cached_property
    def highest_author_id(self) -> Array:
        """The highest numeric author id up to each row."""
        return np.maximum.accumulate(
            np.nan_to_num(as_floats(self.table["author"].cast(pl.Int64, strict=False)))
        )

    @cached_property
    def contacts(self) -> ContactGraph:
        """The graph of friendships if the source has them, or else of who answered whom."""
        friends = self.table.side.friendships
        if not self.leaky:
            friends = friends.drop_nulls("created_at")
        if friends.is_empty():
            return ContactGraph(self.person, self.asker, self.time)
        people = pl.concat([self.people, friends["person"], friends["friend"]]).unique(maintain_order=True)
        since = np.nan_to_num(seconds_of(friends["created_at"]))
        return ContactGraph(
            _positions_of(friends["person"], people), _positions_of(friends["friend"], people), since
        )

    @cached_property
    def question_postings(self) -> QuestionPostings:
        """The inverted index of the questions' titles and bodies."""
        rows = np.flatnonzero(self.is_question)
        return QuestionPostings(
            HashedTexts.of(self.texts("title", rows), self.texts("body", rows)), self.time[rows], rows
        )

    @cached_property
    def mean_idf(self) -> Array:
        """The mean IDF of each answer's terms among earlier questions. NaN for a question or without text."""
        rows, idf = np.flatnonzero(self.is_answer), np.full(len(self.time), np.nan)
        words = HashedTexts.of([None] * len(rows), self.texts("body", rows))
        found = self.question_postings.compare_with_earlier(words, self.time[rows], compare=False)["idf"]
        idf[rows] = np.where(np.diff(words.ends, prepend=0) > 0, found, np.nan)
        return idf
