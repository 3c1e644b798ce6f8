"""Ranks people for each topic of a test collection, and measures the lists."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import chain

import numpy as np
import polars as pl

from askwho._util.arrays import Array
from askwho._util.progress import logger, track
from askwho._util.text import listed
from askwho.errors import InputError
from askwho.eval.collection.checks import check, examples
from askwho.eval.collection.evaluation import CollectionEvaluation
from askwho.eval.collection.inputs import Table, Topic, load_pools, load_qrels, load_topics
from askwho.eval.collection.measures import measure
from askwho.eval.trec.run import Run
from askwho.index.index import Index
from askwho.index.structures.string_pool import ABSENT
from askwho.retrieval.base import Method, rank
from askwho.retrieval.query import Query
from askwho.router import Router

METHODS = ("experts", "voting", "bm25", "tfidf")
DEPTH = 1000


def evaluate_collection(
    index: Router | str | os.PathLike[str],
    topics: Table,
    qrels: Table,
    pools: Table | None = None,
    methods: str | Method | Sequence[str | Method] | None = None,
    *,
    depth: int | None = None,
    cutoffs: Sequence[int] = (5, 10),
    min_grade: int = 1,
    as_body: bool = False,
    scores: bool = False,
) -> CollectionEvaluation:
    """Measure methods on one's own test collection.

    Args:
        index: A router, or the folder of an index.
        topics: A topic file, a frame, or a dict of texts by topic id.
        qrels: A qrels file, a frame, or each topic's dict of grades by person.
        pools: The people to rank for each topic: a run file, a frame, a dict of lists, or "judged" for those
            in the qrels. The default is everybody.
        methods: Names of built-in methods, and `Method` objects. The default is experts, voting, bm25 and
            tfidf.
        depth: The most people in a list. The default is the whole pool, or 1,000 without pools.
        cutoffs: The values of k for P@k and nDCG@k.
        min_grade: The lowest grade that counts as relevant. nDCG uses every grade as its gain.
        as_body: Whether titles are searched as body text, as `Router.experts` does. Otherwise a title's
            words count twice.
        scores: Whether the runs keep the methods' own scores, for fusion. Otherwise those in the run files
            count down.

    Returns:
        The runs, the measures of each topic, their means, and notes on mismatches. The notes are also logged.

    Raises:
        InputError: An input is malformed, or the topics, qrels, pools and index do not belong together.
    """
    numbers = [min_grade, *cutoffs, DEPTH if depth is None else depth]
    if not all(isinstance(number, int | np.integer) and number > 0 for number in numbers):
        raise InputError("depth, cutoffs and min_grade take whole numbers above 0")
    asked, grades = load_topics(topics), load_qrels(qrels)
    pooled: dict[str, list[str]] | None
    if isinstance(pools, str) and pools == "judged":
        pooled = {topic: list(grades[topic]) for topic in asked if topic in grades}
    else:
        pooled = None if pools is None else load_pools(pools)
    router = index if isinstance(index, Router) else Router.load(index)
    searched = router.index
    people = set(chain(*grades.values(), *(pooled or {}).values()))
    slots = {person: slot for person in people if (slot := searched.slot(searched.person(person))) != ABSENT}
    notes = check(searched, asked, grades, pooled, slots, min_grade)
    chosen = _fitted(router, methods)
    if pooled is not None:
        asked = {name: topic for name, topic in asked.items() if name in pooled}
    depth = depth or (DEPTH if pooled is None else max(map(len, pooled.values())))

    lists: dict[str, list[tuple[list[str], Array]]] = {name: [] for name in chosen}
    rows: dict[str, list[dict[str, str | float | None]]] = {name: [] for name in chosen}
    without_terms = []
    for name, topic in track(asked.items(), "Ranking"):
        query = _query(searched, name, topic, as_body)
        if not len(query.words.keys):
            without_terms.append(name)
        pool = {} if pooled is None else {slots[person]: person for person in pooled[name] if person in slots}
        if pooled is not None:
            query.only = np.array(sorted(pool), np.int32)
        # Somebody with merged accounts is listed under the id that the collection uses.
        spelled = pool | _by_slot(name, grades.get(name, ()), slots)
        for label, method in chosen.items():
            found, its_scores = rank(method, query, depth)
            ids = list(map(spelled.get, found.tolist(), searched.history.ids_of(found)))
            lists[label].append((ids, its_scores))
            if name in grades:
                measures = measure(ids, its_scores, grades[name], cutoffs, min_grade)
                rows[label].append({"method": label, "topic": name, **measures})
    if without_terms:
        notes.append(
            f"Topics with no word that the index knows: {len(without_terms):,} ({examples(without_terms)})"
        )
    for note in notes:
        logger.warning("%s", note)
    runs = {label: _run(its, min(depth, searched.slots), scores) for label, its in lists.items()}
    per_topic = pl.DataFrame(list(chain(*rows.values())), schema_overrides={"auc": pl.Float64})
    return CollectionEvaluation(list(asked), runs, per_topic, notes)


def _fitted(router: Router, methods: str | Method | Sequence[str | Method] | None) -> dict[str, Method]:
    """Return the methods by name, fitted to the router's index."""
    wanted: Sequence[str | Method]
    if isinstance(methods, str):
        wanted = listed(methods)
    else:
        wanted = [methods] if isinstance(methods, Method) else METHODS if methods is None else list(methods)
    if not all(isinstance(method, str | Method) for method in wanted):
        raise InputError("give each method as a name, or as an instance of a subclass of askwho.Method")
    named = {method if isinstance(method, str) else method.name: method for method in wanted}
    if not named or len(named) < len(wanted):
        raise InputError("name one method or more, each once")
    return {name: router.method(method) for name, method in named.items()}


def _query(index: Index, name: str, topic: Topic, as_body: bool) -> Query:
    """Analyse a topic. An undated one is asked at the index's clock, so that the figures repeat."""
    if as_body:
        topic = replace(topic, title="", body=f"{topic.title}\n\n{topic.body}".strip())
    query = Query.from_text(index, topic.title, topic.body, topic.tags, topic.asker, topic.time)
    query.id = name
    return query


def _run(lists: list[tuple[list[str], Array]], depth: int, with_scores: bool) -> Run:
    """Make a run of each topic's people and their scores."""
    run = Run.from_ids((people for people, _ in lists), depth)
    if not with_scores:
        return run
    padded = np.full(run.lists.shape, np.nan)
    padded[run.lists >= 0] = np.concatenate([scores for _, scores in lists])
    return replace(run, scores=padded)


def _by_slot(topic: str, judged: Iterable[str], slots: Mapping[str, int]) -> dict[int, str]:
    """Return the ids of a topic's judged people by slot, without those whom the index lacks."""
    people: dict[int, str] = {}
    for person in judged:
        if person in slots and (other := people.setdefault(slots[person], person)) != person:
            raise InputError(
                f"qrels: {other!r} and {person!r} of topic {topic!r} are one person in the index: keep one"
            )
    return people
