"""The event log: an append-only record of posts, in the order in which they were ingested.

Every view of the index is a sum over these events. An edit, a deletion or a late arrival retracts the events
that it makes wrong, by repeating them with the sign -1, and then logs their replacements. So no view needs a
special case for any of the three. A reply's event names the version of its question, so editing a question
logs each of its replies again.
"""

from typing import NamedTuple

import numpy as np

from askwho._util.arrays import Array, Float64Array, Int8Array, Int32Array, Int64Array, StructArray
from askwho._util.jit import i64, kernel, subroutine
from askwho.index.corpus.batch import DOCUMENT, QUESTION, REPLY, VOTE
from askwho.index.structures.string_pool import ABSENT

# The roles of events. `COMMENTED` covers comments, and replies that do not count as answers.
# A document has one `DOCUMENTED` event for each author. It is a thread of its own, without a question number.
ASKED, ANSWERED, COMMENTED, VOTED, DOCUMENTED = range(5)
# The values of `order`. A person's answer is their earliest reply in a thread that somebody else began.
NO_ANSWER, FIRST_ANSWERER, LATER_ANSWERER = range(3)

# One version of a post, comment, vote or document. Its position in `History.posts` is called its row.
POST = np.dtype(
    [
        ("time", "f8"),
        ("digest", "u8"),  # a hash of its text, parent and link, which shows whether it was edited
        ("id", "i4"),
        ("thread", "i4"),  # the id of its question
        ("author", "i4"),
        ("question", "i4"),  # a question's number among the questions
        ("earlier", "i4"),  # the row of the reply that reached its thread before it
        ("question_row", "i4"),  # the version of the question that its event names, while `logged`
        ("title", "i4"),  # a number in `History.labels`, as is `url`
        ("url", "i4"),
        ("score", "f4"),
        ("length", "f4"),  # the number of distinct terms
        ("kind", "i1"),
        ("accepted", "?"),
        ("closed", "?"),
        ("live", "?"),
        ("listed", "?"),  # whether it is in its thread's chain of `earlier` rows
        ("logged", "?"),  # whether the log has an event for it that is not retracted
        ("order", "i1"),  # as in that event
    ]
)

# One event of the log.
EVENT = np.dtype(
    [
        ("ingested_at", "f8"),  # when the index learned of it; this never decreases along the log
        ("time", "f8"),  # when the post was written
        ("row", "i4"),
        ("question_row", "i4"),
        ("question", "i4"),
        ("author", "i4"),
        ("asker", "i4"),
        ("slot", "i4"),  # the author's number among those who have an answer or a document
        ("order", "i1"),
        ("role", "i1"),
        ("sign", "i1"),  # 1, or -1 for a retraction
    ]
)

# The columns of `History.links`, which has a row for each post id: the row of the post's newest version, its
# live row if it is a question, and the row of the last reply to arrive in its thread.
NEWEST, LIVE_QUESTION, LAST_REPLY = range(3)

# The columns of a draft event. `_CAUSE` is the position of the change that led to it.
_CAUSE, _ROW, _QUESTION_ROW, _ORDER, _SIGN = range(5)


class Changes(NamedTuple):
    """Posts to put into their threads or take out of them. Each array has one element a change."""

    rows: Int32Array  # the post's row
    signs: Int8Array  # 1 to put it in, -1 to take it out
    ingested_at: Float64Array  # the ingestion time, which never decreases


class _Scratch(NamedTuple):
    """Working space for one thread at a time."""

    replies: Int32Array  # (posts,): the rows of the thread's replies, in order of arrival
    eligible: Int32Array  # (people,): at least the number of the person's eligible replies; 0 if none
    earliest: Int32Array  # (people,): the row of the earliest of those, which is their answer


