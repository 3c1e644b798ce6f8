"""Reads the first title, body and tags of edited questions from a Stack Exchange dump's PostHistory.xml.

The table has a row for each change of one field. Its bodies are the Markdown that people typed, whereas
Posts.xml has HTML. The schema is described at https://meta.stackexchange.com/q/2677.
"""

import re
from collections.abc import Iterator
from pathlib import Path, PurePath

import polars as pl

from askwho.sources.files.discovery import expand
from askwho.sources.files.file import File
from askwho.sources.files.xml_file import read_batches
from askwho.sources.formats.stackexchange import dump
from askwho.sources.loading import scratch_folder
from askwho.sources.rows import PLACE, Rows
from askwho.sources.schema import POSTS_SCHEMA
from askwho.sources.summary import Summary
from askwho.sources.tabular.coerce import typed

# Each field's PostHistoryTypeId for its initial value, an edit and a rollback.
_TYPES = {"title": ("1", "4", "7"), "body": ("2", "5", "8"), "tags": ("3", "6", "9")}
FIELDS = tuple(_TYPES)
_COLUMNS = {"PostId": "id", "PostHistoryTypeId": "type", "Text": "text"}
_OTHER_TABLE = re.compile(r"(?i)(?:.+-)?(?:users|votes|comments|badges|tags|postlinks)\.(?:xml.*|7z)")
# The ids of several sites differ only by a prefix, so the time tells whose a question is.
KEY = ("number", "created_at")


def first_versions(path: Path, questions: pl.DataFrame) -> Iterator[pl.DataFrame]:
    """Read the first and last text of some questions. The files are streamed, and only those rows are kept.

    Args:
        path: A file, folder or archive that holds Stack Exchange dumps.
        questions: The `KEY` columns of the questions: the id without a site's prefix, and the time.

    Yields:
        A frame for each dump that has a PostHistory.xml. It has `KEY`, and `first_NAME` and `last_NAME` for
        each of `FIELDS`. The first value is null if the field was never edited, or the history lacks it.

    Raises:
        InputError: A file cannot be read.
    """
    with scratch_folder(path) as scratch:
        files = [
            file
            for each in (path, *dump.companions(path, ["posthistory"]))
            for file in expand(each, scratch, _is_wanted, given=True)
        ]
        # As in `dump.load`, PostsWithDeleted.xml replaces Posts.xml.
        files.sort(key=lambda file: file.basename)
        posts = {dump.dump_of(file): file for file in files if dump.holds_posts(file)}
        for file in files:
            if file.basename == "posthistory.xml" and dump.dump_of(file) in posts:
                last = _last_text(posts[dump.dump_of(file)], questions)
                yield last.join(_first_text(file, last["number"]), on="number", how="left")


def _is_wanted(name: str) -> bool:
    return not _OTHER_TABLE.fullmatch(PurePath(name).name)


def _last_text(file: File, questions: pl.DataFrame) -> pl.DataFrame:
    columns = {"id": "number", "created_at": "created_at"} | {name: f"last_{name}" for name in FIELDS}
    return pl.concat(
        rows.frame.select(*columns).rename(columns).join(questions, on=KEY, how="semi")
        for rows in dump.post_batches(file, None, Summary())
    )


def _first_text(file: File, ids: pl.Series) -> pl.DataFrame:
    """Return the initial value of each field that was edited, in the form that Posts.xml gives it."""
    kind, wanted = pl.col("type"), ids.to_frame("id")
    is_initial = kind.is_in([initial for initial, *_ in _TYPES.values()])
    revisions = pl.concat(
        batch.join(wanted, on="id", how="semi", maintain_order="left").with_columns(
            pl.when(is_initial).then("text")
        )
        for batch in read_batches(file.path, file.name, _COLUMNS)
    )
    first = revisions.group_by("id").agg(
        pl.col(PLACE).first(),
        *(
            pl.when(kind.is_in(changes).any())
            .then(pl.col("text").filter(kind == initial).first())
            .alias(name)
            for name, (initial, *changes) in _TYPES.items()
        ),
    )
    first = first.with_columns(_as_html(first["body"]))
    first = typed(dump.with_tag_lists(Rows(first, file.name)), POSTS_SCHEMA).frame
    return first.select(pl.col("id").alias("number"), pl.col(FIELDS).name.prefix("first_"))


def _as_html(bodies: pl.Series) -> pl.Series:
    """Render Markdown, so that link targets and code listings are analysed as in every other post."""
    from markdown_it import MarkdownIt

    markdown = MarkdownIt("commonmark").enable("table")
    return pl.Series(bodies.name, [body and markdown.render(body) for body in bodies], pl.String)
