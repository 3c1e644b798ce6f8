"""A question as one index sees it. Each signal is worked out once, whichever methods ask for it."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np

from askwho._util.arrays import Array
from askwho._util.time import seconds
from askwho.index.analysis.tokenizer import TAG_MARK
from askwho.index.index import Index
from askwho.index.structures.sparse import Vector
from askwho.index.structures.string_pool import ABSENT, pack
from askwho.retrieval.signals.pagerank import PersonalisedPageRank
from askwho.sources.dates import parse_moment

# A common term's older uses say little, and would take most of the time.
USES_READ = 4000


class Query:
    """`asker` is a person's number, or `ABSENT`; `time` is in seconds since 1970.

    `length` counts its terms, also those that are not in `words` because the index has never met them.
    `own` is the question's number where the index already holds it, so that it is not its own precedent.
    """

    def __init__(
        self, index: Index, words: Vector, length: int, asker: int, time: float, own: int = ABSENT
    ) -> None:
        self.index = index
        self.words = words
        self.length = length
        self.asker = asker
        self.time = time
        self.own = own
        # The only slots that may be listed, for a method that scores some people more carefully.
        self.only: Array | None = None
        self.cache: dict[Any, Any] = {}

    @classmethod
    def from_text(
        cls,
        index: Index,
        title: str,
        body: str = "",
        tags: Sequence[str] = (),
        asker: str | None = None,
        time: float | None = None,
    ) -> "Query":
        ((words, length),) = index.history.analyser.analyse_many(pack([title, body, "\n".join(tags)]), 1)
        return cls(index, words, length, index.person(asker), index.clock if time is None else time)

    @classmethod
    def from_row(cls, index: Index, row: int, time: float | None = None) -> "Query":
        """A question in the index's history, by default at the time it was asked."""
        post = index.history.posts.array[row]
        time = float(post["time"]) if time is None else time
        own, words = int(post["question"]), index.history.texts[row]
        return cls(
            index, words, len(words.keys), int(post["author"]), time, own if own < index.asked else ABSENT
        )

    @classmethod
    def many(cls, index: Index, rows: Sequence[Mapping[str, Any]]) -> list["Query"]:
        """Rows of the posts table, analysed together."""
        texts = (
            (row.get("title") or "", row.get("body") or "", "\n".join(row.get("tags") or ())) for row in rows
        )
        analysed = index.history.analyser.analyse_many(pack(chain.from_iterable(texts)), len(rows))
        askers = index.history.people.find(
            pack("" if (who := row.get("author")) is None else str(who) for row in rows)
        )
        times = [seconds(parse_moment(at)) if (at := row.get("created_at")) else index.clock for row in rows]
        return [
            cls(index, *text, asker, time)
            for text, asker, time in zip(analysed, askers.tolist(), times, strict=True)
        ]

    def copy(self) -> "Query":
        """A copy that keeps its signals to itself: they are as long as the community."""
        return Query(self.index, self.words, self.length, self.asker, self.time, self.own)

    def tags(self) -> list[str]:
        """Those of its tags that the index knows, in lower case."""
        analyser, terms = self.index.history.analyser, self.words.keys
        return [analyser.terms[term].removeprefix(TAG_MARK) for term in terms[analyser.is_tag.array[terms]]]

    @cached_property
    def topics(self) -> Vector:
        return self.index.topics.infer(self.words)

    @cached_property
    def content(self) -> Array:
        """Each slot's TF-IDF cosine with the question's words."""
        return self.index.question_profiles.cosine(self.words)

    @cached_property
    def topical(self) -> Array:
        """Each slot's TF-IDF cosine with the question's topics."""
        return self.index.topic_profiles.cosine(self.topics)

    @cached_property
    def similar(self) -> tuple[int, Array]:
        """The number of the first question compared, and the cosine with it and with each later one."""
        index = self.index
        first = index.question_index.first
        similarities = index.question_index.similarities(self.words, index.asked, USES_READ)
        if self.own >= first:
            similarities[self.own - first] = 0
        return first, similarities

    def proximity(self, walk: PersonalisedPageRank) -> Array:
        """Each slot's share of a walk from the asker."""
        index = self.index
        if self.asker == ABSENT or not index.graph.sizes[self.asker]:
            return np.zeros(index.slots, np.float32)
        return walk.proximity(index.graph, self.asker).take(index.person_of)
