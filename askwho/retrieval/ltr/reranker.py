"""The second stage: two learned models correct the first stage's score of each candidate."""

import numpy as np

from askwho._util.arrays import Array
from askwho.index.structures.serialisable import Serialisable
from askwho.retrieval.ltr.calibration import Calibration
from askwho.retrieval.ltr.examples import Split
from askwho.retrieval.ltr.features.schema import feature_columns
from askwho.retrieval.ltr.lambdamart import QuickScorer, train_lambdamart
from askwho.retrieval.ltr.mlp import FROM_RANDOM_WEIGHTS, HIDDEN, Mlp, Schedule
from askwho.retrieval.ltr.situation import LONGEST_STALENESS

# With fewer training questions than this, a community uses the starting ranker as it is.
MIN_QUESTIONS = 60
# The models predict who will answer, but an invitation should go to somebody who also knows the subject. So
# people without topical evidence lose some of their log odds. The loss is larger in a small community, whose
# few regulars would otherwise head every list. It grows as the index gets stale, since the record of who is
# around ages faster than the record of who knows.
PENALTY, PENALTY_IN_A_SMALL_COMMUNITY, PENALTY_AT_LONGEST_STALENESS = 0.15, 0.35, 1.5
(_HAS_EVIDENCE,), (_QUIET,) = feature_columns("has_evidence"), feature_columns("quiet")
# These features sum to the first-stage score.
_PRIOR_COLUMNS = feature_columns("text_prior", "activity_prior", "asker_prior", "evidence_prior")


def log_prior(features: Array) -> Array:
    """Return the logarithm of the first-stage score for each row of a feature matrix."""
    return np.log(features.take(_PRIOR_COLUMNS, axis=1).sum(axis=1) + np.float32(1e-9))


class Reranker(Serialisable):
    """Scores a candidate as the log first-stage score plus the mean correction of LambdaMART and an MLP.

    Attributes:
        calibration: Turns this reranker's scores into chances of answering.
        penalty: What a person without topical evidence loses, on an index that is up to date.
    """

    def __init__(
        self,
        trees: QuickScorer,
        mlp: Mlp,
        calibration: Calibration,
        penalty: float = PENALTY_IN_A_SMALL_COMMUNITY,
    ) -> None:
        self.trees, self.mlp, self.calibration, self.penalty = trees, mlp, calibration, penalty

    @classmethod
    def trained(
        cls,
        split: Split,
        rounds: int,
        seed: int = 0,
        hidden: int = HIDDEN,
        schedule: Schedule = FROM_RANDOM_WEIGHTS,
    ) -> "Reranker":
        """Train so many trees and hidden units from scratch, and calibrate them on the held-out examples."""
        training, held_out = split
        prior = log_prior(training.features) + training.offsets
        trees = QuickScorer.of(train_lambdamart(training, prior, rounds, seed))
        reranker = cls(
            trees,
            Mlp.trained(training, prior, seed, hidden, schedule),
            Calibration.untrained(held_out if len(held_out.sizes) else training),
        )
        scores = reranker.scores(held_out.features)
        reranker.calibration = reranker.calibration.refitted(held_out, scores, by_recency=False)
        return reranker

    def scores(self, features: Array) -> Array:
        """Return a float32 score, on the scale of log odds, for each row of a feature matrix."""
        corrections = (self.trees.predict(features) + self.mlp.predict(features)) / 2
        growth = (PENALTY_AT_LONGEST_STALENESS - self.penalty) / LONGEST_STALENESS
        penalties = (1 - features[:, _HAS_EVIDENCE]) * (self.penalty + growth * features[:, _QUIET])
        return log_prior(features) + corrections - penalties

    def adapted_to(self, split: Split, penalty: float, seed: int = 0) -> "Reranker":
        """Return a copy that is corrected by a community's own examples, and calibrated on its held-out ones.

        The network is fine-tuned as a part of the whole score, so that it corrects the trees too.
        """
        (training, held_out), mlp = split, self.mlp
        if len(training.sizes) >= MIN_QUESTIONS:
            rest = log_prior(training.features) + training.offsets + self.trees.predict(training.features) / 2
            mlp = mlp.scaled(0.5).fine_tuned(training, rest, seed).scaled(2)
        adapted = Reranker(self.trees, mlp, self.calibration, penalty)
        adapted.calibration = self.calibration.refitted(held_out, adapted.scores(held_out.features))
        return adapted
