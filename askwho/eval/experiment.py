"""Runs an evaluation: each method ranks people for each test question, on the index that serves users."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from copy import copy
from dataclasses import replace
from datetime import date, datetime
from math import ceil
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import polars as pl

from askwho._util.arrays import Array
from askwho._util.memory import limit_replay_memory
from askwho._util.parallel import one_blas_thread, spread, workers
from askwho._util.progress import logger, track
from askwho._util.text import listed
from askwho._util.time import HOUR
from askwho.assignment.limits import Limits
from askwho.assignment.named_limits import resolve_limits
from askwho.errors import InputError
from askwho.eval.capped_assignment import CappedSimulation
from askwho.eval.dataset_stats import CommunityStatistics
from askwho.eval.evaluation import Evaluation
from askwho.eval.first_text import as_first_asked
from askwho.eval.pool_baseline import NotMostActive
from askwho.eval.testset import TestSet, answered_within
from askwho.eval.trec.run import Run
from askwho.index.build import build_index
from askwho.index.corpus.event_log import NEWEST
from askwho.index.corpus.history import History
from askwho.index.index import Index
from askwho.index.structures.string_pool import ABSENT, pack
from askwho.retrieval.base import Method, Ranking, rank
from askwho.retrieval.fitted import FittedIndex
from askwho.retrieval.methods.qrec import SIGNALS
from askwho.retrieval.methods.registry import NAMES, make_method
from askwho.retrieval.own_method import is_users_own
from askwho.retrieval.people.resolver import PersonResolver
from askwho.retrieval.query import Query
from askwho.retrieval.settings import Settings
from askwho.sources import Posts, read
from askwho.sources.merged_accounts import main_ids_in, with_merged_accounts
from askwho.sources.normalise.index_sites import sites_of

if TYPE_CHECKING:
    from askwho.sources import Source

PROTOCOLS = ("replay", "frozen")
DEFAULT_MEMORY = 4  # in gigabytes
_EVENTS_A_STEP = 64


class StreamQuestion(NamedTuple):
    """A question after the cut. One that is not a test question matters only to workload limits.

    Attributes:
        id: The question's id.
        row: Its row in the history's posts.
        is_test: Whether it is a test question.
        pool: The slots of the people to rank, or None to rank everybody.
    """

    id: str
    row: int
    is_test: bool
    pool: Array | None


class Plan(NamedTuple):
    """What every shard of an experiment needs. `start` is the event log's position at the cut."""

    start: int
    replay: bool
    retraining: bool
    methods: dict[str, Method]
    settings: Settings
    depth: int
    limits: Limits | None
    wait: float  # seconds from a question to the time at which it is ranked
    keeps_scores: bool
    memory: float  # in bytes
    posts: Posts | None  # kept only for a user's own methods, which may read the text


