"""`Router`, the library's main class. It is a facade over indexing, retrieval, assignment and storage."""

import os
import time
from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from datetime import UTC, date, datetime
from functools import partial
from itertools import chain
from typing import TYPE_CHECKING, Any

from askwho._util.arrays import Array
from askwho._util.parallel import on_threads
from askwho._util.text import People, listed, shortened
from askwho._util.time import seconds
from askwho.assignment.accounts import SiteAccounts
from askwho.assignment.backlog import OpenQuestion, open_questions, past_first_wait
from askwho.assignment.candidates import day_at
from askwho.assignment.limits import Limits
from askwho.assignment.named_limits import resolve_limits
from askwho.assignment.recording import assigning, own_limits
from askwho.errors import InputError
from askwho.index.index import Index
from askwho.index.structures.string_pool import ABSENT
from askwho.index.views.activity import EVER
from askwho.persistence.cached_index import CachedIndex
from askwho.persistence.saving import Saver
from askwho.retrieval.base import Method, rank, rank_many, slots_of
from askwho.retrieval.people.coverage import Coverage, TopicCoverage, topic_coverage
from askwho.retrieval.people.experts import experts_on
from askwho.retrieval.people.profile import Person, describe
from askwho.retrieval.people.resolver import PersonResolver
from askwho.retrieval.query import Query, current_time
from askwho.retrieval.results import Answerers, Explanations
from askwho.retrieval.settings import Settings
from askwho.sources.dates import parse_moment
from askwho.store.connection import saved_routing
from askwho.store.directory import Directory
from askwho.store.ingest import IngestCounts

if TYPE_CHECKING:
    from askwho.sources import Posts, Source

_ROW_KEYS = ("title", "body", "tags", "id", "author", "created_at")
_QUESTIONS_AT_ONCE = 128


def _checked_k(k: int) -> int:
    if k < 1:
        raise InputError(f"k is {k}: ask for one person or more")
    return k


def _checked_rows(questions: Iterable[Mapping[str, Any]]) -> list[Mapping[str, Any]]:
    """Return the rows as a list. One whose text may be under another key is refused."""
    rows = list(questions)
    for number, row in enumerate(rows, 1):
        if not isinstance(row, Mapping):
            raise InputError(
                f"question {number} is a {type(row).__name__}: give each as a dict, such as {{'title': ...}}"
            )
        if "title" not in row and "body" not in row and (unknown := row.keys() - _ROW_KEYS):
            raise InputError(
                f"question {number} has no title or body, but has {shortened(repr(min(map(str, unknown))))}: "
                f"use the keys {', '.join(_ROW_KEYS)}"
            )
    return rows


def _stored_posts(cached: CachedIndex) -> "Posts":
    from askwho.store.frames import posts_and_documents

    return posts_and_documents(cached.facts)


def _reasons(method: Method, query: Query, slots: Array) -> Explanations:
    """Explain a list by a copy of its query, so that many lists do not keep all their signals alive."""
    return method.reasons(query.copy(), slots)


