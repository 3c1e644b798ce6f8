"""A community's posts as arrays, and what could be known of them at any moment."""

from functools import cached_property
from itertools import count
from typing import cast

import numpy as np
import polars as pl

from askwho._util.arrays import Array
from askwho.community.data.event_counts import NOBODY, Tally
from askwho.community.features.ego_network import Contacts
from askwho.community.features.hashing import Lexicon, Words
from askwho.community.storage.erasure import IS_TOMBSTONE
from askwho.errors import InputError
from askwho.sources import Posts

_VOTES = ("up", "down", "accept", "favorite", "spam")
# Stack Exchange used to write this into a question on closing it, so it gives the label away.
_DUPLICATE_NOTICE = (
    r"(?s)\A\s*(?:<blockquote>\s*<p><strong>Possible Duplicates?:.*?</blockquote>"
    r"|> \*\*Possible Duplicates?:[^\n]*\n(?:>[^\n]*\n)*)\s*"
    r"(?:<!-- End of automatically inserted text -->\s*)?"
)
_MOBILE = "(?i)mobile|phone|tablet|android|ios|ipad"


def seconds_of(times: pl.Series) -> Array:
    """NaN where there is no time."""
    return times.dt.epoch("ms").cast(pl.Float64).to_numpy() / 1000


def numbers_of(values: pl.Series) -> Array:
    return values.cast(pl.Float64).to_numpy()


def _numbered(ids: pl.Series, known: pl.Series) -> Array:
    places = pl.int_range(len(known), eager=True)
    return ids.replace_strict(known, places, default=NOBODY, return_dtype=pl.Int64).to_numpy()


