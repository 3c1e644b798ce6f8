"""What the index knows of one person."""

from dataclasses import dataclass
from datetime import UTC, datetime

import numpy as np

from askwho._util.text import shortened
from askwho.errors import UnknownPersonError
from askwho.index.corpus.batch import DOCUMENT
from askwho.index.index import Index
from askwho.index.structures.string_pool import ABSENT
from askwho.index.views.activity import QUESTIONS_EVER
from askwho.retrieval.evidence import last_active
from askwho.retrieval.people.tags import tag_names
from askwho.retrieval.signals.topic_knn import TopicNeighbours

SHOWN = 8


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


def describe(index: Index, id: str) -> Person:
    """Describe the person with this exact id. Raises an `InputError` if the index has no post of theirs."""
    history, activity, analyser = index.history, index.activity, index.history.analyser
    if (person := index.person(id)) == ABSENT:
        raise UnknownPersonError(f"nobody with the id {id!r} has a post or a document in the index")
    rows = history.question_rows.array[activity.question_of.array[activity.answered_rows(person)]]
    posts = history.posts.array
    documents = np.flatnonzero((posts["author"] == person) & (posts["kind"] == DOCUMENT) & posts["live"])
    documents = documents[np.argsort(posts["time"][documents], kind="stable")]
    texts = np.concatenate([rows, documents]).astype(np.int32)
    terms, uses = np.unique(history.texts.cells(texts)[1], return_counts=True)
    # A term is distinctive if it is frequent in this person's texts, and more so than in all questions.
    lift = (uses / max(len(texts), 1)) / (
        np.maximum(index.question_index.postings.sizes[terms], 2) / max(index.asked, 1)
    )
    terms = terms[np.argsort(-uses * np.log1p(lift), kind="stable")]
    is_tag = analyser.is_tag.array[terms]
    similar: list[int] = []
    if len(rows):
        neighbours, slot = TopicNeighbours(index), index.slot(person)
        nearest = neighbours.nearest(neighbours.vectors[slot], SHOWN + 1)
        similar = index.person_of[nearest[nearest != slot][:SHOWN]].tolist()
    last = last_active(index, person)
    tags = list(tag_names(index, terms[is_tag][: 2 * SHOWN]).values())[:SHOWN]
    # A category's tag also yields the word "category" and a number, which say nothing of a person.
    words = map(analyser.shown, terms[~is_tag][: 3 * SHOWN])
    return Person(
        id=history.people[person],
        name=shortened(history.names(np.array([person]))[0]),
        answers=len(rows),
        questions=int(activity.presence.array[person, QUESTIONS_EVER]),
        last_active=None if last is None else datetime.fromtimestamp(last, UTC),
        tags=tags,
        words=[word for word in words if not word.isdigit() and word != "category"][:SHOWN],
        latest_answers=list(map(shortened, history.titles(rows[::-1][:SHOWN]))),
        similar_people=list(map(shortened, history.names(np.array(similar, int)))),
        documents=len(documents),
        latest_documents=list(map(shortened, history.titles(documents[::-1][:SHOWN]))),
    )
