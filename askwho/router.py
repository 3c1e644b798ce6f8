"""The library's front door: an index, and the methods fitted to it."""

import os
import time
from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from datetime import UTC, date, datetime
from functools import partial
from typing import TYPE_CHECKING, Any

from askwho._util.arrays import Array
from askwho._util.text import People, listed
from askwho._util.time import seconds
from askwho.assignment.backlog import OpenQuestion, open_questions
from askwho.assignment.candidates import day_at
from askwho.assignment.limits import Limits
from askwho.assignment.recording import assigning, own_limits
from askwho.errors import InputError
from askwho.index.index import Index
from askwho.index.structures.string_pool import ABSENT
from askwho.index.views.activity import EVER
from askwho.persistence.cached_index import CachedIndex
from askwho.persistence.saving import Saver
from askwho.retrieval.base import Method, rank, slots_of
from askwho.retrieval.people.experts import TopicCoverage, experts_on, thin_topics
from askwho.retrieval.people.profile import Person, describe
from askwho.retrieval.query import Query
from askwho.retrieval.results import Answerers
from askwho.retrieval.settings import Settings
from askwho.sources.normalise.dates import parse_moment
from askwho.store.directory import Directory
from askwho.store.ingest import IngestCounts

if TYPE_CHECKING:
    from askwho.sources import Source


def _checked(k: int) -> int:
    if k < 1:
        raise InputError(f"k is {k}: ask for one person or more")
    return k


def _reasons(method: Method, query: Query, slots: Array) -> list[list[str]]:
    return method.reasons(query.copy(), slots)


class Router:
    """Says who should be asked a question. Make one with `Router.fit` or `Router.load`."""

    def __init__(self, cached: CachedIndex) -> None:
        self.cached = cached
        self.preferences = own_limits(cached.facts)
        self._saver = Saver(cached)

    @property
    def index(self) -> Index:
        return self.cached.fitted.index

    @property
    def settings(self) -> Settings:
        return self.cached.fitted.settings

    @property
    def sites(self) -> list[list[str]]:
        """The sites that the posts came from, with the prefixes of their ids."""
        return list(self.cached.facts.state("sites"))

    def __str__(self) -> str:
        index = self.index
        questions, answers = index.activity.all_questions[0, EVER], index.activity.all_answers[0, EVER]
        people, last = (
            index.slots - len(index.tombstones),
            datetime.fromtimestamp(max(index.last_post_at, 0), UTC),
        )
        return f"{questions:,.0f} questions, {answers:,.0f} answers by {people:,} people, to {last:%Y-%m-%d}"

    @classmethod
    def fit(cls, posts: "Source", until: date | str | None = None, **settings: Any) -> "Router":
        """Index posts (a frame or any source), or only those before `until`. See `Settings` for the rest."""
        from askwho.persistence.importing import index_in_memory
        from askwho.reading import read

        chosen = Settings(**settings)
        return cls(index_in_memory(read(posts), until, chosen))

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Router":
        """Open the index in a folder, with the posts and limits that it holds now."""
        return cls(CachedIndex.open(Directory(path)))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the index to a folder. The folder of its last load or save gets only the changes."""
        self._saver.save(Directory(path))

    def update(self, posts: "Source") -> IngestCounts:
        """Take in new, edited and deleted posts. A folder changes only with `save`."""
        from askwho.persistence.importing import stage_update
        from askwho.reading import read

        counts, changes = stage_update(self.cached.facts, read(posts))
        self.cached.take_staged(changes)
        return counts

    def method(self, method: str | Method | None = None) -> Method:
        """A built-in method by name, or the caller's own, fitted to the index as of its last refresh."""
        return self.cached.fitted.method(method)

    def warm_up(self) -> None:
        """Compile or load whatever asking needs now, while a wait is expected."""
        for asker in self.ask("", k=1, method="active").ids:
            list(self.ask("zzz", asker=asker))

    def ask(
        self,
        title: str,
        body: str | None = None,
        tags: str | Iterable[str] | None = None,
        asker: str | int | None = None,
        at: date | str | None = None,
        k: int = 10,
        method: str | Method | None = None,
        only: People | None = None,
        exclude: People | None = None,
    ) -> Answerers:
        """Who should be asked. `at` defaults to the last post; `only` and `exclude` are people's ids."""
        moment = None if at is None else seconds(parse_moment(at))
        who = None if asker is None else str(asker)
        query = Query.from_text(self.index, title or "", body or "", listed(tags), who, moment)
        return self.answerers(query, k, method, only, exclude)

    def ask_many(
        self, questions: Iterable[Mapping[str, Any]], k: int = 10, method: str | Method | None = None
    ) -> list[Answerers]:
        """As `ask`, for rows with any of `title`, `body`, `tags`, `author` and `created_at`."""
        chosen, history = self.method(method), self.index.history
        queries = Query.many(self.index, list(questions))
        if self.preferences:
            return [self.answerers(query, k, method) for query in queries]
        return [
            Answerers(history, slots, scores, partial(_reasons, chosen, query), chosen.chances(scores))
            for query, (slots, scores) in zip(queries, chosen.rank_many(queries, _checked(k)), strict=True)
        ]

    def answerers(
        self,
        query: Query,
        k: int,
        method: str | Method | None = None,
        only: People | None = None,
        exclude: People | None = None,
    ) -> Answerers:
        chosen = self.method(method)
        query.only = self._slots(only)
        if self.preferences:
            day = day_at(max(query.time, time.time()))
            exclude = [*listed(exclude), *Limits(people=self.preferences).unavailable(day, query.tags())]
        slots, scores = rank(chosen, query, _checked(k), self._slots(exclude))
        return Answerers(
            self.index.history, slots, scores, partial(chosen.reasons, query), chosen.chances(scores)
        )

    def assigning(
        self,
        folder: str | os.PathLike[str],
        questions: Sequence[OpenQuestion] | None = None,
        limits: Limits | None = None,
        method: str | Method | None = None,
        at: date | str | None = None,
        only: People | None = None,
    ) -> AbstractContextManager[dict[str, Answerers]]:
        """Share out questions, by default the open ones. The folder remembers it if the block ends well."""
        moment = datetime.now(UTC) if at is None else parse_moment(at)
        waiting = open_questions(self.index) if questions is None else questions
        chosen, slots = self.method(method), self._slots(only)
        return assigning(
            Directory(folder), self.index, waiting, chosen, limits or Limits(), seconds(moment), slots
        )

    def _slots(self, people: People | None) -> Array | None:
        return None if people is None else slots_of(self.index, listed(people))

    def knows(self, person: str) -> bool:
        return self.index.person(person) != ABSENT

    def experts(self, topic: str, k: int = 10) -> Answerers:
        """Who has answered most and best on a tag or some words, however long ago."""
        opted_out = [person for person, own in self.preferences.items() if own.opt_out]
        return experts_on(self.index, topic, _checked(k), slots_of(self.index, opted_out))

    def thin_topics(self) -> list[TopicCoverage]:
        """The topics that rest on one person, or on nobody who is still active."""
        return thin_topics(self.index)

    def person(self, identifier: str | int) -> Person:
        """One person, by id or by name."""
        return describe(self.index, str(identifier))
