"""Features of when and how a candidate takes part."""

import numpy as np

from askwho._util.arrays import Array, StructRow
from askwho._util.jit import f32, fastmath_kernel, inlined, kernel, prefetch, u32, u64
from askwho._util.time import DAY, HOUR
from askwho.index.corpus.event_log import ANSWERED, ASKED
from askwho.index.structures.sparse import SIZE, START
from askwho.index.views.activity import (
    ANSWER_HALF_LIVES,
    ASKED_DAYS,
    ASKED_HOURS,
    DELAY,
    EVER,
    HABIT_HALF_LIFE,
    LAST_DAYS,
    LAST_HALF_YEAR,
    LAST_MONTH,
    POSTED_HOURS,
    PRESENCE_HALF_LIVES,
    REPUTATION,
    TRAIT_SQUARES,
    TRAIT_SUMS,
    TRAITS,
    WEIGHT,
    day_of,
    hour_of,
)

# Each person's habits start from this many answers' worth of the community's.
_USUAL_ANSWERS = 2.0
# Histograms, and spans of hours around the question's.
_HOUR_SPANS = np.array(
    [
        (ASKED_HOURS, -1, 1),
        (ASKED_HOURS, -3, 3),
        (POSTED_HOURS, 0, 1),
        (POSTED_HOURS, 0, 4),
        (POSTED_HOURS, 5, 11),
        (POSTED_HOURS, -3, -1),
    ]
)
SATURDAY, SUNDAY = 2, 3  # 1970 began on a Thursday
POSTS_READ = 60
_LONG_AGO = 1e9
_FADING_BY_DAY = np.exp2(-np.arange(400) / np.array([4, 20, 14, 60])[:, None]).astype(np.float32)
_ANSWER_WEIGHTS = 1 / np.arange(11, 11 + POSTS_READ, dtype=np.float32)


@kernel
def read_activity(
    out: Array, activity: tuple, since_epoch: float, now: float, slots: Array, persons: Array
) -> None:
    answers, presence, times, _, all_answers, _, _, _ = activity
    answer_fading, presence_fading = np.empty(len(ANSWER_HALF_LIVES)), np.empty(REPUTATION)
    for span in range(len(answer_fading)):
        answer_fading[span] = np.exp2(-since_epoch / ANSWER_HALF_LIVES[span])
    for column in range(REPUTATION):
        presence_fading[column] = np.exp2(-since_epoch / PRESENCE_HALF_LIVES[column])
    for place in range(len(out)):
        record, slot, person = out[place], slots[place], persons[place]
        shares = record.answer_shares
        for span, fading in enumerate(answer_fading):
            shares[span] = answers[slot, span] * fading / (all_answers[0, span] * fading + 0.3)
        record.answer_counts[0] = answers[slot, LAST_MONTH] * answer_fading[LAST_MONTH]
        record.answer_counts[1] = answers[slot, EVER]
        record.trends[0] = (shares[LAST_DAYS] + 0.002) / (shares[LAST_MONTH] + 0.002)
        record.trends[1] = (shares[LAST_DAYS + 1] + 0.001) / (shares[LAST_HALF_YEAR] + 0.001)
        for column in range(REPUTATION):
            record.presence[column] = presence[person, column] * presence_fading[column]
        for column in range(times.shape[1]):
            record.since[column] = now - times[person, column]


@inlined
def _hours_sum(habits: Array, row: int, hours: Array, span: int) -> float:
    total = f32(0)
    for hour in range(24):
        total += hours[span, hour] * habits[u64(row), u64(_HOUR_SPANS[span, 0] + hour)]
    return total


