"""The ranker's features: a record for each candidate, by group."""

import numpy as np

from askwho._util.arrays import Array
from askwho._util.jit import f32, kernel
from askwho.index.views.activity import ANSWER_HALF_LIVES, REPUTATION, TRAITS
from askwho.retrieval.ltr.features.neighbour_votes import BALLOTS, SUBJECT_BALLOTS

# A match with a profile: BM25, cosine, likelihood ratio, share of the terms' uses, and that share's lift.
MATCHES = 5

# Each group's fields and their widths. The "_prior" fields are the three parts of the first stage's score.
GROUPS: dict[str, dict[str, int]] = {
    "precedents": {
        "subject_prior": 1,
        "votes": SUBJECT_BALLOTS,
        "vote_lifts": 4,
        "best_vote": 1,
        "best_recent_vote": 1,
        "vote_count": 1,
        "like_last_answers": 1,
        "like_answers": 1,
    },
    "profiles": {"word_match": MATCHES, "topic_match": MATCHES},
    "writing": {"written_match": MATCHES, "like_own_questions": 1, "like_remarks": 1},
    "activity": {
        "activity_prior": 1,
        "answer_shares": len(ANSWER_HALF_LIVES),
        "answer_counts": 2,
        "trends": 2,
        "presence": REPUTATION,
        "since": 4,
        "since_second_answer": 1,
        "since_fifth_answer": 1,
        "days_this_week": 1,
        "days_this_month": 1,
        "overdue": 1,
        "questions_missed": 1,
        "last_role": 1,
        "last_delay": 1,
    },
    "rhythm": {"hour_lifts": 6, "day_lift": 1, "weekend_lift": 1, "visits_at_this_hour": 1,
               "visits_in_coming_hours": 1, "visits_on_this_day": 1},
    "habits": {"manner": 4, "usual_traits": TRAITS, "trait_fit": TRAITS},
    "asker": {"asker_prior": 1, "asker_votes": BALLOTS - SUBJECT_BALLOTS, "walk": 1, "exchanges": 1},
    # The same for all of a question's candidates.
    "question": {"quiet": 1, "hour": 1, "weekday": 1, "traits": TRAITS, "asker_absence": 1,
                 "precedent_weights": 3, "answered_share": 1, "answers_a_question": 2},
}  # fmt: skip

FEATURES = np.dtype(
    [
        (name, "f4", () if width == 1 else (width,))
        for group in GROUPS.values()
        for name, width in group.items()
    ]
)
WIDTH = FEATURES.itemsize // 4
_FIELD_OF_COLUMN = np.repeat(
    FEATURES.names or (), [width for group in GROUPS.values() for width in group.values()]
)
PRIOR_PARTS = np.flatnonzero(np.char.endswith(_FIELD_OF_COLUMN, "_prior"))


def columns_of(*groups: str) -> Array:
    return np.flatnonzero(np.isin(_FIELD_OF_COLUMN, [name for group in groups for name in GROUPS[group]]))


@kernel
def prior_of(matrix: Array) -> Array:
    """The logarithm of the first stage's score, from which the ranker starts."""
    priors = np.empty(len(matrix), np.float32)
    for row in range(len(matrix)):
        score = f32(1e-9)
        for column in PRIOR_PARTS:
            score += matrix[row, column]
        priors[row] = np.log(score)
    return priors
