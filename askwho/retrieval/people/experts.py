"""Who knows a topic, and which topics too few people cover."""

from dataclasses import dataclass

import numpy as np

from askwho._util.arrays import Array
from askwho._util.text import ago, counted, shortened
from askwho._util.time import DAY
from askwho.errors import InputError
from askwho.index.corpus.event_log import ANSWERED, live_events
from askwho.index.index import Index
from askwho.index.views.activity import LAST_ANSWER
from askwho.index.views.topics import TOPICS
from askwho.retrieval.evidence import Evidence
from askwho.retrieval.query import Query
from askwho.retrieval.results import Answerers
from askwho.retrieval.topk import top

ACTIVE_WITHIN = 90 * DAY
RECENT = 365 * DAY
MIN_QUESTIONS = 3
ONE_PERSONS_SHARE = 0.6
MAIN_TOPIC_SHARE = 0.4


def _questions_on(index: Index, topic: str) -> Array:
    """Those with the topic as a tag, and those that have as many of its words as any question has."""
    analyser, postings = index.history.analyser, index.question_index.postings
    matched = np.zeros(index.asked, np.int32)
    words = analyser.analyse(topic).keys
    for term in words:
        matched[postings[term].keys] += 1
    for term in analyser.analyse("", tags=["-".join(topic.split())]).keys:
        if analyser.is_tag.array[term]:
            matched[postings[term].keys] = max(len(words), 1)
    return (matched == matched.max()) & (matched > 0)


def experts_on(index: Index, topic: str, k: int, without: Array) -> Answerers:
    """An answer is worth 1, plus 1 if accepted, plus or minus half the logarithm of its score."""
    answers = live_events(index.events, ANSWERED)
    answers = answers[_questions_on(index, topic)[answers["question"]]]
    if not len(answers):
        raise InputError(f"no answered question mentions {topic!r}: try a tag or a commoner word")
    posts = index.history.posts.array[answers["row"]]
    votes = np.nan_to_num(posts["score"])
    worth = 1 + posts["accepted"] + np.sign(votes) * np.log1p(np.abs(votes)) / 2
    scores = np.bincount(answers["slot"], np.maximum(worth, 0.01), index.slots).astype(np.float32)

    def explain(slots: Array) -> list[list[str]]:
        evidence = Evidence(Query.from_text(index, topic, tags=[topic]), slots)
        return [facts(slot, evidence.matches(place)) for place, slot in enumerate(slots.tolist())]

    def facts(slot: int, matches: str | None) -> list[str]:
        own = posts[answers["slot"] == slot]
        accepted = f", {count} accepted" if (count := own["accepted"].sum()) else ""
        last = ago(index.clock - own["time"].max())
        record = f"{counted(len(own), 'answer')} on this{accepted}, the last {last}"
        return [fact for fact in (record, matches) if fact]

    scores[without] = 0
    slots = top(scores, min(k, index.slots), 0.0, index.activity.answers.array)
    return Answerers(index.history, slots, scores[slots], explain)


@dataclass(frozen=True)
class TopicCoverage:
    """A topic at risk. `id` and `name` are the one person it rests on, or None where nobody is active."""

    topic: str
    questions: int
    id: str | None
    name: str | None
    share: float


def _topics_with_questions(index: Index) -> list[tuple[str, Array]]:
    """The tags; or, where the community has none, LDA topics named by their main words."""
    analyser = index.history.analyser
    tags = np.flatnonzero(analyser.is_tag.array & (index.question_index.postings.sizes >= MIN_QUESTIONS))
    if len(tags):
        return [
            (shortened(analyser.shown(tag)), index.question_index.postings[tag].keys) for tag in tags.tolist()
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
    """Among topics asked about in the last year, busiest first."""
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