class Record:
    """A row is a post, in time order. A person is a number, or `NOBODY`.

    An export's scores, marks and counts hold the future. They are features only with `hindsight`.
    """

    def __init__(self, posts: Posts, hindsight: bool = False) -> None:
        self.table = table = cast(Posts, posts.filter(pl.col("created_at").is_not_null()))
        if table.is_empty():
            raise InputError("the source holds no dated post")
        self.hindsight = hindsight
        self._filled = {column.name for column in table if column.null_count() < len(table)}
        self.people = table["author"].drop_nulls().unique(maintain_order=True)
        self.person = _numbered(table["author"], self.people)
        self.time = seconds_of(table["created_at"])
        self.end = float(self.time[-1])
        self.is_question = table["parent_id"].is_null().to_numpy()
        self.is_tombstone = table.select(IS_TOMBSTONE).to_series().to_numpy()
        self.thread = _numbered(table["parent_id"].fill_null(table["id"]), table["id"])
        self.is_answer = ~self.is_question & (self.thread != NOBODY)
        self.asker = np.where(self.thread == NOBODY, NOBODY, self.person[self.thread])
        self.score, self.accepted, self.views = map(numbers_of, table["score", "accepted", "views"])
        self.closed, self.deleted = map(seconds_of, table["closed_at", "deleted_at"])
        self.removed = np.fmin(self.closed, self.deleted)

    def has(self, column: str) -> bool:
        return column in self._filled

    def require(self, column: str, of: str, need: str) -> None:
        """`of` is "questions" or "answers"."""
        values = self.table[column].filter(self.is_question if of == "questions" else self.is_answer)
        if values.null_count() == len(values):
            raise InputError(f"this source has no {of} with `{column}`, and {need}: export that column too")

    def texts(self, column: str, rows: Array) -> list:
        return self._text_columns[column][rows].to_list()

    @cached_property
    def _text_columns(self) -> dict[str, pl.Series]:
        table = self.table.with_columns(pl.col("body").str.replace(_DUPLICATE_NOTICE, ""))
        return {name: table[name].rechunk() for name in ("id", "title", "body", "tags", "author", "url")}

    @cached_property
    def row_of(self) -> dict[str, int]:
        return dict(zip(self.table["id"], count()))

    @cached_property
    def person_of(self) -> dict[str, int]:
        return dict(zip(self.people, count()))

    @cached_property
    def names(self) -> pl.Series:
        named = self.table.drop_nulls(["author", "author_name"]).unique("author", keep="last")
        return self.people.replace(named["author"], named["author_name"])

    @cached_property
    def posts(self) -> Tally:
        """By author."""
        return Tally(self.person, self.time, answers=~self.is_question, questions=self.is_question)

    @cached_property
    def replies(self) -> Tally:
        """By question."""
        by_asker = (self.person == self.asker) & (self.person != NOBODY)
        return Tally(np.where(self.is_answer, self.thread, NOBODY), self.time, by_asker=by_asker)

    def pairs(self, persons: Array, others: Array) -> Array:
        """An owner for each pair of a person and a thread or tag."""
        return np.where((persons == NOBODY) | (others == NOBODY), NOBODY, others * len(self.people) + persons)

    @cached_property
    def own_replies(self) -> Tally:
        """By author and question."""
        return Tally(self.pairs(self.person, np.where(self.is_answer, self.thread, NOBODY)), self.time)

    @cached_property
    def removals(self) -> Tally:
        """By author: posts closed or deleted."""
        return Tally(self.person, self.removed)

    @cached_property
    def tag_of(self) -> dict[str, int]:
        return dict(zip(self.table["tags"].explode().drop_nulls().unique(maintain_order=True), count()))

    def tags_of(self, lists: list[list[str] | None]) -> tuple[Array, Array]:
        """Each tag in these lists: its list's place, and its number."""
        known = self.tag_of
        found = [(place, known.get(tag, NOBODY)) for place, tags in enumerate(lists) for tag in tags or ()]
        places, tags = np.array(found, np.int64).reshape(-1, 2).T
        return places, tags

    @cached_property
    def _tagged(self) -> tuple[Array, Array]:
        rows = np.flatnonzero(self.thread != NOBODY)
        places, tags = self.tags_of(self.texts("tags", self.thread[rows]))
        return rows[places], tags

    @cached_property
    def tag_uses(self) -> Tally:
        """By tag: the posts in its threads."""
        rows, tags = self._tagged
        return Tally(tags, self.time[rows])

    @cached_property
    def tag_answers(self) -> Tally:
        """By author and tag."""
        rows, tags = self._tagged
        return Tally(
            self.pairs(self.person[rows], np.where(self.is_answer[rows], tags, NOBODY)), self.time[rows]
        )

    @cached_property
    def has_votes(self) -> bool:
        """Whether it is known how posts were received: from dated votes, or else in hindsight."""
        return len(self.table.side.votes) > 0 or (self.hindsight and self.has("score"))

    @cached_property
    def _votes(self) -> tuple[Array, Array, dict[str, Array]]:
        """Rows, times and amounts. Hindsight dates a post's whole reception just before the post."""
        # A vote dated only to the day is known from the next midnight.
        time = pl.col("created_at")
        known_at = pl.when(time == time.dt.truncate("1d")).then(time.dt.offset_by("1d")).otherwise(time)
        votes = self.table.side.votes.with_columns(created_at=known_at)
        rows, times = _numbered(votes["post_id"], self.table["id"]), seconds_of(votes["created_at"])
        amounts = {kind: numbers_of(votes["kind"] == kind) for kind in _VOTES}
        if not self.hindsight:
            return rows, times, amounts
        known = rows != NOBODY
        sums = {kind: np.bincount(rows[known], amounts[kind][known], len(self.time)) for kind in _VOTES}
        down = np.fmax(sums["down"], -self.score)
        sums |= {
            "up": np.where(np.isnan(self.score), sums["up"], self.score + down),
            "down": down,
            "accept": np.fmax(sums["accept"], self.accepted),
            "favorite": np.fmax(sums["favorite"], numbers_of(self.table["favorites"])),
        }
        return np.arange(len(self.time)), self.time - 1e-3, sums

    @cached_property
    def votes(self) -> Tally:
        """By post."""
        rows, times, amounts = self._votes
        return Tally(rows, times, **amounts)

    @cached_property
    def answer_votes(self) -> Tally:
        """By question: the votes on its answers."""
        rows, times, amounts = self._votes
        return Tally(
            np.where((rows != NOBODY) & self.is_answer[rows], self.thread[rows], NOBODY), times, **amounts
        )

    @cached_property
    def received(self) -> Tally:
        """By author: votes, and how many posts stand above zero (`liked`) and below it (`disliked`)."""
        rows, times, amounts = self._votes
        order = self.votes.events
        rows, times = rows[order], times[order]
        amounts = {kind: amount[order] for kind, amount in amounts.items()}
        net = amounts["up"] - amounts["down"]
        running = np.cumsum(net)
        after = running - (running - net)[rows.searchsorted(rows)]
        return Tally(
            self.person[rows],
            times,
            **amounts,
            on_answers=net * self.is_answer[rows],
            liked=(after > 0) * 1.0 - (after - net > 0),
            disliked=(after < 0) * 1.0 - (after - net < 0),
        )

    def reception(self, tally: str, owners: Array, times: Array) -> dict[str, Array]:
        """From `votes`, `answer_votes` or `received`; all NaN where that is not known."""
        sums: dict[str, Array] = getattr(self, tally).before(owners, times)
        sums["score"] = sums["up"] - sums["down"]
        return sums if self.has_votes else dict.fromkeys(sums, np.full(len(owners), np.nan))

    @cached_property
    def _comments(self) -> Tally:
        comments = self.table.side.comments
        return Tally(_numbered(comments["post_id"], self.table["id"]), seconds_of(comments["created_at"]))

    def comments(self, rows: Array, times: Array) -> Array:
        if self.hindsight and self.has("comments"):
            return numbers_of(self.table["comments"])[rows]
        counts = self._comments.count(rows, times)
        return counts if len(self._comments.events) else counts * np.nan

    @cached_property
    def profiles(self) -> dict[str, Array]:
        """From the people table, by person. Each array ends in a NaN, for `NOBODY`."""
        people = self.table.side.people
        rows = pl.DataFrame({"id": pl.concat([self.people, pl.Series([None], dtype=pl.String)])})
        rows = rows.join(people, on="id", how="left", maintain_order="left")
        undated = 1 if self.hindsight else np.nan
        return {
            "joined": seconds_of(rows["joined_at"]),
            "grade": numbers_of(rows["grade"]),
            "mobile": numbers_of(rows["device"].str.contains(_MOBILE)),
            "reputation": numbers_of(rows["reputation"]) * undated,
            "warnings": numbers_of(rows["warnings"]) * undated,
        }

    @cached_property
    def highest_account(self) -> Array:
        """By row: the highest author id so far, where ids are numbers."""
        return np.maximum.accumulate(
            np.nan_to_num(numbers_of(self.table["author"].cast(pl.Int64, strict=False)))
        )

    @cached_property
    def contacts(self) -> Contacts:
        """Friendships where the source has them, or else who answered whom."""
        friends = self.table.side.friendships
        if not self.hindsight:
            friends = friends.drop_nulls("created_at")
        if friends.is_empty():
            return Contacts(self.person, self.asker, self.time)
        people = pl.concat([self.people, friends["person"], friends["friend"]]).unique(maintain_order=True)
        since = np.nan_to_num(seconds_of(friends["created_at"]))
        return Contacts(_numbered(friends["person"], people), _numbered(friends["friend"], people), since)

    @cached_property
    def lexicon(self) -> Lexicon:
        """Of the questions."""
        rows = np.flatnonzero(self.is_question)
        return Lexicon(Words.of(self.texts("title", rows), self.texts("body", rows)), self.time[rows], rows)
