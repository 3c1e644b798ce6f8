"""Divides the store into periods of time, which can be read and analysed independently of each other."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, pairwise
from operator import attrgetter

from askwho.index.corpus.batch import Batch, batches_of, comment_events, document_events, with_explanations
from askwho.store.facts import EARLIEST, Facts
from askwho.store.schema import COMMENTS, DOCUMENTS, POSTS, Post, Table


@dataclass(frozen=True)
class Period:
    """The live posts, comments, votes and documents from `start` up to `end`. Iterating reads their batches.

    Attributes:
        facts: The store. A cluster's worker opens it by its path.
        up_to_change: Rows that were written after this change number are left out.
        start: A time in milliseconds. The period that starts at `EARLIEST` also has the undated documents.
        end: The start of the next period.
        votes: The period's `vote_events`.
        main_ids: The main id of each account that is merged into another.
    """

    facts: Facts
    up_to_change: int
    start: int
    end: int
    votes: Sequence[Post]
    main_ids: Mapping[str, str]

    def __iter__(self) -> Iterator[Batch]:
        posts = (post for post in self._rows(POSTS) if post.deleted_at is None)
        undated = self.facts.undated_documents(self.up_to_change) if self.start == EARLIEST else ()
        streams = (
            with_explanations(posts),
            comment_events(self._rows(COMMENTS)),
            self.votes,
            document_events(chain(undated, self._rows(DOCUMENTS))),
        )
        return batches_of(*(under_main_ids(self.main_ids, events) for events in streams))

    def _rows(self, table: Table) -> Iterator:
        return self.facts.scan_by_time(table, self.up_to_change, self.start, self.end)


def periods_of(
    facts: Facts, up_to_change: int, votes: Sequence[Post], main_ids: Mapping[str, str]
) -> Iterator[Period]:
    """Yield periods that cover all time, in order. `votes` is in time order too."""
    for start, end in pairwise(facts.time_boundaries((POSTS, COMMENTS, DOCUMENTS))):
        first, last = (bisect_left(votes, time, key=attrgetter("created_at")) for time in (start, end))
        yield Period(facts, up_to_change, start, end, votes[first:last], main_ids)


def under_main_ids(main_ids: Mapping[str, str], events: Iterable[Post]) -> Iterable[Post]:
    """Return the events, each with its author's main id."""
    if not main_ids:
        return events
    return (
        event._replace(author=main_ids[event.author]) if event.author and event.author in main_ids else event
        for event in events
    )
