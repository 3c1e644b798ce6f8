"""The second stage: two learned models correct the first stage's score of each candidate."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np

from askwho._util.arrays import Array
from askwho._util.jit import f32, kernel
from askwho.index.structures.serialisable import Serialisable
from askwho.retrieval.ltr.calibration import Calibration
from askwho.retrieval.ltr.features.schema import feature_columns
from askwho.retrieval.ltr.lambdamart import QuickScorer, train_lambdamart
from askwho.retrieval.ltr.mlp import Mlp
from askwho.retrieval.ltr.training import Split

# With fewer training questions than this, nothing is learned and the first stage's score stands alone.
MIN_QUESTIONS = 60
# Shrinkage: after n training questions, the learned correction is multiplied by n / (n + SHRINKAGE).
SHRINKAGE = 150
# These features sum to the normalised first-stage score.
_PRIOR_COLUMNS = feature_columns("text_prior", "activity_prior", "asker_prior")


@kernel
def _log_prior(features: Array, columns: Array) -> Array:
    """Return the logarithm of the sum of these columns, as float32, for each row of a feature matrix."""
    priors = np.empty(len(features), np.float32)
    for row in range(len(features)):
        score = f32(1e-9)
        for column in columns:
            score += features[row, column]
        priors[row] = np.log(score)
    return priors


class Reranker(Serialisable):
    """Scores a candidate as the log first-stage score plus the mean correction of LambdaMART and an MLP.

    Attributes:
        calibration: Turns this reranker's scores into chances of answering.
    """

    def __init__(self, split: Split) -> None:
        """Train both models on the split's training part, and calibrate on its held-out part."""
        training, held_out = split
        questions = len(training.sizes)
        self.trees = self.mlp = None
        self.shrinkage = questions / (questions + SHRINKAGE)
        if questions >= MIN_QUESTIONS:
            initial_scores = _log_prior(training.features, _PRIOR_COLUMNS) + training.offsets
            with ThreadPoolExecutor(1) as pool:
                booster = pool.submit(train_lambdamart, training, initial_scores)
                self.mlp = Mlp(training, initial_scores)
                self.trees = QuickScorer(booster.result())
        self.calibration = Calibration(held_out, self.scores(held_out.features))

    def scores(self, features: Array) -> Array:
        """Return a float32 score, on the scale of log odds, for each row of a feature matrix."""
        scores = _log_prior(features, _PRIOR_COLUMNS)
        if self.trees is not None and self.mlp is not None:
            scores += self.shrinkage / 2 * (self.trees.predict(features) + self.mlp.predict(features))
        return scores
