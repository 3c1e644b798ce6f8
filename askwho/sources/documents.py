"""Reads sources of documents into the `documents` side table."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import polars as pl

from askwho.errors import InputError
from askwho.sources.files.discovery import expand, matching
from askwho.sources.files.file import File
from askwho.sources.formats import git
from askwho.sources.formats import table as table_format
from askwho.sources.formats.github import export as github
from askwho.sources.formats.registry import FORMATS
from askwho.sources.loading import scratch_folder
from askwho.sources.normalise.merge import bots_among
from askwho.sources.rows import PLACE, Naming, Rows, joined
from askwho.sources.schema import SIDE_KEYS, SIDE_SCHEMAS
from askwho.sources.summary import Summary
from askwho.sources.tabular.coerce import typed

_SCHEMA = SIDE_SCHEMAS["documents"]
_CONTENT = ("created_at", "title", "body", "tags", "url")
_HAS_TEXT = pl.any_horizontal(pl.col("title", "body", "tags").is_not_null())
_ADVICE = f"give --documents {table_format.DESCRIPTION}, a git repository, or GitHub pull requests as JSON"


def load_path(pattern: Path, naming: Naming, summary: Summary) -> list[Rows]:
    """Read the documents in a file, folder, glob, archive or git repository.

    Args:
        pattern: The path or glob pattern that the user gave.
        naming: Maps a table's header to our column names.
        summary: Receives a count of whatever is skipped.

    Raises:
        InputError: The path cannot be read, or it holds no documents.
    """
    found: list[Rows] = []
    with scratch_folder(pattern) as scratch:
        files: list[File] = []
        for path in matching(pattern):
            if git.is_repository(path):
                found.append(git.commits(path, summary))
            else:
                files += expand(path, scratch, lambda name: True, given=path == pattern)
        found += _load_files(files, naming, summary)
    if not found:
        raise InputError(f"{pattern}: holds no documents; {_ADVICE}")
    return found


def _load_files(files: Sequence[File], naming: Naming, summary: Summary) -> Iterator[Rows]:
    of_github = []
    for file in files:
        owner = next((each for each in FORMATS if each.claims(file)), None)
        if owner is github:
            of_github.append(file)
        elif owner is table_format:
            for table in table_format.tables_in([file], summary):
                rows = table.read(naming)
                if table.given or {"id", "author"} <= set(rows.frame.columns):
                    yield rows
                else:
                    summary.skip("tables without an id and an author column", 1, rows.source)
        elif file.given:
            raise InputError(f"{file.name}: not a source of documents; {_ADVICE}")
        else:
            summary.skip("files that are not a source of documents", 1, file.name)
    if of_github:
        yield github.pull_requests(of_github)


def merge_documents(parts: Sequence[Rows], held: pl.DataFrame, summary: Summary) -> pl.DataFrame:
    """Check tables of documents, and merge them into one with a row for each id and author.

    Args:
        parts: The tables, under our column names. Of two rows with one id and author, the later is kept.
        held: The documents that came with the posts. They count as earlier than `parts`.
        summary: Receives a count of the rows that are skipped.

    Raises:
        InputError: A column is missing, or a value cannot be read.
    """
    earlier = typed(Rows.numbered(held, "the documents table"), _SCHEMA)
    rows = joined([earlier, *(_usable(part, summary) for part in parts)])
    is_last = rows.frame.select(pl.struct(SIDE_KEYS["documents"]).is_last_distinct()).to_series()
    rows = rows.without(~is_last, "documents replaced by a later row with the same id and author", summary)
    return rows.frame.drop(PLACE)


def _usable(rows: Rows, summary: Summary) -> Rows:
    rows.require([*SIDE_KEYS["documents"], "title" if "title" in rows.frame.columns else "body"])
    rows = typed(rows, _SCHEMA)
    # A document's text need only be in one of its rows.
    shared = pl.col(_CONTENT).fill_null(strategy="forward").fill_null(strategy="backward").over("id")
    rows = rows.with_frame(
        rows.frame.with_columns(pl.when(_HAS_TEXT).then(pl.col(_CONTENT)).otherwise(shared))
    )
    required = {key: pl.col(key).is_not_null() for key in SIDE_KEYS["documents"]} | {"text": _HAS_TEXT}
    for name, is_given in required.items():
        empty = ~rows.frame.select(is_given).to_series()
        if len(empty) and empty.all():
            raise InputError(f"{rows.place(0)}: {name} is empty, as in every row; fill it in")
        rows = rows.without(empty, f"documents with no {name}", summary)
    authors, names = rows.frame["author"], rows.frame["author_name"]
    bots = bots_among(authors, names)
    return rows.without(
        (authors.is_in(bots) | names.is_in(bots)).fill_null(False), "documents by bots", summary
    )
