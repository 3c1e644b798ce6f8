"""Turns the reranker's scores into chances of answering, by beta calibration of their softmax."""

import numpy as np

from askwho._util.arrays import Array
from askwho._util.jit import f32, kernel
from askwho.index.structures.serialisable import Serialisable
from askwho.retrieval.ltr.features.schema import group_columns
from askwho.retrieval.ltr.training import Examples

_QUESTION_COLUMNS = group_columns("question")
_LARGEST_SHARE = 0.999


@kernel
def _softmax(scores: Array, depth: int) -> Array:
    """Return each float32 score's share, normalised over the first `depth` scores only.

    So nobody's chance depends on who else was added to the candidates by name.
    """
    shares, highest, total = np.empty(len(scores), np.float32), scores[0], f32(0)
    for candidate in range(depth):
        highest = max(highest, scores[candidate])
    for candidate in range(len(scores)):
        shares[candidate] = np.exp(scores[candidate] - highest)
        total += shares[candidate] if candidate < depth else f32(0)
    for candidate in range(len(scores)):
        shares[candidate] = min(shares[candidate] / total, _LARGEST_SHARE)
    return shares


@kernel
def _standardised(features: Array, columns: Array, centres: Array, scales: Array) -> Array:
    """Return these columns of a feature matrix, squashed, standardised and clipped, as float64."""
    values = np.empty((len(features), len(columns)))
    for row in range(len(features)):
        for number, column in enumerate(columns):
            value = (np.arcsinh(features[row, column]) - centres[number]) * scales[number]
            values[row, number] = min(max(value, -3.0), 3.0)
    return values


@kernel
def _beta_map(shares: Array, intercept: float, a: float, b: float) -> Array:
    """Return sigmoid(intercept + a log(share) - b log(1 - share)) for each float32 share."""
    chances = np.empty(len(shares), np.float32)
    for candidate, share in enumerate(shares):
        odds_against = np.exp(f32(b * np.log1p(-share) - a * np.log(share + f32(1e-30)) - intercept))
        chances[candidate] = 1 / (1 + odds_against)
    return chances


class Calibration(Serialisable):
    """A logistic regression on log(share), -log(1 - share) and the features of the question.

    The first two weights are never negative, so calibration keeps the order of a question's candidates.
    """

    def __init__(self, held_out: Examples, scores: Array) -> None:
        """Fit to held-out examples and the reranker's scores for them. Without any, use default weights."""
        weights = np.r_[-0.5, 1.0, 0.5, np.zeros(len(_QUESTION_COLUMNS))]
        self.centres = self.scales = np.zeros(len(_QUESTION_COLUMNS))
        if len(held_out.sizes):
            squashed = np.arcsinh(held_out.features[:, _QUESTION_COLUMNS]).astype(float)
            deviations = squashed.std(axis=0)
            self.centres, self.scales = squashed.mean(axis=0), (deviations > 1e-4) / (deviations + 0.05)
            by_question = np.split(scores, np.cumsum(held_out.sizes)[:-1])
            shares = np.concatenate([_softmax(part, len(part)) for part in by_question]).astype(float)
            inputs = np.c_[
                np.ones_like(shares),
                np.log(shares + 1e-30),
                -np.log1p(-shares),
                _standardised(held_out.features, _QUESTION_COLUMNS, self.centres, self.scales),
            ]
            weights = _fit_logistic(inputs, held_out.labels, weights)
        self.intercept, self.a, self.b = weights[:3].tolist()
        self.question_weights = weights[3:]

    def chances(self, features: Array, scores: Array, depth: int) -> Array:
        """Return the chance that each of one question's candidates answers.

        Args:
            features: The candidates' feature matrix.
            scores: The reranker's score for each candidate.
            depth: How many of the candidates the first stage selected, which is at least one.
        """
        question = _standardised(features[:1], _QUESTION_COLUMNS, self.centres, self.scales)[0]
        intercept = self.intercept + question.dot(self.question_weights)
        return _beta_map(_softmax(scores, depth), intercept, self.a, self.b)


def _fit_logistic(inputs: Array, labels: Array, defaults: Array) -> Array:
    """Minimise the log loss, with an L2 penalty on each weight's distance from its default."""
    from scipy.optimize import minimize
    from scipy.special import expit

    penalties = np.r_[1.0, 5.0, 5.0, np.full(len(_QUESTION_COLUMNS), 100.0)]

    def loss_and_gradient(weights: Array) -> tuple[float, Array]:
        logits, distances = inputs @ weights, weights - defaults
        loss = np.logaddexp(0, logits).sum() - logits[labels].sum() + penalties @ distances**2 / 2
        return loss, (expit(logits) - labels) @ inputs + penalties * distances

    bounds = [(None, None), (0.2, 2), (0, 2), *[(None, None)] * len(_QUESTION_COLUMNS)]
    return minimize(loss_and_gradient, defaults, jac=True, method="L-BFGS-B", bounds=bounds).x
