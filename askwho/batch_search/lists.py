"""Batch search: reads questions from a file, and writes each one's ranked list to another."""

from collections.abc import Iterable, Sequence
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from askwho._util.parallel import spread, workers
from askwho._util.progress import logger, track
from askwho._util.text import People, shortened
from askwho._util.time import seconds
from askwho.assignment.backlog import OpenQuestion
from askwho.errors import InputError
from askwho.eval.trec.io import write_run
from askwho.eval.trec.run import Run
from askwho.eval.trec.topics import is_topic_file, read_topics
from askwho.index.structures.string_pool import ABSENT, pack
from askwho.retrieval.query import Query, current_time
from askwho.retrieval.results import Answerers
from askwho.router import Router
from askwho.sources import read_questions, write_table
from askwho.sources.normalise.index_sites import sites_of
from askwho.sources.normalise.site_ids import site_called

# One question's ranked people: `Answerer` objects for a table, or only their ids for a TREC run.
Listed = Sequence[Any]
QUESTIONS_PER_SHARD = 100
_TABLE_SUFFIXES = (".csv", ".tsv", ".jsonl", ".ndjson", ".parquet")
_CITED_POST = pl.Struct(dict.fromkeys(("id", "title", "url", "date", "passage"), pl.String))
_COLUMNS: dict[str, Any] = {
    "question_id": pl.String,
    "rank": pl.Int64,
    "person": pl.String,
    "name": pl.String,
    "score": pl.Float64,
    "chance": pl.Float64,
    "reasons": pl.List(pl.String),
    "title": pl.String,
    "url": pl.String,
    "evidence": pl.List(pl.Struct({"kind": pl.String, "text": pl.String, "posts": pl.List(_CITED_POST)})),
}


def _is_table(path: str) -> bool:
    return Path(path).suffix.lower() in _TABLE_SUFFIXES


def questions_from(router: Router, path: str, time: float | None = None) -> list[OpenQuestion]:
    """Read the questions of any source or TREC topic file. Raises an `InputError` if it has none.

    A question without a date is asked at `time`, which defaults to now.
    """
    index = router.index
    time = current_time(index) if time is None else time
    if is_topic_file(path):
        frame = read_topics(path)
    else:
        posts = read_questions(path)
        site = site_called(sites_of(posts)[0].name or None, router.sites)
        # In an index of several sites, people's ids begin with their site's.
        prefix = "" if sites_of(posts)[0].people_prefix else site.people_prefix
        frame = posts.filter(pl.col("parent_id").is_null()).with_columns(author=prefix + pl.col("author"))
    if frame.is_empty():
        raise InputError(f"{path}: holds no question to route")
    frame = frame.with_columns(
        author=pl.Series(router.people.askers(frame["author"].to_list()), dtype=pl.String)
    )
    held = int((index.history.ids.find(pack(frame["id"])) != ABSENT).sum())
    if held:
        logger.info("%s of these ids are posts in the index; to measure on past questions, use `eval`.", held)
    return [
        OpenQuestion(
            row["id"],
            row["title"] or "",
            row.get("url") or "",
            partial(
                Query.from_text,
                title=row["title"] or "",
                body=row["body"] or "",
                tags=row["tags"] or (),
                asker=row["author"],
                time=seconds(row["created_at"]) if row["created_at"] else time,
            ),
        )
        for row in frame.iter_rows(named=True)
    ]


class Request(NamedTuple):
    """The options that every shard ranks with. `explained` says whether reasons are needed."""

    k: int
    method: str | None
    only: People | None
    exclude: People | None
    explained: bool


def route_to_file(
    router: Router,
    questions: Sequence[OpenQuestion],
    path: str,
    k: int | None = None,
    method: str | None = None,
    only: People | None = None,
    exclude: People | None = None,
) -> None:
    """Rank people for each question, and write the lists.

    Args:
        router: The router to ask.
        questions: The questions.
        path: The output file. A table's extension gives a table with reasons, and any other a TREC run.
        k: The length of each list. The default is 10 for a table and 1,000 for a run.
        method: The method's name, or None for the default.
        only: If given, the only people who may be listed.
        exclude: People who may not be listed.
    """
    # A cluster's workers have no store, so they get only exact ids that the index has.
    if only is not None:
        only = [id for id in router.people.resolve_all(only, required=False) if router.knows(id)]
    exclude = [id for id in router.people.resolve_all(exclude) if router.knows(id)] or None
    request = Request(k or (10 if _is_table(path) else 1000), method, only, exclude, _is_table(path))
    name = router.method(method).name
    size = QUESTIONS_PER_SHARD if workers() > 1 else max(len(questions), 1)
    shards = (questions[start : start + size] for start in range(0, len(questions), size))
    lists: Iterable[Listed] = chain.from_iterable(spread(_route_shard, shards, router, request))
    if request.explained:
        # A cluster's workers have no store, so the passages are read here.
        index = router.index
        lists = (
            Answerers(index.history, *parts).about(asked.query(index), router.cached.facts)
            for asked, parts in zip(questions, lists, strict=True)
        )
    write_lists(path, questions, lists, name)


def _route_shard(router: Router, request: Request, questions: Sequence[OpenQuestion]) -> list[Listed]:
    """Return each question's ids, or if reasons are needed the arguments that make its `Answerers`."""
    k, method, only, exclude, explained = request
    queries = (asked.query(router.index) for asked in track(questions, "routing"))
    lists = (router.answerers(query, k, method, only, exclude) for query in queries)
    return [
        (each.slots, each.scores, each.explanations, each.chances) if explained else each.ids
        for each in lists
    ]


def write_lists(path: str, questions: Sequence[OpenQuestion], lists: Iterable[Listed], method: str) -> None:
    """Write a table with a row for each question and person, or a TREC run, by the file's extension."""
    if not _is_table(path):
        ids = [[who if isinstance(who, str) else who.id for who in people] for people in lists]
        run = Run.from_ids(ids, max(map(len, ids), default=0) or 1)
        write_run(path, [question.id for question in questions], run, method)
        return
    rows = [
        who.as_json()
        | {
            "question_id": asked.id,
            "rank": rank,
            "person": who.id,
            "title": shortened(asked.title),
            "url": asked.url or None,
        }
        for asked, answerers in zip(questions, lists, strict=True)
        for rank, who in enumerate(answerers, 1)
    ]
    table = pl.DataFrame(rows, _COLUMNS)
    is_csv = Path(path).suffix.lower() in (".csv", ".tsv")
    write_table(table.with_columns(pl.col("reasons").list.join("; ")) if is_csv else table, path)
