"""Features of the question alone. They are the same for all of its candidates."""

from askwho._util.arrays import Array
from askwho._util.time import DAY, HOUR
from askwho.index.structures.string_pool import ABSENT
from askwho.index.views.activity import LAST_HALF_YEAR, LAST_MONTH, LAST_POST, TRAITS
from askwho.retrieval.ltr.features.base import NEVER, Feature, extractor
from askwho.retrieval.ltr.first_stage import Candidates
from askwho.retrieval.ltr.situation import LONGEST_STALENESS
from askwho.retrieval.ltr.voting import LATEST_WORDS, TAGS, WORDS, variant_number
from askwho.retrieval.query import Query

TOTALLED_VARIANTS = (
    variant_number(WORDS, 4, 180 * DAY),
    variant_number(LATEST_WORDS, 2, 14 * DAY),
    variant_number(TAGS, 1, 45 * DAY),
)
_THURSDAY = 3  # 1970 began on one.


@extractor(
    Feature("quiet", "question", "Seconds from the index's last post to the question, up to two years."),
    Feature("hour", "question", "The time of day in hours, in UTC."),
    Feature("weekday", "question", "The day of the week, from 0 for Monday."),
    Feature(
        "traits",
        "question",
        "Whether the asker is new; logs of their questions, answers, its length.",
        TRAITS,
    ),
    Feature("asker_absence", "question", "Seconds since the asker's previous post."),
    Feature(
        "vote_totals", "question", "The total weight of votes in three variants.", len(TOTALLED_VARIANTS)
    ),
    Feature(
        "answered_share", "question", "The weighted share of the most similar questions that got an answer."
    ),
    Feature(
        "answers_per_question", "question", "The community's ratio, at half-lives of 30 and 180 days.", 2
    ),
)
def question(out: Array, query: Query, candidates: Candidates) -> None:
    activity, now, votes = query.index.activity, candidates.now, candidates.votes
    out["quiet"] = min(max(query.time, now) - query.index.clock, LONGEST_STALENESS)
    out["hour"] = query.time % DAY / HOUR
    out["weekday"] = (query.time // DAY + _THURSDAY) % 7
    out["traits"] = query.traits
    previous_post = _previous_post_time(query)
    out["asker_absence"] = now - previous_post if previous_post else NEVER
    out["vote_totals"] = [votes.totals.item(variant) for variant in TOTALLED_VARIANTS]
    out["answered_share"] = votes.answered_share
    out["answers_per_question"] = [
        activity.all_answers.item(0, column) / (activity.all_questions.item(0, column) + 1)
        for column in (LAST_MONTH, LAST_HALF_YEAR)
    ]


def _previous_post_time(query: Query) -> float:
    """Return the time of the asker's last post before the question, or 0 if there is none."""
    index, activity = query.index, query.index.activity
    if query.asker == ABSENT:
        return 0.0
    if query.own == ABSENT:
        return activity.times.array.item(query.asker, LAST_POST)
    times = activity.time_of.array[activity.timeline[query.asker].keys]
    return float(times[times < index.asked_at.array[query.own]].max(initial=0))
