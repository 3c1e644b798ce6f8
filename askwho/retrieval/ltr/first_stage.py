"""The first stage: a cheap score for everybody, and full features for the best of them."""

from typing import NamedTuple

import numpy as np

from askwho._util.arrays import Array
from askwho._util.jit import f32, fastmath_kernel, inlined, kernel, u64
from askwho._util.time import DAY, HOUR
from askwho.index.index import Index
from askwho.index.structures.sparse import row_of, seek
from askwho.index.structures.string_pool import ABSENT
from askwho.index.views.activity import (
    ANSWER_HALF_LIVES,
    EVER,
    LAST_HALF_YEAR,
    LAST_MONTH,
    LAST_POST,
    day_of,
    traits_of,
)
from askwho.retrieval.ltr.features.activity import read_activity, read_habits, read_timelines
from askwho.retrieval.ltr.features.neighbour_votes import BALLOTS, HALF_LIVES, KINDS, SAYS, votes_on
from askwho.retrieval.ltr.features.schema import FEATURES, WIDTH
from askwho.retrieval.ltr.features.text_match import match_profiles, tally_votes
from askwho.retrieval.query import Query
from askwho.retrieval.signals.pagerank import ForwardPush
from askwho.retrieval.topk import top

CANDIDATES = 100
# With more people than this, only those with a vote or among the latest posts can be candidates.
MAX_POOL = 50_000
LATEST_ENTRIES = 20_000
# The say of each span of activity, beside the ballots'.
_ACTIVITY_SAYS = np.array([0.02, 0.03, 0.05, 0.05, 0.1, 0.05, 0.03, 0.002])
# Among few answers, precedents are mostly chance likenesses: at this many, they have half their say.
_HALF_TRUST = 500
# In answers' worth: how much of the community's profile is mixed into a person's.
_WORD_SMOOTHING, _TOPIC_SMOOTHING = 40.0, 10.0
_WALK = ForwardPush(tolerance=2e-4, spread_rest=False)
_EVERYBODY = np.zeros(0, np.int32)


class Candidates(NamedTuple):
    """The first `usual` are the first stage's best; any more were asked for by name."""

    slots: Array
    features: Array
    usual: int
    first_stage: Array
    place_of: Array  # by slot: its place in `slots`, or -1


@inlined
def _activity_share(answers: Array, slot: int, span_says: Array) -> float:
    share = 0.0
    for span in range(EVER + 1):
        share += span_says[span] * answers[u64(slot), span]
    return share


@fastmath_kernel
def _first_stage(
    votes: tuple, answers: Array, all_answers: Array, staleness: float, pool: Array, barred: tuple
) -> tuple[Array, Array, Array]:
    """Everybody's share of each ballot and span, mixed. The staler the index, the less short ones say.

    Returns the scores, and the says of spans and ballots, scaled so that the scores would sum to one.
    """
    voters, precedents, starts, weights, cast, _ = votes
    scores = np.zeros(len(answers), np.float32)
    span_says, ballot_says = np.empty(EVER + 1), np.empty(BALLOTS, np.float32)
    passed_on = 0.0
    for span in range(EVER + 1):
        say = _ACTIVITY_SAYS[span] + passed_on
        passed_on = say * (1 - np.exp2(-staleness / ANSWER_HALF_LIVES[span] / 4))
        span_says[span] = (say - passed_on) / (all_answers[0, span] + 1e-300)
    for slot in range(0 if len(pool) else len(answers)):
        scores[slot] = _activity_share(answers, slot, span_says)
    for slot in pool:
        if 0 <= slot < len(answers):
            scores[slot] = _activity_share(answers, slot, span_says)

    trust = all_answers[0, EVER] / (all_answers[0, EVER] + _HALF_TRUST)
    worth = np.zeros(weights.shape[1], np.float32)
    for ballot in range(BALLOTS):
        fading = np.exp2(-staleness / HALF_LIVES[ballot] / 4)
        ballot_says[ballot] = say = f32(max(trust, 0.25) * SAYS[ballot] * fading / (cast[ballot] + 1e-30))
        first, end = starts[KINDS[ballot]], starts[KINDS[ballot] + 1]
        if first < end:
            for place in range(u64(precedents[first]), u64(precedents[end - 1] + 1)):
                worth[place] += f32(say) * weights[ballot, place]
    for vote in range(len(voters)):
        scores[voters[vote]] += worth[precedents[vote]]

    vacant, asker = barred
    for slot in vacant:
        scores[slot] = 0
    if asker != ABSENT:
        scores[asker] = 0
    total = f32(1e-30)
    for slot in range(len(scores)):
        total += scores[slot]
    for span in range(EVER + 1):
        span_says[span] /= total
    for ballot in range(BALLOTS):
        ballot_says[ballot] /= total
    return scores, span_says, ballot_says


