"""A batch of posts to compute features for: rows of the dataset, or a draft that is not in it."""

import zlib
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from askwho._util.arrays import Array
from askwho.community.data.dataset import Dataset
from askwho.community.data.event_counter import NOBODY
from askwho.community.data.hashed_text import AUTHOR_PREFIX, HashedTexts
from askwho.errors import InputError


class PostBatch(NamedTuple):
    """Parallel columns with one element for each post. An answer has the tags of its question."""

    persons: Array
    times: Array
    threads: Array
    authors: list[str | None]
    titles: list[str | None]
    bodies: list[str | None]
    tags: list[list[str] | None]

    @classmethod
    def of(cls, dataset: Dataset, rows: Array) -> "PostBatch":
        threads = dataset.thread[rows]
        authors, titles, bodies = (dataset.texts(name, rows) for name in ("author", "title", "body"))
        tags = dataset.texts("tags", np.where(threads == NOBODY, rows, threads))
        return cls(dataset.person[rows], dataset.time[rows], threads, authors, titles, bodies, tags)

    @classmethod
    def draft(
        cls,
        dataset: Dataset,
        title: str | None,
        body: str | None,
        tags: Sequence[str],
        author: str | None,
        question: str | None,
        time: float,
    ) -> "PostBatch":
        """Make a batch of one unpublished post. `question` is the id of the question that it answers."""
        thread = NOBODY
        if question is not None:
            if question not in dataset.row_of or dataset.thread[dataset.row_of[question]] == NOBODY:
                raise InputError(f"no question has the id {question!r}: give the posts that hold it")
            thread = dataset.thread[dataset.row_of[question]]
            (tags,) = dataset.texts("tags", np.array([thread]))
        person = dataset.person_of.get(author or "", NOBODY)
        arrays = np.array([person]), np.array([time]), np.array([thread])
        return cls(*arrays, [author], [title], [body], [list(tags or ())])

    def texts(self) -> list[str]:
        """Return each post's title and body as one text."""
        return ["\n".join(filter(None, parts)) for parts in zip(self.titles, self.bodies, strict=True)]

    def words(self) -> HashedTexts:
        """Tokenize the posts, adding each one's tags and author as extra tokens."""
        extra_tokens = []
        for tags, author in zip(self.tags, self.authors, strict=True):
            tokens = list(tags or ())
            if author:
                tokens.append(f"{AUTHOR_PREFIX}{zlib.crc32(author.encode(errors='replace'))}")
            extra_tokens.append(tokens)
        return HashedTexts.of(self.titles, self.bodies, extra_tokens)
