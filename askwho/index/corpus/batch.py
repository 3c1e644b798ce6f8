"""Posts, comments and votes as plain arrays, in the batches that a history takes in."""

import heapq
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice
from operator import attrgetter
from typing import NamedTuple

import numpy as np
import orjson

from askwho._util.arrays import Array
from askwho._util.time import DAY
from askwho.index.structures.string_pool import pack
from askwho.store.schema import Comment, Post, Vote, milliseconds

QUESTION, REPLY, COMMENT, VOTE = range(4)
POSTS_A_BATCH = 10_000
# Stack Overflow's reputation points, as the dissertation lists them: on a question, and on an answer.
_POINTS = {"up": (5, 10), "down": (-2, -2), "accept": (15, 15)}

FACTS = np.dtype(
    [("kind", "i1"), ("accepted", "?"), ("closed", "?"), ("score", "f4"), ("time", "f8"), ("deleted", "f8")]
)


class _CommentEvent(Post):
    """A comment in the shape of a reply. Its text is not indexed."""

    __slots__ = ()


class _VoteEvent(Post):
    """A vote in the shape of a reply by the voted post's author, with the points as its score."""

    __slots__ = ()


class Batch(NamedTuple):
    """Events in time order. Times are seconds since 1970, and `deleted` is NaN for a live event.

    `ids` to `urls` are packed texts, one for each event. `text` has three: title, body and tags.
    `word_counts` gives, by position, the words of posts whose text is not known.
    """

    facts: Array
    ids: Array
    parents: Array
    authors: Array
    titles: Array
    urls: Array
    text: Array
    word_counts: Mapping[int, str]


def comment_events(comments: Iterable[Comment]) -> Iterator[Post]:
    """The dated ones among these comments, as events."""
    return (
        _CommentEvent(f"\x1fcomment {row.id}", row.post_id, row.author, row.created_at, absent=row.absent)
        for row in comments
        if row.created_at is not None
    )


def vote_events(votes: Iterable[Vote], posts: Mapping[str, Post]) -> list[Post]:
    """The changes of reputation that these votes on these posts make, as events in time order.

    A vote dated only to the day is known from the next midnight.
    """
    day = milliseconds(DAY)
    events: list[Post] = [
        _VoteEvent(
            f"\x1fvote {vote.id}",
            vote.post_id,
            post.author,
            vote.created_at + day * (vote.created_at % day == 0),
            score=_POINTS[vote.kind][post.parent_id is not None],
            absent=vote.absent,
        )
        for vote in votes
        if vote.kind in _POINTS and (post := posts.get(vote.post_id))
    ]
    return sorted(events, key=attrgetter("created_at"))


def batches_of(*streams: Iterable[Post]) -> Iterator[Batch]:
    """Merge streams of events, each in time order, into batches. The earlier stream wins ties."""
    events = heapq.merge(*streams, key=attrgetter("created_at"))
    while part := list(islice(events, POSTS_A_BATCH)):
        yield _batch_of(part)


def _batch_of(events: Sequence[Post]) -> Batch:
    columns = dict(zip(Post._fields, zip(*events, strict=True), strict=True))
    other_kinds: dict[type, int] = {_CommentEvent: COMMENT, _VoteEvent: VOTE}
    facts = np.empty(len(events), FACTS)
    facts["kind"] = [
        other_kinds.get(type(event), QUESTION if event.parent_id is None else REPLY) for event in events
    ]
    facts["accepted"] = list(map(bool, columns["accepted"]))
    facts["closed"] = [time is not None for time in columns["closed_at"]]
    facts["score"] = np.array(columns["score"], float)
    facts["time"] = np.array(columns["created_at"], float) / 1000
    deleted = np.array(columns["deleted_at"], float) / 1000
    facts["deleted"] = np.where(columns["absent"], facts["time"], deleted)
    ids, parents, authors = (
        pack([id or "" for id in columns[name]]) for name in ("id", "parent_id", "author")
    )
    return Batch(
        facts,
        ids,
        parents,
        authors,
        pack([(event.parent_id is None and event.title) or "" for event in events]),
        pack([(event.parent_id is None and event.url) or "" for event in events]),
        pack(chain.from_iterable(map(_indexed_text, events))),
        {place: counts for place, counts in enumerate(columns["word_counts"]) if counts is not None},
    )


def _indexed_text(post: Post) -> tuple[str, str, str]:
    """The title, body and tags, one a line. A reply is indexed by its body alone."""
    if post.word_counts is not None:
        return "", "", ""
    if post.parent_id is not None:
        return "", post.body or "", ""
    return post.title or "", post.body or "", "\n".join(orjson.loads(post.tags)) if post.tags else ""
