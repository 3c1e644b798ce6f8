"""The people who have answered most and best on a tag or some words."""

import numpy as np

from askwho._util.arrays import Array
from askwho._util.text import ago, counted
from askwho.errors import InputError
from askwho.index.corpus.event_log import ANSWERED, live_events
from askwho.index.index import Index
from askwho.retrieval.evidence import Evidence
from askwho.retrieval.query import Query
from askwho.retrieval.results import Answerers
from askwho.retrieval.topk import top


def _questions_on(index: Index, topic: str) -> Array:
    """Return a mask of the questions with this tag, or with as many of these words as any question has."""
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
    """Rank people by their answers on a topic.

    An answer is worth 1, plus 1 if it was accepted, plus or minus half of log(1 + the size of its score).

    Args:
        index: The index to search.
        topic: A tag, or some words.
        k: The most people to list.
        without: Slots to leave out.

    Raises:
        InputError: No answered question is on the topic.
    """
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
        accepted_count = own["accepted"].sum()
        accepted = f", {accepted_count} accepted" if accepted_count else ""
        last = ago(index.clock - own["time"].max())
        record = f"{counted(len(own), 'answer')} on this{accepted}, the last {last}"
        return [fact for fact in (record, matches) if fact]

    scores[without] = 0
    slots = top(scores, min(k, index.slots), 0.0, index.activity.answers.array)
    return Answerers(index.history, slots, scores[slots], explain)
