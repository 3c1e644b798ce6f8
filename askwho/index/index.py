"""The index: a community as of one point in time. It moves forward by applying the events of the log."""

from typing import Generic

import numpy as np

from askwho._util.arrays import Int32Array, Int64Array
from askwho._util.time import DAY
from askwho.index.corpus.batch import VOTE
from askwho.index.corpus.event_log import VOTED
from askwho.index.corpus.history import History
from askwho.index.structures.growable import GrowableArray
from askwho.index.structures.string_pool import ABSENT
from askwho.index.views.activity import Activity
from askwho.index.views.base import IndexState, ViewType
from askwho.index.views.graph import Graph
from askwho.index.views.passages import PassageIndex
from askwho.index.views.profiles import AnswerProfiles, QuestionProfiles, TopicProfiles
from askwho.index.views.question_index import QuestionIndex
from askwho.index.views.threads import QuestionAnswerers, QuestionTimes
from askwho.index.views.tombstones import Tombstones
from askwho.index.views.topics import Topics

# Pairs of (seconds of post time, growth factor of the event log) since the last refresh. The next refresh
# is due as soon as both conditions of any pair are met. A retraction cancels an event, so an edit does not
# count as growth.
SCHEDULE = ((0.0, 2.0), (30 * DAY, 1.1), (365 * DAY, 1.0))


class _ViewAttribute(Generic[ViewType]):
    """Declares a view of `Index`. Reading the attribute gives the view."""

    def __init__(self, kind: type[ViewType]) -> None:
        self.kind = kind

    def __get__(self, index: IndexState, owner: type) -> ViewType:
        return self if index is None else index.views.get(self.kind.__name__) or index.view(self.kind)


