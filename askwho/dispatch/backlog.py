"""The backlog as a moderator sees it: every open question, and those answered after asking, with its state.

The selection works on whole arrays, so only the questions of one page are looked at one by one.
"""

from collections.abc import Iterable
from typing import Any, Literal, NamedTuple, get_args

import numpy as np

from askwho._util.arrays import Array
from askwho._util.html import web_link
from askwho._util.text import shortened
from askwho._util.time import DAY
from askwho.dispatch.dispatcher import Dispatcher
from askwho.dispatch.live_index import LiveIndex, iso_timestamp
from askwho.index.analysis.analyser import fold
from askwho.index.analysis.tokenizer import TAG_MARK
from askwho.index.corpus.batch import REPLY
from askwho.index.corpus.event_log import LAST_REPLY, NO_ANSWER
from askwho.index.corpus.history import History
from askwho.index.structures.string_pool import ABSENT, pack
from askwho.store import question_states
from askwho.store.holds import hold_reason
from askwho.store.queues import Delivery
from askwho.store.rows import iso_time

State = Literal["waiting", "assigned", "fallback", "held", "held_out", "answered"]
STATES: tuple[State, ...] = get_args(State)
MAX_TOPICS = 200


class Filters(NamedTuple):
    """Which questions to list. The defaults give every open question.

    Attributes:
        words: Text whose words must all occur in the title or id, whatever their case and accents.
        topic: A tag that the question must have.
        state: The only state to list, or None for all but "answered".
        min_days: The least age.
        max_days: The greatest age, or None for no limit.
    """

    words: str = ""
    topic: str = ""
    state: State | None = None
    min_days: float = 0
    max_days: float | None = None


def backlog_states(live: LiveIndex) -> tuple[Array, Array]:
    """Return the history's row of each question in the backlog, and its state as a position in `STATES`."""
    index, database = live.router.index, live.database
    history, posts = index.history, index.history.posts.array
    rows = np.flatnonzero(posts["live"] & (posts["question"] != ABSENT))
    ids = posts["id"][rows]

    def among(questions: Iterable[str]) -> Array:
        return np.isin(ids, history.ids.find(pack(questions)))

    accepted = posts["thread"][posts["accepted"] & posts["live"] & (posts["kind"] == REPLY)]
    is_answered = (index.answerers.sizes[posts["question"][rows]] > 0) | np.isin(ids, accepted)
    # The first state that applies is the question's.
    applies: dict[State, Array] = {
        "answered": is_answered,
        "held": among(question_states.held(database)),
        "held_out": among(question_states.held_out(database)),
        "fallback": among(question_states.with_fallback(database)),
        "assigned": among(question_states.with_assignee(database)),
    }
    states = np.select(list(applies.values()), [STATES.index(state) for state in applies])
    is_listed = np.where(is_answered, among(question_states.ever_assigned(database)), ~posts["closed"][rows])
    return rows[is_listed], states[is_listed]


def backlog_page(
    dispatcher: Dispatcher, filters: Filters, oldest_first: bool, offset: int, limit: int, now: float
) -> dict[str, Any]:
    """Return one page of the backlog. The counts of states, and those of topics, ignore their own filter."""
    history = dispatcher.live.router.index.history
    rows, states = backlog_states(dispatcher.live)
    ages = np.maximum(now - history.posts.array["time"][rows], 0) / DAY
    fits = (ages >= filters.min_days) & (ages <= (np.inf if filters.max_days is None else filters.max_days))
    if words := fold(filters.words.split()):
        fits &= _has_words(history, rows, words)
    rows, states = rows[fits], states[fits]

    in_state = states == STATES.index(filters.state) if filters.state else states != STATES.index("answered")
    owners, tags = _tags(history, rows)
    has_topic = np.full(len(rows), not filters.topic)
    if filters.topic:
        has_topic[owners[tags == history.analyser.terms.number(TAG_MARK + fold([filters.topic])[0])]] = True

    chosen = np.flatnonzero(in_state & has_topic)
    chosen = chosen[np.argsort(history.posts.array["time"][rows[chosen]], kind="stable")]
    page = (chosen if oldest_first else chosen[::-1])[offset : offset + limit]
    terms, counts = np.unique(tags[in_state[owners]], return_counts=True)
    commonest = np.argsort(-counts, kind="stable")[:MAX_TOPICS]
    topics = zip(_tag_names(history, terms[commonest]), counts[commonest].tolist(), strict=True)
    return {
        "total": len(chosen),
        "states": dict(
            zip(STATES, np.bincount(states[has_topic], minlength=len(STATES)).tolist(), strict=True)
        ),
        "topics": [{"topic": topic, "questions": count} for topic, count in topics],
        "questions": [_describe(dispatcher, int(rows[each]), STATES[states[each]]) for each in page],
    }


