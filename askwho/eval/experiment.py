"""Puts the test questions to the methods, through the same index that serves real ones."""

from collections.abc import Sequence
from copy import copy
from datetime import date
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import polars as pl

from askwho._util.arrays import Array
from askwho._util.parallel import spread, workers
from askwho._util.progress import track
from askwho._util.text import listed
from askwho.assignment.limits import Limits
from askwho.errors import InputError
from askwho.eval.capped_assignment import Trial
from askwho.eval.dataset_stats import CommunityStatistics
from askwho.eval.results import Evaluation
from askwho.eval.testset import TestSet
from askwho.eval.trec.run import Run
from askwho.index.build import build_index
from askwho.index.corpus.event_log import NEWEST
from askwho.index.corpus.history import History
from askwho.index.index import Index
from askwho.index.structures.string_pool import pack
from askwho.retrieval.base import Method, rank
from askwho.retrieval.fitted import FittedIndex
from askwho.retrieval.methods.qrec import SIGNALS
from askwho.retrieval.methods.registry import NAMES, make_method
from askwho.retrieval.query import Query
from askwho.retrieval.settings import Settings
from askwho.sources import read

if TYPE_CHECKING:
    from askwho.sources import Source

PROTOCOLS = ("replay", "frozen")


class Asked(NamedTuple):
    """A question after the cut. One that is not a test question only uses up people's time."""

    id: str
    row: int
    is_test: bool
    pool: Array | None


class Plan(NamedTuple):
    start: int
    replay: bool
    retraining: bool
    methods: dict[str, Method]
    settings: Settings
    depth: int
    limits: Limits | None


class Experiment:
    """An evaluation, set up. It holds no text, so the posts table can be let go before it runs."""

    def __init__(
        self,
        posts: "Source",
        methods: str | Sequence[str | Method] | None = None,
        *,
        cut: date | str | None = None,
        protocol: str = "replay",
        candidates: int | None = None,
        sample: int | None = None,
        depth: int = 1000,
        ablation: bool = False,
        retraining: bool = True,
        limits: Limits | None = None,
        **settings: Any,
    ) -> None:
        chosen = Settings(**settings)
        if protocol not in PROTOCOLS:
            raise InputError(f"protocol is {protocol!r}: use {' or '.join(PROTOCOLS)}")
        if depth < 1:
            raise InputError(f"depth is {depth}: use 1 or more")
        contenders, table = resolve_methods(methods, ablation, chosen), read(posts)
        self.protocol = protocol
        self.tests = tests = TestSet.build(table, cut, chosen.truth, sample, candidates, chosen.seed)
        self.community = CommunityStatistics.of(table)
        votes = chosen.activity == "reputation"
        index = build_index(table, tests.cut, chosen.language, votes=votes)
        self.history = history = index.history
        self.plan = Plan(index.position, protocol == "replay", retraining, contenders, chosen, depth, limits)

        ids = tests.questions["id"]
        pools = dict.fromkeys(ids) | {
            question: history.slot_of.array[history.people.find(pack(pool))]
            for question, pool in zip(ids, tests.pools or (), strict=False)
        }
        if limits is not None:
            ids = table.filter(pl.col("parent_id").is_null(), pl.col("created_at") >= tests.cut)["id"]
        rows = history.links.array[history.ids.find(pack(ids)), NEWEST].tolist()
        self.stream = [Asked(id, row, id in pools, pools.get(id)) for id, row in zip(ids, rows, strict=True)]
        history.seal()

    def run(self) -> Evaluation:
        # Under limits each assignment depends on all the earlier ones, so the stream stays in one piece.
        size = -(-len(self.stream) // (workers() if self.plan.limits is None else 1))
        shards = (self.stream[start : start + size] for start in range(0, len(self.stream), size))
        lists, trials = zip(*spread(_rank_shard, shards, self.history, self.plan), strict=True)
        people = self.history.ids_of(np.arange(len(self.history.person_of)))
        runs = {
            name: Run(people, np.concatenate([part[name] for part in lists])) for name in self.plan.methods
        }
        return Evaluation(self.community, self.tests, runs, self.protocol, trials[0])


def evaluate(
    posts: "Source", methods: str | Sequence[str | Method] | None = None, **options: Any
) -> Evaluation:
    """Measure methods on a community's later questions. See `Experiment` and `Settings` for the options."""
    return Experiment(posts, methods, **options).run()


def resolve_methods(
    methods: str | Sequence[str | Method] | None, ablation: bool, settings: Settings
) -> dict[str, Method]:
    wanted = listed(methods) if isinstance(methods, str) else NAMES if methods is None else methods
    if ablation:
        wanted = list(dict.fromkeys([*wanted, "qrec", *(f"qrec-no-{signal}" for signal in SIGNALS)]))
    made = [make_method(method, settings) if isinstance(method, str) else method for method in wanted]
    contenders = {method.name: method for method in made}
    if not made or len(contenders) < len(made):
        raise InputError("name one method or more, each once")
    return contenders


def _rank_shard(
    history: History, plan: Plan, stream: list[Asked]
) -> tuple[dict[str, Array], dict[str, Trial]]:
    """An index depends on the ledger alone, so a shard can begin anywhere and get the same lists."""
    index = Index(history, plan.start)
    fitted_index = FittedIndex(index, plan.settings)
    # Two shards may run on one worker, and each fits its methods to its own moment.
    methods = {name: copy(method) for name, method in plan.methods.items()}
    lists = {
        name: np.full((sum(asked.is_test for asked in stream), plan.depth), -1, np.int32) for name in methods
    }
    trials = {} if plan.limits is None else {name: Trial(plan.limits) for name in methods}
    number = 0
    for asked in track(stream, "ranking test questions"):
        if plan.replay:
            index.advance(history.position_before(history.posts.array["time"][asked.row]), plan.retraining)
        # All are fitted before any is asked, so that training's index and this one are not built together.
        fitted = {name: fitted_index.method(method) for name, method in methods.items()}
        query = Query.from_row(index, asked.row)
        for name, trial in trials.items():
            trial.assign(asked.id, query, fitted[name])
        if asked.is_test:
            query = query if asked.pool is None else query.copy()
            for name, method in fitted.items():
                slots = _ranked(method, query, plan.depth, asked.pool)
                lists[name][number, : len(slots)] = slots
            number += 1
    return lists, trials


def _ranked(method: Method, query: Query, depth: int, pool: Array | None) -> Array:
    """A pool is ranked whole: those of it whom the index has yet to meet come last."""
    if pool is None:
        return rank(method, query, depth).slots
    known = pool < query.index.slots
    query.only = pool[known]
    return np.concatenate([rank(method, query, depth).slots, pool[~known]])[:depth]
