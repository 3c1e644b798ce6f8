"""The simple methods that any other has to beat."""

import zlib
from collections.abc import Sequence

import numpy as np

from askwho._util.arrays import Array
from askwho._util.time import MINUTE
from askwho.index.views.activity import EVER, LAST_ANSWER, LAST_MONTH
from askwho.index.views.weighting import K1, B
from askwho.retrieval.base import Method
from askwho.retrieval.query import Query

# The weight that a document keeps in `Recent` however old it is, and if it has no date.
_OLD_DOCUMENT = 1e-6


class TfIdf(Method):
    """The TF-IDF cosine of the question with each person's profile."""

    name = "tfidf"

    def scores(self, query: Query) -> Array:
        return query.content


class Bm25(Method):
    """BM25, with the question as the query and each person's profile as a document."""

    name = "bm25"

    def __init__(self, k1: float = K1, b: float = B) -> None:
        self.k1, self.b = k1, b

    def scores(self, query: Query) -> Array:
        return query.index.question_profiles.bm25(query.words, self.k1, self.b)

    def score_matrix(self, queries: Sequence[Query]) -> Array:
        profiles = queries[0].index.question_profiles
        return profiles.bm25_many([query.words for query in queries], self.k1, self.b)


class Lda(Method):
    """The TF-IDF cosine of the question's LDA topics with each person's topic profile."""

    name = "lda"

    def scores(self, query: Query) -> Array:
        return query.topical


class White(Method):
    """TF-IDF, damped for people who have just answered.

    Args:
        rest: For this many minutes after an answer, the person scores 0.
        answers_a_day: Sets the recovery after that, whose time constant is 120 minutes divided by this.
    """

    name = "white"

    def __init__(self, rest: float = 5.0, answers_a_day: float = 3.0) -> None:
        self.rest = rest
        self.recovery = 120 / answers_a_day

    def scores(self, query: Query) -> Array:
        index = query.index
        last_answers = index.activity.times.array[index.person_of, LAST_ANSWER]
        minutes = (max(query.time, index.clock) - last_answers) / MINUTE
        minutes[last_answers == 0] = np.inf
        return query.content * np.where(minutes > self.rest, -np.expm1(-minutes / self.recovery), 0)


class Active(Method):
    """Each person's number of answers. People without one follow, by their number of documents."""

    name = "active"

    def scores(self, query: Query) -> Array:
        return query.index.activity.activity_levels()


class Recent(Method):
    """Each person's number of answers, with a half-life of 30 days.

    People without an answer follow, with negative scores, by their documents with the same half-life.
    """

    name = "recent"

    def scores(self, query: Query) -> Array:
        activity, clock = query.index.activity, query.index.clock
        answers = activity.answer_counts(LAST_MONTH, clock)
        if not activity.all_documents[0, EVER]:
            return answers
        documents = (
            activity.document_counts(LAST_MONTH, clock) + _OLD_DOCUMENT * activity.documents.array[:, EVER]
        )
        return np.where(activity.answers.array[:, EVER] > 0, answers, -1 / (documents + _OLD_DOCUMENT))


class Random(Method):
    """Random scores that are repeatable: they depend only on the seed and the question's words and time."""

    name = "random"

    def __init__(self, seed: int = 0) -> None:
        self.seed = seed

    def scores(self, query: Query) -> Array:
        time_hash = zlib.crc32(np.float64(query.time).tobytes())
        known = query.words.keys[query.index.question_profiles.postings.sizes[query.words.keys] > 0]
        return np.random.default_rng([self.seed, time_hash, *known.tolist()]).random(
            query.index.slots, np.float32
        )
