"""Turns the files, frames and evaluations that `compare` takes into the frames that are scored.

All ids come out as they stand in TREC files, so those of frames and evaluations are percent-encoded.
"""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from askwho.errors import InputError
from askwho.eval.results import Results
from askwho.eval.trec.io import encode_id, read_qrels, read_run

# Each column's names in askwho, PyTerrier and ir_measures.
_COLUMNS = {
    "question": ("question", "qid", "query_id"),
    "person": ("person", "docno", "doc_id"),
    "score": ("score",),
    "relevance": ("relevance", "label"),
}


@dataclass(frozen=True)
class _EvaluatedMethod:
    results: Results
    method: str


def qrels_frame(qrels: Any) -> pl.DataFrame:
    """Return the columns question, person and relevance of a file, a frame or an evaluation."""
    if isinstance(qrels, str | os.PathLike):
        return read_qrels(Path(qrels))
    if isinstance(qrels, Results):
        answerers = zip(qrels.tests.questions["id"], qrels.tests.answerers, strict=True)
        rows = [(question, person, 1) for question, true in answerers for person in true]
        qrels = pl.DataFrame(rows, ["question", "person", "relevance"], orient="row")
    return _checked(qrels, "relevance", "the qrels")


def run_frame(name: str, run: Any) -> pl.DataFrame:
    """Return the columns question, person and score of a value of `named_runs`."""
    if isinstance(run, Path):
        return read_run(run)
    if isinstance(run, _EvaluatedMethod):
        ranked = run.results.runs[run.method]
        rows, places = np.nonzero(ranked.lists >= 0)
        return pl.select(
            question=_encoded(run.results.tests.questions["id"]).gather(rows),
            person=_encoded(pl.Series(ranked.people, dtype=pl.String)).gather(ranked.lists[rows, places]),
            score=pl.Series(ranked.depth - places, dtype=pl.Float64),
        )
    return _checked(run, "score", f"the run {name!r}")


def named_runs(runs: Iterable[Any]) -> dict[str, Any]:
    """Name each run: by its key, its method, its file's stem (or path, if the stem is taken) or its place."""
    found = list(_flattened(runs))
    names = [
        name or (run.stem if isinstance(run, Path) else f"run {place}")
        for place, (name, run) in enumerate(found, 1)
    ]
    uses = Counter(names)
    named = {}
    for name, (given, run) in zip(names, found, strict=True):
        unique = str(run) if uses[name] > 1 and isinstance(run, Path) and not given else name
        if unique in named:
            raise InputError(f"two runs are named {unique!r}: give each run once, under a name of its own")
        named[unique] = run
    if not named:
        raise InputError("no runs to compare: give at least one after the qrels")
    return named


def _flattened(runs: Any, name: str = "") -> Iterator[tuple[str, Any]]:
    """Yield each single run with the name that it was given, which may be empty."""
    if isinstance(runs, Results):
        for method in runs:
            yield f"{name} {method}" if name else method, _EvaluatedMethod(runs, method)
    elif isinstance(runs, str | os.PathLike):
        yield name, Path(runs)
    elif name or hasattr(runs, "columns") or not isinstance(runs, Iterable):
        yield name, runs
    elif isinstance(runs, Mapping):
        for key, run in runs.items():
            yield from _flattened(run, str(key))
    else:
        for run in runs:
            yield from _flattened(run)


def _checked(frame: Any, value: str, source: str) -> pl.DataFrame:
    """Take the ids and the number `value` from a Polars or pandas frame, and check every row."""
    if not hasattr(frame, "columns"):
        raise InputError(
            f"{source}: cannot read {type(frame).__name__}: give a path, a frame or an Evaluation"
        )
    if len(frame) == 0:
        raise InputError(f"{source}: the frame is empty: give a row for each question and person")
    question, person, numbers = (_column(frame, name, source) for name in ("question", "person", value))
    for ids in (question, person):
        if not (ids.dtype.is_integer() or ids.dtype in (pl.String, pl.Categorical, pl.Enum)):
            raise InputError(f"{source}: the {ids.name} ids are {ids.dtype}: give text or whole numbers")
    rows = pl.DataFrame(
        [question.cast(pl.String), person.cast(pl.String), numbers.cast(pl.Float64, strict=False)]
    )

    def refuse(wrong: pl.Expr, problem: str) -> None:
        for row in rows.with_row_index("row", 1).filter(wrong).head(1).iter_rows(named=True):
            raise InputError(f"{source}, row {row['row']}: {problem.format(**row)}")

    number = pl.col(value)
    refuse(
        pl.any_horizontal(pl.col("question", "person").fill_null("") == ""), "an id is missing: fill it in"
    )
    refuse(number.fill_nan(None).is_null(), f"the {value} is missing or not a number: give a number")
    if value == "relevance":
        refuse(number % 1 != 0, "the relevance is {relevance}: give a whole number")
    refuse(
        ~pl.col("person").is_first_distinct().over("question"),
        "{person} appears twice for question {question}: keep one of the rows",
    )
    return rows.with_columns(_encoded(rows["question"]), _encoded(rows["person"]))


def _column(frame: Any, name: str, source: str) -> pl.Series:
    theirs = next((column for column in _COLUMNS[name] if column in frame.columns), None)
    if theirs is None:
        raise InputError(f"{source}: no {name} column: add one named {' or '.join(_COLUMNS[name])}")
    values = frame[theirs]
    if isinstance(values, pl.Series):
        return values.alias(name)
    # Through Python values, because `pl.from_pandas` needs pyarrow.
    return pl.Series(name, values.astype(object).where(values.notna(), None).tolist(), strict=False)


def _encoded(ids: pl.Series) -> pl.Series:
    distinct = ids.unique()
    return ids.replace(distinct, pl.Series([encode_id(text) for text in distinct], dtype=pl.String))
