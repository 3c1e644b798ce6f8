"""askwho in PyTerrier: a method as a transformer, and an evaluation's topics, qrels and runs as frames.

A person is a document, so `docno` holds a person's id. This module needs the `pyterrier` extra, but no Java.
"""

from datetime import UTC, datetime
from typing import Any

import numpy as np
import pandas as pd
import pyterrier as pt

from askwho.errors import InputError
from askwho.eval.evaluation import Evaluation
from askwho.retrieval.base import Method, slots_of
from askwho.retrieval.query import Query
from askwho.router import Router

# The columns of a topics frame that describe the question, with their names in the posts table.
_QUESTION_COLUMNS = {
    "qid": "id",
    "query": "title",
    "body": "body",
    "tags": "tags",
    "asker": "author",
    "asked_at": "created_at",
}


class Retriever(pt.Transformer):
    """Ranks people for each topic, or re-ranks the people in the `docno` column if there is one.

    The input needs `qid` and `query`, and may have `body`, `tags`, `asker` and `asked_at`. The output has the
    input's columns, with `docno`, `score` and `rank`. Ranks start at 0.

    Args:
        router: The router to ask. It must hold no post from after a topic's `asked_at`: fit it with `until`.
        method: A built-in method's name, or a `Method`. The default is the learned router.
        num_results: The most people to retrieve for a topic. Re-ranking is not limited by it.
        own_scores: Whether `score` is the method's own. If False it counts down to 1, so that an evaluator
            that sorts by score keeps askwho's order among ties.
    """

    def __init__(
        self,
        router: Router,
        method: str | Method | None = None,
        num_results: int = 1000,
        own_scores: bool = True,
    ) -> None:
        if num_results < 1:
            raise InputError(f"num_results is {num_results}: use 1 or more")
        self.router = router
        self.method = method
        self.num_results = num_results
        self.own_scores = own_scores

    def __repr__(self) -> str:
        return f"askwho({self.router.method(self.method).name})"

    def transform(self, inp: pd.DataFrame) -> pd.DataFrame:
        """Return each topic's people, best first, with the topics in the order given.

        Raises:
            InputError: A topic was asked before the router's last post, or a row is repeated.
        """
        pt.validate.columns(inp, includes=["qid", "query"], context=self)
        reranking = "docno" in inp.columns
        key = ["qid", "docno"] if reranking else ["qid"]
        for repeated in inp.loc[inp.duplicated(key), key].head(1).to_dict("records"):
            raise InputError(f"{repeated} appears twice: keep one of the rows")
        rows: list[int] = []
        people: list[str] = []
        scores: list[float] = []
        ranks: list[int] = []
        for _, topic in inp.reset_index(drop=True).groupby("qid", sort=False, dropna=False):
            query = self._query(topic)
            if reranking:
                row_of = dict(zip(map(str, topic["docno"]), topic.index, strict=True))
                ranked = self._rerank(query, list(row_of))
                rows += [row_of[person] for person in ranked]
            else:
                found = self.router.answerers(query, self.num_results, self.method)
                ranked = dict(zip(found.ids, found.scores.tolist(), strict=True))
                rows += [topic.index[0]] * len(ranked)
            people += ranked
            scores += ranked.values() if self.own_scores else range(len(ranked), 0, -1)
            ranks += range(len(ranked))
        return (
            inp.iloc[rows]
            .reset_index(drop=True)
            .assign(
                docno=pd.Series(people, dtype=str),
                score=np.array(scores, np.float64),
                rank=np.array(ranks, np.int64) + pt.model.FIRST_RANK,
            )
        )

    def _query(self, topic: pd.DataFrame) -> Query:
        """Analyse the question in a topic's first row, and refuse it if the index knows what came after."""
        first = topic.iloc[0].dropna()
        question = {name: first[column] for column, name in _QUESTION_COLUMNS.items() if column in first}
        question |= {name: _id(question[name]) for name in ("id", "author") if name in question}
        index = self.router.index
        (query,) = Query.many(index, [question], [index.person(question.get("author"))])
        if query.time < index.last_post_at:
            asked, last = (datetime.fromtimestamp(time, UTC) for time in (query.time, index.last_post_at))
            raise InputError(
                f"topic {question.get('id')} was asked on {asked:%Y-%m-%d %H:%M}, but the router has posts "
                f"up to {last:%Y-%m-%d %H:%M}, which may hold its answers: use Router.fit(posts, until=CUT)"
            )
        return query

    def _rerank(self, query: Query, pool: list[str]) -> dict[str, float]:
        """Return the pool's scores, best first. People who have not answered yet come last, as in `eval`."""
        index = self.router.index
        found = self.router.answerers(query, len(pool), self.method, only=pool)
        ranked = dict(zip(found.ids, found.scores.tolist(), strict=True))
        known = set(index.history.ids_of(slots_of(index, pool)))
        lowest = min(ranked.values(), default=0.0)
        # The gap grows with the score, so that it survives an evaluator's cast to 32 bits.
        below = lowest - max(abs(lowest), 1.0)
        return ranked | {person: below for person in pool if person not in known}


def _id(value: Any) -> str:
    """Return an id as text. pandas turns a column of whole numbers into floats if it has a gap."""
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def topics(evaluation: Evaluation) -> pd.DataFrame:
    """Return the test questions: `qid`, `query` (the title), `body`, `tags`, `asker` and `asked_at`."""
    questions = evaluation.tests.questions
    columns = {column: questions[name].to_list() for column, name in _QUESTION_COLUMNS.items()}
    return pd.DataFrame(columns | {"query": questions["title"].fill_null("").to_list()})


def qrels(evaluation: Evaluation) -> pd.DataFrame:
    """Return the test questions' true answerers: `qid`, `docno` and `label`, which is 1."""
    tests = evaluation.tests
    judged = zip(tests.questions["id"], tests.answerers, strict=True)
    rows = [(question, person, 1) for question, true in judged for person in true]
    return pd.DataFrame(rows, columns=["qid", "docno", "label"])


def candidates(evaluation: Evaluation) -> pd.DataFrame:
    """Return the topics with a row for each `docno` in their pools, which a `Retriever` re-ranks.

    Raises:
        InputError: The evaluation has no pools.
    """
    if (pools := evaluation.tests.pools) is None:
        raise InputError("this evaluation ranked everybody: evaluate with candidates=20 to draw pools")
    return topics(evaluation).assign(docno=pools).explode("docno", ignore_index=True)


def run(evaluation: Evaluation, method: str) -> pd.DataFrame:
    """Return the lists that a method gave in an evaluation: `qid`, `docno`, `score` and `rank`.

    The scores count down from the depth, as in a run file, so that an evaluator keeps the order.

    Raises:
        InputError: The method was not evaluated.
    """
    if method not in evaluation.runs:
        raise InputError(f"{method!r} was not evaluated: use one of {', '.join(evaluation.runs)}")
    ranked = evaluation.runs[method]
    rows, places = np.nonzero(ranked.lists >= 0)
    return pd.DataFrame(
        {
            "qid": evaluation.tests.questions["id"].to_numpy()[rows],
            "docno": np.array(ranked.people, object)[ranked.lists[rows, places]],
            "score": (ranked.depth - places).astype(np.float64),
            "rank": places + pt.model.FIRST_RANK,
        }
    )
