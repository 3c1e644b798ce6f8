"""What the index knows of one person."""

from dataclasses import dataclass
from datetime import UTC, datetime

import numpy as np

from askwho._util.arrays import Array
from askwho._util.text import shortened
from askwho.errors import UnknownPersonError
from askwho.index.corpus.batch import DOCUMENT
from askwho.index.index import Index
from askwho.index.structures.string_pool import ABSENT
from askwho.index.views.activity import QUESTIONS_EVER
from askwho.retrieval.evidence import last_active
from askwho.retrieval.people.resolver import Match
from askwho.retrieval.people.tags import tag_names
from askwho.retrieval.signals.topic_knn import TopicNeighbours

SHOWN = 8
_TAGS_IN_SUMMARY = 3


@dataclass(frozen=True)
class Person:
    """One person's activity, their most distinctive tags and words, and the people nearest in topic."""

    id: str
    name: str
    answers: int
    questions: int
    last_active: datetime | None
    tags: list[str]
    words: list[str]
    latest_answers: list[str]
    similar_people: list[str]
    documents: int
    latest_documents: list[str]


@dataclass(frozen=True)
class PersonSummary:
    """Enough about a person to tell them from a namesake. `last_active` is a UTC day."""

    id: str
    name: str
    answers: int
    questions: int
    last_active: str | None
    tags: list[str]


def summarise(index: Index, match: Match) -> PersonSummary:
    """Add a person's number of questions and their main tags to what a search has found."""
    questions, tags = 0, []
    if (person := index.person(match.id)) != ABSENT:
        questions = int(index.activity.presence.array[person, QUESTIONS_EVER])
        terms = _distinctive_terms(index, np.concatenate(_answered_and_documents(index, person)))
        tags = _first_tags(index, terms, _TAGS_IN_SUMMARY)
    return PersonSummary(match.id, shortened(match.name), match.answers, questions, match.last_active, tags)


def describe(index: Index, id: str) -> Person:
    """Describe the person with this exact id. Raises an `InputError` if the index has no post of theirs."""
    history, activity, analyser = index.history, index.activity, index.history.analyser
    if (person := index.person(id)) == ABSENT:
        raise UnknownPersonError(f"nobody with the id {id!r} has a post or a document in the index")
    rows, documents = _answered_and_documents(index, person)
    terms = _distinctive_terms(index, np.concatenate([rows, documents]))
    is_tag = analyser.is_tag.array[terms]
    similar: list[int] = []
    if len(rows):
        neighbours, slot = TopicNeighbours(index), index.slot(person)
        nearest = neighbours.nearest(neighbours.vectors[slot], SHOWN + 1)
        similar = index.person_of[nearest[nearest != slot][:SHOWN]].tolist()
    last = last_active(index, person)
    # A category's tag also yields the word "category" and a number, which say nothing of a person.
    words = map(analyser.shown, terms[~is_tag][: 3 * SHOWN])
    return Person(
        id=history.people[person],
        name=shortened(history.names(np.array([person]))[0]),
        answers=len(rows),
        questions=int(activity.presence.array[person, QUESTIONS_EVER]),
        last_active=None if last is None else datetime.fromtimestamp(last, UTC),
        tags=_first_tags(index, terms, SHOWN),
        words=[word for word in words if not word.isdigit() and word != "category"][:SHOWN],
        latest_answers=list(map(shortened, history.titles(rows[::-1][:SHOWN]))),
        similar_people=list(map(shortened, history.names(np.array(similar, int)))),
        documents=len(documents),
        latest_documents=list(map(shortened, history.titles(documents[::-1][:SHOWN]))),
    )


def _answered_and_documents(index: Index, person: int) -> tuple[Array, Array]:
    """Return the rows of the questions that a person has answered, and of their documents, oldest first."""
    history, activity = index.history, index.activity
    rows = history.question_rows.array[activity.question_of.array[activity.answered_rows(person)]]
    posts = history.posts.array
    own = np.flatnonzero(posts["author"] == person)
    documents = own[(posts["kind"][own] == DOCUMENT) & posts["live"][own]]
    return rows, documents[np.argsort(posts["time"][documents], kind="stable")]


def _distinctive_terms(index: Index, rows: Array) -> Array:
    """Return the terms of these posts, by how frequent they are there and how much more than elsewhere."""
    terms, uses = np.unique(index.history.texts.cells(rows.astype(np.int32))[1], return_counts=True)
    lift = (uses / max(len(rows), 1)) / (
        np.maximum(index.question_index.postings.sizes[terms], 2) / max(index.asked, 1)
    )
    ranked: Array = terms[np.argsort(-uses * np.log1p(lift), kind="stable")]
    return ranked


def _first_tags(index: Index, terms: Array, count: int) -> list[str]:
    tags = terms[index.history.analyser.is_tag.array[terms]]
    return list(tag_names(index, tags[: 2 * count]).values())[:count]
