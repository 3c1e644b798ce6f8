"""QRec, from chapter 3 of Le's dissertation.

The score is log(1 + activity) x (a0 + a1 content + a2 topics + a3 personalised PageRank).
"""

from collections.abc import Callable

import numpy as np

from askwho._util.arrays import Array
from askwho._util.memory import limit_memory
from askwho._util.progress import track
from askwho.index.index import Index
from askwho.index.views.activity import REPUTATION
from askwho.index.views.weighting import K1, B
from askwho.retrieval.base import Method
from askwho.retrieval.query import Query
from askwho.retrieval.signals.pagerank import RESTART, ForwardPush, Partitioned, PersonalisedPageRank
from askwho.retrieval.signals.topic_knn import TopicNeighbours
from askwho.retrieval.topk import NO_TIE_BREAK, top
from askwho.retrieval.training_data import TrainingQueries

SIGNALS = ("content", "topics", "network")
MAX_QUESTIONS = 2000
# Each training question scores everybody, so a very large site trains on fewer questions.
MAX_PAIRS = 200_000_000
# With fewer questions than this a fit is noise, and the default weights are used.
MIN_QUESTIONS = 20
DEFAULT_WEIGHTS = (0.05, 1.0, 0.25, 1.0)
SOLVERS: dict[str, Callable[..., PersonalisedPageRank]] = {"push": ForwardPush, "partition": Partitioned}


def order_targets(times: Array) -> Array:
    """Return the regression target 1/n for the n-th of these ascending answer times. Ties share the mean."""
    first_tied = times.searchsorted(times)
    sums = np.bincount(first_tied, 1 / np.arange(1, len(times) + 1))
    return sums[first_tied] / np.bincount(first_tied)[first_tied]


class QRec(Method):
    """A linear mix of three signals times log activity, fitted by non-negative least squares.

    Args:
        without: One of `SIGNALS` to leave out, for an ablation.
        walk: The solver of personalised PageRank, which is a key of `SOLVERS`.
        reputation: Measure activity by reputation instead of answers.
        shortlist: If not 0, only the best so many people of each first stage are scored.
        restart: The restart probability of personalised PageRank.
        k1: The k1 of the first stage that uses BM25.
        b: The b of that first stage.
    """

    def __init__(
        self,
        without: str | None = None,
        walk: str = "push",
        reputation: bool = False,
        shortlist: int = 0,
        restart: float = RESTART,
        k1: float = K1,
        b: float = B,
    ) -> None:
        self.name = "qrec" if without is None else f"qrec-no-{without}"
        self.used = np.array([True, *(signal != without for signal in SIGNALS)])
        self.walk = walk
        self.reputation = reputation
        self.shortlist = shortlist
        self.restart, self.k1, self.b = restart, k1, b
        self.weights = np.array(DEFAULT_WEIGHTS, np.float32) * self.used
        self.after_load()

    def after_load(self) -> None:
        self._pagerank: PersonalisedPageRank = SOLVERS[self.walk](restart=self.restart)
        self._neighbours: tuple[int, TopicNeighbours] | None = None

    def fit(self, index: Index) -> None:
        from scipy.optimize import nnls

        self.weights = np.array(DEFAULT_WEIGHTS, np.float32) * self.used
        self.after_load()
        queries = TrainingQueries.of(index)
        answered = queries.answered()
        count = min(len(answered) // 8, MAX_QUESTIONS, MAX_PAIRS // max(index.slots_at_refresh, 1))
        chosen = answered[len(answered) - count :]
        if len(chosen) < MIN_QUESTIONS:
            return
        position = index.history.position_before(queries.questions["time"][chosen[0]])
        before = Index(index.history, position, replay_of=index)
        gram, right_side = np.zeros((4, 4)), np.zeros(4)
        for question in track(chosen, "fitting QRec"):
            limit_memory()
            query = Query.from_row(before, queries.questions["row"][question])
            activity, *signals = self._signals(query)
            terms = np.vstack([np.ones_like(activity), *signals]) * activity
            if (asker := before.slot(query.asker)) >= 0:
                terms[:, asker] = 0
            answers = queries.answers_to(question)
            known = answers["slot"] < before.slots
            gram += terms @ terms.T
            right_side += terms[:, answers["slot"][known]] @ order_targets(answers["time"])[known]
        # Solve the normal equations. Weights must not be negative, or the worst matches would come first.
        gram = gram[np.ix_(self.used, self.used)]
        root = np.linalg.cholesky(gram + 1e-6 * np.diag(gram.diagonal() + 1e-6))
        weights, _ = nnls(root.T, np.linalg.solve(root, right_side[self.used]))
        if weights.any():
            self.weights = np.zeros_like(self.weights)
            self.weights[self.used] = weights
        self.after_load()

    def _signals(self, query: Query) -> tuple[Array, Array, Array, Array]:
        index = query.index
        if self.reputation:
            counts = 1 + np.floor(np.maximum(index.activity.presence.array[index.person_of, REPUTATION], 0))
        else:
            counts = index.activity.activity_levels()
        return (
            np.log1p(counts.astype(np.float32)),
            query.content,
            query.topical,
            query.proximity(self._pagerank),
        )

    def scores(self, query: Query) -> Array:
        activity, content, topical, proximity = self._signals(query)
        a0, a1, a2, a3 = self.weights
        scores = activity * (a0 + a1 * content + a2 * topical + a3 * proximity)
        if self.shortlist:
            scores[~self._candidates(query, activity, proximity)] = 0
        return scores

    def _candidates(self, query: Query, activity: Array, proximity: Array) -> Array:
        """Return a mask of the slots that any of the five first stages puts on its shortlist."""
        index = query.index
        if self._neighbours is None or self._neighbours[0] != index.position:
            self._neighbours = index.position, TopicNeighbours(index)
        listed = np.zeros(index.slots, bool)
        listed[self._neighbours[1].of_topics(query.topics, self.shortlist)] = True
        bm25 = index.question_profiles.bm25(query.words, self.k1, self.b)
        for stage in (bm25, query.content, proximity, activity):
            listed[top(stage, min(self.shortlist, index.slots), 0.0, NO_TIE_BREAK)] = True
        return listed