def log_changes(posts: StructArray, links: Int32Array, people: int, changes: Changes) -> Array:
    """Apply changes to the threads, and return the events that record them.

    Args:
        posts: The history's `POST` records, which are updated in place.
        links: `History.links`, of shape (post ids, 3), which is updated in place.
        people: The number of authors.
        changes: The posts to add and to remove.

    Returns:
        `EVENT` records in the order of the changes that caused them. `give_slots` has yet to fill in `slot`.
    """
    threads = _resolve_threads(posts, links, changes)
    scratch = _Scratch(np.empty(len(posts), np.int32), np.zeros(people, np.int32), np.empty(people, np.int32))
    drafts = _apply_by_thread(posts, links, changes, threads, threads.argsort(kind="stable"), scratch)
    return _events_of(drafts[drafts[:, _CAUSE].argsort(kind="stable")], posts, changes.ingested_at)


@kernel
def _resolve_threads(posts: StructArray, links: Int32Array, changes: Changes) -> Array:
    """Put each new reply in the thread of its parent, and return the thread of each change."""
    threads = np.empty(len(changes.rows), np.int32)
    for change in range(len(threads)):
        post = posts[changes.rows[change]]
        parent = links[post["thread"], NEWEST]
        if changes.signs[change] > 0 and not post["listed"] and post["kind"] != QUESTION and parent != ABSENT:
            post["thread"] = posts[parent]["thread"]
        threads[change] = post["thread"]
    return threads


@subroutine
def _is_eligible(posts: StructArray, row: int, question_row: int) -> bool:
    """Whether a post is a live reply, by a known person other than the asker, and not before the question."""
    reply, question = posts[row], posts[question_row]
    return bool(
        question_row != ABSENT
        and reply["live"]
        and reply["kind"] == REPLY
        and reply["author"] != ABSENT
        and reply["author"] != question["author"]
        and reply["time"] >= question["time"]
    )


@subroutine
def _count_reply(posts: StructArray, row: int, first: int, scratch: _Scratch) -> tuple[int, bool]:
    """Count an eligible reply for its author. `first` is the row of the thread's first answer, or `ABSENT`.

    Returns the row of the first answer now, and whether the reply took the place of another answer.
    """
    author, time = posts[row]["author"], posts[row]["time"]
    scratch.eligible[author] += 1
    displaces = scratch.eligible[author] > 1 and time < posts[scratch.earliest[author]]["time"]
    if displaces or scratch.eligible[author] == 1:
        scratch.earliest[author] = row
    if first == ABSENT or time < posts[first]["time"]:
        return row, first != ABSENT
    return first, displaces


@subroutine
def _clear_counts(posts: StructArray, size: int, scratch: _Scratch) -> None:
    """Zero the counts of the authors of the first `size` of `scratch.replies`."""
    for place in range(size):
        author = posts[scratch.replies[place]]["author"]
        if author != ABSENT:
            scratch.eligible[author] = 0


@subroutine
def _count_thread(posts: StructArray, size: int, question_row: int, scratch: _Scratch) -> int:
    """Count the first `size` of `scratch.replies` anew. Returns the row of the first answer, or `ABSENT`."""
    _clear_counts(posts, size, scratch)
    first = i64(ABSENT)
    for place in range(size):
        row = i64(scratch.replies[place])
        if _is_eligible(posts, row, question_row):
            first, _ = _count_reply(posts, row, first, scratch)
    return first


@subroutine
def _order_of(posts: StructArray, row: int, question_row: int, first: int, scratch: _Scratch) -> int:
    """Return the `order` of a reply, in a thread that `_count_thread` has counted."""
    if not _is_eligible(posts, row, question_row) or scratch.earliest[posts[row]["author"]] != row:
        return NO_ANSWER
    return FIRST_ANSWERER if row == first else LATER_ANSWERER


@subroutine
def _toggle(posts: StructArray, row: int, cause: int, drafts: Int32Array, written: int) -> int:
    """Draft a post's event at `drafts[written]`, or its retraction if it is logged. Returns `written + 1`."""
    post = posts[row]
    post["logged"] = not post["logged"]
    drafts[written, _CAUSE], drafts[written, _ROW] = cause, row
    drafts[written, _QUESTION_ROW], drafts[written, _ORDER] = post["question_row"], post["order"]
    drafts[written, _SIGN] = 1 if post["logged"] else -1
    return written + 1