def _has_words(history: History, rows: Array, words: list[str]) -> Array:
    ids = history.ids.take(history.posts.array["id"][rows])
    texts = fold([f"{title} {id}" for title, id in zip(history.titles(rows), ids, strict=True)])
    return np.array([all(map(text.__contains__, words)) for text in texts], bool)


def _tags(history: History, rows: Array) -> tuple[Array, Array]:
    """Return, for each use of a tag by these questions, the question's position and the tag's term."""
    owners, terms, _ = history.texts.cells(rows)
    is_tag = history.analyser.is_tag.array[terms]
    return owners[is_tag], terms[is_tag]


def _tag_names(history: History, terms: Array) -> list[str]:
    return [history.analyser.terms[term].removeprefix(TAG_MARK) for term in terms.tolist()]


def _answerers(history: History, row: int) -> dict[str, float]:
    """Return when each person answered the question in this row, by their id."""
    posts, times = history.posts.array, {}
    reply = history.links.array[posts["thread"][row], LAST_REPLY]
    while reply != ABSENT:
        post = posts[reply]
        if post["order"] != NO_ANSWER:
            times[history.people[post["author"]]] = float(post["time"])
        reply = post["earlier"]
    return times


def _describe(dispatcher: Dispatcher, row: int, state: State) -> dict[str, Any]:
    """Return a question with its whole history."""
    history, rows = dispatcher.live.router.index.history, np.array([row])
    post = history.posts.array[row]
    id, answerers = history.ids[post["id"]], _answerers(history, row)
    # Only the latest notification to each person is kept.
    deliveries = {
        each.person and history.main_id(each.person): _delivery(each)
        for each in dispatcher.notifications.of_question(id)
    }
    fallback = deliveries.pop(None, None)
    asked = {each["id"]: each for each in dispatcher.assignees(id)}
    # Somebody who could not be reached is no longer an assignee.
    for person in filter(None, deliveries):
        if person not in asked and deliveries[person]["status"] == "failed":
            asked[person] = {"id": person, "name": dispatcher.name(person), "sent_at": None, "passed": False}

    def outcome(person: dict[str, Any]) -> str:
        if person["id"] in answerers:
            return "answered"
        return "passed" if person["passed"] else "no_reply" if person["sent_at"] else "failed"

    return {
        "id": id,
        "title": shortened(history.titles(rows)[0]),
        "url": web_link(history.labels[post["url"]]),
        "asked_at": iso_timestamp(post["time"]),
        "tags": _tag_names(history, _tags(history, rows)[1]),
        "state": state,
        "held": hold_reason(dispatcher.live.facts, id),
        "people": [
            each | {"outcome": outcome(each), "delivery": deliveries.get(person)}
            for person, each in asked.items()
        ],
        "rounds": dispatcher.rounds.of_question(id),
        "fallback": fallback,
        "answers": [
            {"id": person, "name": dispatcher.name(person), "at": iso_timestamp(time)}
            for person, time in reversed(answerers.items())
        ],
    }


def _delivery(delivery: Delivery) -> dict[str, Any]:
    _, status, at, channel, cause = delivery
    return {"status": status, "at": iso_time(at), "channel": channel, "cause": cause}