class Experiment:
    """An evaluation that is ready to run. The arguments are described under `evaluate`.

    For built-in methods it keeps only the test questions' text, so the posts table can be freed before `run`.
    If `posts` is a function that returns the table, nobody else holds it, and it is freed as it is indexed.
    """

    def __init__(
        self,
        posts: "Source | Callable[[], Source]",
        methods: str | Sequence[str | Method] | None = None,
        *,
        documents: "Source | None" = None,
        cut: date | str | None = None,
        protocol: str = "replay",
        candidates: int | None = None,
        sample: int | None = None,
        depth: int = 1000,
        ablation: bool = False,
        retraining: bool = True,
        limits: Limits | None = None,
        after: float | None = None,
        scores: bool = False,
        last_edit: bool = False,
        memory: float = DEFAULT_MEMORY,
        **settings: Any,
    ) -> None:
        chosen = Settings(**settings)
        if protocol not in PROTOCOLS:
            raise InputError(f"protocol is {protocol!r}: use {' or '.join(PROTOCOLS)}")
        if depth < 1:
            raise InputError(f"depth is {depth}: use 1 or more")
        if not memory > 0:
            raise InputError(f"memory is {memory}: give a number of gigabytes, such as 16")
        if after is not None and protocol != "replay":
            raise InputError(
                "--after ranks a question knowing the posts up to that hour: use --protocol replay"
            )
        systems = resolve_methods(methods, ablation, chosen)
        table = with_merged_accounts(read(posts() if callable(posts) else posts, documents=documents))
        # A copy shares the caller's buffers, and can be drained without emptying the caller's table.
        table = Posts.wrap(table.clone(), table.side, table.summary, checked=True)
        self.protocol = protocol
        tests = TestSet.build(table, cut, chosen.truth, sample, candidates, chosen.seed, after)
        self.community = CommunityStatistics.of(table)
        if not last_edit:
            table = as_first_asked(table, tests.cut)
            tests = tests.with_text_from(table)
        self.tests = tests
        ids = tests.questions["id"] if limits is None else _questions_to_assign(table, tests.cut, after)
        sites, keeps_text = sites_of(table), any(map(is_users_own, systems.values()))
        votes = chosen.activity == "reputation"
        index = build_index(
            table, tests.cut, chosen.language, votes, chosen.topics, chosen.seed, not keeps_text
        )
        self.history = history = index.history
        if limits is not None:
            # A member who has never posted is never assigned anything, so their limits can go.
            members, limits = set(table.side.people["id"]), limits.under_main_ids(main_ids_in(table))
            people = {
                id: own
                for id, own in limits.people.items()
                if id not in members or index.person(id) != ABSENT
            }
            limits = resolve_limits(replace(limits, people=people), PersonResolver(index, None, sites))
        self.plan = Plan(
            index.position,
            protocol == "replay",
            retraining,
            systems,
            chosen,
            depth,
            limits,
            (after or 0) * HOUR,
            scores,
            memory * 1e9,
            table if keeps_text else None,
        )

        # The truth counts every reply, so a pool can hold someone whom the index knows only by remarks.
        history.reserve_slots({person for pool in tests.pools or () for person in pool})
        if tests.most_active is not None:
            slots = history.slot_of.array[history.people.find(pack(tests.most_active))]
            systems.setdefault(NotMostActive.name, NotMostActive(slots[slots != ABSENT]))
        pools = dict.fromkeys(tests.questions["id"]) | {
            question: history.slot_of.array[history.people.find(pack(pool))]
            for question, pool in zip(tests.questions["id"], tests.pools or (), strict=False)
        }
        rows = history.links.array[history.ids.find(pack(ids)), NEWEST].tolist()
        self.stream = [
            StreamQuestion(id, row, id in pools, pools.get(id)) for id, row in zip(ids, rows, strict=True)
        ]
        history.seal()
        if history.is_large and memory <= DEFAULT_MEMORY:
            logger.info(
                "Keeping to %g GB of memory. With more, as in --memory 16, ranking is faster.", memory
            )

    def run(self) -> Evaluation:
        """Rank people for every test question with every method, and measure the lists."""
        # Under limits each assignment depends on all the earlier ones, so the stream stays in one piece.
        size = ceil(len(self.stream) / (workers() if self.plan.limits is None else 1))
        shards = (self.stream[start : start + size] for start in range(0, len(self.stream), size))
        # A user's own method may have a use for more threads.
        with one_blas_thread() if self.plan.posts is None else nullcontext():
            ranked = list(spread(_rank_shard, shards, self.history, self.plan))
        lists, scores, simulations = zip(*ranked, strict=True)
        people = self.history.ids_of(np.arange(len(self.history.person_of)))
        runs = {
            name: Run(
                people,
                np.concatenate([part[name] for part in lists]),
                np.concatenate([part[name] for part in scores]) if self.plan.keeps_scores else None,
            )
            for name in self.plan.methods
        }
        return Evaluation(self.community, self.tests, runs, self.protocol, simulations[0])


def _questions_to_assign(table: Posts, cut: datetime, after: float | None) -> list[str]:
    """Return the ids of the questions from the cut on, without those answered within `after` hours."""
    ids = table.filter(pl.col("parent_id").is_null(), pl.col("created_at") >= cut)["id"]
    return (
        ids if after is None else ids.filter(~ids.is_in(answered_within(table, after).implode()))
    ).to_list()


