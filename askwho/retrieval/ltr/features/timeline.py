"""Features from each candidate's latest posts, read one by one.

A *visit* is a post after which the person paused for over an hour. A *session* ends with a pause of over two.
"""

from typing import NamedTuple

import numpy as np

from askwho._util.arrays import Array, StructRow
from askwho._util.jit import f32, fastmath_kernel, inlined, prefetch, u32, u64
from askwho._util.time import DAY, HOUR
from askwho.index.corpus.event_log import ANSWERED, ASKED
from askwho.index.structures.sparse import SIZE, START, PostingArrays
from askwho.retrieval.ltr.features.base import NEVER, Feature, extractor
from askwho.retrieval.ltr.first_stage import Candidates
from askwho.retrieval.query import Query, Similarities

POSTS_READ = 60
_SESSIONS_READ = 8
# The decay by age in whole days, with a row for each half-life.
_DECAY = np.exp2(-np.arange(400) / np.array([4, 20, 14, 60])[:, None]).astype(np.float32)
_4_DAYS, _20_DAYS, _14_DAYS, _60_DAYS = range(4)
# The weight of a person's latest answer, of the one before it, and so on.
_ANSWER_WEIGHTS = 1 / np.arange(11, 11 + POSTS_READ, dtype=np.float32)


class _Timelines(NamedTuple):
    posts: PostingArrays  # for each person, oldest first: (row of a post, its role + 1)
    time_of: Array  # float64 (rows,): when each post was written
    question_of: Array  # int32 (rows,): the question number of its thread
    asked_at: Array  # float64 (questions,): when each question was asked


@extractor(
    Feature(
        "last_answers_cosine", "neighbours", "The highest cosine with the last 3 questions they answered."
    ),
    Feature(
        "answers_cosine", "neighbours", "The mean cosine with those they answered, favouring the latest."
    ),
    Feature("own_questions_cosine", "writing", "The highest cosine with a question that they asked."),
    Feature("comments_cosine", "writing", "The highest decayed cosine with a question they commented under."),
    Feature("since_second_answer", "activity", "Seconds since their second latest answer."),
    Feature("since_fifth_answer", "activity", "Seconds since their fifth latest answer."),
    Feature("days_this_week", "activity", "The days on which they posted, with a half-life of 4 days."),
    Feature("days_this_month", "activity", "The same, with a half-life of 20 days."),
    Feature("overdue", "activity", "The time since their last post over their usual gap between sessions."),
    Feature("questions_missed", "activity", "The questions asked from the last one that they answered on."),
    Feature("last_role", "activity", "Their last post: 1 for a question, 2 for an answer, 3 for a comment."),
    Feature("last_delay", "activity", "Seconds from the start of the thread to their last post."),
    Feature(
        "visits_at_this_hour",
        "timing",
        "Their decayed visits from 1 hour before this time of day to 2 after.",
    ),
    Feature("visits_in_coming_hours", "timing", "The same in the 8 hours after this time of day."),
    Feature("visits_on_this_day", "timing", "The same on this day of the week."),
)
def timeline(out: Array, query: Query, candidates: Candidates) -> None:
    index, view = query.index, query.index.activity
    timelines = _Timelines(
        view.timeline.arrays, view.time_of.array, view.question_of.array, index.asked_at.array
    )
    _read_timelines(out, timelines, query.similar, candidates.now, query.time, candidates.persons)


@inlined
def _whole_days(age: float) -> int:
    return u32(min(max(age * (1 / DAY), 0.0), _DECAY.shape[1] - 1.0))


