"""Will this question be closed or deleted, and is it poor? From Ghosh."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from askwho._util.arrays import Array
from askwho.community.data.dataset import Dataset
from askwho.community.data.hashed_text import HashedTexts
from askwho.community.data.post_batch import PostBatch
from askwho.community.features import readability
from askwho.community.features.matrix import FeatureGroups
from askwho.community.features.syntax import grammar_of
from askwho.community.features.user import author_features, pick, prefixed
from askwho.community.tasks.base import ADDED_FEATURES, Instances, Task, recent_posts
from askwho.errors import InputError
from askwho.sources import Posts

_LANGUAGE = (
    *readability.PUNCTUATION.values(), "sentences", "words a sentence", "characters", "words",
    "question words", "links", "ends in a question mark", "has numbers", "profane words",
    "reading ease (Flesch)", "starts with a question word", "starts in lower case",
)  # fmt: skip


def _has_removals(dataset: Dataset) -> bool:
    return not np.isnan(dataset.removed[dataset.is_question]).all()


@dataclass(frozen=True)
class Moderation(Task):
    """Predicts at the time of posting whether a question will be closed or deleted.

    Attributes:
        grammar: Whether spaCy adds entities, parts of speech and dependencies as features.
    """

    grammar: bool = False

    name = "moderation"
    fallback_feature = "characters", -1
    classifiers = "forest", "mlp", "lstm"

    def label(self, dataset: Dataset) -> str:
        if dataset.has_closing_reasons:
            return "a question that is deleted, or closed as not planned, a duplicate, invalid or spam"
        if _has_removals(dataset):
            return "a question that is closed or deleted"
        return "a question scored below zero (a stand-in: the source has no closed or deleted questions)"

    def instances(self, dataset: Dataset) -> Instances:
        rows = np.flatnonzero(dataset.is_question)
        times, removed = dataset.time[rows], dataset.removed[rows]
        unexplained = dataset.is_unexplained[rows] & np.isnan(removed)
        if unexplained.any() and not dataset.has_closing_reasons:
            raise InputError(
                "closed mostly means solved in this source, and it does not say why each question was "
                "closed: export GitHub's `stateReason` or Jira's `resolution` too"
            )
        if dataset.has_closing_reasons or _has_removals(dataset):
            labels = np.where(unexplained, np.nan, ~np.isnan(removed))
            return Instances(rows, times, labels, np.fmax(times, removed))
        dataset.require(
            "score", "questions", "a question is judged by that, by `closed_at` or by `deleted_at`"
        )
        scores = dataset.score[rows]
        return Instances(rows, times, np.where(np.isnan(scores), np.nan, scores < 0), times)

    def current(self, dataset: Dataset, is_new: Array | None = None) -> tuple[Array, Array]:
        return recent_posts(dataset, dataset.is_question, is_new)

    def post_features(self, dataset: Dataset, batch: PostBatch) -> FeatureGroups:
        texts = batch.texts()
        text = readability.measure(texts)
        past = dataset.question_postings.compare_with_earlier(
            HashedTexts.of(batch.titles, batch.bodies), batch.times
        )
        groups = {
            "language": pick(text, *_LANGUAGE) | {"unfamiliar words": past["unfamiliar"]},
            "grammar": grammar_of(texts, self.grammar),
        }
        if not dataset.leaky:
            title = readability.measure(batch.titles)
            groups[ADDED_FEATURES] = {
                **author_features(dataset, batch),
                **pick(
                    text, "has code", "has LaTeX", "paragraphs", "share of capitals", "first-person words"
                ),
                **prefixed(
                    "title:", pick(title, "characters", "ends in a question mark", "share of capitals")
                ),
                "rarity of its words": past["idf"],
                "likeness to an earlier question": past["similarity"],
                "the likest earlier question was closed": (past["row"] >= 0)
                & (dataset.removed[past["row"]] < batch.times),
            }
        return groups

    def grid(self, posts: Posts) -> Iterator[dict[str, Any]]:
        for inputs in ("both", "language", "vectors"):
            yield {"classifier": "forest", "inputs": inputs}
            for network in ("mlp", "lstm"):
                for optimiser in ("rmsprop", "adam"):
                    yield {"classifier": network, "inputs": inputs, "optimiser": optimiser}
