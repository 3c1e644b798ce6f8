"""The library's front door: an index, and the methods fitted to it."""

import os
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import UTC, date, datetime
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from askwho.errors import InputError
from askwho.index.activity import EVER
from askwho.index.arrays import Array
from askwho.index.batch import Batch, batches_of
from askwho.index.build import build_index, posts_before, seconds
from askwho.index.folder import Folder
from askwho.index.forgetting import forgotten_people, history_without
from askwho.index.history import Intake
from askwho.index.index import Index
from askwho.index.strings import ABSENT
from askwho.retrieval.answerers import Answerers
from askwho.retrieval.backlog import Waiting, assign_backlog, open_questions
from askwho.retrieval.experts import Cover, experts_on, thin_topics
from askwho.retrieval.held import held_posts
from askwho.retrieval.method import Method, rank, slots_of
from askwho.retrieval.methods import DEFAULT, SAVED, make_method
from askwho.retrieval.origin import Origin
from askwho.retrieval.person import Person, describe
from askwho.retrieval.query import Query
from askwho.retrieval.settings import Settings
from askwho.retrieval.workload.desk import Desk
from askwho.retrieval.workload.limits import Limits, Preferences
from askwho.retrieval.workload.offers import day_at
from askwho.sources.moments import parse_moment

if TYPE_CHECKING:
    from askwho.sources import Source

People = str | int | Iterable[str | int]


def listed(items: People | None) -> list[str]:
    """One text with commas in it, or several values, as a list of texts."""
    if items is None:
        return []
    parts = str(items).split(",") if isinstance(items, str | int) else map(str, items)
    return [text for part in parts if (text := part.strip())]


def _checked(k: int) -> int:
    if k < 1:
        raise InputError(f"k is {k}: ask for one person or more")
    return k


def _reasons(method: Method, query: Query, slots: Array) -> list[list[str]]:
    return method.reasons(query.anew(), slots)


