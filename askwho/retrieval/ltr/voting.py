"""The voting model of expert search: past questions near the new one vote for the people who answered them.

A *neighbour* is such a past question, and a *vote* is one answer to it. The model has several *variants*.
Each uses one kind of neighbour, and weights a vote by a power of the similarity and by a decay with age.
"""

from typing import NamedTuple

import numpy as np

from askwho._util.arrays import Array
from askwho._util.jit import f32, fastmath_kernel, i64, kernel, prefetch, u32, u64
from askwho._util.time import DAY
from askwho.index.structures.sparse import SIZE, START, PostingArrays, row_of
from askwho.index.structures.string_pool import ABSENT
from askwho.retrieval.query import Query, Similarities
from askwho.retrieval.topk import NO_TIE_BREAK, top

# The kinds of neighbour: the most similar questions by TF-IDF cosine, the same among the latest questions,
# the questions that share a tag (their similarity is the tag's IDF), and the threads of the asker's posts.
WORDS, LATEST_WORDS, TAGS, ASKER = range(4)
MOST_SIMILAR = 250
LATEST_QUESTIONS = 1500
MOST_SIMILAR_OF_LATEST = 120
QUESTIONS_PER_TAG = 300
POSTS_OF_THE_ASKER = 30


class Variant(NamedTuple):
    """One way to weight votes: `similarity ** power`, halved for every `half_life` of the neighbour's age."""

    kind: int
    power: int  # 1, 2 or 4
    half_life: float
    mixture_weight: float  # in the first stage's score


# Variants of one kind are adjacent, and those of the asker's threads come last.
VARIANTS = (
    Variant(WORDS, 2, np.inf, 0.0),
    Variant(WORDS, 4, np.inf, 0.03),
    Variant(WORDS, 2, 365 * DAY, 0.0),
    Variant(WORDS, 4, 180 * DAY, 0.14),
    Variant(WORDS, 2, 60 * DAY, 0.12),
    Variant(WORDS, 4, 30 * DAY, 0.0),
    Variant(LATEST_WORDS, 2, 90 * DAY, 0.07),
    Variant(LATEST_WORDS, 2, 14 * DAY, 0.12),
    Variant(LATEST_WORDS, 4, 14 * DAY, 0.0),
    Variant(LATEST_WORDS, 2, 2 * DAY, 0.03),
    Variant(TAGS, 1, 365 * DAY, 0.03),
    Variant(TAGS, 1, 45 * DAY, 0.12),
    Variant(TAGS, 1, 5 * DAY, 0.03),
    Variant(ASKER, 1, 365 * DAY, 0.04),
    Variant(ASKER, 1, 7 * DAY, 0.04),
)
# The same table by column, as kernels read it.
KINDS, POWERS, HALF_LIVES, MIXTURE_WEIGHTS = (np.array(column) for column in zip(*VARIANTS, strict=True))
VARIANT_COUNT = len(VARIANTS)


def variant_number(kind: int, power: int, half_life: float) -> int:
    """Return the position in `VARIANTS` of the variant with these settings."""
    return [variant[:3] for variant in VARIANTS].index((kind, power, half_life))


UNDECAYED = variant_number(WORDS, 2, np.inf)
# A table is several times faster than an exponential. It has 32 steps per half-life, for 40 half-lives.
_DECAY = np.exp2(-np.arange(32 * 40) / 32).astype(np.float32)
_DECAY_STEPS_PER_SECOND = (32 / HALF_LIVES).astype(np.float32)


class Neighbours(NamedTuple):
    """A query's neighbours, ordered by kind. A question may occur more than once."""

    questions: Array  # int64 (neighbours,): question numbers
    similarities: Array  # float32 (neighbours,)
    starts: Array  # int64 (kinds + 1,): where each kind starts


class Votes(NamedTuple):
    """The votes of a query's neighbours, ordered by neighbour and so by kind."""

    slots: Array  # uint32 (votes,): whom each vote is for
    neighbours: Array  # uint32 (votes,): the position of the neighbour that it comes from
    starts: Array  # int64 (kinds + 1,): where each kind starts
    weights: Array  # float32 (variants, neighbours): set only for the neighbours of the variant's kind
    totals: Array  # float64 (variants,): the summed weight of all votes, which normalises a variant
    answered_share: float  # the weighted share of the `WORDS` neighbours that have an answer


