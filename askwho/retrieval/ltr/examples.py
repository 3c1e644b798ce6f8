"""Labelled candidates, which the rerankers are trained and calibrated on."""

from typing import NamedTuple

import numpy as np

from askwho._util.arrays import Array
from askwho.retrieval.ltr.features.extract import extract_features
from askwho.retrieval.ltr.features.schema import WIDTH
from askwho.retrieval.ltr.first_stage import select_candidates
from askwho.retrieval.query import Query

# Negative sampling: the first stage's best so many candidates are all kept, and this share of the others.
ALWAYS_KEPT = 15
SHARE_KEPT = 0.15


class Examples(NamedTuple):
    """The candidates of some questions, one question after the other."""

    features: Array  # float32 (candidates, WIDTH)
    labels: Array  # bool (candidates,): whether the candidate answered
    offsets: Array  # float32 (candidates,): added to a score, this corrects a softmax for negative sampling
    sizes: Array  # int64 (questions,): each question's number of candidates

    @classmethod
    def join(cls, parts: list["Examples"]) -> "Examples":
        """Concatenate any number of parts."""
        empty = cls(
            np.zeros((0, WIDTH), np.float32),
            np.zeros(0, bool),
            np.zeros(0, np.float32),
            np.zeros(0, np.int64),
        )
        return cls(*map(np.concatenate, zip(empty, *parts, strict=True)))


class Split(NamedTuple):
    """One reranker's examples. Held-out questions keep all their candidates, and may have no answer."""

    training: Examples
    held_out: Examples


def examples_of(
    query: Query, now: float, answerers: Array, random: np.random.Generator | None
) -> list[Examples]:
    """Return one question's examples, or nothing if it has nothing to teach.

    Args:
        query: The question.
        now: The time as of which features are computed.
        answerers: The slots of the people who went on to answer it.
        random: Samples the negatives for training. None keeps every candidate, as for a held-out question.
    """
    if random is not None and not (answerers < query.index.slots).any():
        return []
    candidates = select_candidates(query, now)
    labels = (candidates.slots[:, None] == answerers).any(axis=1)
    offsets = np.zeros(len(labels), np.float32)
    if random is None and len(labels):
        kept = np.ones(len(labels), bool)
    elif random is not None and labels.any() and not labels.all():
        offsets[ALWAYS_KEPT:] = -np.log(SHARE_KEPT)
        kept = labels | (offsets == 0) | (random.random(len(labels)) < SHARE_KEPT)
    else:
        return []
    features = extract_features(query, candidates.only(kept))
    return [Examples(features, labels[kept], offsets[kept], np.array([len(features)]))]
