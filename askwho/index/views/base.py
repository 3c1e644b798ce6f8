"""The interface of a view, and the state of the index that views are built from."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from threading import Lock
from typing import Any, ClassVar, NamedTuple, TypeVar

import numpy as np

from askwho._util.arrays import Int32Array, Int64Array, StructArray
from askwho._util.memory import MAPPED_WHILE_BUILDING, limit_memory, release_memory, reuse_freed_memory
from askwho.index.corpus.event_log import ANSWERED, ASKED, DOCUMENTED, live_events, live_places
from askwho.index.corpus.history import History
from askwho.index.structures.growable import move_to_files
from askwho.index.structures.serialisable import Serialisable

# Events are applied in batches of at most this many, which bounds the working memory.
EVENTS_AT_ONCE = 500_000

ViewType = TypeVar("ViewType", bound="View")


class EventBatch(NamedTuple):
    """Consecutive events of the log. Each array has the dtype `EVENT`, and includes retractions."""

    events: StructArray
    asked: StructArray  # those of `events` with the role `ASKED`
    answered: StructArray  # those with the role `ANSWERED`
    documented: StructArray  # those with the role `DOCUMENTED`


class View(Serialisable, ABC):
    """A materialised view: a data structure that is derived from the event log and kept up to date with it.

    The constructor builds the view, and `apply` then gives it the events that it has not seen. The result
    must not depend on how those events are divided into batches. A view that reads another one, through
    `index.view`, must already do so when it is built, because views are updated in the order of building.
    """

    # Whether the constructor covers the events up to the last refresh. If not, it makes an empty view.
    built_at_refresh: ClassVar[bool] = False

    @abstractmethod
    def __init__(self, index: "IndexState") -> None:
        """Build the view."""

    @abstractmethod
    def apply(self, index: "IndexState", batch: EventBatch) -> None:
        """Make room for any new terms, people and questions, and take in a batch, which may be empty."""


class IndexState(Serialisable):
    """A position in a history's event log, with the views that have been built so far.

    Attributes:
        history: The posts and the event log. The log may run beyond `position`.
        is_replay: Whether the index replays the past in order to make training examples.
        position: The number of events that have been applied.
        slots: The number of people who have an answer or a document. Their slots are numbered from 0.
        asked: The number of questions so far. Each version of an edited question has its own number.
        refreshed: The position at the last refresh, when IDF and the topic model were computed.
        slots_at_refresh: The value of `slots` at that position.
    """

    def __init__(self, history: History, is_replay: bool) -> None:
        self.history = history
        self.is_replay = is_replay
        self.position = self.slots = self.asked = 0
        self.refreshed = self.slots_at_refresh = 0
        self.views: dict[str, Any] = {}  # by class name, in the order of building
        self.after_load()

    def after_load(self) -> None:
        self._locks: dict[type, Lock] = {}
        reuse_freed_memory()

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_locks": {}}

    def view(self, kind: type[ViewType]) -> ViewType:
        """Return the view of this class. The first thread that asks for it builds it, and others wait."""
        view: ViewType | None = self.views.get(kind.__name__)
        if view is None:
            with self._locks.setdefault(kind, Lock()):
                view = self.views.get(kind.__name__)
                if view is None:
                    view = self.views[kind.__name__] = self._build(kind)
        return view

    def _build(self, kind: type[ViewType]) -> ViewType:
        limit_memory(MAPPED_WHILE_BUILDING)
        view = kind(self)
        for batch in self.batches(self.refreshed if kind.built_at_refresh else 0, self.position):
            view.apply(self, batch)
        if self.history.is_large:
            release_memory()
            move_to_files(view)
            release_memory()
        return view

    @property
    def events(self) -> StructArray:
        """The events that have been applied, including retractions."""
        return self.history.event_log.array[: self.position]

    @property
    def person_of(self) -> Int32Array:
        """The person number of each slot."""
        return self.history.person_of.array[: self.slots]

    @property
    def vocabulary_size(self) -> int:
        return len(self.history.analyser.terms)

    def batches(self, start: int, end: int) -> Iterator[EventBatch]:
        """Yield the events between two positions. An empty range gives one empty batch, so views can grow."""
        for first in range(start, max(end, start + 1), EVENTS_AT_ONCE):
            if end - start > EVENTS_AT_ONCE:
                limit_memory(MAPPED_WHILE_BUILDING)
            events = self.history.event_log.array[first : min(first + EVENTS_AT_ONCE, end)]
            roles = events["role"]
            yield EventBatch(
                events, *[events.compress(roles == role) for role in (ASKED, ANSWERED, DOCUMENTED)]
            )

    def places_at_refresh(self, role: int) -> Int64Array:
        """Return the positions of the events with this role that were live at the last refresh."""
        return live_places(self.events[: self.refreshed], role)

    def live_at_refresh(self, role: int, *fields: str) -> StructArray:
        """Return these fields of the events with this role that were live at the last refresh."""
        live = live_events(self.events[: self.refreshed], role, *fields)
        limit_memory(MAPPED_WHILE_BUILDING)
        return live

    def events_at(self, places: Int64Array) -> Iterator[StructArray]:
        """Yield the events at these positions, a batch at a time."""
        for first in range(0, len(places), EVENTS_AT_ONCE):
            limit_memory(MAPPED_WHILE_BUILDING)
            yield self.events.take(places[first : first + EVENTS_AT_ONCE])

    def count_values(self, roles: tuple[int, ...], *fields: str) -> Int64Array:
        """Count how often each number occurs in these fields of the events with these roles.

        Views use the counts to allocate posting lists of the right size. `ABSENT` is not counted.
        """
        counts = np.zeros(0, np.int64)
        for batch in self.batches(0, self.position):
            chosen = np.isin(batch.events["role"], roles)
            shifted = np.concatenate([batch.events[name][chosen] for name in fields]) + 1
            more = np.bincount(shifted, minlength=len(counts))
            more[: len(counts)] += counts
            counts = more
        return counts[1:]