@kernel
def _find_neighbours(
    similar: Similarities, postings: PostingArrays, tags: Array, asker_threads: Array, no_tie_break: Array
) -> tuple[Array, Array, Array]:
    """Return the fields of `Neighbours`.

    `postings` lists the questions of each term, `tags` are the query's tags as terms, and `asker_threads` are
    question numbers.
    """
    first, cosines = similar
    room = MOST_SIMILAR + MOST_SIMILAR_OF_LATEST + QUESTIONS_PER_TAG * len(tags) + len(asker_threads)
    questions, similarities = np.empty(room, np.int64), np.ones(room, np.float32)
    starts = np.zeros(ASKER + 2, np.int64)
    count = 0
    for kind in (WORDS, LATEST_WORDS):
        start = 0 if kind == WORDS else max(len(cosines) - LATEST_QUESTIONS, 0)
        k = MOST_SIMILAR if kind == WORDS else MOST_SIMILAR_OF_LATEST
        for found in top(cosines[start:], i64(k), np.float64(0), no_tie_break):
            questions[count], similarities[count] = first + start + found, cosines[start + found]
            count += 1
        starts[kind + 1] = count
    for tag in tags:
        tagged = row_of(postings, tag)[0]
        for question in tagged[-QUESTIONS_PER_TAG:]:
            questions[u64(count)] = question
            count += 1
        if len(tagged):
            idf = np.log((first + len(cosines) + 1) / len(tagged))
            similarities[count - min(len(tagged), QUESTIONS_PER_TAG) : count] = idf
    starts[ASKER] = count
    for question in asker_threads:
        questions[count] = question
        count += 1
    starts[ASKER + 1] = count
    return questions[:count], similarities[:count], starts


@fastmath_kernel
def _weigh_votes(
    neighbours: Neighbours, answerers: PostingArrays, asked_at: Array, now: float
) -> tuple[Array, Array, Array, Array, Array, float]:
    """Return the fields of `Votes`. `answerers` and `asked_at` give each question's answerers and time."""
    questions, similarities, starts = neighbours
    spans, answerer_slots, _ = answerers
    ages, answer_counts = np.empty(len(questions), np.float32), np.empty(len(questions), np.float32)
    first_posting, first_vote = np.empty(len(questions), np.int64), np.zeros(len(questions) + 1, np.int64)
    for neighbour in range(len(questions)):
        question = u64(questions[neighbour])
        ages[neighbour] = now - asked_at[question]
        answer_counts[neighbour] = spans[question, SIZE]
        first_posting[neighbour] = spans[question, START]
        first_vote[neighbour + 1] = first_vote[neighbour] + spans[question, SIZE]
        prefetch(answerer_slots, first_posting[neighbour])

    weights, totals = np.empty((VARIANT_COUNT, len(questions)), np.float32), np.empty(VARIANT_COUNT)
    for variant in range(VARIANT_COUNT):
        total, power, steps = f32(0), POWERS[variant], _DECAY_STEPS_PER_SECOND[variant]
        for neighbour in range(u64(starts[KINDS[variant]]), u64(starts[KINDS[variant] + 1])):
            square = similarities[neighbour] * similarities[neighbour]
            weight = similarities[neighbour] if power == 1 else square if power == 2 else square * square
            weight *= _DECAY[u32(min(max(ages[neighbour] * steps, f32(0)), f32(len(_DECAY) - 1)))]
            weights[variant, neighbour] = weight
            total += weight * answer_counts[neighbour]
        totals[variant] = total

    slots, sources = np.empty(first_vote[-1], np.uint32), np.empty(first_vote[-1], np.uint32)
    for neighbour in range(len(questions)):
        for vote in range(first_vote[neighbour], first_vote[neighbour + 1]):
            slots[u64(vote)] = answerer_slots[u64(first_posting[neighbour] + vote - first_vote[neighbour])]
            sources[u64(vote)] = neighbour
    vote_starts = np.empty(len(starts), np.int64)
    for kind in range(len(starts)):
        vote_starts[kind] = first_vote[starts[kind]]

    all_weight = answered_weight = 1e-9
    for neighbour in range(starts[WORDS + 1]):
        all_weight += weights[UNDECAYED, neighbour]
        answered_weight += weights[UNDECAYED, neighbour] * (answer_counts[neighbour] > 0)
    return slots, sources, vote_starts, weights, totals, answered_weight / all_weight


def _asker_threads(query: Query) -> Array:
    """Return the question number of each of the asker's latest posts, leaving out the query's own thread."""
    if query.asker == ABSENT:
        return np.zeros(0, np.int32)
    activity = query.index.activity
    threads = activity.question_of.array.take(activity.timeline[query.asker].keys[-POSTS_OF_THE_ASKER:])
    return threads if query.own == ABSENT else threads[threads != query.own]


def collect_votes(query: Query, now: float) -> Votes:
    """Find the query's neighbours, and weight their votes by their age at the time `now`."""
    index = query.index
    found = _find_neighbours(
        query.similar,
        index.question_index.postings.arrays,
        query.tag_terms,
        _asker_threads(query),
        NO_TIE_BREAK,
    )
    return Votes(*_weigh_votes(Neighbours(*found), index.answerers.arrays, index.asked_at.array, now))
