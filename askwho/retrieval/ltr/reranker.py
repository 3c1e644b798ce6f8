"""The second stage: two learned models correct the first stage's score of each candidate."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np

from askwho._util.arrays import Array
from askwho.index.structures.serialisable import Serialisable
from askwho.retrieval.ltr.calibration import Calibration
from askwho.retrieval.ltr.examples import Examples, Split
from askwho.retrieval.ltr.features.schema import feature_columns
from askwho.retrieval.ltr.lambdamart import QuickScorer, train_lambdamart
from askwho.retrieval.ltr.mlp import Mlp
from askwho.retrieval.ltr.situation import LONGEST_STALENESS

# With fewer training questions than this, a community uses the starting ranker as it is.
MIN_QUESTIONS = 60
# Shrinkage: after n training questions, a community's own trees are multiplied by n / (n + SHRINKAGE).
SHRINKAGE = 300
# The models predict who will answer, but an invitation should go to somebody who also knows the subject. So
# people without topical evidence lose so much of their log odds, and more as the index grows stale, since
# its record of who is around ages faster than its record of who knows.
NO_EVIDENCE_PENALTY, PENALTY_AT_LONGEST_STALENESS = 0.15, 1.2
(_HAS_EVIDENCE,), (_QUIET,) = feature_columns("has_evidence"), feature_columns("quiet")
# These features sum to the first-stage score.
_PRIOR_COLUMNS = feature_columns("text_prior", "activity_prior", "asker_prior", "evidence_prior")


def log_prior(features: Array) -> Array:
    """Return the logarithm of the first-stage score for each row of a feature matrix."""
    return np.log(features.take(_PRIOR_COLUMNS, axis=1).sum(axis=1) + np.float32(1e-9))


def _no_evidence_penalty(features: Array) -> Array:
    per_second = (PENALTY_AT_LONGEST_STALENESS - NO_EVIDENCE_PENALTY) / LONGEST_STALENESS
    return (1 - features[:, _HAS_EVIDENCE]) * (NO_EVIDENCE_PENALTY + per_second * features[:, _QUIET])


class Reranker(Serialisable):
    """Scores a candidate as the log first-stage score plus the mean correction of LambdaMART and an MLP.

    Attributes:
        calibration: Turns this reranker's scores into chances of answering.
    """

    def __init__(self, trees: QuickScorer, mlp: Mlp, calibration: Calibration) -> None:
        self.trees, self.mlp, self.calibration = trees, mlp, calibration

    def scores(self, features: Array) -> Array:
        """Return a float32 score, on the scale of log odds, for each row of a feature matrix."""
        corrections = (self.trees.predict(features) + self.mlp.predict(features)) / 2
        return log_prior(features) + corrections - _no_evidence_penalty(features)

    def adapted_to(self, split: Split) -> "Reranker":
        """Return a copy that is corrected by a community's own examples, and calibrated on its held-out ones.

        More trees are boosted on top of these, and the network is fine-tuned.
        """
        trees, mlp = self.trees, self.mlp
        if len(split.training.sizes) >= MIN_QUESTIONS:
            prior = log_prior(split.training.features) + split.training.offsets
            with ThreadPoolExecutor(1) as pool:
                more_trees = pool.submit(self._more_trees, split.training, prior)
                mlp, trees = mlp.fine_tuned(split.training, prior), more_trees.result()
        adapted = Reranker(trees, mlp, self.calibration)
        adapted.calibration = self.calibration.refitted(
            split.held_out, adapted.scores(split.held_out.features)
        )
        return adapted

    def _more_trees(self, examples: Examples, prior: Array) -> QuickScorer:
        questions = len(examples.sizes)
        rounds = int(np.clip(0.6 * np.sqrt(questions), 5, 60))
        booster = train_lambdamart(examples, prior + self.trees.predict(examples.features), rounds)
        return self.trees.plus(QuickScorer.of(booster), weight=questions / (questions + SHRINKAGE))