class Router:
    """Says who should be asked a question. Make one with `Router.fit` or `Router.load`.

    Several threads may ask at once, but not while another one calls `update`.

    Attributes:
        cached: The index, together with its store of facts and its snapshot.
        preferences: Each person's own limits by their id, as they were when the router was loaded.
        site_accounts: Finds a person's account on a question's site.
    """

    def __init__(self, cached: CachedIndex) -> None:
        self.cached = cached
        self.preferences = own_limits(cached.facts)
        self.site_accounts = SiteAccounts(cached.facts)
        self._saver = Saver(cached)
        self._resolver: PersonResolver | None = None

    def __getstate__(self) -> dict[str, Any]:
        """A cluster's worker has no store, so it makes a resolver of its own, for exact ids only."""
        return vars(self) | {"_resolver": None, "site_accounts": None}

    @property
    def people(self) -> PersonResolver:
        """Finds people by id, name, login or mail address."""
        if self._resolver is None or self._resolver.index is not self.index:
            self._resolver = PersonResolver(self.index, self.cached.facts)
        return self._resolver

    @property
    def index(self) -> Index:
        """The index that the methods search."""
        return self.cached.fitted.index

    @property
    def settings(self) -> Settings:
        """The settings that the index was built with."""
        return self.cached.fitted.settings

    @property
    def sites(self) -> list[list[str]]:
        """The sites that the posts came from, with the prefixes of their ids."""
        return list(self.cached.facts.state("sites"))

    def __str__(self) -> str:
        index = self.index
        questions, answers = index.activity.all_questions[0, EVER], index.activity.all_answers[0, EVER]
        written = f"{questions:,.0f} questions, {answers:,.0f} answers"
        if documents := index.history.count_documents():
            written = f"{written} and {documents:,} documents" if questions else f"{documents:,} documents"
        last = datetime.fromtimestamp(max(index.last_post_at, 0), UTC)
        until = f", to {last:%Y-%m-%d}" if index.last_post_at > 0 else ""
        return f"{written} by {index.slots - len(index.tombstones):,} people{until}"

    @classmethod
    def fit(
        cls,
        posts: "Source" = (),
        until: date | str | None = None,
        *,
        documents: "Source | None" = None,
        **settings: Any,
    ) -> "Router":
        """Build and train an index. Nothing is kept unless you call `save`.

        Args:
            posts: A frame, a list of rows, or the path of any export that `askwho.read` takes.
            until: Use only the posts and documents from before this date or time. Undated documents are kept,
                and self-descriptions are left out, as in `evaluate`.
            documents: Sources of documents, as for `askwho.read`. With these, `posts` may be left out.
            **settings: The fields of `Settings`: `language`, `truth`, `walk`, `activity`, `shortlist`,
                `k1`, `b`, `topics`, `restart` and `seed`.

        Returns:
            A router over those posts.

        Raises:
            InputError: The source cannot be read, it has nobody to ask, or a setting is invalid.
        """
        from askwho.persistence.importing import index_in_memory
        from askwho.reading import read

        chosen = Settings(**settings)
        return cls(index_in_memory(read(posts, documents=documents), until, chosen))

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Router":
        """Open a saved index.

        Args:
            path: A folder made by `save` or `askwho index`.

        Returns:
            A router with the posts and limits that the folder holds now.

        Raises:
            InputError: The folder holds no index.
        """
        return cls(CachedIndex.open(Directory(path)))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the index to a folder.

        Args:
            path: The folder. If the router was last loaded from it or saved to it, only the changes are
                written. An index in any other folder is replaced, as by `askwho index`. That folder also
                gets the roster, limits, contacts and assignments, but not the connection or the channel.

        Raises:
            InputError: The folder holds something other than an index, or another import has changed it
                since this router loaded it.
        """
        self._saver.save(Directory(path))

    def update(self, posts: "Source" = (), *, documents: "Source | None" = None) -> IngestCounts:
        """Apply new, edited and deleted posts. The index's folder changes only when you call `save`.

        Args:
            posts: A row, a list of rows, a frame or the path of an export. It may overlap the index.
            documents: New and changed documents, as for `askwho.read`.

        Returns:
            The numbers of posts that were `new`, `edited`, `deleted` and `repeated`, and of `documents`
            that were new or changed.

        Raises:
            InputError: The source cannot be read, or it contradicts the index.
        """
        from askwho.persistence.importing import stage_update
        from askwho.reading import read

        counts, changes = stage_update(self.cached.facts, read(posts, documents=documents))
        self.cached.take_staged(changes)
        return counts

    def method(self, method: str | Method | None = None) -> Method:
        """Look up a ranking method, fitting it on first use.

        Args:
            method: A built-in method's name, or a `Method`. The default is the learned router.

        Returns:
            The method, fitted to the index as of its last refresh.

        Raises:
            InputError: No method has that name.
        """
        return self.cached.fitted.method(method, partial(_stored_posts, self.cached))

    def warm_up(self) -> None:
        """Compile or load the kernels that `ask` needs, so that the first question does not wait for them."""
        for asker in self.ask("", k=1, method="active").ids:
            self.ask("zzz", asker=asker).as_json()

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
        """Rank the people who should be asked a question.

        People who have opted out, are away or have muted one of its tags are left out. A person is given by
        id, name, login or mail address.

        Args:
            title: The question's title.
            body: Its text, as HTML, Markdown or plain text.
            tags: Its tags, as a list or separated by commas.
            asker: The person who asks, who is never suggested.
            at: When it is asked. The default is now, rounded down to ten minutes, or to the hour if
                the index is more than a day old.
            k: The most people to return.
            method: A built-in method's name, or a `Method`. The default is the learned router.
            only: The people to choose among. The default is everybody.
            exclude: People who must not be suggested.

        Returns:
            The people, best first. Their names and reasons are computed when the list is first read, so
            read it before the next `update`.

        Raises:
            InputError: `k` is below 1, `at` is not a date, the method is unknown, a name fits several
                people, or somebody in `exclude` fits nobody.
        """
        timestamp = current_time(self.index) if at is None else seconds(parse_moment(at))
        query = Query.from_text(self.index, title or "", body or "", listed(tags), None, timestamp)
        (query.asker,) = self.people.persons_asking([asker])
        return self.answerers(query, k, method, only, exclude)

    def ask_many(
        self, questions: Iterable[Mapping[str, Any]], k: int = 10, method: str | Method | None = None
    ) -> list[Answerers]:
        """Rank people for each of several questions, as `ask` does for one.

        Args:
            questions: Rows with any of `title`, `body`, `tags`, `id`, `author` and `created_at`.
            k: The most people to return for a question.
            method: A built-in method's name, or a `Method`. The default is the learned router.

        Returns:
            One list of people for each question, in the same order.

        Raises:
            InputError: A row has neither `title` nor `body`, and has a key that is not one of these.
        """
        chosen, k, rows = self.method(method), _checked_k(k), _checked_rows(questions)
        askers = self.people.persons_asking([row.get("author") for row in rows])

        def ask_from(first: int) -> list[Answerers]:
            part = slice(first, first + _QUESTIONS_AT_ONCE)
            queries = Query.many(self.index, rows[part], askers[part])
            rankings = rank_many(chosen, queries, k, [self._excluded(query, None) for query in queries])
            history, facts = self.index.history, self.cached.facts
            return [
                Answerers(
                    history, slots, scores, partial(_reasons, chosen, query), chosen.chances(scores)
                ).about(query, facts)
                for query, (slots, scores) in zip(queries, rankings, strict=True)
            ]

        run = on_threads if chosen.scores_in_batches else map
        return list(chain.from_iterable(run(ask_from, range(0, len(rows), _QUESTIONS_AT_ONCE))))

    def answerers(
        self,
        query: Query,
        k: int,
        method: str | Method | None = None,
        only: People | None = None,
        exclude: People | None = None,
    ) -> Answerers:
        """Rank people for a query that is already analysed. `ask` builds the query and calls this.

        Args:
            query: The question.
            k: The most people to return.
            method: A built-in method's name, or a `Method`. The default is the learned router.
            only: The people to choose among. The default is everybody.
            exclude: People who must not be suggested.

        Returns:
            The people, best first.
        """
        chosen = self.method(method)
        query.only = self._slots(only)
        slots, scores = rank(chosen, query, _checked_k(k), self._excluded(query, exclude))
        return Answerers(
            self.index.history, slots, scores, partial(chosen.reasons, query), chosen.chances(scores)
        ).about(query, self.cached.facts)

    def assigning(
        self,
        folder: str | os.PathLike[str],
        questions: Sequence[OpenQuestion] | None = None,
        limits: Limits | None = None,
        method: str | Method | None = None,
        at: date | str | None = None,
        only: People | None = None,
        holdout: float | None = None,
    ) -> AbstractContextManager[dict[str, Answerers]]:
        """Share questions out among people within their limits, in a `with` block.

        The assignments are recorded when the block ends, unless it raises an exception. If `connect` has
        saved routing options in the router's index, they give the defaults of `limits` and `holdout`.

        Args:
            folder: The index's folder, which holds the earlier assignments and receives the new ones.
            questions: The questions to assign. The default is the index's recent open questions that are
                past the saved first wait.
            limits: The number of people for a question, and the daily caps. The default is `Limits()`.
            method: A built-in method's name, or a `Method`. The default is the learned router.
            at: The time whose UTC day the caps are counted in. The default is now.
            only: The people to choose among. The default is everybody.
            holdout: The share of questions to leave unrouted, at random. The result leaves them out.

        Returns:
            A context manager that gives the newly assigned people for each question's id.
        """
        now = datetime.now(UTC) if at is None else parse_moment(at)
        saved = saved_routing(self.cached.facts)
        if questions is None:
            waiting = open_questions(self.index, time=None if at is None else seconds(now))
            questions = past_first_wait(waiting, self.cached.facts, saved.get("first_wait", 0), seconds(now))
        chosen, slots = self.method(method), self._slots(only)
        limits = resolve_limits(limits or Limits.from_options(saved), self.people)
        return assigning(
            Directory(folder),
            self.index,
            questions,
            chosen,
            limits,
            seconds(now),
            slots,
            self.site_accounts,
            saved.get("holdout", 0) if holdout is None else holdout,
        )

    def _excluded(self, query: Query, exclude: People | None) -> Array | None:
        """Return the slots of `exclude`, and of the people whose own limits rule this question out."""
        ids = [] if exclude is None else self.people.resolve_all(exclude)
        if self.preferences:
            day = day_at(max(query.time, time.time()))
            ids += Limits(people=self.preferences).unavailable(day, query.tags())
        return slots_of(self.index, ids) if ids else None

    def _slots(self, people: People | None) -> Array | None:
        return (
            None if people is None else slots_of(self.index, self.people.resolve_all(people, required=False))
        )

    def knows(self, person: str) -> bool:
        """Check whether the index has a person.

        Args:
            person: Their id.

        Returns:
            True if somebody has that id, whether or not they have answered.
        """
        return self.index.person(person) != ABSENT

    def experts(self, topic: str, k: int = 10) -> Answerers:
        """Rank people by what they have written on a topic, in answers and documents.

        Args:
            topic: A word, a tag, a sentence or a longer text, such as an abstract.
            k: The most people to return.

        Returns:
            The people, best first, without those who have opted out.
        """
        opted_out = [person for person, own in self.preferences.items() if own.opt_out]
        query = Query.from_text(self.index, "", topic, time=current_time(self.index))
        people = experts_on(query, _checked_k(k), slots_of(self.index, opted_out))
        return people.about(query, self.cached.facts)

    def thin_topics(self) -> list[TopicCoverage]:
        """Find the topics that depend on one person, or on nobody who is still active.

        Returns:
            Each such topic, with its number of recent questions and the person it depends on, if any.
        """
        return self.coverage().thin

    def coverage(self) -> Coverage:
        """Judge which topics have thin cover. People who are never to be asked do not count as cover.

        Returns:
            The thin topics, the number of topics that had enough questions to be judged, and the date of the
            judgement.
        """
        never_asked = [person for person, own in self.preferences.items() if own.is_never_asked]
        return topic_coverage(self.index, slots_of(self.index, never_asked))

    def person(self, identifier: str | int) -> Person:
        """Describe one person.

        Args:
            identifier: Their id, name, login or mail address.

        Returns:
            Their activity, main tags and words, latest answers, and the people most like them.

        Raises:
            InputError: The identifier fits nobody, or several people.
        """
        return describe(self.index, self.people.resolve(identifier))
