"""Classifies a user's tables as questions, answers or side tables, and groups them into exports."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial

import polars as pl

from askwho.errors import InputError
from askwho.sources.options import ReadOptions
from askwho.sources.rows import Export, Rows, Table, column_key, joined
from askwho.sources.schema import POSTS_SCHEMA, REQUIRED_COLUMNS, SIDE_KEYS, SIDE_SCHEMAS, TEXT
from askwho.sources.summary import Summary
from askwho.sources.tabular import stackexchange
from askwho.sources.tabular.coerce import typed
from askwho.sources.tabular.column_names import TableNames
from askwho.sources.tabular.id_columns import require_distinct_ids, with_own_ids, without_reddit_prefixes
from askwho.sources.tabular.later_dates import with_later_dates_settled
from askwho.sources.tabular.threads import with_marked_answers, with_parents

_QUESTIONS = re.compile("questions?|topics|threads|submissions", re.IGNORECASE)
_ANSWERS = re.compile("answers?|replies|comments", re.IGNORECASE)
_SCHEMA = {**POSTS_SCHEMA, "accepted_id": TEXT}


@dataclass(eq=False)
class _ReadTable:
    """A table that has been read. `kind` is "posts" or the name of a side table."""

    table: Table
    rows: Rows
    kind: str

    def has(self, *names: str) -> bool:
        return not set(names).isdisjoint(self.rows.frame.columns)

    def is_linked(self) -> bool:
        """Return whether the table has a column that links replies to their questions."""
        return self.has("parent_id", "post_type_id") or (self.has("thread") and self.has("id"))

    def holds(self) -> str | None:
        """Return "questions" or "answers" if the table's name says which it holds, and otherwise None."""
        questions, answers = _QUESTIONS.search(self.table.stem), _ANSWERS.search(self.table.stem)
        return None if bool(questions) == bool(answers) else "questions" if questions else "answers"


@dataclass
class _Group:
    """Tables that make one export."""

    posts: list[_ReadTable]
    side: dict[str, list[Rows]] = field(default_factory=dict)


def exports_of(tables: Sequence[Table], options: ReadOptions, summary: Summary) -> list[Export]:
    """Read tables and group those that belong together.

    Args:
        tables: The files, sheets or frames.
        options: The user's choices about reading, with their own names for our columns.
        summary: Receives a count of the tables and rows that are skipped.

    Returns:
        An export for each table of posts, or for each pair of a questions table and an answers table.
    """
    names = TableNames(options.columns)
    parts = []
    for table in tables:
        if len(tables) > 1 and stackexchange.is_unused_table(table.stem):
            summary.skip("dump tables that say nothing of who answers", 1, f"{table.folder}, {table.stem}")
            continue
        rows = table.read(partial(names.rename, table.stem))
        part = _ReadTable(table, rows, names.table_of(table.stem, rows.header))
        if part.kind == "posts":
            rows = with_own_ids(names.with_shared_columns("posts", rows), part.holds() == "answers")
            part.rows = without_reddit_prefixes(rows)
        if table.given or part.kind != "posts" or (part.has("id", "thread") and part.has("created_at")):
            parts.append(part)
        else:
            summary.skip("tables without an id and a date column", 1, rows.source)
    posts = [part for part in parts if part.kind == "posts"]
    if not posts:
        return _without_posts(parts, summary)
    for part in posts:
        part.rows = with_later_dates_settled(part.rows, summary)
    header = [name for part in posts for name in part.rows.header]
    names.require_chosen([*header, *options.document_header], posts[0].rows.source)
    if not any(part.is_linked() or part.holds() == "answers" for part in posts):
        posts += [
            _as_answers(part) for part in parts if part.kind == "comments" and "." not in part.table.stem
        ]
    groups = _groups(posts)
    for part in parts:
        if part.kind != "posts":
            _owner(part, groups).side.setdefault(part.kind, []).append(part.rows)
    return [_export(group, summary) for group in groups]


def _without_posts(parts: list[_ReadTable], summary: Summary) -> list[Export]:
    for part in parts:
        if part.table.given and part.kind == "documents":
            raise InputError(f"{part.rows.source}: holds documents, not posts; give it with --documents")
        if part.table.given:
            raise InputError(
                f"{part.rows.source}: holds {part.kind}, not posts; give the posts along with it"
            )
        summary.skip("side tables with no table of posts", 1, part.rows.source)
    return []


def _as_answers(comments: _ReadTable) -> _ReadTable:
    """Treat a table of comments as the answers, for a source that has no other replies."""
    comments.rows = comments.rows.with_frame(
        comments.rows.frame.rename({"post_id": "parent_id"}, strict=False)
    )
    comments.kind = "posts"
    return comments


