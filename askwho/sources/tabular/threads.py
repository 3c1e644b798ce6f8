"""Works out which rows of a user's table are questions, and what each other row replies to."""

from dataclasses import replace

import polars as pl

from askwho.sources.rows import Export, Rows
from askwho.sources.schema import COUNT, TEXT, TIME
from askwho.sources.tabular.coerce import typed

_QUESTION_WORDS = ("question", "q", "topic", "thread", "ticket", "issue")
_ANSWER_WORDS = ("answer", "a", "reply", "comment", "response")
_ANSWER_PREFIX = "a"
_NO_PARENT = ("0", "-1")


def with_parents(rows: Rows, holds: str | None) -> Rows:
    """Derive `parent_id` from thread ids, post types or dotted ids.

    Args:
        rows: A table of posts.
        holds: "questions" or "answers" if the table is known to hold only those, and otherwise None.

    Returns:
        The rows with `parent_id`, or unchanged if nothing in the table links replies to questions.
    """
    columns = set(rows.frame.columns)
    if "id" not in columns:
        return _from_thread_alone(rows, holds) if "thread" in columns else rows
    if "parent_id" in columns:
        return rows if holds == "answers" else _without_zero_parent(rows)
    is_question = _marked_questions(rows, holds)
    if "thread" in columns:
        return _from_threads(rows, is_question)
    # 4.10 replies to 4, which a spreadsheet may have saved as 4.0.
    ids = _ids(rows, "id")
    if not ids.str.contains(r"^\d+$").any():
        ids = ids.str.replace(r"^(\d+)\.0$", "$1")
    stems = ids.str.extract(r"^(.+)\.\d+$")
    if is_question is None:
        if not stems.is_in(ids.implode()).any():
            return rows
        is_question = stems.is_null()
    rows.refuse(
        ~is_question & stems.is_null() & _is_post(rows),
        ids,
        "is a reply, but nothing tells to what; name the column that does with --column parent_id=NAME",
    )
    return rows.with_frame(rows.frame.with_columns(id=ids, parent_id=pl.when(~is_question).then(stems)))


def with_marked_answers(export: Export) -> Export:
    """Prefix the ids of answers, for a site that numbers answers and questions separately."""
    if export.answer_prefix:
        return export
    keys = typed(export.posts, {"id": TEXT, "parent_id": TEXT}).frame
    ids = pl.when(keys["parent_id"].is_null()).then(keys["id"]).otherwise(_ANSWER_PREFIX + keys["id"])
    posts = export.posts.with_frame(export.posts.frame.with_columns(id=ids))
    return replace(export, posts=posts, answer_prefix=_ANSWER_PREFIX)


def _ids(rows: Rows, name: str) -> pl.Series:
    return typed(rows, {name: TEXT}).frame[name]


def _is_post(rows: Rows) -> pl.Series:
    """Mark the rows that have an id and a date. Others, such as a total, are skipped and counted later."""
    dates = typed(rows, {"created_at": TEXT}).frame["created_at"]
    return _ids(rows, "id").is_not_null() & dates.is_not_null()


def _without_zero_parent(rows: Rows) -> Rows:
    """Read a parent of 0 or -1 as none, unless some parent is empty or a post has that id."""
    parents = _ids(rows, "parent_id")
    if parents.has_nulls():
        return rows
    is_zero = parents.is_in(_NO_PARENT) & ~parents.is_in(_ids(rows, "id").implode())
    if not is_zero.any():
        return rows
    if "title" in rows.frame.columns and _ids(rows, "title").filter(is_zero).is_null().all():
        return rows
    return rows.with_frame(rows.frame.with_columns(parent_id=pl.when(~is_zero).then(parents)))


def _marked_questions(rows: Rows, holds: str | None) -> pl.Series | None:
    """Mark the questions by the `type` or `post_number` column or by `holds`, or return None."""
    if "type" in rows.frame.columns:
        words = _ids(rows, "type").str.strip_chars().str.to_lowercase()
        is_known = words.is_in(_QUESTION_WORDS + _ANSWER_WORDS).fill_null(False)
        # A column of this name may also hold bug, feature and question.
        if words.is_in(_ANSWER_WORDS).any() or is_known.all():
            rows.refuse(
                ~is_known & _is_post(rows), words, "is neither question nor answer; write one of these"
            )
            return words.is_in(_QUESTION_WORDS).fill_null(False)
    if "post_number" in rows.frame.columns:
        return typed(rows, {"post_number": COUNT}).frame["post_number"].eq_missing(1)
    return None if holds is None else pl.repeat(holds == "questions", rows.frame.height, eager=True)


def _from_thread_alone(rows: Rows, holds: str | None) -> Rows:
    """Make ids for a table that has only thread ids: one row per question, or answers without ids."""
    threads = _ids(rows, "thread")
    if (
        holds != "answers"
        and ("title" in rows.frame.columns or holds)
        and threads.drop_nulls().is_unique().all()
    ):
        return rows.with_frame(rows.frame.with_columns(id=threads, parent_id=None))
    rows.require(["author", "created_at"])
    facts = typed(rows, {"author": TEXT, "created_at": TIME}).frame
    made_up = pl.format(
        "{}.{}.{}", threads, facts["author"].fill_null(""), facts["created_at"].dt.epoch("ms")
    )
    rows = rows.with_frame(rows.frame.with_columns(id=made_up))
    return _from_threads(rows, _marked_questions(rows, holds))


def _from_threads(rows: Rows, is_question: pl.Series | None) -> Rows:
    """Link replies by thread. A question takes its thread's id, which later replies also refer to."""
    ids, threads = _ids(rows, "id"), _ids(rows, "thread")
    if is_question is None:
        is_question = threads.is_null() | threads.eq_missing(ids)
        if not threads.has_nulls() and 2 * is_question.sum() <= threads.n_unique():
            rows.require(["created_at"])
            times = typed(rows, {"created_at": TIME}).frame.with_columns(threads)
            order = times.select(pl.col("created_at").rank("ordinal").over("thread")).to_series()
            is_question = order.eq_missing(1)
    rows.refuse(
        ~is_question & threads.is_null() & _is_post(rows), ids, "is a reply with no thread; fill it in"
    )
    return rows.with_frame(
        rows.frame.with_columns(
            id=pl.when(is_question).then(threads.fill_null(ids)).otherwise(ids),
            parent_id=pl.when(~is_question).then(threads),
        )
    )
