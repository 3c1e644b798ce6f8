"""The facts that connect a person with a question. Each is read from the index, and none from a model."""

from typing import NamedTuple

import numpy as np

from askwho._util.arrays import Array
from askwho._util.jit import i64, kernel
from askwho._util.text import counted, iso_date, shortened
from askwho._util.time import DAY, HOUR
from askwho.index.corpus.batch import DOCUMENT, QUESTION, UNDATED
from askwho.index.corpus.event_log import NO_ANSWER
from askwho.index.corpus.history import History
from askwho.index.index import Index
from askwho.index.structures.sparse import PostingArrays, row_of, seek
from askwho.index.structures.string_pool import ABSENT
from askwho.index.views.activity import EVER, LAST_POST
from askwho.retrieval.query import Query
from askwho.retrieval.signals.passage_search import KeyTerms

POSTS_CITED = 2
# They are chosen among this many of a person's matching posts, and must match half as visibly as the best.
POSTS_COMPARED, MIN_RELATIVE_MATCH = 8, 0.5
# A habit is judged from a person's latest answers, and only if there are enough of them.
HABIT_ANSWERS, MIN_HABIT_ANSWERS = 50, 20
# It takes this share of those answers, on this many different days, in the hours from the question's on.
HABIT_HOURS, MIN_HABIT_SHARE, MIN_HABIT_DAYS = 4, 1 / 3, 5


class Explanation(NamedTuple):
    """A reason as a method gives it. `results.Reason` has the same with the posts looked up.

    Attributes:
        kind: "topic", "documents", "no_topic", "activity", "timing", "asker" or "other".
        text: A short phrase for the reader.
        rows: The history rows of the posts that it cites.
    """

    kind: str
    text: str
    rows: tuple[int, ...] = ()


NO_TOPIC = Explanation("no_topic", "no answer or document of theirs matches this subject")


def thread_rows(history: History, rows: Array) -> Array:
    """Return the row that has each post's title: its question's for a reply, and otherwise its own."""
    posts = history.posts.array
    kinds = posts["kind"][rows]
    return np.where((kinds == QUESTION) | (kinds == DOCUMENT), rows, posts["question_row"][rows])


def last_active(index: Index, person: int) -> float | None:
    """Return the time of a person's latest post, comment or dated document, or None if they have none."""
    activity = index.activity
    last = activity.times.array.item(person, LAST_POST) or UNDATED
    if len(documents := activity.document_rows[person].keys):
        last = float(index.history.posts.array["time"][documents].max(initial=last))
    return None if last == UNDATED else last


def explain(
    query: Query, slots: Array, matching: list[Array], key_terms: KeyTerms
) -> list[list[Explanation]]:
    """Return the facts about each of `slots`: subject first, then activity, time of day and the asker.

    `matching` has the rows of each slot's posts on the subject, best first, as found by `key_terms`.
    """
    index = query.index
    persons = index.history.person_of.array.take(slots).tolist()
    subjects = _cite(index.history, _clearest(index.history, matching, key_terms))
    return [
        [*subject, _activity(index, slot), *filter(None, (_habit(query, person), _link(query, person)))]
        for slot, person, subject in zip(slots.tolist(), persons, subjects, strict=True)
    ]


def explain_expertise(
    index: Index, slots: Array, matching: list[Array], key_terms: KeyTerms
) -> list[list[Explanation]]:
    """Return the facts that expert search shows, given the rows of each slot's matching posts, best first."""
    subjects = _cite(index.history, _clearest(index.history, matching, key_terms))
    return [
        [*subject, *_totals(index.history, rows), _activity(index, slot)]
        for slot, subject, rows in zip(slots.tolist(), subjects, matching, strict=True)
    ]


def _totals(history: History, rows: Array) -> list[Explanation]:
    """Count a person's posts and documents on the subject, if there are more than those that are cited."""
    if len(rows) <= POSTS_CITED:
        return []
    posts = history.posts.array[rows]
    is_document, totals = posts["kind"] == DOCUMENT, []
    for kind, noun, own in (
        ("topic", "post", posts[~is_document]),
        ("documents", "document", posts[is_document]),
    ):
        if len(own):
            accepted, last = own["accepted"].sum(), own["time"].max()
            text = f"{counted(len(own), noun)} on this subject" + (
                f", {accepted} accepted" if accepted else ""
            )
            totals.append(
                Explanation(kind, text if last == UNDATED else f"{text}, the last on {iso_date(last)}")
            )
    return totals


def _clearest(history: History, matching: list[Array], key_terms: KeyTerms) -> list[Array]:
    """Choose, among each person's matching posts, those in which a reader can see the subject.

    A reply also matches through its question's body, which the reader is not shown. So posts are compared by
    the key terms in their own text, plus those that their thread stresses by its title or by repeating them.
    """
    compared = [rows[:POSTS_COMPARED] for rows in matching]
    rows = np.concatenate([np.zeros(0, np.int32), *compared])
    owners, terms, counts = history.texts.cells(np.concatenate([rows, thread_rows(history, rows)]))
    visible = _sum_shares(owners, terms, counts, key_terms, len(rows)).tolist()
    chosen, start = [], 0
    for own_rows in compared:
        own, start = visible[start : start + len(own_rows)], start + len(own_rows)
        best = sorted(range(len(own)), key=own.__getitem__, reverse=True)[:POSTS_CITED]
        chosen.append(own_rows[[place for place in best if own[place] >= MIN_RELATIVE_MATCH * max(own)]])
    return chosen