@inlined
def _read_visits(row: StructRow, times: Array, count: int, now: float, time: float) -> None:
    """Fill in the features of days, visits and sessions, for a question asked at `time`.

    `times` holds infinity, and then the times of the person's latest `count` posts, newest first.
    """
    this_week = this_month = at_this_hour = in_coming_hours = on_this_day = f32(0)
    # Conditions are multiplied in as 0 or 1, because branches on them could not be predicted.
    for post in range(count):
        later, posted = times[post], times[post + 1]
        day = _whole_days(now - posted)
        is_new_day = f32((day != _whole_days(now - later)) | (post == 0))
        this_week += _DECAY[_4_DAYS, day] * is_new_day
        this_month += _DECAY[_20_DAYS, day] * is_new_day
        days_apart = u32(max((time - posted) * (1 / DAY) + 0.5, 0.0))
        # How far the post's time of day is ahead of the question's, from -12 to 12 hours.
        ahead = posted + days_apart * DAY - time
        weight = _DECAY[_14_DAYS, day] * f32((later - posted > HOUR) & (now - posted > 6 * HOUR))
        at_this_hour += weight * f32((ahead > -HOUR) & (ahead < 2 * HOUR))
        in_coming_hours += weight * f32((ahead > 0) & (ahead < 8 * HOUR))
        on_this_day += weight * f32((u32(days_apart % u32(7)) == 0) & (ahead > -2 * HOUR))
    row["days_this_week"], row["days_this_month"] = this_week, this_month
    row["visits_at_this_hour"], row["visits_in_coming_hours"] = at_this_hour, in_coming_hours
    row["visits_on_this_day"] = on_this_day

    oldest_session = sessions = 0
    for post in range(count):
        ends_session = times[post] - times[post + 1] > 2 * HOUR
        oldest_session = max(oldest_session, (post + 1) * ends_session)
        sessions += ends_session
        if sessions == _SESSIONS_READ:
            break
    row["overdue"] = (now - times[1] + HOUR) * sessions / (abs(times[1] - times[oldest_session]) + DAY)


@fastmath_kernel
def _read_timelines(
    out: Array, timelines: _Timelines, similar: Similarities, now: float, time: float, persons: Array
) -> None:
    """Read the latest `POSTS_READ` posts of each of `persons`, for a question asked at `time`."""
    (spans, rows, roles), time_of, question_of, asked_at = timelines
    first, all_cosines = similar
    all_times, questions = np.empty((len(out), POSTS_READ + 1)), np.empty((len(out), POSTS_READ), np.int32)
    ends, counts = np.empty(len(out), np.int64), np.empty(len(out), np.int64)
    # Everything is fetched first, in loops without branches, so that the reads from memory overlap.
    for candidate in range(len(out)):
        size = spans[persons[candidate], SIZE]
        ends[candidate] = spans[persons[candidate], START] + size - 1
        counts[candidate] = min(size, POSTS_READ)
        for back in range(0, POSTS_READ + 15, 16):
            prefetch(rows, ends[candidate] - back)
            prefetch(roles, ends[candidate] - back)
    for candidate in range(len(out)):
        all_times[candidate, 0], end = np.inf, ends[candidate]
        for post in range(counts[candidate]):
            post_row = rows[u64(end - post)]
            all_times[candidate, post + 1], questions[candidate, post] = (
                time_of[post_row],
                question_of[post_row],
            )

    # For one candidate: the query's cosine with the thread of each post, and which posts are answers.
    cosines, answers = np.empty(POSTS_READ, np.float32), np.empty(POSTS_READ + 1, np.uint32)
    for candidate in range(len(out)):
        row, times, end, count = out[candidate], all_times[candidate], ends[candidate], counts[candidate]
        if not count:
            continue
        row["last_role"] = roles[end]
        row["last_delay"] = times[1] - asked_at[questions[candidate, 0]]
        _read_visits(row, times, count, now, time)
        answered = 0
        for post in range(count):
            question, role = questions[candidate, post], roles[u64(end - post)] - 1
            cosine = all_cosines[u64(max(question - first, 0))] * f32(question >= first)
            cosines[post] = cosine
            answers[u64(answered)] = post
            answered += role == ANSWERED
            if role == ASKED:
                row["own_questions_cosine"] = max(row["own_questions_cosine"], cosine)
            elif role != ANSWERED:
                decayed = cosine * _DECAY[_60_DAYS, _whole_days(now - times[post + 1])]
                row["comments_cosine"] = max(row["comments_cosine"], decayed)
        weighted_sum, weight_sum = f32(0), f32(0.2)
        for answer in range(answered):
            weighted_sum += _ANSWER_WEIGHTS[answer] * cosines[answers[answer]]
            weight_sum += _ANSWER_WEIGHTS[answer]
        row["answers_cosine"] = weighted_sum / weight_sum
        for answer in range(min(answered, 3)):
            row["last_answers_cosine"] = max(row["last_answers_cosine"], cosines[answers[answer]])
        row["questions_missed"] = len(asked_at) - questions[candidate, answers[0]] if answered else 0
        row["since_second_answer"] = now - times[answers[1] + 1] if answered > 1 else NEVER
        row["since_fifth_answer"] = now - times[answers[4] + 1] if answered > 4 else NEVER
