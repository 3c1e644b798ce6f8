"""Reads any mix of files, frames and dicts into one posts table."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any, Protocol, TypeAlias

import polars as pl

from askwho._util.progress import logger
from askwho.errors import InputError
from askwho.sources.normalise.merge import normalise
from askwho.sources.options import Columns, ReadOptions
from askwho.sources.rows import Export, Naming, Rows, Table
from askwho.sources.schema import POSTS_SCHEMA, Posts
from askwho.sources.summary import Summary
from askwho.sources.tabular import frames
from askwho.sources.tabular.classify import exports_of
from askwho.sources.tabular.column_names import TableNames


class PandasFrame(Protocol):
    def reset_index(self) -> Any: ...


Source: TypeAlias = (
    str | os.PathLike[str] | pl.DataFrame | PandasFrame | Mapping[str, Any] | Sequence["Source"]
)


def read(
    *sources: Source,
    columns: Columns | None = None,
    pull_requests: bool = False,
    site: str | None = None,
    documents: Source | None = None,
) -> Posts:
    """Read any mix of sources into one checked posts table.

    Args:
        sources: Paths, Polars or pandas frames, rows as dicts, or lists of these.
        columns: For each column of ours, its name in the user's tables.
        pull_requests: Whether GitHub pull requests are read as questions.
        site: The name of the site, for sources that do not name their own.
        documents: Sources of documents, which become the side table `documents`.

    Returns:
        The posts in time order, with their side tables and a summary of what was skipped.

    Raises:
        InputError: A source is missing or cannot be read.
    """
    return _read(
        sources, ReadOptions(columns or {}, pull_requests, site), () if documents is None else [documents]
    )


def read_questions(*sources: Source) -> Posts:
    """Read questions to route. Each needs only an id and a title or body.

    Args:
        sources: Anything that `read` accepts.

    Returns:
        A posts table, in which the columns that the sources lack are null.
    """
    return _read(sources, ReadOptions(questions_only=True))


def read_post(post: Mapping[str, Any]) -> dict[str, Any]:
    """Read one post, by the same rules as a table.

    Args:
        post: The post's values under our column names. `parent_id` and `author` may be left out.

    Returns:
        The post with every column of the posts table.

    Raises:
        InputError: The post has no id or no creation time, or a value cannot be read.
    """
    rows = frames.from_dicts([{"parent_id": None, "author": None, **post}])
    return normalise([Export(rows)], Summary(), ReadOptions()).row(0, named=True)


def _read(sources: Sequence[Source], options: ReadOptions, documents: Sequence[Source] = ()) -> Posts:
    parts, document_parts = list(_flatten(sources)), list(_flatten(documents))
    only = parts[0] if len(parts) == 1 else None
    if (
        isinstance(only, Posts)
        and not document_parts
        and options.site is None
        and only.is_checked()
        and (options.questions_only or not only["created_at"].has_nulls())
    ):
        return only

    summary = Summary(
        dumps=tuple(path for part in parts if isinstance(part, Posts) for path in part.summary.dumps)
    )
    document_rows = [
        TableNames(options.columns).with_shared_columns("documents", rows)
        for part in document_parts
        for rows in _load_documents(part, options, summary)
    ]
    options = replace(options, document_header=tuple(name for rows in document_rows for name in rows.header))
    if document_rows and not parts:
        TableNames(options.columns).require_chosen(options.document_header, document_rows[0].source)
    summary.sources = [_name_of(part) for part in parts + document_parts]
    posts = normalise(_exports(parts, options, summary), summary, options)
    if document_rows:
        posts = _with_documents(posts, document_rows)
    if summary.skipped or not all(isinstance(part, Posts) for part in parts + document_parts):
        logger.info("%s", summary)
    return posts


def _exports(parts: list[Any], options: ReadOptions, summary: Summary) -> Iterator[Export]:
    """Load all the sources, and yield their exports. Nothing refers to them once they have been taken."""
    exports = []
    for load, batch in groupby(parts, lambda part: _loader(part, options)):
        exports += load(list(batch), options, summary)
    yield from exports


def _load_documents(source: Any, options: ReadOptions, summary: Summary) -> list[Rows]:
    from askwho.sources.documents import load_path

    naming = TableNames(options.columns).rename_documents
    if isinstance(source, Path):
        return load_path(source, naming, summary)
    if isinstance(source, Posts) and source.side.documents.height:
        source = source.side.documents
    return [_frame_reader(source)(naming)]


def _with_documents(posts: Posts, tables: list[Rows]) -> Posts:
    from askwho.sources.documents import merge_documents

    summary = posts.summary
    documents = merge_documents(tables, posts.side.documents, summary)
    summary.counts = (summary.counts if posts.height else {}) | {"documents": documents["id"].n_unique()}
    return Posts.wrap(posts, replace(posts.side, documents=documents), summary, checked=True)


def _name_of(source: Any) -> str:
    if isinstance(source, Path):
        return str(source)
    return "the list of posts" if isinstance(source, list) else "the data frame"


def _flatten(sources: Sequence[Any]) -> Iterator[Any]:
    for source in sources:
        if isinstance(source, str | os.PathLike):
            yield Path(source).expanduser()
        elif isinstance(source, Mapping):
            yield [source]
        elif not isinstance(source, list | tuple):
            yield source
        elif source and all(isinstance(row, Mapping) for row in source):
            yield list(source)
        else:
            yield from _flatten(source)


def _loader(source: Any, options: ReadOptions) -> Callable[[list[Any], ReadOptions, Summary], list[Export]]:
    if isinstance(source, Path):
        # Rows from a program need none of the file formats.
        from askwho.sources.loading import load_paths

        return load_paths
    is_ours = isinstance(source, Posts) or (isinstance(source, list) and not options.columns)
    return _load_ours if is_ours else _load_frames


def _load_ours(sources: list[Any], options: ReadOptions, summary: Summary) -> list[Export]:
    return [
        _export_of_posts(source, options, summary)
        if isinstance(source, Posts)
        else Export(frames.from_dicts(source))
        for source in sources
    ]


def _export_of_posts(posts: Posts, options: ReadOptions, summary: Summary) -> Export:
    export = frames.from_posts(posts)
    if set(posts.columns) >= set(POSTS_SCHEMA) or set(posts.columns) <= set(POSTS_SCHEMA):
        return export
    # Some columns may have been renamed, so they are recognised like those of any other frame.
    return replace(export, posts=_load_frames([pl.DataFrame(posts)], options, summary)[0].posts)


def _load_frames(sources: list[Any], options: ReadOptions, summary: Summary) -> list[Export]:
    tables = [Table(_frame_reader(source), "", str(n), "table", True) for n, source in enumerate(sources)]
    return exports_of(tables, options, summary)


def _frame_reader(source: Any) -> Callable[[Naming], Rows]:
    if isinstance(source, pl.DataFrame):
        return partial(Rows.numbered, source, "the data frame")
    if isinstance(source, list):
        return partial(frames.from_dicts, source, "the list of posts")
    if hasattr(source, "reset_index") and hasattr(source, "columns"):
        return partial(frames.from_pandas, source)
    raise InputError(
        f"cannot read posts from {type(source).__name__}; pass a path, a data frame or a list of dicts"
    )
