"""Will this answer be deleted or voted down? From chapter 4 of Le's dissertation."""

from dataclasses import dataclass

import numpy as np

from askwho._util.arrays import Array
from askwho._util.time import DAY, HOUR, MINUTE
from askwho.community.data.dataset import Record
from askwho.community.data.event_counts import NOBODY
from askwho.community.data.post_batch import Sheet
from askwho.community.features import readability as prose
from askwho.community.features.hashing import Words, cosines
from askwho.community.features.matrix import Groups
from askwho.community.features.user import author_features, pick, prefixed, standing
from askwho.community.tasks.base import OURS, Cases, Task, recent_posts
from askwho.errors import InputError

TEXTUAL = ("characters", "reading grade (ARI)", "reading ease (Flesch)", "is well formatted", "has LaTeX")
_MORE_TEXTUAL = (
    "words", "has code", "links", "paragraphs", "share of capitals", "has numbers", "first-person words",
    "starts in lower case", "question marks", "exclamation marks", "ellipses", "commas",
)  # fmt: skip


def has_deleted_answers(record: Record) -> bool:
    return not np.isnan(record.deleted[record.is_answer]).all()


@dataclass(frozen=True)
class Answers(Task):
    name = "answers"
    rule_of_thumb = "author's answers", -1
    classifiers = "forest", "logistic", "tree"

    def label(self, record: Record) -> str:
        if has_deleted_answers(record):
            return "an answer that is deleted or scored below zero"
        return "an answer scored below zero (a stand-in: the source has no deleted answers)"

    def cases(self, record: Record) -> Cases:
        if not has_deleted_answers(record):
            record.require("score", "answers", "an answer is judged by that or by `deleted_at`")
        rows = np.flatnonzero(record.is_answer)
        score = np.ones(len(rows)) if np.isnan(record.score[rows]).all() else record.score[rows]
        labels = np.where(~np.isnan(record.deleted[rows]) | (score < 0), 1, np.where(score > 0, 0, np.nan))
        return Cases(rows, record.time[rows], labels, np.fmax(record.time[rows], record.deleted[rows]))

    def current(self, record: Record, is_new: Array | None = None) -> tuple[Array, Array]:
        return recent_posts(record, record.is_answer, is_new)

    def post_features(self, record: Record, sheet: Sheet) -> Groups:
        persons, threads, posted = sheet.persons, sheet.threads, sheet.times
        if (threads == NOBODY).any():
            raise InputError(
                "an answer needs its question: give that question's id as --parent, or as `parent_id`"
            )
        # The paper read each person's totals from the export.
        times = np.full(len(posted), np.inf) if record.hindsight else posted
        askers, profiles, text = record.person[threads], record.profiles, prose.measure(sheet.bodies)
        own, asker = standing(record, persons, times), standing(record, askers, times)
        question = Words.of(record.texts("title", threads), record.texts("body", threads))
        likeness = cosines(Words.of(sheet.titles, sheet.bodies).bags(), question.bags())
        delay = posted - record.time[threads]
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
                | record.contacts.measures(persons, times),
            ),
            "textual": pick(text, *TEXTUAL),
            "contextual": {
                "asker's grade": profiles["grade"][askers],
                "grade above the asker's": profiles["grade"][persons] - profiles["grade"][askers],
                "reputation above the asker's": own["reputation"] - asker["reputation"],
                "likeness to the question": likeness + 0 * text["words"],
                "author's device is mobile": profiles["mobile"][persons],
                "hours since the question": delay / HOUR,
                "words a minute since the question": text["words"] * MINUTE / np.maximum(delay, MINUTE),
            },
        }
        if record.hindsight:
            return groups
        replies = record.replies.before(threads, posted)
        on_question, on_answers = (record.reception(of, threads, posted) for of in ("votes", "answer_votes"))
        groups[OURS] = {
            **author_features(record, sheet, own),
            **pick(text, *_MORE_TEXTUAL),
            **prefixed("asker's", pick(asker, "answers", "questions", "reputation", "days since first post")),
            "is by the asker": (persons == askers) & (persons != NOBODY),
            "earlier answers": replies["count"],
            "earlier replies by the asker": replies["by_asker"],
            "author's earlier replies here": record.own_replies.count(record.pairs(persons, threads), posted),
            "days since the last answer": (posted - replies["last"]) / DAY,
            "words in the question": np.diff(question.ends, prepend=0),
            "question's score": on_question["score"],
            "question's down-votes": on_question["down"],
            "earlier answers' score": on_answers["score"],
            "earlier answers' down-votes": on_answers["down"],
            "another answer is accepted": on_answers["accept"],
        }
        return groups
