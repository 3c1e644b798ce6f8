"""The rule for a badly received answer, which the tasks `answers` and `struggling` share."""

import numpy as np

from askwho._util.arrays import Array
from askwho.community.data.dataset import Dataset


def has_deleted_answers(dataset: Dataset) -> bool:
    """Return whether the source records the deletion of any answer."""
    return not np.isnan(dataset.deleted[dataset.is_answer]).all()


def require_reception(dataset: Dataset) -> None:
    """Raise `InputError` unless the source has deletions or scores to label answers by."""
    if not has_deleted_answers(dataset):
        dataset.require("score", "answers", "an answer is judged by that or by `deleted_at`")


def is_deleted_or_negative(is_deleted: Array, scores: Array) -> Array:
    """Return whether each answer is deleted or scored below zero."""
    return is_deleted | (scores < 0)


def badly_received(dataset: Dataset, is_deleted: Array, scores: Array, accepts: Array) -> Array:
    """Return 1.0 for each badly received answer and 0.0 for the others.

    An answer is badly received if it is deleted or scored below zero. In a source without deletions that is
    too rare, so there it is an answer that was neither voted up nor accepted, and NaN if it has no score.
    The arrays may hold the export's values, for labels, or those as of an earlier time, for features.
    """
    if has_deleted_answers(dataset):
        return is_deleted_or_negative(is_deleted, scores).astype(float)
    return np.where(np.isnan(scores), np.nan, (scores <= 0) & ~(accepts > 0))
