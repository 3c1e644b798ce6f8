"""`read`: the posts of exports, frames and index folders, as one table."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from askwho import sources
from askwho.sources.options import Columns
from askwho.sources.schema import Posts
from askwho.store.directory import MARKER, Directory
from askwho.store.frames import posts_in
from askwho.store.migrations import open_facts


def read(
    *given: "sources.Source",
    columns: Columns | None = None,
    pull_requests: bool = False,
    site: str | None = None,
) -> Posts:
    """As `askwho.sources.read`, but an index's folder is a source too, and gives its posts."""
    return sources.read(*_with_indexes_read(given), columns=columns, pull_requests=pull_requests, site=site)


def is_index(source: object) -> bool:
    return isinstance(source, str | os.PathLike) and os.path.isfile(Path(source).expanduser() / MARKER)


def _with_indexes_read(given: Sequence[Any]) -> Iterator[Any]:
    for source in given:
        if is_index(source):
            yield posts_in(open_facts(Directory(source)), os.fspath(source))
        elif isinstance(source, list | tuple) and any(map(is_index, source)):
            yield from _with_indexes_read(source)
        else:
            yield source