@kernel
def _start_records(
    out: Array, slots: Array, span_says: Array, question: tuple, activity: tuple, votes: tuple
) -> Array:
    """Fill in the question's own features and the prior. Returns each slot's place among the candidates."""
    answers, _, _, _, all_answers, all_questions, _, _ = activity
    last_post, traits, time, now, clock = question
    cast, answered_share = votes[-2:]
    hour, weekday = time % DAY / HOUR, (day_of(time) + 3) % 7
    place_of = np.full(len(answers), -1, np.int16)
    for place, slot in enumerate(slots):
        place_of[slot] = place
        record = out[place]
        record.activity_prior = _activity_share(answers, slot, span_says)
        record.quiet, record.hour, record.weekday = max(time, now) - clock, hour, weekday
        record.asker_absence, record.answered_share = now - last_post if last_post else 1e9, answered_share
        for trait in range(len(traits)):
            record.traits[trait] = traits[trait]
        for column, ballot in enumerate((3, 7, 11)):
            record.precedent_weights[column] = cast[ballot]
        for column, span in enumerate((LAST_MONTH, LAST_HALF_YEAR)):
            record.answers_a_question[column] = all_answers[0, span] / (all_questions[0, span] + 1)
    return place_of


@kernel
def _read_links(out: Array, graph: tuple, asker: int, persons: Array, proximity: Array) -> None:
    neighbours, exchanges = row_of(graph, asker)
    for place, person in enumerate(persons):
        cell = seek(neighbours, 0, len(neighbours) - 1, person)
        out[place].exchanges = exchanges[cell] * (neighbours[cell] == person)
        out[place].walk = proximity[person]


def _pool(index: Index, voted_for: Array) -> Array:
    """The slots whose activity is looked at."""
    if index.slots <= MAX_POOL:
        return _EVERYBODY
    return np.concatenate([index.events["slot"][-LATEST_ENTRIES:], voted_for.astype(np.int32)])


def _asker_on_asking(query: Query) -> tuple[Array, float]:
    """The question's traits and its asker's last post, leaving out the question if the index holds it."""
    index, activity, asker = query.index, query.index.activity, query.asker
    if query.own == ABSENT:
        traits = traits_of(
            asker,
            float(query.length),
            activity.presence.array,
            activity.answers.array,
            index.history.slot_of.array,
        )
        return traits, 0.0 if asker == ABSENT else activity.times.array.item(asker, LAST_POST)
    times = np.zeros(0) if asker == ABSENT else activity.time_of.array[activity.timeline[asker].keys]
    return activity.traits.array[query.own], float(
        times[times < index.asked_at.array[query.own]].max(initial=0)
    )


def candidates_for(query: Query, now: float) -> Candidates:
    """Features as they would stand at `now`, which is the index's clock or a little later."""
    index, activity, asker = query.index, query.index.activity, query.asker
    answers, arrays = activity.answers.array, activity.arrays
    votes = (*votes_on(query, now),)
    first_stage, span_says, ballot_says = _first_stage(
        votes,
        answers,
        activity.all_answers,
        max(query.time - now, 0.0),
        _pool(index, votes[0]),
        (index.tombstones, index.slot(asker)),
    )
    slots = top(first_stage, min(CANDIDATES, index.slots), 0.0, answers)
    usual = len(slots)
    if query.only is not None:
        named = np.setdiff1d(query.only, np.r_[slots, index.tombstones])
        slots = np.concatenate([slots, named[top(first_stage[named], CANDIDATES, -1.0, answers[:0])]])
    persons = index.person_of.take(slots)

    traits, last_post = _asker_on_asking(query)
    features = np.zeros((len(slots), WIDTH), np.float32)
    out = np.frombuffer(features, FEATURES)
    question = last_post, traits, query.time, now, index.clock
    place_of = _start_records(out, slots, span_says, question, arrays, votes)
    tally_votes(out, votes, ballot_says, slots, place_of, answers, activity.all_answers)
    answer_count = max(float(activity.all_answers[0, EVER]), 1)
    for field, profiles, text, smoothing in (
        ("word_match", index.question_profiles, query.words, _WORD_SMOOTHING),
        ("written_match", index.answer_profiles, query.words, _WORD_SMOOTHING),
        ("topic_match", index.topic_profiles, query.topics, _TOPIC_SMOOTHING),
    ):
        terms = smoothing * profiles.total / answer_count + 1
        match_profiles(out[field], profiles.arrays, (*text,), slots, place_of, terms)
    read_activity(out, arrays, now - activity.epoch, now, slots, persons)
    read_habits(out, arrays, now - activity.epoch, query.time, slots, traits)
    places = activity.time_of.array, activity.question_of.array, index.asked_at.array
    read_timelines(out, activity.timeline.arrays, places, query.similar, now, query.time, persons)
    if asker != ABSENT and index.graph.sizes[asker]:
        _read_links(out, index.graph.arrays, asker, persons, _WALK.proximity(index.graph, asker))
    return Candidates(slots, features, usual, first_stage, place_of)