class Router:
    def __init__(self, index: Index, settings: Settings) -> None:
        self.index = index
        self.settings = settings
        # People's own limits, from the folder that it was loaded from.
        self.preferences: Mapping[str, Preferences] = {}
        # How many of the desk's posts it has taken in since its snapshot.
        self.unfolded = 0
        self._methods: dict[str, Method] = {}
        self._fitted_at: dict[str, int] = {}
        self._origin = Origin()

    def __str__(self) -> str:
        index = self.index
        questions, answers = index.activity.all_questions[0, EVER], index.activity.all_answers[0, EVER]
        people, last = index.slots - len(index.vacant), datetime.fromtimestamp(index.clock, UTC)
        return f"{questions:,.0f} questions, {answers:,.0f} answers by {people:,} people, to {last:%Y-%m-%d}"

    @classmethod
    def fit(cls, posts: "Source", until: date | str | None = None, **settings: Any) -> "Router":
        """Index posts (a frame or any source), or only those before `until`. See `Settings` for the rest."""
        router = cls.unfitted(posts, until, **settings)
        router.prepare()
        return router

    @classmethod
    def unfitted(cls, posts: "Source", until: date | str | None = None, **settings: Any) -> "Router":
        """Only take the posts in. The rest is built on first use, when the table may have been let go."""
        from askwho.sources import read
        from askwho.sources.joining import remembered

        chosen, table = Settings(**settings), read(posts)
        chosen.sites = remembered(table)
        if until is not None:
            table = posts_before(table, parse_moment(until))
        votes = chosen.activity == "reputation"
        return cls(build_index(table, language=chosen.language, votes=votes), chosen)

    def update(self, posts: "Source") -> Intake:
        """Take in new, edited and deleted posts. Those already held are ignored."""
        from askwho.sources import read
        from askwho.sources.joining import joining

        def names(ids: list[str]) -> dict[str, str]:
            held = [id for id in ids if self.knows(id)]
            persons = np.array([self.index.person(id) for id in held], int)
            return dict(zip(held, self.index.history.names(persons), strict=True))

        table, sites = joining(
            read(posts), self.settings.sites, partial(held_posts, self.index.history), names
        )
        if list(map(tuple, self.settings.sites)) != sites:
            self.settings.sites, self._origin.unsaved = sites, None
        batches = batches_of(table, votes=self.settings.activity == "reputation")
        intake = self.index.history.append(batches, keep=self._origin.unsaved is not None)
        self.refresh()
        if self._origin.unsaved is not None and intake.batches:
            self._origin.unsaved.append(intake.batches)
        return intake

    def refresh(self) -> None:
        """Catch up with the history, and retrain if the schedule says so."""
        refreshed = self.index.refreshed
        self.index.advance(len(self.index.history.ledger))
        if self.index.refreshed != refreshed:
            self._origin.unsaved = None
            self.prepare()

    def receive(self, numbered: Iterable[tuple[int, Batch]]) -> list[Intake]:
        """Take in posts from the folder's desk, one after another, without retraining."""
        intakes = []
        for self.settings.received, batch in numbered:
            self._origin.unsaved, self.unfolded = None, self.unfolded + 1
            intakes.append(self.index.history.append([batch]))
        if intakes:
            self.index.advance(len(self.index.history.ledger), refresh=False)
        return intakes

    def method(self, method: str | Method | None = None) -> Method:
        """A built-in method by name, or the caller's own, fitted to the index as of its last refresh."""
        if isinstance(method, Method):
            name = method.name
            if self._methods.get(own := f"own {name}") is not method:
                self._methods[own] = method
                self._fitted_at.pop(own, None)
            name = own
        elif (name := method or DEFAULT) not in self._methods:
            self._methods[name] = make_method(name, self.settings)
        if self._fitted_at.get(name) != self.index.refreshed:
            self._methods[name].fit(self.index)
            self._fitted_at[name] = self.index.refreshed
        return self._methods[name]

    def prepare(self) -> dict[str, Method]:
        """Fit the saved methods, then build the rest: training has an index of its own to hold."""
        methods = {name: self.method(name) for name in SAVED}
        self.index.complete()
        return methods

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

    @contextmanager
    def assigning(
        self,
        folder: str | os.PathLike[str],
        questions: Sequence[Waiting] | None = None,
        limits: Limits | None = None,
        method: str | Method | None = None,
        at: date | str | None = None,
        only: People | None = None,
    ) -> Iterator[dict[str, Answerers]]:
        """Share out questions, by default the open ones. The folder remembers it if the block ends well."""
        moment = datetime.now(UTC) if at is None else parse_moment(at)
        waiting = open_questions(self.index) if questions is None else questions
        with Desk.opened(folder) as desk, desk.transaction():
            limits = (limits or Limits()).with_people(own := self.preferences_at(desk))
            if (daily_cap := desk.daily_cap()) is not None:
                limits = limits.within(Limits(daily_cap=daily_cap, people=own))
            assigned = assign_backlog(
                self.index,
                waiting,
                self.method(method),
                limits,
                desk,
                seconds(moment),
                self._slots(only),
            )
            yield {question.id: people for question, people in zip(waiting, assigned, strict=True)}

    def _slots(self, people: People | None) -> Array | None:
        return None if people is None else slots_of(self.index, listed(people))

    def knows(self, person: str) -> bool:
        return self.index.person(person) != ABSENT

    def experts(self, topic: str, k: int = 10) -> Answerers:
        """Who has answered most and best on a tag or some words, however long ago."""
        opted_out = [person for person, own in self.preferences.items() if own.opt_out]
        return experts_on(self.index, topic, _checked(k), slots_of(self.index, opted_out))

    def thin_topics(self) -> list[Cover]:
        """The topics that rest on one person, or on nobody who is still active."""
        return thin_topics(self.index)

    def person(self, identifier: str | int) -> Person:
        """One person, by id or by name."""
        return describe(self.index, str(identifier))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Replace the index in this folder in one step. After an update, only the new posts are written."""
        folder = Folder(path)
        with folder.locked():
            if not self._origin.is_in(folder):
                self.settings.received = 0
            if Desk.exists(path) or self.index.history.forgotten:
                with Desk.opened(path) as desk:
                    desk.keep_out(self.index.history.forgotten)
                    self._forget(desk.forgotten())
            self._origin = self._origin.write(folder, len(self.index.history.posts), self._state)
        self.unfolded = 0

    def _state(self) -> dict[str, Any]:
        return {"methods": self.prepare(), "index": self.index, "settings": self.settings}

    def preferences_at(self, desk: Desk) -> dict[str, Preferences]:
        """People's own limits. Whoever is forgotten but still in this index counts as opted out."""
        history = self.index.history
        pending = set(desk.forgotten()) - set(history.forgotten)
        leaving = history.people.take(forgotten_people(history, pending).nonzero()[0]) if pending else []
        return desk.preferences() | dict.fromkeys(leaving, Preferences(opt_out=True))

    def _forget(self, fingerprints: Sequence[str]) -> None:
        history = self.index.history
        if set(fingerprints) <= set(history.forgotten):
            return
        history.forgotten, self._origin.unsaved = sorted({*history.forgotten, *fingerprints}), None
        if forgotten_people(history, history.forgotten).any():
            history = history_without(history, history.forgotten)
            self.index, self._methods, self._fitted_at = Index(history, len(history.ledger)), {}, {}

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Router":
        version, state, updates = (folder := Folder(path)).read()
        router = cls(state["index"], state["settings"])
        history = router.index.history
        router._methods = state["methods"]
        router._fitted_at = dict.fromkeys(router._methods, router.index.refreshed)
        router._origin = Origin.at(folder, version, len(history.posts))
        for batches in updates:
            history.append(batches)
        if updates:
            router.index.advance(len(history.ledger))
        if Desk.exists(path):
            with Desk.opened(path) as desk:
                router.receive(desk.batches_after(router.settings.received))
                router.preferences = router.preferences_at(desk)
        return router