def _groups(posts: list[_ReadTable]) -> list[_Group]:
    """Pair each table of questions with its table of answers. A table that has both is a group alone."""
    questions = [part for part in posts if not part.is_linked() and part.holds() != "answers"]
    answers = [
        part
        for part in posts
        if not part.has("post_type_id")
        and (part.holds() == "answers" or (questions and part.is_linked() and not _has_questions(part)))
    ]
    halves = questions + answers if questions and answers else []
    for part in halves:
        if part in answers and part.has("thread") and part.has("parent_id"):
            part.rows = _with_threads_as_parents(part.rows)
        part.rows = with_parents(part.rows, "questions" if part in questions else "answers")
    by_name: dict[tuple[str, str], list[_ReadTable]] = {}
    for part in halves:
        rest = _ANSWERS.sub("", _QUESTIONS.sub("", part.table.stem))
        by_name.setdefault((part.table.folder, rest), []).append(part)
    pairs = [pair for pair in by_name.values() if len(pair) > 1]
    if unpaired := [pair[0] for pair in by_name.values() if len(pair) == 1]:
        pairs.append(unpaired)
    whole = [part for part in posts if part not in halves]
    for part in whole:
        if not part.has("post_type_id"):
            part.rows = with_parents(part.rows, part.holds())
    return [_Group([part]) for part in whole] + [_Group(pair) for pair in pairs]


def _with_threads_as_parents(rows: Rows) -> Rows:
    """Link answers to their thread, where `parent_id` names only the comment that a nested reply follows."""
    links = typed(rows, {"thread": TEXT, "parent_id": TEXT}).frame
    return rows.with_frame(rows.frame.with_columns(parent_id=links["thread"].fill_null(links["parent_id"])))


def _has_questions(part: _ReadTable) -> bool:
    link = "parent_id" if part.has("parent_id") else "thread"
    return typed(part.rows, {link: TEXT}).frame[link].has_nulls()


def _owner(side: _ReadTable, groups: list[_Group]) -> _Group:
    """Choose the group that a side table belongs to, by its folder and then by its name."""

    def closeness(group: _Group) -> tuple[bool, bool]:
        table = group.posts[0].table
        return table.folder == side.table.folder, table.stem == side.table.stem.rpartition(".")[0]

    return max(groups, key=closeness)


def _export(group: _Group, summary: Summary) -> Export:
    first = group.posts[0]
    site = stackexchange.site_in(first.rows.source) if first.has("post_type_id") else None
    side = {kind: _side_rows(kind, parts, first.has("post_type_id")) for kind, parts in group.side.items()}
    tables = [
        stackexchange.posts(part.rows, site, summary) if part.has("post_type_id") else _without_solved(part)
        for part in group.posts
    ]
    if len(tables) > 1:
        for rows in tables:
            rows.require(REQUIRED_COLUMNS)
        tables = [joined([typed(rows, _SCHEMA) for rows in tables])]
    rows = tables[0]
    if first.has("id") and any(part.has("accepted_id", "post_type_id") for part in group.posts):
        rows.require(REQUIRED_COLUMNS)
        rows = stackexchange.with_accepted(typed(rows, _SCHEMA))
    export = Export(rows, side, site, label=first.table.label)
    may_clash = len(group.posts) > 1 or first.has("thread") or first.holds() == "answers"
    if may_clash and first.has("id"):
        export = _with_answers_apart(export)
    require_distinct_ids(export.posts)
    return export


def _side_rows(kind: str, parts: list[Rows], is_stackexchange: bool) -> Rows:
    for rows in parts:
        rows.require(SIDE_KEYS[kind])
    rows = joined([typed(rows, SIDE_SCHEMAS[kind]) for rows in parts])
    has_codes = "votetypeid" in map(column_key, rows.header)
    return stackexchange.side(kind, rows) if has_codes or (is_stackexchange and kind != "votes") else rows


def _without_solved(part: _ReadTable) -> Rows:
    """Clear `accepted` on questions, where one column marks both solved questions and solutions."""
    rows = part.rows
    if not (part.has("accepted") and part.has("parent_id")) or "accepted" in map(column_key, rows.header):
        return rows
    is_reply = typed(rows, {"parent_id": TEXT}).frame["parent_id"].is_not_null()
    return rows.with_frame(rows.frame.with_columns(accepted=pl.when(is_reply).then("accepted")))


def _with_answers_apart(export: Export) -> Export:
    """Prefix the answers' ids if any of them is also a question's id."""
    keys = typed(export.posts, {"id": TEXT, "parent_id": TEXT}).frame
    questions = keys.filter(pl.col("parent_id").is_null())["id"]
    answers = keys.filter(pl.col("parent_id").is_not_null())
    if not (answers["id"].is_in(questions.implode()) | answers["id"].eq(answers["parent_id"])).any():
        return export
    return with_marked_answers(export)
