"""Features of when and how a candidate usually answers, compared with the whole community.

A *lift* is the person's rate divided by the community's. Every estimate is shrunk towards the community's.
"""

import numpy as np

from askwho._util.arrays import Array
from askwho._util.jit import f32, fastmath_kernel, inlined, prefetch, u64
from askwho.index.views.activity import (
    ASKED_DAYS,
    ASKED_HOURS,
    DELAY,
    HABIT_HALF_LIFE,
    POSTED_HOURS,
    TRAIT_SQUARES,
    TRAIT_SUMS,
    TRAITS,
    WEIGHT,
    day_of,
    hour_of,
)
from askwho.retrieval.ltr.features.base import Feature, extractor
from askwho.retrieval.ltr.first_stage import Candidates
from askwho.retrieval.query import Query

# Shrinkage: each person starts with this many answers that are like the community's average.
PRIOR_ANSWERS = 2.0
# Each window is a histogram of hours, and the first and last hour counted from the new question's hour. The
# histograms hold when the questions that a person answered were asked, and when the answers were posted.
HOUR_WINDOWS = np.array(
    [
        (ASKED_HOURS, -1, 1),
        (ASKED_HOURS, -3, 3),
        (POSTED_HOURS, 0, 1),
        (POSTED_HOURS, 0, 4),
        (POSTED_HOURS, 5, 11),
        (POSTED_HOURS, -3, -1),
    ]
)
# The windows that tell whether a person usually posts in the hours just after the question.
COMING_HOURS = slice(2, 4)
_SATURDAY, _SUNDAY = 2, 3  # 1970 began on a Thursday.
_STYLES = 4


@extractor(
    Feature(
        "hour_lifts", "timing", "The lift of their answers in each of `HOUR_WINDOWS`.", len(HOUR_WINDOWS)
    ),
    Feature("day_lift", "timing", "The lift of their answers to questions asked on this day of the week."),
    Feature("weekend_lift", "timing", "The same for weekends, or for working days if this is one."),
    Feature(
        "answer_style", "habits", "Log delay, promptness, being first and log length, less the mean.", _STYLES
    ),
    Feature("mean_traits", "habits", "The mean traits of the questions they answer, less the mean.", TRAITS),
    Feature("trait_fit", "habits", "How much likelier this question's traits are among theirs.", TRAITS),
)
def habits(out: Array, query: Query, candidates: Candidates) -> None:
    view = query.index.activity
    since_epoch = candidates.now - view.epoch
    _read_habits(
        out, view.habits.array, view.all_habits, since_epoch, query.time, candidates.slots, query.traits
    )


@inlined
def _sum_in_window(sums: Array, row: int, masks: Array, window: int) -> float:
    total = f32(0)
    for hour in range(24):
        total += masks[window, hour] * sums[u64(row), u64(HOUR_WINDOWS[window, 0] + hour)]
    return total


@fastmath_kernel
def _read_habits(
    out: Array, sums: Array, all_sums: Array, since_epoch: float, time: float, slots: Array, traits: Array
) -> None:
    """Compare each of `slots` with the community, for a question with these `traits` asked at `time`.

    `sums` and `all_sums` are `habits` and `all_habits` of `ActivityArrays`.
    """
    means = all_sums.copy()
    for column in range(means.shape[1]):
        means[0, column] /= all_sums[0, WEIGHT] + 1e-9
    # The sums are as of the epoch. Scaling the prior up equals decaying all of them.
    prior = PRIOR_ANSWERS * np.exp2(since_epoch / HABIT_HALF_LIFE)
    hour, day = hour_of(time), day_of(time)
    masks, window_means = np.zeros((len(HOUR_WINDOWS), 24), np.float32), np.empty(len(HOUR_WINDOWS))
    for window in range(len(HOUR_WINDOWS)):
        for offset in range(HOUR_WINDOWS[window, 1], HOUR_WINDOWS[window, 2] + 1):
            masks[window, (hour + 24 + offset) % 24] = 1
        window_means[window] = _sum_in_window(means, 0, masks, window) + 1e-3
    for slot in slots:
        for column in range(0, sums.shape[1], 16):
            prefetch(sums, slot * sums.shape[1] + column)
    day_mean = means[0, ASKED_DAYS + day] + 1e-3
    weekend_mean = min(means[0, ASKED_DAYS + _SATURDAY] + means[0, ASKED_DAYS + _SUNDAY] + 1e-3, 0.999)

    for candidate in range(len(out)):
        row, slot = out[candidate], slots[candidate]
        weight = max(sums[slot, WEIGHT], 0) + prior
        for style in range(_STYLES):
            mean = means[0, DELAY + style]
            row["answer_style"][style] = (sums[slot, DELAY + style] + prior * mean) / weight - mean
        for trait in range(TRAITS):
            all_mean, all_square = means[0, TRAIT_SUMS + trait], means[0, TRAIT_SQUARES + trait]
            mean = (sums[slot, TRAIT_SUMS + trait] + 2 * prior * all_mean) / (weight + prior)
            square = (sums[slot, TRAIT_SQUARES + trait] + 2 * prior * all_square) / (weight + prior)
            all_variance = max(all_square - all_mean**2, 0) + 0.02
            variance = max(square - mean**2, 0) + 0.02
            row["mean_traits"][trait] = mean - all_mean
            # This is twice the log ratio of two normal densities: theirs and the community's.
            all_distance = (traits[trait] - all_mean) ** 2 / all_variance
            distance = (traits[trait] - mean) ** 2 / variance
            row["trait_fit"][trait] = all_distance - distance + np.log(f32(all_variance / variance))
        for window in range(len(HOUR_WINDOWS)):
            in_window = _sum_in_window(sums, slot, masks, window)
            row["hour_lifts"][window] = (in_window / window_means[window] + prior) / weight
        row["day_lift"] = (sums[slot, ASKED_DAYS + day] / day_mean + 3 * prior) / (weight + 2 * prior)
        weekends = sums[slot, ASKED_DAYS + _SATURDAY] + sums[slot, ASKED_DAYS + _SUNDAY]
        share = (weekends + 2 * prior * weekend_mean) / (weight + prior)
        on_weekend = day == _SATURDAY or day == _SUNDAY
        row["weekend_lift"] = share / weekend_mean if on_weekend else (1 - share) / (1 - weekend_mean)
