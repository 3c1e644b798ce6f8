"""From candidates' features to each one's chance of answering."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np

from askwho._util.arrays import Array
from askwho._util.jit import f32, kernel
from askwho.index.cache.serialisable import Serialisable
from askwho.retrieval.ltr.features.schema import columns_of, prior_of
from askwho.retrieval.ltr.lambdamart import Forest, train_booster
from askwho.retrieval.ltr.mlp import Network
from askwho.retrieval.ltr.training import Course, Examples

# With fewer questions than this, the first stage's score stands alone.
MIN_QUESTIONS = 60
# The number of questions at which what was learned counts half.
HALF_TRUST = 150
_QUESTION = columns_of("question")
_LARGEST_SHARE = 0.999


@kernel
def _shares(scores: Array, usual: int) -> Array:
    """A softmax over the usual candidates, so that nobody's chance depends on who else is asked for."""
    shares, highest, total = np.empty(len(scores), np.float32), scores[0], f32(0)
    for place in range(usual):
        highest = max(highest, scores[place])
    for place in range(len(scores)):
        shares[place] = np.exp(scores[place] - highest)
        total += shares[place] if place < usual else f32(0)
    for place in range(len(scores)):
        shares[place] = min(shares[place] / total, _LARGEST_SHARE)
    return shares


@kernel
def _context(features: Array, centres: Array, scales: Array) -> Array:
    context = np.empty((len(features), len(_QUESTION)))
    for row in range(len(features)):
        for place, column in enumerate(_QUESTION):
            value = (np.arcsinh(features[row, column]) - centres[place]) * scales[place]
            context[row, place] = min(max(value, -3.0), 3.0)
    return context


@kernel
def _calibrated(shares: Array, base: float, low: float, high: float) -> Array:
    chances = np.empty(len(shares), np.float32)
    for place, share in enumerate(shares):
        odds_against = np.exp(f32(high * np.log1p(-share) - low * np.log(share + f32(1e-30)) - base))
        chances[place] = 1 / (1 + odds_against)
    return chances


class Ranker(Serialisable):
    """The first stage's score, plus the mean correction of a forest and a network, then calibrated."""

    def __init__(self, course: Course) -> None:
        training = course.training
        questions = len(training.sizes)
        self.forest = self.network = None
        self.trust = questions / (questions + HALF_TRUST)
        if questions >= MIN_QUESTIONS:
            start = prior_of(training.features) + training.offsets
            with ThreadPoolExecutor(1) as pool:
                booster = pool.submit(train_booster, training, start)
                self.network, self.forest = Network(training, start), Forest(booster.result())
        self._calibrate(course.held_out)

    def scores(self, features: Array) -> Array:
        scores = prior_of(features)
        if self.forest is not None and self.network is not None:
            scores += self.trust / 2 * (self.forest.predict(features) + self.network.predict(features))
        return scores

    def chances(self, features: Array, scores: Array, usual: int) -> Array:
        context = _context(features[:1], self.centres, self.scales)[0]
        base = self.base + context.dot(self.context_weights)
        return _calibrated(_shares(scores, usual), base, self.low, self.high)

    def _calibrate(self, held_out: Examples) -> None:
        """Logistic regression on a share's two logarithms, which keeps the order, and on the question."""
        from scipy.optimize import minimize
        from scipy.special import expit

        usual = np.r_[-0.5, 1.0, 0.5, np.zeros(len(_QUESTION))]
        weights = usual
        self.centres = self.scales = np.zeros(len(_QUESTION))
        if len(held_out.sizes):
            squashed = np.arcsinh(held_out.features[:, _QUESTION]).astype(float)
            spreads = squashed.std(axis=0)
            self.centres, self.scales = squashed.mean(axis=0), (spreads > 1e-4) / (spreads + 0.05)
            scores = np.split(self.scores(held_out.features), np.cumsum(held_out.sizes)[:-1])
            shares = np.concatenate([_shares(part, len(part)) for part in scores]).astype(float)
            terms = np.c_[
                np.ones_like(shares),
                np.log(shares + 1e-30),
                -np.log1p(-shares),
                _context(held_out.features, self.centres, self.scales),
            ]
            pull = np.r_[1.0, 5.0, 5.0, np.full(len(_QUESTION), 100.0)]

            def loss(weights: Array) -> tuple[float, Array]:
                logits, away = terms @ weights, weights - usual
                value = np.logaddexp(0, logits).sum() - logits[held_out.labels].sum() + pull @ away**2 / 2
                return value, (expit(logits) - held_out.labels) @ terms + pull * away

            bounds = [(None, None), (0.2, 2), (0, 2), *[(None, None)] * len(_QUESTION)]
            weights = minimize(loss, usual, jac=True, method="L-BFGS-B", bounds=bounds).x
        self.base, self.low, self.high = weights[:3].tolist()
        self.context_weights = weights[3:]