@fastmath_kernel
def read_habits(
    out: Array, activity: tuple, since_epoch: float, time: float, slots: Array, traits: Array
) -> None:
    _, _, _, habits, _, _, all_habits, _ = activity
    usual = all_habits.copy()
    for column in range(usual.shape[1]):
        usual[0, column] /= all_habits[0, WEIGHT] + 1e-9
    start = _USUAL_ANSWERS * np.exp2(since_epoch / HABIT_HALF_LIFE)
    hour, day = hour_of(time), day_of(time)
    hours, usual_hours = np.zeros((len(_HOUR_SPANS), 24), np.float32), np.empty(len(_HOUR_SPANS))
    for span in range(len(_HOUR_SPANS)):
        for offset in range(_HOUR_SPANS[span, 1], _HOUR_SPANS[span, 2] + 1):
            hours[span, (hour + 24 + offset) % 24] = 1
        usual_hours[span] = _hours_sum(usual, 0, hours, span) + 1e-3
    for slot in slots:
        for column in range(0, habits.shape[1], 16):
            prefetch(habits, slot * habits.shape[1] + column)
    usual_day = usual[0, ASKED_DAYS + day] + 1e-3
    usual_weekend = min(usual[0, ASKED_DAYS + SATURDAY] + usual[0, ASKED_DAYS + SUNDAY] + 1e-3, 0.999)
    for place in range(len(out)):
        record, slot = out[place], slots[place]
        weight = max(habits[slot, WEIGHT], 0) + start
        for manner in range(len(record.manner)):
            mean = usual[0, DELAY + manner]
            record.manner[manner] = (habits[slot, DELAY + manner] + start * mean) / weight - mean
        for trait in range(TRAITS):
            usual_mean, usual_square = usual[0, TRAIT_SUMS + trait], usual[0, TRAIT_SQUARES + trait]
            mean = (habits[slot, TRAIT_SUMS + trait] + 2 * start * usual_mean) / (weight + start)
            square = (habits[slot, TRAIT_SQUARES + trait] + 2 * start * usual_square) / (weight + start)
            usual_spread, spread = (
                max(usual_square - usual_mean**2, 0) + 0.02,
                max(square - mean**2, 0) + 0.02,
            )
            record.usual_traits[trait] = mean - usual_mean
            # Twice the log ratio of two normal densities: theirs and the community's.
            distances = (traits[trait] - usual_mean) ** 2 / usual_spread - (
                traits[trait] - mean
            ) ** 2 / spread
            record.trait_fit[trait] = distances + np.log(f32(usual_spread / spread))
        for span in range(len(_HOUR_SPANS)):
            in_span = _hours_sum(habits, slot, hours, span)
            record.hour_lifts[span] = (in_span / usual_hours[span] + start) / weight
        record.day_lift = (habits[slot, ASKED_DAYS + day] / usual_day + 3 * start) / (weight + 2 * start)
        weekends = habits[slot, ASKED_DAYS + SATURDAY] + habits[slot, ASKED_DAYS + SUNDAY]
        share = (weekends + 2 * start * usual_weekend) / (weight + start)
        on_weekend = day == SATURDAY or day == SUNDAY
        record.weekend_lift = share / usual_weekend if on_weekend else (1 - share) / (1 - usual_weekend)


@inlined
def _days(age: float) -> int:
    return u32(min(max(age * (1 / DAY), 0.0), _FADING_BY_DAY.shape[1] - 1.0))


