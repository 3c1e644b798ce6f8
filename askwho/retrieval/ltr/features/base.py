"""How a feature is declared beside the function that computes it."""

from collections.abc import Callable
from dataclasses import dataclass

from askwho._util.arrays import Array
from askwho.retrieval.ltr.first_stage import Candidates
from askwho.retrieval.query import Query

# Explanations and ablation work on whole groups. The feature matrix holds the groups in this order.
GROUPS = (
    "neighbours",  # the candidate's answers to similar questions
    "profiles",  # the match with the questions that the candidate answered
    "writing",  # the match with what the candidate wrote
    "activity",  # how much and how lately the candidate has posted
    "timing",  # the candidate's hours of the day and days of the week
    "habits",  # how the candidate answers, and what kind of question
    "asker",  # the candidate's ties to the asker
    "question",  # the question alone: equal for all candidates, and also an input of the calibration
)
# The age, in seconds, of something that never happened.
NEVER = 1e9

Fill = Callable[[Array, Query, Candidates], None]


@dataclass(frozen=True)
class Feature:
    """One input of the reranker.

    Attributes:
        name: The feature's field in the array that its extractor fills.
        group: One of `GROUPS`.
        meaning: What the value is, in one line.
        width: The number of columns, for a feature that has several variants.
    """

    name: str
    group: str
    meaning: str
    width: int = 1

    def __post_init__(self) -> None:
        if self.group not in GROUPS:
            raise ValueError(f"feature {self.name} has the group {self.group!r}: use one of {GROUPS}")


@dataclass(frozen=True)
class Extractor:
    """Some features, and the function that computes them."""

    features: tuple[Feature, ...]
    fill: Fill


def extractor(*features: Feature) -> Callable[[Fill], Extractor]:
    """Declare the features that the decorated function computes.

    The function is called as `fill(out, query, candidates)`. `out` is a structured array with a row for each
    candidate and a float32 field for each feature, and it starts as zeros. The function writes finite values
    to its own fields, as in `out["name"] = values`. It may read anything in `query.index`, which in training
    holds only what was known before the question.
    """
    return lambda fill: Extractor(features, fill)