def evaluate(
    posts: "Source", methods: str | Sequence[str | Method] | None = None, **options: Any
) -> Evaluation:
    """Split a community's history at a date, and measure methods on the questions asked after it.

    Args:
        posts: A posts table, or anything that `askwho.read` takes.
        methods: Method names or `Method` objects, or names joined by commas. The default is every built-in
            method that needs no Java. The others are tested for significance against the first.
        **options: The options of `askwho eval`, which docs/evaluation.md describes: `cut`, `protocol`,
            `candidates`, `sample`, `depth`, `ablation`, `retraining`, `limits`, `after`, `scores`,
            `last_edit`, `memory` and `documents`, and any field of `Settings`, such as `truth` and `seed`.

    Returns:
        A mapping from each method's name to its metrics, which can also write the runs and the report.

    Raises:
        InputError: An option is invalid, or the posts give nothing to train or test on.
    """
    return Experiment(posts, methods, **options).run()


def resolve_methods(
    methods: str | Sequence[str | Method] | None, ablation: bool, settings: Settings
) -> dict[str, Method]:
    """Return the methods to evaluate, by name. With `ablation`, QRec and its variants are added."""
    if isinstance(methods, str):
        methods = listed(methods)
    wanted = NAMES if methods is None else methods
    if ablation:
        wanted = list(dict.fromkeys([*wanted, "qrec", *(f"qrec-no-{signal}" for signal in SIGNALS)]))
    made = [make_method(method, settings) if isinstance(method, str) else method for method in wanted]
    systems = {method.name: method for method in made}
    if not made or len(systems) < len(made):
        raise InputError("name one method or more, each once")
    return systems


def _rank_shard(
    history: History, plan: Plan, stream: list[StreamQuestion]
) -> tuple[dict[str, Array], dict[str, Array], dict[str, CappedSimulation]]:
    """Rank a stretch of the questions. Returns each method's lists, and its scores and simulation, if any.

    An index is a function of the event log alone, so the lists do not depend on where a shard begins.
    """
    index = Index(history, plan.start)
    fitted_index = FittedIndex(index, plan.settings)
    # Two shards may run on one worker, and each must fit its own copy of the methods.
    methods = {name: copy(method) for name, method in plan.methods.items()}
    lists = {
        name: np.full((sum(asked.is_test for asked in stream), plan.depth), -1, np.int32) for name in methods
    }
    scores = {name: np.full(lists[name].shape, np.nan) for name in methods if plan.keeps_scores}
    posts = None if (table := plan.posts) is None else lambda: table
    simulations = {} if plan.limits is None else {name: CappedSimulation(plan.limits) for name in methods}
    number, fitted_at = 0, None
    for asked in track(stream, "ranking test questions"):
        time = history.posts.array["time"].item(asked.row) + plan.wait
        if plan.replay:
            _advance(index, history.position_before(time), plan)
        limit_replay_memory(plan.memory)
        if fitted_at != index.refreshed:
            # Fit every method before querying any. Training builds a second index, which is freed before
            # the first query builds this one's views.
            fitted = dict(zip(methods, fitted_index.methods(list(methods.values()), posts), strict=True))
            fitted_at = index.refreshed
        query = Query.from_row(index, asked.row, time)
        for name, simulation in simulations.items():
            simulation.assign(asked.id, query, fitted[name])
        if asked.is_test:
            query = query if asked.pool is None else query.copy()
            for name, method in fitted.items():
                ranking = _ranked(method, query, plan.depth, asked.pool)
                lists[name][number, : len(ranking.slots)] = ranking.slots
                if plan.keeps_scores:
                    scores[name][number, : len(ranking.slots)] = ranking.scores
            number += 1
    return lists, scores, simulations


def _advance(index: Index, position: int, plan: Plan) -> None:
    """Move the index on. A large one takes short steps, since each event makes more of its files resident."""
    while index.history.is_large and index.views and index.position + _EVENTS_A_STEP < position:
        limit_replay_memory(plan.memory)
        index.advance(index.position + _EVENTS_A_STEP, plan.retraining)
    limit_replay_memory(plan.memory)
    index.advance(position, plan.retraining)


def _ranked(method: Method, query: Query, depth: int, pool: Array | None) -> Ranking:
    """Rank people. Members of a pool who have not answered yet come last, with a score below the others."""
    if pool is None:
        return rank(method, query, depth)
    known = pool < query.index.slots
    query.only, unknown = pool[known], pool[~known]
    slots, scores = rank(method, query, depth)
    lowest = np.full(len(unknown), float(scores.min(initial=0)) - 1)
    return Ranking(np.concatenate([slots, unknown])[:depth], np.concatenate([scores, lowest])[:depth])
