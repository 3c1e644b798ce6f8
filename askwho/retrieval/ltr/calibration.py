"""Turns the reranker's scores into chances of answering, by beta calibration of their softmax."""

import numpy as np

from askwho._util.arrays import Array
from askwho._util.jit import kernel
from askwho.index.structures.serialisable import Serialisable
from askwho.retrieval.ltr.examples import Examples
from askwho.retrieval.ltr.features.schema import feature_columns

# The features of a question that tell how many answers it will get.
_CONTEXT = feature_columns(
    "quiet", "traits", "answered_share", "answers_per_question", "waited", "thread_comments", "specificity"
)
(_HAS_EVIDENCE,) = feature_columns("has_evidence").tolist()
_LARGEST_SHARE = 0.999
# The inputs before the context: 1, log(share), -log(1 - share), and whether there is no topical evidence.
_FIRST_WEIGHTS = (-0.5, 1.0, 0.5, 0.0)
_FIRST_PENALTIES = (2.0, 20.0, 20.0, 4.0)
_CONTEXT_PENALTY = 100.0


@kernel
def _inputs(
    features: Array, scores: Array, depth: int, context: Array, centres: Array, scales: Array
) -> Array:
    """Return the logistic regression's float32 inputs for one question's candidates, a row for each.

    The softmax is normalised over the first `depth` scores only, so that nobody's chance depends on who else
    was added to the candidates by name. The `context` columns are squashed, standardised and clipped.
    """
    inputs = np.empty((len(scores), len(_FIRST_WEIGHTS) + len(context)), np.float32)
    highest, total = scores[0], 0.0
    for candidate in range(depth):
        highest = max(highest, scores[candidate])
    for candidate in range(depth):
        total += np.exp(scores[candidate] - highest)
    for number, column in enumerate(context):
        value = (np.arcsinh(features[0, column]) - centres[number]) * scales[number]
        for candidate in range(len(scores)):
            inputs[candidate, len(_FIRST_WEIGHTS) + number] = min(max(value, -3.0), 3.0)
    for candidate in range(len(scores)):
        log_share = min(scores[candidate] - highest - np.log(total), np.log(_LARGEST_SHARE))
        inputs[candidate, 0], inputs[candidate, 1] = 1, max(log_share, -60.0)
        inputs[candidate, 2] = -np.log1p(-np.exp(log_share))
        inputs[candidate, 3] = 1 - features[candidate, _HAS_EVIDENCE]
    return inputs


class Calibration(Serialisable):
    """A logistic regression on a candidate's share of the softmax, their evidence, and the question.

    People with and without topical evidence get intercepts of their own, so each group's chances are right.
    """

    def __init__(self, weights: Array, centres: Array, scales: Array) -> None:
        self.weights, self.centres, self.scales = weights, centres, scales

    @classmethod
    def untrained(cls, examples: Examples) -> "Calibration":
        """Return default weights, with the context standardised as in these examples."""
        squashed = np.arcsinh(examples.features[:, _CONTEXT]).astype(float)
        deviations = squashed.std(axis=0)
        weights = np.r_[_FIRST_WEIGHTS, np.zeros(len(_CONTEXT))].astype(np.float32)
        return cls(weights, squashed.mean(axis=0), (deviations > 1e-4) / (deviations + 0.05))

    def refitted(self, held_out: Examples, scores: Array, by_recency: bool = True) -> "Calibration":
        """Return a calibration that is fitted to held-out examples, and drawn towards this one.

        Args:
            held_out: Questions in time order, with all their candidates.
            scores: The reranker's score for each example.
            by_recency: Let the first question count an eighth as much as the last, as communities drift.
        """
        from scipy.optimize import minimize
        from scipy.special import expit

        if not len(held_out.sizes):
            return self
        ends = np.cumsum(held_out.sizes)[:-1]
        by_question = zip(np.split(held_out.features, ends), np.split(scores, ends), strict=True)
        inputs = np.concatenate([self._inputs(rows, own, len(own)) for rows, own in by_question]).astype(
            float
        )
        importance = np.exp2(np.linspace(-3 * by_recency, 0, len(held_out.sizes))).repeat(held_out.sizes)
        importance /= importance.mean()
        penalties = np.r_[_FIRST_PENALTIES, np.full(len(_CONTEXT), _CONTEXT_PENALTY)]

        def loss_and_gradient(weights: Array) -> tuple[float, Array]:
            logits, distances = inputs @ weights, weights - self.weights
            loss = (
                importance @ (np.logaddexp(0, logits) - logits * held_out.labels)
                + penalties @ distances**2 / 2
            )
            return loss, (importance * (expit(logits) - held_out.labels)) @ inputs + penalties * distances

        # A higher score never gives a lower chance, and a lack of evidence never a higher one.
        bounds = [(None, None), (0.2, 2), (0, 2), (None, 0), *[(None, None)] * len(_CONTEXT)]
        fitted = minimize(
            loss_and_gradient, self.weights.astype(float), jac=True, method="L-BFGS-B", bounds=bounds
        )
        return Calibration(fitted.x.astype(np.float32), self.centres, self.scales)

    def chances(self, features: Array, scores: Array, depth: int) -> Array:
        """Return the chance that each of one question's candidates answers.

        Args:
            features: The candidates' feature matrix.
            scores: The reranker's score for each candidate.
            depth: How many of the candidates the first stage selected, which is at least one.
        """
        logits = np.maximum(self._inputs(features, scores, depth) @ self.weights, -60)
        return 1 / (1 + np.exp(-logits))

    def _inputs(self, features: Array, scores: Array, depth: int) -> Array:
        return _inputs(features, scores, depth, _CONTEXT, self.centres, self.scales)
