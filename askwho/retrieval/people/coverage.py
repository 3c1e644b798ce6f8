"""Topics with thin cover: those with a bus factor of one, or with no active answerer at all."""

from dataclasses import dataclass

import numpy as np

from askwho._util.arrays import Array
from askwho._util.text import shortened
from askwho._util.time import DAY
from askwho.index.index import Index
from askwho.index.views.activity import LAST_ANSWER
from askwho.index.views.topics import TOPICS
from askwho.retrieval.people.tags import tag_names

ACTIVE_WITHIN = 90 * DAY
RECENT = 365 * DAY
MIN_QUESTIONS = 3
ONE_PERSONS_SHARE = 0.6
# In a community without tags, a question belongs to each LDA topic that has at least this share of it.
MAIN_TOPIC_SHARE = 0.4


@dataclass(frozen=True)
class TopicCoverage:
    """A topic with thin cover.

    Attributes:
        topic: A tag, or the main words of an LDA topic.
        questions: The number of questions on it in the last year.
        id: The id of the person it depends on, or None if none of its answerers is active.
        name: That person's name, or None.
        share: That person's share of the answers by active people.
    """

    topic: str
    questions: int
    id: str | None
    name: str | None
    share: float


def _topics_with_questions(index: Index) -> list[tuple[str, Array]]:
    """Return each tag with its question numbers, or each LDA topic if the community has no tags."""
    analyser = index.history.analyser
    tags = np.flatnonzero(analyser.is_tag.array & (index.question_index.postings.sizes >= MIN_QUESTIONS))
    if len(tags):
        return [
            (name, index.question_index.postings[tag].keys) for tag, name in tag_names(index, tags).items()
        ]
    questions, topics, shares = index.topics.of_questions.cells(np.arange(index.asked))
    uses = index.question_index.doc_freq.array[index.topics.terms]
    weights = index.topics.exp_elog_beta * (uses / index.topics.exp_elog_beta.sum(axis=1))[:, None]
    return [
        (
            " ".join(analyser.shown(index.topics.terms[word]) for word in np.argsort(-weights[:, topic])[:4]),
            questions[(topics == topic) & (shares >= MAIN_TOPIC_SHARE)],
        )
        for topic in range(TOPICS)
    ]


def thin_topics(index: Index) -> list[TopicCoverage]:
    """Return the topics of the last year that have thin cover, those with the most questions first."""
    last_answers = index.activity.times.array[index.person_of, LAST_ANSWER]
    active = last_answers > index.clock - ACTIVE_WITHIN
    thin = []
    for topic, questions in _topics_with_questions(index):
        recent = questions[index.asked_at.array[questions] > index.clock - RECENT]
        if len(recent) < MIN_QUESTIONS:
            continue
        slots = index.answerers.cells(recent)[1]
        slots, counts = np.unique(slots[active[slots]], return_counts=True)
        if not len(slots):
            thin.append(TopicCoverage(topic, len(recent), None, None, 0.0))
        elif (share := counts.max() / counts.sum()) >= ONE_PERSONS_SHARE:
            person, history = index.person_of[slots[[counts.argmax()]]], index.history
            (id,), (name,) = history.people.take(person), history.names(person)
            thin.append(TopicCoverage(topic, len(recent), id, shortened(name), float(share)))
    return sorted(thin, key=lambda cover: -cover.questions)