@inlined
def _read_visits(record: StructRow, times: Array, count: int, now: float, time: float) -> None:
    """`times` run backwards from infinity. A visit is a post with an hour's pause after it, a session two."""
    this_week = this_month = at_this_hour = in_coming_hours = on_this_day = f32(0)
    for post in range(count):
        later, posted = times[post], times[post + 1]
        day = _days(now - posted)
        is_new_day = f32((day != _days(now - later)) | (post == 0))
        this_week += _FADING_BY_DAY[0, day] * is_new_day
        this_month += _FADING_BY_DAY[1, day] * is_new_day
        days_apart = u32(max((time - posted) * (1 / DAY) + 0.5, 0.0))
        ahead = posted + days_apart * DAY - time
        weight = _FADING_BY_DAY[2, day] * f32((later - posted > HOUR) & (now - posted > 6 * HOUR))
        at_this_hour += weight * f32((ahead > -HOUR) & (ahead < 2 * HOUR))
        in_coming_hours += weight * f32((ahead > 0) & (ahead < 8 * HOUR))
        on_this_day += weight * f32((u32(days_apart % u32(7)) == 0) & (ahead > -2 * HOUR))
    record.days_this_week, record.days_this_month = this_week, this_month
    record.visits_at_this_hour, record.visits_in_coming_hours = at_this_hour, in_coming_hours
    record.visits_on_this_day = on_this_day
    first_session = sessions = 0
    for post in range(count):
        is_session = times[post] - times[post + 1] > 2 * HOUR
        first_session, sessions = max(first_session, (post + 1) * is_session), sessions + is_session
        if sessions == 8:
            break
    record.overdue = (now - times[1] + HOUR) * sessions / (abs(times[1] - times[first_session]) + DAY)


@fastmath_kernel
def read_timelines(
    out: Array, timeline: tuple, places: tuple, similar: tuple, now: float, time: float, persons: Array
) -> None:
    """From each candidate's latest posts."""
    spans, rows, roles = timeline
    time_of, question_of, asked_at = places
    first, similarities = similar
    all_times, questions = np.empty((len(out), POSTS_READ + 1)), np.empty((len(out), POSTS_READ), np.int32)
    ends, counts = np.empty(len(out), np.int64), np.empty(len(out), np.int64)
    # Everything is fetched first, in loops without branches, so that the reads from memory overlap.
    for place in range(len(out)):
        size = spans[persons[place], SIZE]
        ends[place], counts[place] = spans[persons[place], START] + size - 1, min(size, POSTS_READ)
        for back in range(0, POSTS_READ + 15, 16):
            prefetch(rows, ends[place] - back)
            prefetch(roles, ends[place] - back)
    for place in range(len(out)):
        all_times[place, 0], end = np.inf, ends[place]
        for post in range(counts[place]):
            row = rows[u64(end - post)]
            all_times[place, post + 1], questions[place, post] = time_of[row], question_of[row]

    likeness, answers = np.empty(POSTS_READ, np.float32), np.empty(POSTS_READ + 1, np.uint32)
    for place in range(len(out)):
        record, times, end, count = out[place], all_times[place], ends[place], counts[place]
        if not count:
            continue
        record.last_role, record.last_delay = roles[end], times[1] - asked_at[questions[place, 0]]
        _read_visits(record, times, count, now, time)
        answered = 0
        for post in range(count):
            question, role = questions[place, post], roles[u64(end - post)] - 1
            likeness[post] = alike = similarities[u64(max(question - first, 0))] * f32(question >= first)
            answers[u64(answered)] = post
            answered += role == ANSWERED
            if role == ASKED:
                record.like_own_questions = max(record.like_own_questions, alike)
            elif role != ANSWERED:
                faded = alike * _FADING_BY_DAY[3, _days(now - times[post + 1])]
                record.like_remarks = max(record.like_remarks, faded)
        like_answers, answer_weights = f32(0), f32(0.2)
        for answer in range(answered):
            like_answers += _ANSWER_WEIGHTS[answer] * likeness[answers[answer]]
            answer_weights += _ANSWER_WEIGHTS[answer]
        record.like_answers = like_answers / answer_weights
        for answer in range(min(answered, 3)):
            record.like_last_answers = max(record.like_last_answers, likeness[answers[answer]])
        record.questions_missed = len(asked_at) - questions[place, answers[0]] if answered else 0
        record.since_second_answer = now - times[answers[1] + 1] if answered > 1 else _LONG_AGO
        record.since_fifth_answer = now - times[answers[4] + 1] if answered > 4 else _LONG_AGO
