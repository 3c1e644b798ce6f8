"""The community as of one moment. It moves forward by taking in the ledger's entries."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple, TypeVar

import numpy as np

from askwho._util.arrays import Array
from askwho._util.parallel import release_memory
from askwho._util.time import DAY
from askwho.index.cache.serialisable import Serialisable
from askwho.index.corpus.batch import VOTE
from askwho.index.corpus.event_log import ANSWERED, ASKED, COMMENTED, VOTED, live_events
from askwho.index.corpus.history import History
from askwho.index.structures.growable import GrowableArray
from askwho.index.structures.sparse import ForwardIndex, MutablePostings
from askwho.index.structures.string_pool import ABSENT
from askwho.index.views.activity import EVER, Activity
from askwho.index.views.profiles import Profiles
from askwho.index.views.question_index import QuestionIndex
from askwho.index.views.topics import TOPICS, Topics

# Slow statistics refresh at the first of these: so much post time has passed and the ledger has so grown.
# A retraction cancels an entry, so edits are no growth.
SCHEDULE = ((0.0, 2.0), (30 * DAY, 1.1), (365 * DAY, 1.0))
ENTRIES_AT_ONCE = 500_000
PARTS = (
    "activity",
    "tombstones",
    "graph",
    "answerers",
    "asked_at",
    "topics",
    "question_index",
    "question_profiles",
    "answer_profiles",
    "topic_profiles",
)

Part = TypeVar("Part")


class News(NamedTuple):
    """A stretch of the ledger, and those of its entries that are questions and answers."""

    entries: Array
    asked: Array
    answered: Array


class Index(Serialisable):
    """All that a method may read. The history may run further; nothing past `position` shows here.

    Each of its `PARTS` is built when it is first read and kept up to date from then on. A part depends
    on the ledger alone, so it is the same whenever that happens.
    """

    def __init__(self, history: History, position: int, topics: Topics | None = None) -> None:
        """With `topics`, the index is a rehearsal of the past: it keeps them and has no self-descriptions."""
        self.history = history
        self.position = self.slots = self.asked = 0
        self.clock = -np.inf
        self.is_replay = topics is not None
        if topics is not None:
            self.topics = topics
        # The positions of the retractions among `entries`, in ascending order.
        self.retractions: Array = np.flatnonzero(history.event_log.array["sign"][:position] < 0)
        self._refresh_at(position)

    @property
    def events(self) -> Array:
        return self.history.event_log.array[: self.position]

    def person(self, identifier: str | None) -> int:
        return ABSENT if identifier is None else self.history.people.number(identifier)

    def slot(self, person: int) -> int:
        slot = ABSENT if person == ABSENT else int(self.history.slot_of.array[person])
        return slot if slot < self.slots else ABSENT

    @property
    def person_of(self) -> Array:
        return self.history.person_of.array[: self.slots]

    def complete(self) -> None:
        """Build every part now: before saving, and before several threads read."""
        for name in PARTS:
            getattr(self, name)

    @property
    def is_refresh_due(self) -> bool:
        return self._refresh_after(self.refreshed) <= self.position

    def advance(self, position: int, refresh: bool = True) -> None:
        """Move on to this position in the ledger. However it is reached, the result is the same."""
        if len(more := np.flatnonzero(self.history.event_log.array["sign"][self.position : position] < 0)):
            self.retractions = np.concatenate([self.retractions, self.position + more])
        last_due = self.refreshed
        while refresh and (due := self._refresh_after(last_due)) <= position:
            last_due = due
        if last_due > self.refreshed:
            # A refresh depends on the ledger alone, so all but the last can be skipped.
            self._refresh_at(last_due)
        self._move_to(position)

    def _refresh_after(self, position: int) -> int:
        time = self.history.ingested_at.array[position - 1]
        return min(
            max(self.history.position_before(time + wait) + 1, self._grown(position, growth), position + 1)
            for wait, growth in SCHEDULE
        )

    def _grown(self, start: int, growth: float) -> int:
        """The first position where the ledger has grown by this factor since `start`, net of retractions."""
        end = target = int(start * growth)
        earlier = self.retractions.searchsorted(start)
        while (later := target + 2 * int(self.retractions.searchsorted(end) - earlier)) > end:
            end = later
        return end

    def _refresh_at(self, position: int) -> None:
        for name in PARTS:
            if not (name == "topics" and self.is_replay):
                vars(self).pop(name, None)
        self._move_to(position)
        # The index may have moved past the refresh already.
        slots = self.events["slot"][:position][self.events["role"][:position] == ANSWERED]
        self.refreshed, self.slots_at_refresh = position, int(slots.max(initial=ABSENT)) + 1

    def _move_to(self, position: int) -> None:
        for news in self._news(self.position, max(position, self.position)):
            self.position += len(news.entries)
            self.clock = float(news.entries["time"][news.entries["role"] != VOTED].max(initial=self.clock))
            self.slots = int(news.answered["slot"].max(initial=self.slots - 1)) + 1
            self.asked = int(news.asked["question"].max(initial=self.asked - 1)) + 1
            for name in PARTS:
                if name in vars(self):
                    getattr(self, f"_tell_{name}")(vars(self)[name], news)

    def _news(self, start: int, end: int) -> Iterator[News]:
        """At least one, even if empty, since a part must also grow with the history."""
        for first in range(start, max(end, start + 1), ENTRIES_AT_ONCE):
            entries = self.history.event_log.array[first : min(first + ENTRIES_AT_ONCE, end)]
            roles = entries["role"]
            yield News(entries, entries.compress(roles == ASKED), entries.compress(roles == ANSWERED))

    def _caught_up(self, name: str, part: Part, start: int = 0) -> Part:
        for news in self._news(start, self.position):
            getattr(self, f"_tell_{name}")(part, news)
        if self.position > ENTRIES_AT_ONCE:
            release_memory()
        return part

    def _at_refresh(self, role: int, *fields: str) -> Array:
        return live_events(self.events[: self.refreshed], role, *fields)

    def _tally(self, roles: tuple[int, ...], *fields: str) -> Array:
        """How often each number stands in these fields of the roles' entries: the room that its row needs."""
        counts = np.zeros(0, np.int64)
        for news in self._news(0, self.position):
            chosen = np.isin(news.entries["role"], roles)
            numbers = np.concatenate([news.entries[name][chosen] for name in fields]) + 1
            more = np.bincount(numbers, minlength=len(counts))
            more[: len(counts)] += counts
            counts = more
        return counts[1:]

    @cached_property
    def activity(self) -> Activity:
        return self._caught_up("activity", Activity(self._tally((ASKED, ANSWERED, COMMENTED), "author")))

    def _tell_activity(self, activity: Activity, news: News) -> None:
        activity.grow_to(len(self.history.posts), len(self.history.people), self.slots, self.asked)
        activity.take(news.entries, self.history)

    @cached_property
    def tombstones(self) -> Array:
        """The slots of people whose every answer has been deleted."""
        taken_back = self.events[self.events["sign"] < 0]
        return self._without_answers(taken_back["slot"][taken_back["role"] == ANSWERED])

    def _tell_tombstones(self, tombstones: Array, news: News) -> None:
        if len(tombstones) or (news.answered["sign"] < 0).any():
            self.tombstones = self._without_answers(np.r_[tombstones, news.answered["slot"]])

    def _without_answers(self, slots: Array) -> Array:
        return np.unique(slots[self.activity.answers.array[slots, EVER] == 0]) if len(slots) else slots

    @cached_property
    def graph(self) -> MutablePostings:
        """Person -> (person, answers between them)."""
        return self._caught_up("graph", MutablePostings(self._tally((ANSWERED,), "asker", "author")))

    def _tell_graph(self, graph: MutablePostings, news: News) -> None:
        graph.spans.grow_to(len(self.history.people))
        linked = news.answered.compress(news.answered["asker"] != ABSENT)
        graph.add(linked["asker"], linked["author"], linked["sign"])
        graph.add(linked["author"], linked["asker"], linked["sign"])

    @cached_property
    def answerers(self) -> MutablePostings:
        """Question -> (slot, `FIRST_ANSWERER` or `LATER_ANSWERER`)."""
        return self._caught_up("answerers", MutablePostings(self._tally((ANSWERED,), "question")))

    def _tell_answerers(self, answerers: MutablePostings, news: News) -> None:
        answerers.spans.grow_to(self.asked)
        answerers.add(
            news.answered["question"], news.answered["slot"], news.answered["sign"] * news.answered["order"]
        )

    @cached_property
    def asked_at(self) -> GrowableArray:
        return self._caught_up("asked_at", GrowableArray(np.float64))

    def _tell_asked_at(self, times: GrowableArray, news: News) -> None:
        times.grow_to(self.asked)
        times.array[news.asked["question"]] = news.asked["time"]

    @cached_property
    def topics(self) -> Topics:
        topics = Topics(self.history, self._at_refresh(ASKED, "row")["row"])
        return self._caught_up("topics", topics, self.position)

    def _tell_topics(self, topics: Topics, _: News) -> None:
        topics.cover(self.history)

    @cached_property
    def question_index(self) -> QuestionIndex:
        asked = self._at_refresh(ASKED, "row", "question", "sign")
        return self._caught_up(
            "question_index", QuestionIndex(self.history.texts, asked, self._terms), self.refreshed
        )

    def _tell_question_index(self, questions: QuestionIndex, news: News) -> None:
        questions.grow_to(self._terms)
        questions.take(self.history.texts, news.asked)

    @property
    def _terms(self) -> int:
        return len(self.history.analyser.terms)

    def _profiles(self, terms: int, *sources: tuple[ForwardIndex, Array, Array]) -> Profiles:
        # A replay goes on to the next refresh. Room for that spares moving every row; results do not change.
        to_come = 0 if self.is_replay else min(len(self.history.event_log) / max(self.refreshed, 1) - 1, 0.11)
        return Profiles(terms, self.slots_at_refresh, *sources, spare=to_come)

    @cached_property
    def question_profiles(self) -> Profiles:
        """Of the questions that each person answered, and their self-description."""
        answered = self._at_refresh(ANSWERED, "question_row", "slot")
        sources = [(self.history.texts, answered["question_row"], answered["slot"])]
        if not self.is_replay:
            rows = self.history.description_of.array[self.person_of[: self.slots_at_refresh]]
            sources.append((self.history.descriptions, rows[rows != ABSENT], np.flatnonzero(rows != ABSENT)))
        return self._caught_up("question_profiles", self._profiles(self._terms, *sources), self.refreshed)

    def replace_descriptions(self, persons: Array, old_rows: Array) -> None:
        """Swap these people's old self-descriptions in their profiles for those that the history has now."""
        if "question_profiles" not in vars(self):
            return
        slots = self.history.slot_of.array[persons]
        self.question_profiles.grow_to(self._terms, self.slots)
        for sign, rows in ((1, self.history.description_of.array[persons]), (-1, old_rows)):
            chosen = (rows != ABSENT) & (slots != ABSENT) & (slots < self.slots_at_refresh)
            signs = np.full(chosen.sum(), sign, np.int8)
            self.question_profiles.add(self.history.descriptions, rows[chosen], slots[chosen], signs)
        # The other views need room for any new terms.
        self._move_to(self.position)

    @property
    def last_post_at(self) -> float:
        """The time of the latest event that is not deleted. The clock itself never runs back."""
        posts = self.history.posts.array
        return float(posts["time"].max(initial=-np.inf, where=posts["live"] & (posts["kind"] != VOTE)))

    def _tell_question_profiles(self, words: Profiles, news: News) -> None:
        words.grow_to(self._terms, self.slots)
        words.add(
            self.history.texts, news.answered["question_row"], news.answered["slot"], news.answered["sign"]
        )

    @cached_property
    def answer_profiles(self) -> Profiles:
        """Of each person's answers themselves."""
        answered = self._at_refresh(ANSWERED, "row", "slot")
        source = self.history.texts, answered["row"], answered["slot"]
        return self._caught_up("answer_profiles", self._profiles(self._terms, source), self.refreshed)

    def _tell_answer_profiles(self, written: Profiles, news: News) -> None:
        written.grow_to(self._terms, self.slots)
        written.add(self.history.texts, news.answered["row"], news.answered["slot"], news.answered["sign"])

    @cached_property
    def topic_profiles(self) -> Profiles:
        """Of the topics of the questions that each person answered."""
        answered = self._at_refresh(ANSWERED, "question", "slot")
        source = self.topics.of_questions, answered["question"], answered["slot"]
        return self._caught_up("topic_profiles", self._profiles(TOPICS, source), self.refreshed)

    def _tell_topic_profiles(self, subjects: Profiles, news: News) -> None:
        subjects.grow_to(TOPICS, self.slots)
        subjects.add(
            self.topics.of_questions, news.answered["question"], news.answered["slot"], news.answered["sign"]
        )