@subroutine
def _load_thread(posts: StructArray, last_reply: int, replies: Int32Array) -> int:
    """Write the chain that ends at `last_reply` to `replies`, in order of arrival. Returns its length."""
    size = 0
    while last_reply != ABSENT:
        replies[size], last_reply = last_reply, posts[last_reply]["earlier"]
        size += 1
    for place in range(size // 2):
        replies[place], replies[size - 1 - place] = replies[size - 1 - place], replies[place]
    return size


@subroutine
def _store_thread(posts: StructArray, size: int, replies: Int32Array) -> int:
    """Chain the live posts among the first `size` of `replies`. Returns the last one's row, or `ABSENT`."""
    last_reply = i64(ABSENT)
    for place in range(size):
        post = posts[replies[place]]
        post["listed"] = post["live"]
        if post["live"]:
            post["earlier"], last_reply = last_reply, replies[place]
    return last_reply


@subroutine
def _with_room(drafts: Int32Array, needed: int) -> Array:
    """A copy of the drafts with room for twice `needed` rows."""
    larger = np.empty((2 * needed, drafts.shape[1]), np.int32)
    for draft in range(len(drafts)):
        for column in range(drafts.shape[1]):
            larger[draft, column] = drafts[draft, column]
    return larger


@kernel
def _apply_by_thread(
    posts: StructArray,
    links: Int32Array,
    changes: Changes,
    threads: Int32Array,
    by_thread: Int64Array,
    scratch: _Scratch,
) -> Array:
    """Apply the changes one thread at a time. Returns draft events: int32 (events, 5), grouped by thread.

    `threads` gives each change's thread, and `by_thread` is its stable argsort. A change that affects no
    other post takes constant time. Any other leaves the thread stale, and one pass over the thread then
    serves all its changes with the same ingestion time.
    """
    drafts = np.empty((len(threads) + 2, 5), np.int32)
    written = size = i64(0)
    first = question_row = logged_question = i64(ABSENT)
    stale = False
    for step in range(len(by_thread)):
        change = by_thread[step]
        thread, row, arrives = threads[change], i64(changes.rows[change]), changes.signs[change] > 0
        if step == 0 or threads[by_thread[step - 1]] != thread:
            question_row = logged_question = i64(links[thread, LIVE_QUESTION])
            size = _load_thread(posts, i64(links[thread, LAST_REPLY]), scratch.replies)
            first = _count_thread(posts, size, question_row, scratch)
        needed = written + 2 * size + 4
        if needed > len(drafts):
            drafts = _with_room(drafts, needed)

        post = posts[row]
        if post["live"] != arrives:
            post["live"] = arrives
            if post["kind"] == QUESTION or post["kind"] == DOCUMENT:
                if arrives:
                    question_row = row
                elif row == question_row:
                    question_row = ABSENT
                stale = True
            elif arrives:
                if not post["listed"]:
                    scratch.replies[size], post["listed"] = row, True
                    size += 1
                if not stale and _is_eligible(posts, row, question_row):
                    first, stale = _count_reply(posts, row, first, scratch)
                if not stale and question_row != ABSENT:
                    post["question_row"] = question_row
                    post["order"] = _order_of(posts, row, question_row, first, scratch)
                    written = _toggle(posts, row, change, drafts, written)
            elif post["logged"] and not stale:
                # Another reply may inherit the place of the first answer, or of its author's answer.
                stale = row == first or (post["order"] != NO_ANSWER and scratch.eligible[post["author"]] > 1)
                if not stale:
                    if post["order"] != NO_ANSWER:
                        scratch.eligible[post["author"]] = 0
                    written = _toggle(posts, row, change, drafts, written)

        ends_thread = step + 1 == len(by_thread) or threads[by_thread[step + 1]] != thread
        ends_run = ends_thread or changes.ingested_at[by_thread[step + 1]] != changes.ingested_at[change]
        # A new question is logged at once, so that it keeps its place among other posts of the same time.
        if stale and (ends_run or logged_question == ABSENT):
            first = _count_thread(posts, size, question_row, scratch)
            for place in range(size - 1, -1, -1):
                row = i64(scratch.replies[place])
                post = posts[row]
                order = _order_of(posts, row, question_row, first, scratch)
                if post["logged"] and not (
                    post["live"] and post["question_row"] == question_row and post["order"] == order
                ):
                    written = _toggle(posts, row, change, drafts, written)
                post["question_row"], post["order"] = question_row, order
            if question_row != logged_question:
                for row in (logged_question, question_row):
                    if row != ABSENT:
                        posts[row]["question_row"] = row
                        written = _toggle(posts, row, change, drafts, written)
            for place in range(size):
                row = i64(scratch.replies[place])
                if question_row != ABSENT and posts[row]["live"] and not posts[row]["logged"]:
                    written = _toggle(posts, row, change, drafts, written)
            logged_question, stale = question_row, False
        if ends_thread:
            _clear_counts(posts, size, scratch)
            links[thread, LIVE_QUESTION] = question_row
            links[thread, LAST_REPLY] = _store_thread(posts, size, scratch.replies)
    return drafts[:written]


def _events_of(drafts: Int32Array, posts: StructArray, ingested_at: Float64Array) -> StructArray:
    """Turn drafts into `EVENT` records without slots. `ingested_at` has the time of each change."""
    causes, rows, question_rows, orders, signs = drafts.T
    events = np.zeros(len(drafts), EVENT)
    events["ingested_at"] = ingested_at[causes]
    events["row"], events["question_row"] = rows, question_rows
    events["order"], events["sign"] = orders, signs
    events["time"], events["author"] = posts["time"][rows], posts["author"][rows]
    events["question"], events["asker"] = posts["question"][question_rows], posts["author"][question_rows]
    kinds, roles = posts["kind"][rows], events["role"]
    roles[:] = COMMENTED
    roles[kinds == VOTE] = VOTED
    roles[orders != NO_ANSWER] = ANSWERED
    roles[kinds == QUESTION] = ASKED
    roles[kinds == DOCUMENT] = DOCUMENTED
    return events


@kernel
def give_slots(events: StructArray, slot_of: Int32Array, slots: int) -> Array:
    """Fill in the events' `slot`, giving a new slot to each person at their first answer or document.

    `slot_of` has each person's slot and is updated in place. `slots` is the number of slots so far. The
    result holds the person numbers of the new slots.
    """
    newcomers = np.empty(len(events), np.int32)
    count = 0
    for event in events:
        earns_slot = event["role"] == ANSWERED or event["role"] == DOCUMENTED
        if earns_slot and slot_of[event["author"]] == ABSENT:
            slot_of[event["author"]], newcomers[count] = slots + count, event["author"]
            count += 1
        event["slot"] = ABSENT if event["author"] == ABSENT else slot_of[event["author"]]
    return newcomers[:count]


def live_places(events: StructArray, role: int) -> Int64Array:
    """Return the ascending positions of the events with this role that have not been retracted."""
    places = np.flatnonzero(events["role"] == role)
    if (events["sign"] < 0).any():
        _, from_end = np.unique(events["row"][places[::-1]], return_index=True)
        places = places[np.sort(len(places) - 1 - from_end)]
        places = places[events["sign"][places] > 0]
    return places


def live_events(events: StructArray, role: int, *fields: str) -> Array:
    """Return the events with this role that have not been retracted, in the order of the log.

    If `fields` are named, the result has only those fields, which saves memory.
    """
    places = live_places(events, role)
    if not fields:
        return events.take(places)
    chosen = np.empty(len(places), [(name, EVENT[name]) for name in fields])
    for name in fields:
        chosen[name] = events[name][places]
    return chosen
