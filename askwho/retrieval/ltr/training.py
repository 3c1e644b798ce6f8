"""Training examples for each situation, made by replaying the community's history through a second index."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from askwho._util.arrays import Array
from askwho._util.memory import limit_memory
from askwho._util.parallel import stop_if_cancelled
from askwho._util.progress import track
from askwho._util.time import DAY, HOUR
from askwho.index.index import Index
from askwho.retrieval.ltr.examples import Examples, Split, examples_of
from askwho.retrieval.ltr.situation import FRESH, LONGEST_STALENESS, SITUATIONS, STALE, WAITING, Staleness
from askwho.retrieval.query import Query
from askwho.retrieval.training_data import TrainingQueries

# One question in so many is held out for calibration, or fewer if that would give more than the budget's.
HOLD_OUT_ONE_IN = 4
# The usual gaps between posts are measured before this many of the latest answered questions.
QUESTIONS_FOR_STALENESS = 20_000
# The waits after which a question that is still unanswered is replayed, and the share of those that are used.
WAITS = {4 * HOUR: 0.25, DAY: 1.0, 5 * DAY: 0.5}


class Budget(NamedTuple):
    """How many of the latest questions are replayed. The time of training is proportional to these."""

    answered: Mapping[str, int]  # the most answered questions in each situation
    held_out: Mapping[str, int]  # about how many questions of each situation serve for calibration
    window: int  # waiting and stale questions are drawn from this many questions


def fine_tuning_budget(postings: int) -> Budget:
    """Return the budget that corrects the starting ranker, given the number of postings of all the posts.

    More questions gain a little accuracy. Training gets what indexing leaves of a wait of some seconds.
    """
    fresh = int(np.interp(postings, (1.3e6, 4e6), (5000, 1800)))
    others = int(np.interp(postings, (1e6, 2.4e6), (1500, 300)))
    held_out = {FRESH: max(fresh // 6, 550)} | dict.fromkeys((WAITING, STALE), max(others // 6, 100))
    return Budget({FRESH: fresh, WAITING: others, STALE: others}, held_out, 3 * fresh)


FROM_SCRATCH = Budget({FRESH: 20_000, WAITING: 2_500, STALE: 2_500}, dict.fromkeys(SITUATIONS, 1000), 24_000)


class _Step(NamedTuple):
    index_time: float  # the index holds what was known before this time
    query_time: float
    question: int  # a position in `TrainingQueries.questions`
    situation: str
    is_held_out: bool


def replay_history(
    index: Index, budget: Budget, accepted_only: bool = False, seed: int = 0
) -> tuple[Staleness, dict[str, Split]]:
    """Make the training examples from what the index held at its last refresh.

    Args:
        index: The index to learn from, which is not changed.
        budget: How many questions to replay.
        accepted_only: Label a candidate as positive only if their answer was accepted.
        seed: The seed for sampling questions and negative examples.

    Returns:
        The rule for staleness, and the examples of each situation.
    """
    queries = TrainingQueries.of(index, accepted_only)
    staleness, steps = _plan(queries, index, budget, seed)
    # The replay's index is freed on return, before the examples are copied together.
    found = _replay(index, queries, staleness, steps, seed)
    return staleness, {
        name: Split(Examples.join(found.pop((name, False), [])), Examples.join(found.pop((name, True), [])))
        for name in SITUATIONS
    }


def staleness_of(index: Index) -> Staleness:
    """Return the rule for staleness that `replay_history` gives by default, without making any examples."""
    return _plan(TrainingQueries.of(index), index, FROM_SCRATCH, 0)[0]


def _plan(queries: TrainingQueries, index: Index, budget: Budget, seed: int) -> tuple[Staleness, list[_Step]]:
    """Choose the questions to replay, and order them by the time of the index that each is asked of."""
    most, held_out = budget.answered, budget.held_out
    times, ingested_at = queries.questions["time"], index.history.ingested_at.array
    answered = queries.ends > queries.starts
    # Before the first answer there is nobody to rank.
    usable = np.flatnonzero(times > queries.answers["ingested_at"].min(initial=np.inf))
    fresh = usable[_latest(answered[usable], most[FRESH])]
    usual = times[usable[_latest(answered[usable], QUESTIONS_FOR_STALENESS)]]
    staleness = Staleness(usual - ingested_at[ingested_at.searchsorted(usual) - 1])
    if not len(fresh):
        return staleness, []

    random, window = np.random.default_rng(seed), usable[-budget.window :]
    waiting, ranked_at = _waiting(queries, window, ingested_at[index.refreshed - 1], random)
    latest = _latest(answered[waiting], most[WAITING])
    stale = np.sort(random.permutation(window)[: int(most[STALE] / max(answered[window].mean(), 0.1))])
    longest_lags = np.minimum(times[stale] - times[window[0]], LONGEST_STALENESS) - staleness.threshold
    stale, longest_lags = stale[longest_lags > 0], longest_lags[longest_lags > 0]
    # Squaring a uniform number favours short lags.
    index_times = times[stale] - staleness.threshold - longest_lags * random.random(len(stale)) ** 2
    steps = [
        *_steps(FRESH, fresh, times[fresh], times[fresh], answered, held_out[FRESH]),
        *_steps(WAITING, waiting[latest], ranked_at[latest], ranked_at[latest], answered, held_out[WAITING]),
        *_steps(STALE, stale, index_times, times[stale], answered, held_out[STALE]),
    ]
    return staleness, sorted(steps, key=lambda step: step.index_time)


def _latest(answered: Array, most: int) -> slice:
    """Return the end of a list of questions that holds at most so many answered ones."""
    return slice(int(np.cumsum(answered).searchsorted(answered.sum() - most, "right")), None)


def _waiting(
    queries: TrainingQueries, window: Array, end: float, random: np.random.Generator
) -> tuple[Array, Array]:
    """Return questions that were still unanswered after one of `WAITS`, and those times, in time order."""
    first_answers = np.r_[queries.answers["time"], np.inf][queries.starts[window]]
    first_answers[queries.ends[window] == queries.starts[window]] = np.inf
    ranked_at = queries.questions["time"][window, None] + list(WAITS)
    chosen = ranked_at < np.minimum(first_answers, end)[:, None]
    chosen &= random.random(chosen.shape) < list(WAITS.values())
    return window[chosen.nonzero()[0]], ranked_at[chosen]


def _steps(
    situation: str, questions: Array, index_times: Array, query_times: Array, answered: Array, held_out: int
) -> Iterator[_Step]:
    """Hold about `held_out` questions out. Of the others, only the answered ones can be trained on."""
    one_in = max(HOLD_OUT_ONE_IN, len(questions) // held_out)
    for question, index_time, query_time in zip(
        questions.tolist(), index_times.tolist(), query_times.tolist(), strict=True
    ):
        is_held_out = question % one_in == 0
        if is_held_out or answered[question]:
            yield _Step(index_time, query_time, question, situation, is_held_out)


def _replay(
    index: Index, queries: TrainingQueries, staleness: Staleness, steps: list[_Step], seed: int
) -> dict[tuple[str, bool], list[Examples]]:
    """Return each question's examples, keyed by their situation and whether they are held out."""
    history = index.history
    found: dict[tuple[str, bool], list[Examples]] = defaultdict(list)
    random = np.random.default_rng(seed)
    if not steps:
        return found
    past = Index(history, history.position_before(steps[0].index_time), replay_of=index)
    past.complete()
    for step in track(steps, "learning from past questions"):
        stop_if_cancelled()
        limit_memory()
        past.advance(history.position_before(step.index_time))
        query = Query.from_row(past, queries.questions["row"][step.question], step.query_time)
        answerers, now = queries.answers_to(step.question)["slot"], staleness.feature_time(query)
        examples = examples_of(query, now, answerers, None if step.is_held_out else random)
        found[step.situation, step.is_held_out] += examples
    return found
