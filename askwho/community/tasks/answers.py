"""Will this answer be deleted or voted down? From chapter 4 of Le's dissertation."""

from dataclasses import dataclass

import numpy as np

from askwho._util.arrays import Array
from askwho._util.time import DAY, HOUR, MINUTE
from askwho.community.data.dataset import Dataset
from askwho.community.data.event_counter import NOBODY
from askwho.community.data.hashed_text import HashedTexts, cosines
from askwho.community.data.post_batch import PostBatch
from askwho.community.features import readability
from askwho.community.features.matrix import FeatureGroups
from askwho.community.features.user import author_features, pick, prefixed, user_features
from askwho.community.tasks.base import ADDED_FEATURES, Instances, Task, recent_posts
from askwho.community.tasks.reception import has_deleted_answers, is_deleted_or_negative, require_reception
from askwho.errors import InputError

TEXTUAL = ("characters", "reading grade (ARI)", "reading ease (Flesch)", "is well formatted", "has LaTeX")
_MORE_TEXTUAL = (
    "words", "has code", "links", "paragraphs", "share of capitals", "has numbers", "first-person words",
    "starts in lower case", "question marks", "exclamation marks", "ellipses", "commas",
)  # fmt: skip


@dataclass(frozen=True)
class Answers(Task):
    """Predicts at the time of posting whether an answer will be badly received."""

    name = "answers"
    fallback_feature = "author's answers", -1
    classifiers = "forest", "logistic", "tree"

    def label(self, dataset: Dataset) -> str:
        if has_deleted_answers(dataset):
            return "an answer that is deleted or scored below zero"
        return "an answer scored below zero (a stand-in: the source has no deleted answers)"

    def instances(self, dataset: Dataset) -> Instances:
        require_reception(dataset)
        rows = np.flatnonzero(dataset.is_answer)
        score = np.ones(len(rows)) if np.isnan(dataset.score[rows]).all() else dataset.score[rows]
        is_bad = is_deleted_or_negative(~np.isnan(dataset.deleted[rows]), score)
        labels = np.select([is_bad, score > 0], [1, 0], default=np.nan)
        return Instances(rows, dataset.time[rows], labels, np.fmax(dataset.time[rows], dataset.deleted[rows]))

    def current(self, dataset: Dataset, is_new: Array | None = None) -> tuple[Array, Array]:
        return recent_posts(dataset, dataset.is_answer, is_new)

    def post_features(self, dataset: Dataset, batch: PostBatch) -> FeatureGroups:
        persons, threads, posted = batch.persons, batch.threads, batch.times
        if (threads == NOBODY).any():
            raise InputError(
                "an answer needs its question: give that question's id as --parent, or as `parent_id`"
            )
        # The paper read each person's totals from the export.
        times = np.full(len(posted), np.inf) if dataset.leaky else posted
        askers, profiles, text = dataset.person[threads], dataset.profiles, readability.measure(batch.bodies)
        own, asker = user_features(dataset, persons, times), user_features(dataset, askers, times)
        question = HashedTexts.of(dataset.texts("title", threads), dataset.texts("body", threads))
        similarity = cosines(HashedTexts.of(batch.titles, batch.bodies).term_counts(), question.term_counts())
        delay = posted - dataset.time[threads]
        received = pick(own, "up-votes received", "down-votes received", "spam reports")
        groups = {
            "personal": prefixed(
                "author's",
                pick(own, "answers", "questions", "reputation") | {"grade": profiles["grade"][persons]},
            ),
            "community": prefixed(
                "author's",
                received
                | {"warnings": profiles["warnings"][persons]}
                | dataset.contacts.measures(persons, times),
            ),
            "textual": pick(text, *TEXTUAL),
            "contextual": {
                "asker's grade": profiles["grade"][askers],
                "grade above the asker's": profiles["grade"][persons] - profiles["grade"][askers],
                "reputation above the asker's": own["reputation"] - asker["reputation"],
                "likeness to the question": np.where(np.isnan(text["words"]), np.nan, similarity),
                "author's device is mobile": profiles["mobile"][persons],
                "hours since the question": delay / HOUR,
                "words a minute since the question": text["words"] * MINUTE / np.maximum(delay, MINUTE),
            },
        }
        if dataset.leaky:
            return groups
        replies = dataset.replies.before(threads, posted)
        on_question = dataset.reception(dataset.votes, threads, posted)
        on_answers = dataset.reception(dataset.answer_votes, threads, posted)
        groups[ADDED_FEATURES] = {
            **author_features(dataset, batch, own),
            **pick(text, *_MORE_TEXTUAL),
            **prefixed("asker's", pick(asker, "answers", "questions", "reputation", "days since first post")),
            "is by the asker": (persons == askers) & (persons != NOBODY),
            "earlier answers": replies["count"],
            "earlier replies by the asker": replies["by_asker"],
            "author's earlier replies here": dataset.own_replies.count(
                dataset.pairs(persons, threads), posted
            ),
            "days since the last answer": (posted - replies["last"]) / DAY,
            "words in the question": np.diff(question.ends, prepend=0),
            "question's score": on_question["score"],
            "question's down-votes": on_question["down"],
            "earlier answers' score": on_answers["score"],
            "earlier answers' down-votes": on_answers["down"],
            "another answer is accepted": on_answers["accept"],
        }
        return groups