class Index(IndexState):
    """Everything that a ranking method may read. Events beyond `position` have no effect on it.

    A view is built when it is first read, and `advance` keeps it up to date from then on. It depends on the
    event log alone, so it is the same whenever it was built. A refresh drops all views, so that they are
    built again with new collection statistics (IDF and the topic model).

    To add a view, subclass `View` and declare it below. `IndexState` describes the other attributes.

    Attributes:
        clock: The timestamp of the latest post that has been applied. It never decreases.
    """

    activity = _ViewAttribute(Activity)
    graph = _ViewAttribute(Graph)
    answerers = _ViewAttribute(QuestionAnswerers)
    question_index = _ViewAttribute(QuestionIndex)
    passage_index = _ViewAttribute(PassageIndex)
    question_profiles = _ViewAttribute(QuestionProfiles)
    answer_profiles = _ViewAttribute(AnswerProfiles)
    _question_times = _ViewAttribute(QuestionTimes)
    _tombstones = _ViewAttribute(Tombstones)
    # These come last, so that `complete` builds the others while another thread trains the topic model.
    topics = _ViewAttribute(Topics)
    topic_profiles = _ViewAttribute(TopicProfiles)

    # For a training replay, the index whose topic model it uses.
    _original: "Index | None" = None

    def __init__(self, history: History, position: int, replay_of: "Index | None" = None) -> None:
        """Make an index of the first `position` events of the history, with a refresh at that position.

        With `replay_of`, the index is a training replay. It uses that index's topic model throughout, is
        refreshed only when it has doubled, and leaves out self-descriptions, because they are undated.
        """
        super().__init__(history, is_replay=replay_of is not None)
        self.clock = -np.inf
        self._original = replay_of
        # The positions of the retractions among `events`, in ascending order.
        self.retractions: Int64Array = np.flatnonzero(history.event_log.array["sign"][:position] < 0)
        self._refresh_at(position)

    def view(self, kind: type[ViewType]) -> ViewType:
        return self._original.view(kind) if kind is Topics and self._original else super().view(kind)

    @property
    def asked_at(self) -> GrowableArray:
        """The timestamp of each question, by its number."""
        return self._question_times.times

    @property
    def tombstones(self) -> Int32Array:
        """The slots of the people whose answers and documents have all been deleted."""
        return self._tombstones.slots

    @property
    def last_post_at(self) -> float:
        """The timestamp of the latest post, comment or document that is not deleted."""
        posts = self.history.posts.array
        return float(posts["time"].max(initial=-np.inf, where=posts["live"] & (posts["kind"] != VOTE)))

    @property
    def is_refresh_due(self) -> bool:
        return self._next_refresh(self.refreshed) <= self.position

    def person(self, identifier: str | None) -> int:
        """Return the person number for a public id, or `ABSENT` if the id is unknown."""
        return ABSENT if identifier is None else self.history.people.number(self.history.main_id(identifier))

    def slot(self, person: int) -> int:
        """Return the slot for a person number, or `ABSENT` if the person has no answer or document yet."""
        slot = ABSENT if person == ABSENT else self.history.slot_of.array.item(person)
        return slot if slot < self.slots else ABSENT

    def complete(self) -> None:
        """Build every view now. Call this before saving the index, and before several threads read it."""
        for attribute in vars(Index).values():
            if isinstance(attribute, _ViewAttribute):
                self.view(attribute.kind)

    def advance(self, position: int, refresh: bool = True) -> None:
        """Apply the events up to a position. The result is the same for one large step as for many small.

        Args:
            position: The number of events of the log that are to have been applied.
            refresh: Whether to carry out the refreshes that `SCHEDULE` makes due on the way.
        """
        retractions = np.flatnonzero(self.history.event_log.array["sign"][self.position : position] < 0)
        if len(retractions):
            self.retractions = np.concatenate([self.retractions, self.position + retractions])
        last_due = self.refreshed
        while refresh and (due := self._next_refresh(last_due)) <= position:
            last_due = due
        if last_due > self.refreshed:
            # A refresh depends on the event log alone, so all but the last can be skipped.
            self._refresh_at(last_due)
        self._apply_until(position)

    def replace_descriptions(self, persons: Int32Array, old_rows: Int32Array) -> None:
        """Update people's profiles after `History.set_descriptions`, which returns these two arguments."""
        if QuestionProfiles.__name__ in self.views:
            # An empty batch makes every view grow to hold the new terms.
            self._apply_until(self.position)
            self.question_profiles.replace_descriptions(self, persons, old_rows)

    def _next_refresh(self, position: int) -> int:
        """Return the position at which the refresh after one at `position` is due."""
        time = self.history.ingested_at.array[position - 1]
        return min(
            max(self.history.position_before(time + wait) + 1, self._grown(position, growth), position + 1)
            for wait, growth in (SCHEDULE[:1] if self.is_replay else SCHEDULE)
        )

    def _grown(self, start: int, growth: float) -> int:
        """Return the first position where the log is `growth` times as long as at `start`, net of edits."""
        end = target = int(start * growth)
        earlier = self.retractions.searchsorted(start)
        # Neither a retraction nor the event that it cancels counts, so each one moves the end on by two.
        while (later := target + 2 * int(self.retractions.searchsorted(end) - earlier)) > end:
            end = later
        return end

    def _refresh_at(self, position: int) -> None:
        self.views = {}
        self._apply_until(position)
        # The index may be past `position` already, if it was advanced without refreshing.
        events = self.events[:position]
        self.refreshed = position
        self.slots_at_refresh = int(events["slot"].max(initial=ABSENT)) + 1

    def _apply_until(self, position: int) -> None:
        for batch in self.batches(self.position, max(position, self.position)):
            events = batch.events
            self.position += len(events)
            self.clock = float(events["time"][events["role"] != VOTED].max(initial=self.clock))
            self.slots = int(events["slot"].max(initial=self.slots - 1)) + 1
            self.asked = int(batch.asked["question"].max(initial=self.asked - 1)) + 1
            for view in self.views.values():
                view.apply(self, batch)
