"""askwho's side of each benchmark row. Imports are local, so that they add nothing to a peer's memory."""

from pathlib import Path
from typing import TYPE_CHECKING

from inputs import Workload, all_at_once, building, one_by_one
from timing import ROUNDS, Work

if TYPE_CHECKING:
    from askwho import Router

WALKS_CHECKED = 100


def _router(workload: Workload) -> "Router":
    from askwho import Router

    return Router.load(workload.index)


def index(workload: Workload) -> Work:
    from askwho.index.build import build_index

    return building(workload, lambda posts: build_index(posts).question_profiles)


def _top_100(workload: Workload, method: str) -> Work:
    ask = _router(workload).ask
    return one_by_one(
        workload.listed("questions"),
        lambda asked: (
            ask(asked["title"], asked["body"], asked["tags"], asked["author"], k=100, method=method).ids
        ),
    )


def bm25(workload: Workload) -> Work:
    return _top_100(workload, "bm25")


def qrec(workload: Workload) -> Work:
    return _top_100(workload, "qrec")


def batch(workload: Workload) -> Work:
    ask_many = _router(workload).ask_many
    return all_at_once(
        workload.listed("questions"),
        lambda questions: [people.ids for people in ask_many(questions, k=100, method="bm25")],
    )


def router(workload: Workload) -> Work:
    ask = _router(workload).ask
    return one_by_one(
        workload.listed("questions"),
        lambda asked: list(ask(asked["title"], asked["body"], asked["tags"], asked["author"], k=10)),
    )


def experts(workload: Workload, topics: str) -> Work:
    from askwho import InputError

    router = _router(workload)

    def top(topic: str) -> list[str]:
        try:
            return router.experts(topic).ids
        except InputError:  # Nobody has used any of its words.
            return []

    return one_by_one(workload.listed(topics), top)


def walk(workload: Workload) -> Work:
    import numpy as np

    from askwho.retrieval.signals.pagerank import ForwardPush

    held, push = _router(workload).index, ForwardPush()
    people = [held.person(asker) for asker in workload.listed("askers")]
    everybody = np.arange(len(held.history.people), dtype=np.int32)
    return one_by_one(people, lambda person: push.proximity(held.graph, person, everybody))


def walk_overlap(workload: Workload) -> float:
    """Return forward push's mean recall of the exact PageRank top 100. A tie with the hundredth counts."""
    import numpy as np
    from peers import Walks

    from askwho.retrieval.signals.pagerank import ForwardPush

    held, walks, shares = _router(workload).index, Walks(workload.listed("links")), []
    people = np.array([held.person(person) for person in walks.node])
    askers = list(dict.fromkeys(workload.listed("askers")))
    for asker in askers[:: max(len(askers) // WALKS_CHECKED, 1)]:
        exact = walks.iterated(asker, steps=120)
        found = ForwardPush().proximity(held.graph, held.person(asker), people)
        k = min(100, np.count_nonzero(exact))
        best = np.argsort(-found)[:k]
        shares.append(np.mean((found[best] > 0) & (exact[best] >= np.sort(exact)[-k] * (1 - 1e-5))))
    return float(np.mean(shares))


def update(workload: Workload) -> Work:
    import polars as pl

    live, days = _router(workload), [pl.read_parquet(workload.day(n)) for n in range(ROUNDS + 1)]

    def work(number: int) -> int:
        live.update(days[number])
        return 1

    return work


def read_xml(dump: Path) -> Work:
    import askwho
    from askwho._util.parallel import spread
    from askwho.index.analysis.tokenizer import character_classes, tokenize
    from askwho.index.corpus.batch import batches_of
    from askwho.store.frames import rows_of
    from askwho.store.schema import POSTS

    classes = character_classes()

    def work(_: int) -> int:
        parts = batches_of(rows_of(POSTS, askwho.read(dump)))
        for _words in spread(lambda part: tokenize(part.text, len(part.metadata), classes), parts):
            pass
        return 1

    return work
