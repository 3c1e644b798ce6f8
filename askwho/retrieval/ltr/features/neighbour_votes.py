"""Past questions that are like the new one vote for the people who answered them."""

from typing import NamedTuple

import numpy as np

from askwho._util.arrays import Array
from askwho._util.jit import f32, fastmath_kernel, i64, inlined, kernel, prefetch, u32, u64
from askwho._util.time import DAY
from askwho.index.structures.sparse import SIZE, START, row_of
from askwho.index.structures.string_pool import ABSENT
from askwho.retrieval.query import Query
from askwho.retrieval.topk import NO_TIE_BREAK, top

# The kinds of precedent: alike in words, the same among the latest, sharing a tag, and the asker's threads.
WORDS, LATEST_WORDS, TAGS, ASKER = range(4)
MOST_ALIKE = 250
LATEST_QUESTIONS = 1500
MOST_ALIKE_OF_LATEST = 120
USES_OF_A_TAG = 300
THREADS_OF_THE_ASKER = 30

# A ballot counts one kind of precedent: its likeness to a power, halved for each half-life of its age.
# The last column is the ballot's say in choosing candidates.
_BALLOTS = [
    (WORDS, 2, np.inf, 0.0),
    (WORDS, 4, np.inf, 0.03),
    (WORDS, 2, 365 * DAY, 0.0),
    (WORDS, 4, 180 * DAY, 0.14),
    (WORDS, 2, 60 * DAY, 0.12),
    (WORDS, 4, 30 * DAY, 0.0),
    (LATEST_WORDS, 2, 90 * DAY, 0.07),
    (LATEST_WORDS, 2, 14 * DAY, 0.12),
    (LATEST_WORDS, 4, 14 * DAY, 0.0),
    (LATEST_WORDS, 2, 2 * DAY, 0.03),
    (TAGS, 1, 365 * DAY, 0.03),
    (TAGS, 1, 45 * DAY, 0.12),
    (TAGS, 1, 5 * DAY, 0.03),
    (ASKER, 1, 365 * DAY, 0.04),
    (ASKER, 1, 7 * DAY, 0.04),
]
KINDS, POWERS, HALF_LIVES, SAYS = (np.array(column) for column in zip(*_BALLOTS, strict=True))
BALLOTS = len(_BALLOTS)
SUBJECT_BALLOTS = int((KINDS != ASKER).sum())
# A table is several times faster than an exponential: 32 steps a half-life, for 40 half-lives.
_FADING = np.exp2(-np.arange(32 * 40) / 32).astype(np.float32)
_FADING_STEPS = (32 / HALF_LIVES).astype(np.float32)


class Votes(NamedTuple):
    """A vote is an answer to a precedent. Both are in order of kind."""

    slots: Array  # who cast each vote
    precedents: Array  # on which precedent
    starts: Array  # of each kind's votes
    weights: Array  # by ballot and precedent, for the ballot's own kind
    cast: Array  # each ballot's total
    answered_share: float  # of the precedents that are alike in words


@inlined
def _fill(questions: Array, likeness: Array, count: int, found: Array, first: int, strengths: Array) -> int:
    for place in found:
        questions[count], likeness[count] = first + place, strengths[place]
        count += 1
    return count


@kernel
def _precedents(
    similarities: Array,
    first: int,
    postings: tuple,
    terms: Array,
    is_tag: Array,
    asker: tuple,
    no_ties: Array,
) -> tuple[Array, Array, Array]:
    """Question numbers, their likeness, and where each kind starts."""
    timeline, person, question_of, own = asker
    posts = row_of(timeline, max(person, 0))[0]
    posts = posts[:0] if person == ABSENT else posts
    room = MOST_ALIKE + MOST_ALIKE_OF_LATEST + THREADS_OF_THE_ASKER
    for term in terms:
        room += USES_OF_A_TAG * is_tag[term]
    questions, likeness, starts = np.empty(room, np.int64), np.ones(room, np.float32), np.zeros(5, np.int64)
    count = 0
    for kind, k, skipped in ((WORDS, MOST_ALIKE, 0), (LATEST_WORDS, MOST_ALIKE_OF_LATEST, LATEST_QUESTIONS)):
        start = max(len(similarities) - skipped, 0) if skipped else 0
        compared = similarities[start:]
        best = top(compared, i64(k), np.float64(0), no_ties)
        starts[kind + 1] = count = _fill(questions, likeness, count, best, first + start, compared)
    for term in terms:
        if is_tag[term]:
            uses = row_of(postings, term)[0]
            rarity = np.log((first + len(similarities) + 1) / max(len(uses), 1))
            for question in uses[-USES_OF_A_TAG:]:
                questions[u64(count)], likeness[u64(count)] = question, rarity
                count += 1
    starts[ASKER] = count
    for row in posts[-THREADS_OF_THE_ASKER:]:
        questions[count] = question_of[row]
        count += question_of[row] != own
    starts[ASKER + 1] = count
    return questions[:count], likeness[:count], starts


@fastmath_kernel
def _cast(precedents: tuple, answerers: tuple, asked_at: Array, now: float) -> tuple:
    questions, likeness, starts = precedents
    spans, answerer_slots, _ = answerers
    ages, voters = np.empty(len(questions), np.float32), np.empty(len(questions), np.float32)
    cells, firsts = np.empty(len(questions), np.int64), np.zeros(len(questions) + 1, np.int64)
    for place in range(len(questions)):
        question = u64(questions[place])
        ages[place], cells[place] = now - asked_at[question], spans[question, START]
        voters[place], firsts[place + 1] = spans[question, SIZE], firsts[place] + spans[question, SIZE]
        prefetch(answerer_slots, cells[place])
    weights, cast = np.empty((BALLOTS, len(questions)), np.float32), np.empty(BALLOTS)
    for ballot in range(BALLOTS):
        total, power, steps = f32(0), POWERS[ballot], _FADING_STEPS[ballot]
        for place in range(u64(starts[KINDS[ballot]]), u64(starts[KINDS[ballot] + 1])):
            square = likeness[place] * likeness[place]
            weight = likeness[place] if power == 1 else square if power == 2 else square * square
            weight *= _FADING[u32(min(max(ages[place] * steps, f32(0)), f32(len(_FADING) - 1)))]
            weights[ballot, place] = weight
            total += weight * voters[place]
        cast[ballot] = total
    slots, voted_on = np.empty(firsts[-1], np.uint32), np.empty(firsts[-1], np.uint32)
    for place in range(len(questions)):
        for vote in range(firsts[place], firsts[place + 1]):
            slots[u64(vote)] = answerer_slots[u64(cells[place] + vote - firsts[place])]
            voted_on[u64(vote)] = place
    alike = answered = 1e-9
    for place in range(starts[WORDS + 1]):
        alike, answered = alike + weights[0, place], answered + weights[0, place] * (voters[place] > 0)
    vote_starts = np.empty(len(starts), np.int64)
    for kind in range(len(starts)):
        vote_starts[kind] = firsts[starts[kind]]
    return slots, voted_on, vote_starts, weights, cast, answered / alike


def votes_on(query: Query, now: float) -> Votes:
    index, activity = query.index, query.index.activity
    first, similarities = query.similar
    precedents = _precedents(
        similarities,
        first,
        index.question_index.postings.arrays,
        query.words.keys,
        index.history.analyser.is_tag.array,
        (activity.timeline.arrays, query.asker, activity.question_of.array, query.own),
        NO_TIE_BREAK,
    )
    return Votes(*_cast(precedents, index.answerers.arrays, index.asked_at.array, now))
