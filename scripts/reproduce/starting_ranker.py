"""Trains the starting ranker that ships with askwho, on the posts before each community's test cut.

Each community is used whole, and also as six small ones: its first questions, and random samples of the
threads of some periods, which make it quiet.
Lean's commits teach the use of documents, beside its chat and without it.
"""

from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import polars as pl
from communities import CUTS, parser
from threadpoolctl import threadpool_limits

import askwho
from askwho._util.time import DAY
from askwho.index.build import build_index, posts_before
from askwho.index.index import Index
from askwho.index.structures.string_pool import pack
from askwho.retrieval.ltr.examples import Examples, Split, examples_of
from askwho.retrieval.ltr.mlp import FROM_RANDOM_WEIGHTS, HIDDEN, Schedule
from askwho.retrieval.ltr.reranker import Reranker
from askwho.retrieval.ltr.situation import FRESH, SITUATIONS, STALE, WAITING, Staleness
from askwho.retrieval.ltr.starting_ranker import save_rerankers
from askwho.retrieval.ltr.training import FROM_SCRATCH, HOLD_OUT_ONE_IN, replay_history
from askwho.retrieval.query import Query
from askwho.sources import parse_moment
from askwho.sources.answers import IS_QUESTION, counted_answers

BUDGET = FROM_SCRATCH._replace(answered={FRESH: 16_000, WAITING: 3500, STALE: 2000})
FIRST_QUESTIONS, SAMPLED_QUESTIONS = 900, 1100
# From each fifth of a community's history on, one thread in so many is taken.
THINNINGS, QUESTIONS_OF_A_PERIOD = (1, 4, 12, 1), 700
QUESTIONS_FOR_DOCUMENTS_ALONE = 2000
TREES = {FRESH: 170, WAITING: 160, STALE: 140}
# There are far fewer examples of the other situations.
NETWORKS = {FRESH: (128, Schedule(20, 3e-3, 0.15))} | dict.fromkeys(
    (WAITING, STALE), (HIDDEN, FROM_RANDOM_WEIGHTS)
)


def examples_from(folder: Path, name: str) -> dict[str, dict[str, Split]]:
    """Return the examples of each situation, for each community that is made from this one."""
    threadpool_limits(1)
    commits = folder / f"{name}.commits.parquet"
    posts = askwho.read(folder / f"{name}.parquet", documents=[commits] if commits.exists() else [])
    posts = posts_before(posts, parse_moment(CUTS[name]))
    questions = posts.filter(IS_QUESTION)["id"]
    tables = {
        name: posts,
        f"{name}, young": threads(posts, questions.head(FIRST_QUESTIONS)),
        f"{name}, quiet": threads(posts, questions.sample(SAMPLED_QUESTIONS, seed=0)),
    }
    for fifth, thinning in enumerate(THINNINGS, 1):
        period = questions.slice(len(questions) * fifth // 5, thinning * QUESTIONS_OF_A_PERIOD)
        tables[f"{name}, period {fifth}"] = threads(posts, period.sample(QUESTIONS_OF_A_PERIOD, seed=fifth))
    found = {label: replay_history(build_index(table), BUDGET)[1] for label, table in tables.items()}
    if commits.exists():
        documents = posts.side.documents
        found[f"{name}, commits"] = from_documents_alone(posts, documents, (FRESH, STALE))
        undated = documents.head(len(documents) // 2)
        later = posts.filter(pl.col("created_at") > undated["created_at"].max())
        found[f"{name}, undated"] = from_documents_alone(later, undated.drop("created_at"), (STALE,), 500)
    return found


def threads(posts, questions: pl.Series):
    return askwho.read(posts.filter(pl.coalesce("parent_id", "id").is_in(questions.implode())))


def from_documents_alone(
    posts, documents: pl.DataFrame, situations: tuple[str, ...], most: int = QUESTIONS_FOR_DOCUMENTS_ALONE
) -> dict[str, Split]:
    """Ask the posts' questions of an index that holds nothing but the documents."""
    whole, random = build_index(askwho.read(documents=documents)), np.random.default_rng(0)
    history, staleness = whole.history, Staleness(np.zeros(0))
    answerers = dict(counted_answers(posts).group_by("question").agg("person").iter_rows())
    questions = posts.filter(IS_QUESTION).tail(most).to_dicts()
    splits = {}
    for situation in SITUATIONS:
        parts: dict[bool, list[Examples]] = {False: [], True: []}
        past = None
        for number, (index_time, asked) in enumerate(_asked_at(questions, situation, situations, random)):
            position = max(history.position_before(index_time), 1)
            past = past or Index(history, position, replay_of=whole)
            past.advance(position)
            time = asked["created_at"].timestamp()
            query = Query.from_text(
                past, asked["title"] or "", asked["body"] or "", (), asked["author"], time
            )
            persons = history.people.find(pack(answerers.get(asked["id"], [])))
            is_held_out = number % HOLD_OUT_ONE_IN == 0
            parts[is_held_out] += examples_of(
                query,
                staleness.feature_time(query),
                history.slot_of.array[persons[persons >= 0]],
                None if is_held_out else random,
            )
        splits[situation] = Split(Examples.join(parts[False]), Examples.join(parts[True]))
    return splits


def _asked_at(
    questions: list[dict], situation: str, wanted: tuple[str, ...], random
) -> Iterator[tuple[float, dict]]:
    """Yield the time of the index for each question, in order."""
    if situation in wanted:
        lags = (situation == STALE) * DAY * (1 + 300 * random.random(len(questions)) ** 2)
        times = np.array([asked["created_at"].timestamp() for asked in questions]) - lags
        yield from ((times[place], questions[place]) for place in np.argsort(times))


def train(communities: list[dict[str, Split]], situation: str) -> Reranker:
    """Train one situation's reranker on the examples of all the communities."""
    parts = zip(*(each[situation] for each in communities), strict=True)
    joined = Split(*(Examples.join(list(part)) for part in parts))
    return Reranker.trained(joined, TREES[situation], 0, *NETWORKS[situation])


if __name__ == "__main__":
    options = parser(__doc__).parse_args()
    with ProcessPoolExecutor(2, get_context("spawn")) as pool:
        found = pool.map(partial(examples_from, options.folder), options.only)
        communities = [splits for some in found for splits in some.values()]
    threadpool_limits(1)
    with ThreadPoolExecutor(2) as threads_pool:
        rerankers = threads_pool.map(partial(train, communities), SITUATIONS)
        save_rerankers(dict(zip(SITUATIONS, rerankers, strict=True)))
