"""Features of who answers questions that have waited, and of what has happened since this one was asked."""

import numpy as np

from askwho._util.arrays import Array
from askwho._util.jit import kernel
from askwho._util.time import DAY, HOUR
from askwho.index.corpus.event_log import ANSWERED
from askwho.index.structures.sparse import PostingArrays, row_of
from askwho.retrieval.ltr.features.base import NEVER, Feature, extractor
from askwho.retrieval.ltr.first_stage import Candidates
from askwho.retrieval.query import Query

POSTS_READ = 150
LATE_AFTER = 16 * HOUR
LATE_HALF_LIVES = np.array([4 * DAY, 45 * DAY])
LONGEST_WAIT = 30 * DAY


@extractor(
    Feature("waited", "question", "Seconds for which the question has waited, up to 30 days."),
    Feature("thread_comments", "question", "How many comments or remarks others have left under it."),
    Feature("commented", "asker", "How many of those are the candidate's."),
    Feature("late_answers", "habits", "Their answers after 16 hours, at half-lives of 4 and 45 days.", 2),
    Feature("late_share", "habits", "The smoothed share of their latest answers that came after 16 hours."),
    Feature("since_late_answer", "habits", "Seconds since the last such answer."),
    Feature("answers_meanwhile", "activity", "Their answers to other questions since this one was asked."),
)
def waiting(out: Array, query: Query, candidates: Candidates) -> None:
    if not query.waited:
        return
    view, commenters = query.index.activity, query.commenters
    out["waited"] = min(query.waited, LONGEST_WAIT)
    out["thread_comments"] = len(commenters)
    out["commented"] = (candidates.slots[:, None] == commenters).sum(axis=1)
    _read_late_answers(
        out,
        view.timeline.arrays,
        view.time_of.array,
        view.question_of.array,
        query.index.asked_at.array,
        query.time - query.waited,
        candidates.now,
        candidates.persons,
    )


@kernel
def _read_late_answers(
    out: Array,
    timeline: PostingArrays,
    time_of: Array,
    question_of: Array,
    asked_at: Array,
    asked: float,
    now: float,
    persons: Array,
) -> None:
    """Read the latest `POSTS_READ` posts of each of `persons`, for a question that was `asked` at this time.

    `timeline`, `time_of` and `question_of` are those of `Activity`, and `asked_at` is that of the index.
    """
    for candidate in range(len(out)):
        row = out[candidate]
        rows, roles = row_of(timeline, persons[candidate])
        answers, late_answers, since = 0, 0, NEVER
        for post in range(max(len(rows) - POSTS_READ, 0), len(rows)):
            if roles[post] != ANSWERED + 1:
                continue
            time = time_of[rows[post]]
            answers += 1
            row["answers_meanwhile"] += time > asked
            if time - asked_at[question_of[rows[post]]] > LATE_AFTER:
                late_answers, since = late_answers + 1, max(now - time, 0.0)
                for column in range(len(LATE_HALF_LIVES)):
                    row["late_answers"][column] += np.exp2(-since / LATE_HALF_LIVES[column])
        row["late_share"] = (late_answers + 0.5) / (answers + 2)
        row["since_late_answer"] = since
