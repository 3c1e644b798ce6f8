"""Converts posts, comments, votes and documents to the batches of arrays that `History.append` takes."""

import heapq
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice
from operator import attrgetter
from typing import NamedTuple

import numpy as np
import orjson

from askwho._util.arrays import StructArray, UInt8Array
from askwho._util.time import DAY
from askwho.index.analysis.explanations import is_explanation
from askwho.index.analysis.remarks import is_remark
from askwho.index.structures.string_pool import pack
from askwho.store.schema import ID_SEPARATOR, Comment, Document, Post, Vote, milliseconds

QUESTION, REPLY, COMMENT, VOTE, DOCUMENT = range(5)
# The time of a document without a date. It is in the year 1, and so before every other time.
UNDATED = -62_135_510_400.0
_DOCUMENT_PREFIX = "\x1fdocument "
COMMENT_PREFIX = "\x1fcomment "
POSTS_A_BATCH = 10_000
# Stack Overflow's reputation points for each kind of vote: on a question, and on an answer.
_POINTS = {"up": (5, 10), "down": (-2, -2), "accept": (15, 15)}

METADATA = np.dtype(
    [("kind", "i1"), ("accepted", "?"), ("closed", "?"), ("score", "f4"), ("time", "f8"), ("deleted", "f8")]
)


class _CommentEvent(Post):
    """A comment in the shape of a reply. Its text is not indexed."""

    __slots__ = ()


class _VoteEvent(Post):
    """A vote in the shape of a reply by the voted post's author, with the points as its score."""

    __slots__ = ()


class _DocumentEvent(Post):
    """One author's row of a document, in the shape of a question."""

    __slots__ = ()


class Batch(NamedTuple):
    """Posts, comments, votes and documents in time order.

    `metadata` has a `METADATA` record for each. Its times are seconds since 1970, and `deleted` is NaN for a
    live post. `ids`, `parents`, `authors`, `titles` and `urls` are packed strings (see `string_pool`), one
    for each post. `text` packs three for each: title, body and tags. `word_counts` maps the position of a
    post whose text is not known to its word counts, as JSON.
    """

    metadata: StructArray
    ids: UInt8Array
    parents: UInt8Array
    authors: UInt8Array
    titles: UInt8Array
    urls: UInt8Array
    text: UInt8Array
    word_counts: Mapping[int, str]


def comment_events(comments: Iterable[Comment]) -> Iterator[Post]:
    """Yield the comments that have a date, in the shape of replies."""
    return (
        _CommentEvent(COMMENT_PREFIX + row.id, row.post_id, row.author, row.created_at, absent=row.absent)
        for row in comments
        if row.created_at is not None
    )


def document_events(documents: Iterable[Document]) -> Iterator[Post]:
    """Yield the rows of documents in the shape of questions. Those without a date get the time `UNDATED`."""
    return (
        _DocumentEvent(
            _DOCUMENT_PREFIX + row.id,
            None,
            row.author,
            milliseconds(UNDATED) if row.created_at is None else row.created_at,
            row.title,
            row.body,
            row.tags,
            url=row.url,
            absent=row.absent,
        )
        for row in documents
    )


def with_explanations(posts: Iterable[Post], are_changes: bool = False) -> Iterator[Post]:
    """Yield the posts, and after each question that explains a subject, a copy of it as a document.

    With `are_changes`, every other post is followed by the deletion of its copy, in case an earlier version
    of it had one.
    """
    for post in posts:
        yield post
        explains = post.parent_id is None and post.author and is_explanation(post.title, post.body)
        if explains or are_changes:
            # A real document's id has its author after the separator, so the two cannot clash.
            id = f"{_DOCUMENT_PREFIX}{post.id}{ID_SEPARATOR}"
            copy = _DocumentEvent(*post)._replace(id=id, parent_id=None)
            yield copy if explains else copy._replace(absent=1)


def document_row_id(event_id: str) -> str:
    """Return the id of the store's row of a document, given the id of one of its `document_events`."""
    return event_id.removeprefix(_DOCUMENT_PREFIX)


def document_id(event_id: str) -> str:
    """Return the public id of a document, given the id of one of its `document_events`."""
    return event_id.removeprefix(_DOCUMENT_PREFIX).rpartition(ID_SEPARATOR)[0]


def vote_events(votes: Iterable[Vote], posts: Mapping[str, Post]) -> list[Post]:
    """Return the changes of reputation that these votes cause, in the shape of replies and in time order.

    `posts` holds the voted posts by id. A vote that is dated only to the day counts from the next midnight.
    """
    day = milliseconds(DAY)
    events: list[Post] = [
        _VoteEvent(
            f"\x1fvote {vote.id}",
            vote.post_id,
            post.author,
            vote.created_at + day if vote.created_at % day == 0 else vote.created_at,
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
    other_kinds: dict[type, int] = {_CommentEvent: COMMENT, _VoteEvent: VOTE, _DocumentEvent: DOCUMENT}
    metadata = np.empty(len(events), METADATA)
    metadata["kind"] = [other_kinds.get(type(event)) or _kind_of(event) for event in events]
    metadata["accepted"] = list(map(bool, columns["accepted"]))
    metadata["closed"] = [time is not None for time in columns["closed_at"]]
    metadata["score"] = np.array(columns["score"], float)
    metadata["time"] = np.array(columns["created_at"], float) / 1000
    deleted = np.array(columns["deleted_at"], float) / 1000
    metadata["deleted"] = np.where(columns["absent"], metadata["time"], deleted)
    ids, parents, authors = (
        pack([id or "" for id in columns[name]]) for name in ("id", "parent_id", "author")
    )
    return Batch(
        metadata,
        ids,
        parents,
        authors,
        pack([(event.parent_id is None and event.title) or "" for event in events]),
        pack([(event.parent_id is None and event.url) or "" for event in events]),
        pack(chain.from_iterable(map(_indexed_text, events))),
        {place: counts for place, counts in enumerate(columns["word_counts"]) if counts is not None},
    )


def _kind_of(post: Post) -> int:
    """Return the kind of a question or reply. A remark, such as "+1", is treated as a comment."""
    if post.parent_id is None:
        return QUESTION
    return COMMENT if is_remark(post.body) else REPLY


def _indexed_text(post: Post) -> tuple[str, str, str]:
    """Return the title, the body, and the tags with one on each line. A reply has only a body."""
    if post.word_counts is not None:
        return "", "", ""
    if post.parent_id is not None:
        return "", post.body or "", ""
    return post.title or "", post.body or "", "\n".join(orjson.loads(post.tags)) if post.tags else ""
