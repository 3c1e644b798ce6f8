"""Reads a test collection's topics, qrels and pools from TREC files, data frames or dicts."""

import math
import os
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any

from askwho._util.text import listed
from askwho._util.time import seconds
from askwho.errors import InputError
from askwho.eval.trec.io import decode_id, read_qrels, read_run
from askwho.eval.trec.topics import read_topics
from askwho.sources.dates import parse_moment

# A path, a Polars or pandas frame, or a dict by topic id.
Table = Any

# The names that a column may have: ours, then PyTerrier's and those of ir_datasets.
_TOPIC = ("topic", "question", "id", "qid", "query_id")
_PERSON = ("person", "docno", "doc_id")
_GRADE = ("relevance", "grade", "label")
_TITLE = ("title", "query", "text")


@dataclass(frozen=True)
class Topic:
    """One query. `time` is in seconds since 1970, or None if the topic is undated."""

    title: str
    body: str
    tags: list[str]
    asker: str | None
    time: float | None


def load_topics(source: Table) -> dict[str, Topic]:
    """Return the topics by id, from a topic file, a frame, or a dict of texts by id."""
    if isinstance(source, Mapping):
        columns = {"id": list(source), "title": list(source.values())}
    else:
        columns = _columns(read_topics(source) if _is_path(source) else source, "topics")
    ids = _ids(columns, _TOPIC, "topics")
    blank = [None] * len(ids)
    titles = _column(columns, _TITLE, "topics", blank if "body" in columns else None)
    others = (columns.get(name, blank) for name in ("body", "tags", "author", "created_at"))
    topics: dict[str, Topic] = {}
    for topic, title, body, tags, asker, asked in zip(ids, titles, *others, strict=True):
        if topic in topics:
            raise InputError(f"topics: {topic!r} appears twice: give each topic its own id")
        if not isinstance(title or "", str) or not isinstance(body or "", str):
            raise InputError(f"topics: the text of {topic!r} is not a string: give its words")
        if not f"{title or ''}{body or ''}".strip() and not listed(tags):
            raise InputError(f"topics: {topic!r} has no text: give it a title, a body or tags")
        time = seconds(parse_moment(asked)) if asked else None
        topics[topic] = Topic(title or "", body or "", listed(tags), _id(asker), time)
    return topics


def load_qrels(source: Table) -> dict[str, dict[str, int]]:
    """Return each topic's grades by person, from a qrels file, a frame, or a dict of that same shape.

    As in trec_eval, a person with a negative grade counts as unjudged, and is left out.
    """
    if isinstance(source, Mapping):
        if not all(isinstance(grades, Mapping) for grades in source.values()):
            raise InputError("qrels: give each topic a dict of grades by person, such as {'1': {'ann': 2}}")
        columns = _pairs(source) | {"grade": [grade for its in source.values() for grade in its.values()]}
    else:
        columns = _decoded(read_qrels(source)) if _is_path(source) else _columns(source, "qrels")
    topics, people = _ids(columns, _TOPIC, "qrels"), _ids(columns, _PERSON, "qrels")
    qrels: dict[str, dict[str, int]] = {}
    for topic, person, grade in zip(topics, people, _column(columns, _GRADE, "qrels"), strict=True):
        if not isinstance(grade, Real) or not float(grade).is_integer():
            raise InputError(
                f"qrels: the grade of {person!r} for topic {topic!r} is {grade!r}: give a whole number"
            )
        if person in qrels.setdefault(topic, {}):
            raise InputError(f"qrels: {person!r} appears twice for topic {topic!r}: keep one of the grades")
        qrels[topic][person] = int(float(grade))
    return {
        topic: {person: grade for person, grade in grades.items() if grade >= 0}
        for topic, grades in qrels.items()
    }


def load_pools(source: Table) -> dict[str, list[str]]:
    """Return the people to rank for each topic, from a run file, a frame, or a dict of lists of ids."""
    if isinstance(source, Mapping):
        if any(isinstance(people, str | int | None) for people in source.values()):
            raise InputError("pools: give each topic a list of people, such as {'1': ['ann', 'bob']}")
        columns = _pairs(source)
    else:
        columns = _decoded(read_run(source)) if _is_path(source) else _columns(source, "pools")
    pools: dict[str, list[str]] = {}
    for topic, person in zip(_ids(columns, _TOPIC, "pools"), _ids(columns, _PERSON, "pools"), strict=True):
        pools.setdefault(topic, []).append(person)
    return pools


def _is_path(source: Table) -> bool:
    return isinstance(source, str | os.PathLike)


def _pairs(people_by_topic: Mapping[Any, Any]) -> dict[str, list[Any]]:
    pairs = [(topic, person) for topic, people in people_by_topic.items() for person in people]
    return {"topic": [topic for topic, _ in pairs], "person": [person for _, person in pairs]}


def _columns(frame: Any, what: str) -> dict[str, list[Any]]:
    """Return a frame's columns as lists, with None for each missing value."""
    if not hasattr(frame, "columns"):
        raise InputError(f"{what}: cannot read a {type(frame).__name__}: give a path, a data frame or a dict")
    if len(set(frame.columns)) < len(frame.columns):
        raise InputError(f"{what}: two columns have the same name: keep one")
    if hasattr(frame, "notna"):  # pandas has several markers for a missing value.
        frame = frame.astype(object).where(frame.notna(), None)
    return {str(name): frame[name].to_list() for name in frame.columns}


def _decoded(frame: Any) -> dict[str, list[Any]]:
    """Return the columns of a TREC file, with the ids' percent-encoding undone."""
    columns = _columns(frame, "the file")
    return columns | {name: list(map(decode_id, columns[name])) for name in ("question", "person")}


def _column(
    columns: dict[str, list[Any]], names: tuple[str, ...], what: str, default: list[Any] | None = None
) -> list[Any]:
    """Return the one column that has any of these names."""
    found = [name for name in names if name in columns]
    if len(found) > 1:
        raise InputError(f"{what}: the columns {found[0]} and {found[1]} mean the same: keep one")
    if found:
        return columns[found[0]]
    if default is None:
        raise InputError(f"{what}: a column is missing: name one {' or '.join(names)}")
    return default


def _id(value: Any) -> str | None:
    """Return an id as text. pandas turns whole numbers into floats in a column that has a gap."""
    if isinstance(value, float):
        value = None if math.isnan(value) else int(value) if value.is_integer() else value
    return None if value is None else str(value).strip() or None


def _ids(columns: dict[str, list[Any]], names: tuple[str, ...], what: str) -> list[str]:
    ids = [_id(value) or "" for value in _column(columns, names, what)]
    if not ids:
        raise InputError(f"{what}: there are no rows: give one or more")
    if "" in ids:
        raise InputError(f"{what}, row {ids.index('') + 1}: the {names[0]} is missing: give its id")
    return ids
