"""Topics with thin cover: those with a bus factor of one, or with no active answerer at all."""

from dataclasses import dataclass
from datetime import UTC, datetime

import numpy as np

from askwho._util.arrays import Array
from askwho._util.text import counted, shortened
from askwho._util.time import DAY
from askwho.index.corpus.event_log import ANSWERED, live_events
from askwho.index.index import Index
from askwho.index.views.activity import LAST_ANSWER
from askwho.retrieval.people.tags import tag_names

ACTIVE_WITHIN = 90 * DAY
RECENT = 365 * DAY
MIN_QUESTIONS = 3
ONE_PERSONS_SHARE = 0.6
# After `ACTIVE_WITHIN` without an answer, it takes this many answers to move the date of the judgement.
MIN_ANSWERS_AFTER_SILENCE = 5
# In a community without tags, a question belongs to each LDA topic that has at least this share of it.
MAIN_TOPIC_SHARE = 0.4


@dataclass(frozen=True)
class TopicCoverage:
    """A topic with thin cover.

    Attributes:
        topic: A tag, or the main words of an LDA topic.
        questions: The number of questions on it in the last year.
        id: The id of the person it depends on, or None if none of its answerers is active and may be asked.
        name: That person's name, or None.
        share: That person's share of the answers by active people.
    """

    topic: str
    questions: int
    id: str | None
    name: str | None
    share: float


@dataclass(frozen=True)
class Coverage:
    """How well a community's topics are covered.

    Attributes:
        as_of: The day, in ISO 8601, that the last year and people's activity are counted back from.
        judged: The number of topics with enough questions in that year to be judged.
        thin: Those of them that have thin cover, those with the most questions first.
    """

    as_of: str
    judged: int
    thin: list[TopicCoverage]

    @property
    def summary(self) -> str:
        """The finding in plain words."""
        enough = f"{MIN_QUESTIONS} or more questions in the year to {self.as_of}"
        if not self.judged:
            return f"There is too little to judge: no topic had {enough}."
        found = f"{len(self.thin):,}" if self.thin else "None"
        verb = "rests" if len(self.thin) < 2 else "rest"
        return (
            f"{found} of {counted(self.judged, 'topic')} {verb} on one person or on nobody active. "
            f"A topic counts if it had {enough}."
        )


def _questions_by_topic(index: Index) -> tuple[list[str], Array, Array]:
    """Return the names of the tags, or of the LDA topics if the community has no tags, and their questions.

    The two arrays are parallel: positions among the names, and question numbers.
    """
    analyser, postings = index.history.analyser, index.question_index.postings
    tags = np.flatnonzero(analyser.is_tag.array & (postings.sizes >= MIN_QUESTIONS))
    if len(tags):
        names = tag_names(index, tags)
        topics, questions, _ = postings.cells(np.array(list(names), np.int64))
        return list(names.values()), topics, questions
    questions, topics, shares = index.topics.of_questions.cells(np.arange(index.asked))
    uses = index.question_index.doc_freq.array[index.topics.terms]
    weights = index.topics.exp_elog_beta * (uses / index.topics.exp_elog_beta.sum(axis=1))[:, None]
    words = [
        " ".join(analyser.shown(index.topics.terms[word]) for word in np.argsort(-weights[:, topic])[:4])
        for topic in range(weights.shape[1])
    ]
    is_main = shares >= MAIN_TOPIC_SHARE
    return words, topics[is_main], questions[is_main]


def _reference_time(index: Index) -> float:
    """Return the time of the latest answer, leaving out a few answers that follow a long silence.

    An old export that has received a few new posts is thus still judged as of its own end.
    """
    latest = np.sort(live_events(index.events, ANSWERED, "time")["time"])[-MIN_ANSWERS_AFTER_SILENCE:]
    silences = np.flatnonzero(np.diff(latest) > ACTIVE_WITHIN)
    if len(silences) and len(latest) == MIN_ANSWERS_AFTER_SILENCE:
        return float(latest[silences[0]])
    return float(latest[-1]) if len(latest) else max(index.last_post_at, 0.0)


def topic_coverage(index: Index, never_asked: Array) -> Coverage:
    """Judge the cover of each topic of the last year. The people in the slots `never_asked` are no cover."""
    end = _reference_time(index)
    is_cover = index.activity.times.array[index.person_of, LAST_ANSWER] > end - ACTIVE_WITHIN
    is_cover[never_asked] = False
    names, topics, questions = _questions_by_topic(index)
    is_recent = index.asked_at.array[questions] > end - RECENT
    topics, questions = topics[is_recent], questions[is_recent]
    asked = np.bincount(topics, minlength=len(names))

    # Count the answers of each pair of a topic and a person, and find each topic's main answerer.
    positions, slots, _ = index.answerers.cells(questions)
    width = max(len(is_cover), 1)
    keys = topics[positions].astype(np.int64) * width + slots
    pairs, counts = np.unique(keys[is_cover[slots]], return_counts=True)
    pair_topics, pair_slots = np.divmod(pairs, width)
    totals = np.bincount(pair_topics, counts, len(names))
    shares = counts / totals[pair_topics]
    # The share is above a half, so a topic has at most one such person.
    is_main = (shares >= ONE_PERSONS_SHARE) & (asked[pair_topics] >= MIN_QUESTIONS)
    people, history = index.person_of[pair_slots[is_main]], index.history
    main = zip(history.people.take(people), history.names(people), shares[is_main].tolist(), strict=True)

    thin = {
        topic: TopicCoverage(names[topic], int(asked[topic]), id, shortened(name), share)
        for topic, (id, name, share) in zip(pair_topics[is_main].tolist(), main, strict=True)
    }
    for topic in np.flatnonzero((totals == 0) & (asked >= MIN_QUESTIONS)).tolist():
        thin[topic] = TopicCoverage(names[topic], int(asked[topic]), None, None, 0.0)
    return Coverage(
        as_of=f"{datetime.fromtimestamp(max(end, 0), UTC):%Y-%m-%d}",
        judged=int((asked >= MIN_QUESTIONS).sum()),
        thin=[thin[topic] for topic in sorted(thin, key=lambda topic: (-thin[topic].questions, topic))],
    )
