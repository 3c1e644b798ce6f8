"""A question as one index sees it. Each signal is computed once, however many methods use it."""

import time
from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from askwho._util.arrays import Array
from askwho._util.text import listed
from askwho._util.time import DAY, HOUR, MINUTE, seconds
from askwho.index.analysis.analyser import fold
from askwho.index.analysis.tokenizer import TAG_MARK
from askwho.index.corpus.event_log import COMMENTED, live_events
from askwho.index.index import Index
from askwho.index.structures.sparse import Vector
from askwho.index.structures.string_pool import ABSENT, pack
from askwho.index.views.activity import traits_of
from askwho.retrieval.signals.expertise import Expertise
from askwho.retrieval.signals.pagerank import PersonalisedPageRank
from askwho.sources.dates import parse_moment

# The search for similar questions reads only a term's latest so many postings. A common term's older
# postings say little, and would take most of the time.
POSTINGS_READ = 4000


def current_time(index: Index) -> float:
    """Return the time of a question that gives none: now, but not before the index's last post.

    It is rounded down so that two calls in a row give the same list: to ten minutes, or to the hour once the
    index is more than a day old.
    """
    now = time.time()
    step = HOUR if now - index.clock > DAY else 10 * MINUTE
    return max(now // step * step, index.clock)


class Similarities(NamedTuple):
    """The TF-IDF cosine of a query with each of the latest questions."""

    first: int  # the number of the oldest question that was compared
    cosines: Array  # float32: for the questions `first`, `first + 1` and so on


class Query:
    """An analysed question, with the signals that methods score people by.

    Attributes:
        index: The index that the question is asked of.
        words: The question's terms that the index knows, and their counts.
        length: The number of its terms, including those that the index does not know.
        asker: The asker's person number, or `ABSENT`.
        time: When it is asked, in seconds since 1970.
        own: Its question number if the index already holds it, so that it is not its own neighbour.
            Otherwise `ABSENT`.
        given_tags: The tags of a new question, including those that the index does not know.
        id: The question's id, if it has one.
        text: The title and body of a new question. It is None for a question in the history.
        only: The only slots that may be listed, or None. A method with a first stage should score them all.
        cache: Where a method may keep its intermediate results for this query.
    """

    def __init__(
        self,
        index: Index,
        words: Vector,
        length: int,
        asker: int,
        time: float,
        own: int = ABSENT,
        given_tags: Sequence[str] = (),
        id: str | None = None,
        text: tuple[str, str] | None = None,
    ) -> None:
        self.index = index
        self.words = words
        self.length = length
        self.asker = asker
        self.time = time
        self.own = own
        self.given_tags = given_tags
        self.id = id
        self.text = text
        self.only: Array | None = None
        self.cache: dict[Any, Any] = {}
        # Its number among the history's questions, which the index may not have reached.
        self._number = ABSENT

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
        """Analyse a new question. `asker` is a person's id, and `time` defaults to the index's clock."""
        ((words, length),) = index.history.analyser.analyse_many(pack([title, body, "\n".join(tags)]), 1)
        time = index.clock if time is None else time
        return cls(index, words, length, index.person(asker), time, given_tags=tags, text=(title, body))

    @classmethod
    def from_row(cls, index: Index, row: int, time: float | None = None) -> "Query":
        """Make a query of the question in this row of the history, by default at the time it was asked."""
        post = index.history.posts.array[row]
        time = float(post["time"]) if time is None else time
        own, words = int(post["question"]), index.history.texts[row]
        own, id = own if own < index.asked else ABSENT, index.history.ids[post["id"]]
        query = cls(index, words, len(words.keys), int(post["author"]), time, own, id=id)
        query._number = int(post["question"])
        return query

    @classmethod
    def many(cls, index: Index, rows: Sequence[Mapping[str, Any]], askers: Sequence[int]) -> list["Query"]:
        """Analyse rows with any of `id`, `title`, `body`, `tags` and `created_at` (default: now).

        `askers` has the person number of each row's author, or `ABSENT`.
        """
        tags = [listed(row.get("tags")) for row in rows]
        texts = [(row.get("title") or "", row.get("body") or "") for row in rows]
        fields = ((*text, "\n".join(its)) for text, its in zip(texts, tags, strict=True))
        analysed = index.history.analyser.analyse_many(pack(chain.from_iterable(fields)), len(rows))
        dates = (row.get("created_at") for row in rows)
        now = current_time(index)
        times = [seconds(parse_moment(date)) if date else now for date in dates]
        question_ids = [None if row.get("id") is None else str(row["id"]) for row in rows]
        return [
            cls(index, words, length, asker, time, ABSENT, its, id, text)
            for (words, length), asker, time, its, id, text in zip(
                analysed, askers, times, tags, question_ids, texts, strict=True
            )
        ]

    def copy(self) -> "Query":
        """Return a copy without `only` and the cached signals, each of which has a value per slot."""
        question = self.words, self.length, self.asker, self.time, self.own, self.given_tags
        return Query(self.index, *question, self.id, self.text)

    @property
    def waited(self) -> float:
        """The seconds since it was asked, if the index holds it; otherwise 0."""
        return 0.0 if self.own == ABSENT else max(self.time - self.index.asked_at.array.item(self.own), 0.0)

    @cached_property
    def commenters(self) -> Array:
        """The slots of those who have commented under it, apart from the asker, once for each comment."""
        if not self.waited:
            return np.zeros(0, np.int32)
        index = self.index
        events = index.events[index.history.position_before(self.time - self.waited) :]
        comments = live_events(events[events["question"] == self.own], COMMENTED, "author")["author"]
        slots = index.history.slot_of.array[comments[(comments != ABSENT) & (comments != self.asker)]]
        return slots[(slots != ABSENT) & (slots < index.slots)]

    @property
    def tag_terms(self) -> Array:
        """The terms in `words` that are tags."""
        terms = self.words.keys
        return terms[self.index.history.analyser.is_tag.array.take(terms)]

    def tags(self) -> list[str]:
        """Return the question's tags in lower case, whether or not the index knows them."""
        known = [self.index.history.analyser.terms[term].removeprefix(TAG_MARK) for term in self.tag_terms]
        return list(dict.fromkeys([*known, *fold(listed(self.given_tags))]))

    @cached_property
    def traits(self) -> Array:
        """Whether the asker is new, and log(1 + x) of their questions, their answers and the length."""
        activity, slot_of = self.index.activity, self.index.history.slot_of.array
        if self.own != ABSENT:
            return activity.traits.array[self.own]
        return traits_of(
            self.asker, float(self.length), activity.presence.array, activity.answers.array, slot_of
        )

    @cached_property
    def topics(self) -> Vector:
        """The question's LDA topics, and the share of each."""
        topics = self.index.topics
        is_inferred = 0 <= self._number < len(topics.of_questions)
        return topics.of_questions[self._number] if is_inferred else topics.infer(self.words)

    @cached_property
    def content(self) -> Array:
        """Each slot's TF-IDF cosine with the question's words."""
        return self.index.question_profiles.cosine(self.words)

    @cached_property
    def topical(self) -> Array:
        """Each slot's TF-IDF cosine with the question's topics."""
        return self.index.topic_profiles.cosine(self.topics)

    @cached_property
    def similar(self) -> Similarities:
        """The question's cosine with past questions, which is 0 for the question itself."""
        index = self.index
        first = index.question_index.first
        similarities = index.question_index.similarities(self.words, index.asked, POSTINGS_READ)
        if self.own >= first:
            similarities[self.own - first] = 0
        return Similarities(first, similarities)

    @cached_property
    def expertise(self) -> Expertise:
        """What each slot has written on the question's subject."""
        return Expertise(self.index, self.words, self.length, self.own)

    def proximity(self, pagerank: PersonalisedPageRank) -> Array:
        """Return each slot's personalised PageRank from the asker, or zeros if the asker has no contact."""
        index = self.index
        if self.asker == ABSENT or not index.graph.sizes[self.asker]:
            return np.zeros(index.slots, np.float32)
        return pagerank.proximity(index.graph, self.asker, index.person_of)
