"""The top-level `read`, which accepts index folders as well as exports and frames."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from askwho import sources
from askwho.sources.options import Columns
from askwho.sources.schema import Posts
from askwho.store.directory import MARKER, Directory
from askwho.store.frames import posts_in
from askwho.store.merges_table import with_merges_table
from askwho.store.migrations import open_facts


def read(
    *given: "sources.Source",
    columns: Columns | None = None,
    pull_requests: bool = False,
    site: str | None = None,
    documents: "sources.Source | None" = None,
) -> Posts:
    """Read exports, frames and index folders into one posts table.

    Args:
        given: Anything that `askwho.sources.read` accepts, or the folder of an index, which gives its posts.
        columns: For each column of ours, its name in the user's tables.
        pull_requests: Whether GitHub pull requests are read as questions.
        site: The name of the site, for sources that do not name their own.
        documents: Sources of documents: tables, git repositories, GitHub exports and index folders.

    Returns:
        The posts in time order, with their side tables and a summary of what was skipped.

    Raises:
        InputError: A source is missing or cannot be read.
    """
    of_documents = None if documents is None else list(_with_indexes_read([documents]))
    return sources.read(
        *_with_indexes_read(given),
        columns=columns,
        pull_requests=pull_requests,
        site=site,
        documents=of_documents,
    )


def is_index(source: object) -> bool:
    """Return whether the source is the path of an index folder."""
    return isinstance(source, str | os.PathLike) and os.path.isfile(Path(source).expanduser() / MARKER)


def _with_indexes_read(given: Sequence[Any]) -> Iterator[Any]:
    for source in given:
        if is_index(source):
            facts = open_facts(Directory(source))
            yield with_merges_table(posts_in(facts, os.fspath(source)), facts)
        elif isinstance(source, list | tuple) and any(map(is_index, source)):
            yield from _with_indexes_read(source)
        else:
            yield source