@kernel
def _sum_shares(owners: Array, terms: Array, counts: Array, key_terms: KeyTerms, posts: int) -> Array:
    """Return each post's sum of the shares of key terms, given the cells of the posts and then their threads.

    A thread's term needs a count of at least 2, which every word of its title has.
    """
    sums = np.zeros(posts)
    for cell in range(len(terms)):
        if owners[cell] < posts or counts[cell] >= 2:
            for place in range(len(key_terms.terms)):
                if key_terms.terms[place] == terms[cell]:
                    sums[owners[cell] % posts] += key_terms.shares[place]
    return sums


def _cite(history: History, rows_of_people: list[Array]) -> list[list[Explanation]]:
    """Name each person's posts on the subject, given their rows, or say that the person has none."""
    rows = np.concatenate([np.zeros(0, np.int32), *rows_of_people])
    posts = history.posts.array[rows]
    titles = history.titles(thread_rows(history, rows))
    cited = {
        row: (_kind_and_verb(kind, order), _dated(title, time))
        for row, title, kind, order, time in zip(
            rows.tolist(), titles, *(posts[name].tolist() for name in ("kind", "order", "time")), strict=True
        )
    }
    explained = []
    for own_rows in rows_of_people:
        groups: dict[tuple[str, str], list[int]] = {}
        for row in own_rows.tolist():
            groups.setdefault(cited[row][0], []).append(row)
        explained.append(
            [
                Explanation(kind, f"{verb} {' and '.join(cited[row][1] for row in group)}", tuple(group))
                for (kind, verb), group in groups.items()
            ]
            or [NO_TOPIC]
        )
    return explained


def _kind_and_verb(kind: int, order: int) -> tuple[str, str]:
    if kind == DOCUMENT:
        return "documents", "wrote"
    if kind == QUESTION:
        return "topic", "started the thread"
    return "topic", "replied to" if order == NO_ANSWER else "answered"


def _dated(title: str, time: float) -> str:
    return f'"{shortened(title)}"' if time == UNDATED else f'"{shortened(title)}" ({iso_date(time)})'


def _activity(index: Index, slot: int) -> Explanation:
    """Say how many answers and documents a person has on all subjects, and when they were last active."""
    view = index.activity
    counts = {
        "answer": view.answers.array.item(slot, EVER),
        "document": view.documents.array.item(slot, EVER),
    }
    written = " and ".join(counted(round(count), noun) for noun, count in counts.items() if count >= 1)
    last = last_active(index, index.history.person_of.array.item(slot))
    text = f"{written} in all" if written else "no answers"
    return Explanation("activity", text if last is None else f"{text}, last active {iso_date(last)}")


def _habit(query: Query, person: int) -> Explanation | None:
    """Say that a person often answers in the hours that follow the question, if their record shows it."""
    view = query.index.activity
    rows = view.answered_rows(person)[-HABIT_ANSWERS:]
    if len(rows) < MIN_HABIT_ANSWERS:
        return None
    hour = int(query.time // HOUR) % 24
    days, seconds = np.divmod(view.time_of.array.take(rows) - hour * HOUR, DAY)
    days = days[seconds < HABIT_HOURS * HOUR].tolist()
    if len(days) < MIN_HABIT_SHARE * len(rows) or len(set(days)) < MIN_HABIT_DAYS:
        return None
    hours = f"{hour:02}:00 to {(hour + HABIT_HOURS) % 24:02}:00 UTC"
    return Explanation(
        "timing", f"often answers at this time of day ({len(days)} of their last {len(rows)}, {hours})"
    )


def _link(query: Query, person: int) -> Explanation | None:
    """Say how a person is connected with the asker, if they are."""
    if query.asker == ABSENT:
        return None
    exchanged, shared = _links(query.index.graph.arrays, query.asker, person)
    if exchanged:
        return Explanation("asker", f"has exchanged {counted(exchanged, 'answer')} with the asker")
    return Explanation("asker", f"shares {counted(shared, 'contact')} with the asker") if shared else None


@kernel
def _links(graph: PostingArrays, asker: int, person: int) -> tuple[int, int]:
    """Return the answers between two people, and, if there are none, the number of contacts they share."""
    theirs, exchanges = row_of(graph, person)
    place = seek(theirs, 0, len(theirs), asker)
    if place < len(theirs) and theirs[place] == asker:
        return i64(exchanges[place]), 0
    shared = place = 0
    for contact in row_of(graph, asker)[0]:
        place = seek(theirs, place, len(theirs), contact)
        shared += place < len(theirs) and theirs[place] == contact
    return 0, shared
