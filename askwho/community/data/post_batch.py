"""The posts to be judged: rows of the record, or a draft that is not in it."""

import zlib
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from askwho._util.arrays import Array
from askwho.community.data.dataset import Record
from askwho.community.data.event_counts import NOBODY
from askwho.community.features.hashing import Words
from askwho.community.models.text_linear import AUTHOR_MARK
from askwho.errors import InputError


class Sheet(NamedTuple):
    """An answer has the tags of its question."""

    persons: Array
    times: Array
    threads: Array
    authors: list[str | None]
    titles: list[str | None]
    bodies: list[str | None]
    tags: list[list[str] | None]

    @classmethod
    def of(cls, record: Record, rows: Array) -> "Sheet":
        threads = record.thread[rows]
        authors, titles, bodies = (record.texts(name, rows) for name in ("author", "title", "body"))
        tags = record.texts("tags", np.where(threads == NOBODY, rows, threads))
        return cls(record.person[rows], record.time[rows], threads, authors, titles, bodies, tags)

    @classmethod
    def draft(
        cls,
        record: Record,
        title: str | None,
        body: str | None,
        tags: Sequence[str],
        author: str | None,
        question: str | None,
        time: float,
    ) -> "Sheet":
        thread = NOBODY
        if question is not None:
            if question not in record.row_of or record.thread[record.row_of[question]] == NOBODY:
                raise InputError(f"no question has the id {question!r}: give the posts that hold it")
            thread = record.thread[record.row_of[question]]
            (tags,) = record.texts("tags", np.array([thread]))
        person = record.person_of.get(author or "", NOBODY)
        arrays = np.array([person]), np.array([time]), np.array([thread])
        return cls(*arrays, [author], [title], [body], [list(tags or ())])

    def words(self) -> Words:
        """With each post's tags and author as further words."""
        marks = [
            [
                *(tags or ()),
                *([f"{AUTHOR_MARK}{zlib.crc32(author.encode(errors='replace'))}"] if author else ()),
            ]
            for tags, author in zip(self.tags, self.authors, strict=True)
        ]
        return Words.of(self.titles, self.bodies, marks)
