"""The posts and documents that an index has taken in so far, as frames with their text."""

from collections.abc import Callable
from typing import Any

import numpy as np
import polars as pl

from askwho.index.corpus.batch import document_id
from askwho.index.corpus.event_log import ANSWERED, ASKED, COMMENTED, DOCUMENTED, live_events
from askwho.index.index import Index
from askwho.sources import Posts

# Scores, accepted marks and view counts are left out. An export has only their final values.
_POST_COLUMNS = ("id", "parent_id", "author", "created_at", "title", "body", "tags")
_DOCUMENT_COLUMNS = ("id", "created_at", "title", "body", "tags")


class KnownPosts:
    """Selects from a posts table what the index knows at its present position.

    `source` returns the table. It is called again whenever the index's history has grown.
    """

    def __init__(self, index: Index, source: Callable[[], Posts]) -> None:
        self._index = index
        self._source = source
        self._loaded_at = -1

    def post(self, id: str | None) -> dict[str, Any]:
        """Return the post with this id, which the index may not have reached yet."""
        self._load()
        return self._posts.row(by_predicate=pl.col("id") == id, named=True)

    def posts(self) -> pl.DataFrame:
        """Return the known questions and replies in time order. An answer has its author's `slot`."""
        self._load()
        others = pl.concat(self._live(role) for role in (ASKED, COMMENTED)).select("id")
        known = pl.concat([others, self._live(ANSWERED)], how="diagonal")
        return self._posts.join(known, on="id", maintain_order="left")

    def documents(self) -> pl.DataFrame:
        """Return the known documents, with one row for each `author` and their `slot`."""
        self._load()
        known = self._live(DOCUMENTED)
        known = known.with_columns(
            id=pl.Series([document_id(id) for id in known["id"]], dtype=pl.String),
            author=pl.Series(self._index.history.ids_of(known["slot"].to_numpy()), dtype=pl.String),
        )
        joined = known.join(self._documents, on="id", maintain_order="left")
        return joined.select("id", "author", *_DOCUMENT_COLUMNS[1:], "slot")

    def _load(self) -> None:
        history = self._index.history
        if self._loaded_at != len(history.event_log):
            table = self._source()
            main_ids = pl.col("author").replace(history.main_ids)
            self._posts = pl.DataFrame(table.select(_POST_COLUMNS)).with_columns(main_ids)
            self._documents = table.side.documents.select(_DOCUMENT_COLUMNS).unique("id", keep="first")
            self._ids = pl.Series(history.ids.since(0), dtype=pl.String)
            self._loaded_at = len(history.event_log)

    def _live(self, role: int) -> pl.DataFrame:
        """Return the `id` and `slot` of each event with this role that is applied and not retracted."""
        events = live_events(self._index.events, role, "row", "slot")
        numbers = self._index.history.posts.array["id"][events["row"]]
        return pl.DataFrame({"id": self._ids.gather(numbers), "slot": np.ascontiguousarray(events["slot"])})
