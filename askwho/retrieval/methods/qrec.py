"""QRec, from chapter 3 of Le's dissertation: log(activity) x (a0 + a1 content + a2 topics + a3 walk)."""

import numpy as np

from askwho._util.arrays import Array
from askwho._util.jit import kernel
from askwho._util.progress import track
from askwho.index.index import Index
from askwho.index.views.activity import EVER, REPUTATION
from askwho.retrieval.base import Method
from askwho.retrieval.query import Query
from askwho.retrieval.signals.pagerank import ForwardPush, Partitioned, PersonalisedPageRank
from askwho.retrieval.signals.topic_knn import TopicNeighbours
from askwho.retrieval.topk import NO_TIE_BREAK, top
from askwho.retrieval.training_data import TrainingQueries

SIGNALS = ("content", "topics", "network")
MAX_LESSONS = 2000
# Every lesson scores everybody, so a very large site has fewer.
MAX_PAIRS = 200_000_000
# With fewer lessons than this a fit is noise, and these weights stand in for it.
MIN_LESSONS = 20
PLAIN_WEIGHTS = (0.05, 1.0, 0.25, 1.0)
WALKS: dict[str, type[PersonalisedPageRank]] = {"push": ForwardPush, "partition": Partitioned}

_LOG_OF_COUNT = np.log1p(np.arange(4096, dtype=np.float32))


@kernel
def _log_activity(counts: Array) -> Array:
    logs = np.empty(len(counts), np.float32)
    for slot in range(len(counts)):
        count = max(int(counts[slot]), 0)
        logs[slot] = _LOG_OF_COUNT[count] if count < len(_LOG_OF_COUNT) else np.log1p(count)
    return logs


@kernel
def _combine(weights: Array, activity: Array, content: Array, topical: Array, proximity: Array) -> Array:
    base, for_content, for_topics, for_walk = weights[0], weights[1], weights[2], weights[3]
    for slot in range(len(activity)):
        activity[slot] *= (
            base + for_content * content[slot] + for_topics * topical[slot] + for_walk * proximity[slot]
        )
    return activity


def order_targets(times: Array) -> Array:
    """1/n for the n-th answerer. Those who answered at one moment share the mean."""
    _, moments, ties = np.unique(times, return_inverse=True, return_counts=True)
    return (np.bincount(moments, 1 / np.arange(1, len(times) + 1)) / ties)[moments]


class QRec(Method):
    """`without` drops one signal. With `shortlist`, only each first stage's best so many are re-ranked."""

    def __init__(
        self, without: str | None = None, walk: str = "push", reputation: bool = False, shortlist: int = 0
    ) -> None:
        self.name = "qrec" if without is None else f"qrec-no-{without}"
        self.used = np.array([True, *(signal != without for signal in SIGNALS)])
        self.walk = walk
        self.reputation = reputation
        self.shortlist = shortlist
        self.weights = np.array(PLAIN_WEIGHTS, np.float32) * self.used
        self.after_load()

    def after_load(self) -> None:
        self._walk: PersonalisedPageRank = WALKS[self.walk]()
        self._neighbours: tuple[int, TopicNeighbours] | None = None

    def fit(self, index: Index) -> None:
        from scipy.optimize import nnls

        self.weights = np.array(PLAIN_WEIGHTS, np.float32) * self.used
        self.after_load()
        lessons = TrainingQueries.of(index)
        answered = lessons.answered()
        chosen = answered[
            len(answered)
            - min(len(answered) // 8, MAX_LESSONS, MAX_PAIRS // max(index.slots_at_refresh, 1)) :
        ]
        if len(chosen) < MIN_LESSONS:
            return
        position = index.history.position_before(lessons.questions["time"][chosen[0]])
        before = Index(index.history, position, index.topics)
        gram, moments = np.zeros((4, 4)), np.zeros(4)
        for lesson in track(chosen, "fitting QRec"):
            query = Query.from_row(before, lessons.questions["row"][lesson])
            activity, *signals = self._signals(query)
            terms = np.vstack([np.ones_like(activity), *signals]) * activity
            if (asker := before.slot(query.asker)) >= 0:
                terms[:, asker] = 0
            answers = lessons.answers_to(lesson)
            known = answers["slot"] < before.slots
            gram += terms @ terms.T
            moments += terms[:, answers["slot"][known]] @ order_targets(answers["time"])[known]
        # Least squares from the normal equations. A negative weight would put the least fit first.
        gram = gram[np.ix_(self.used, self.used)]
        root = np.linalg.cholesky(gram + 1e-6 * np.diag(gram.diagonal() + 1e-6))
        if (weights := nnls(root.T, np.linalg.solve(root, moments[self.used]))[0]).any():
            self.weights = np.zeros_like(self.weights)
            self.weights[self.used] = weights
        self.after_load()

    def _signals(self, query: Query) -> tuple[Array, Array, Array, Array]:
        index = query.index
        if self.reputation:
            counts = 1 + np.maximum(index.activity.presence.array[index.person_of, REPUTATION], 0)
        else:
            counts = index.activity.answers.array[:, EVER]
        return _log_activity(counts), query.content, query.topical, query.proximity(self._walk)

    def scores(self, query: Query) -> Array:
        activity, content, topical, proximity = self._signals(query)
        listed = self._candidates(query, activity, proximity) if self.shortlist else None
        scores = _combine(self.weights, activity, content, topical, proximity)
        if listed is not None:
            scores[~listed] = 0
        return scores

    def _candidates(self, query: Query, activity: Array, proximity: Array) -> Array:
        index = query.index
        if self._neighbours is None or self._neighbours[0] != index.position:
            self._neighbours = index.position, TopicNeighbours(index)
        listed = np.zeros(index.slots, bool)
        listed[self._neighbours[1].of_topics(query.topics, self.shortlist)] = True
        for stage in (index.question_profiles.bm25(query.words), query.content, proximity, activity):
            listed[top(stage, min(self.shortlist, index.slots), 0.0, NO_TIE_BREAK)] = True
        return listed
